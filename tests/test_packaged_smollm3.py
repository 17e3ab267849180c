"""The model is too large to run here, so the block is shown the states that it knows it by."""

from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.opening import caveat_of, load_block
from vsa_jax.storage.run import Run

RUN = Run("pretrained-smollm3")


def test_it_is_chosen_for_its_model_and_was_found_fit():
    assert choose_run(None, "HuggingFaceTB/SmolLM3-3B") == RUN.name
    assert caveat_of(RUN) is None
    assert "vsa_jax adapt" in RUN.settings.command


def test_its_bridge_reads_the_layer_and_the_width_of_its_landmarks():
    bridged, marks = load_block(RUN).reader, Landmarks.load(RUN.folder)
    states, parts = bridged.bridge.cross(marks.states[:2], ["456", "7"], "user")
    assert (bridged.layer, marks.depth) == (marks.layer, 36)
    assert (states.shape, parts) == ((4, 960), [["4", "5", "6"], ["7"]])
    assert bridged.block.both_readers
