"""The models are too large to run here, so each block is shown the states that it knows its by."""

import pytest

from train.start import start_run
from vsa_jax.block.watcher import ExpressionWatcher
from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.opening import caveat_of, load_block
from vsa_jax.storage.run import Run

DEPTHS = {"pretrained-1.7b": 24, "pretrained-smollm3": 36}


@pytest.mark.parametrize(
    ("name", "model"),
    [("pretrained-1.7b", "SmolLM2-1.7B-Instruct"), ("pretrained-smollm3", "SmolLM3-3B")],
)
def test_it_is_chosen_for_its_model_and_was_found_fit(name, model):
    assert choose_run(None, f"HuggingFaceTB/{model}") == name
    assert caveat_of(Run(name)) is None


@pytest.mark.parametrize("name", DEPTHS)
def test_its_bridge_reads_the_layer_and_the_width_of_its_landmarks(name):
    bridged, marks = load_block(Run(name)).reader, Landmarks.load(Run(name).folder)
    states, parts = bridged.bridge.cross(marks.states[:2], ["456", "7"], "user")
    assert (bridged.layer, marks.depth) == (marks.layer, DEPTHS[name])
    assert (states.shape, parts) == ((4, 960), [["4", "5", "6"], ["7"]])
    assert bridged.block.both_readers


def test_the_released_start_still_has_parts_to_train_on():
    start = start_run("pretrained-1.7b")
    block = load_block(start, writer="decoder")
    assert block.writer
    assert isinstance(block.watcher, ExpressionWatcher)
    assert start.settings.model.name == Run("pretrained-1.7b").settings.model.name
