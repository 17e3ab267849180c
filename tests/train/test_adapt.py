import json
import shutil
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests import tiny
from tests.conftest import FIXTURES, OPEN
from train import adapt, adapt_states
from train.adapt_check import verdict
from vsa_jax import Block, NeurosymbolicLM, UserError
from vsa_jax.block.states import rms_normalise
from vsa_jax.cli import export
from vsa_jax.hosts.files import find_model
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host
from vsa_jax.opening import caveat_of, load_block
from vsa_jax.recipes.bridging import fit, texts
from vsa_jax.storage.run import Run
from vsa_jax.text.messages import Message

FAMILIES = {
    "qwen3": {"head_dim": 8},
    "llama": tiny.LLAMA_32,
    "gemma3_text": {"head_dim": 8, "sliding_window": 24},
    "phi3": {"pad_token_id": None, "partial_rotary_factor": 0.5},
}
CHAT = [{"role": "user", "content": "What is 123 + 45?"}]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The options that every run here has. The texts and the source's states are made once."""
    folder = tmp_path_factory.mktemp("adapt")
    manifest = shutil.copytree(FIXTURES / "format_3", folder / "source") / "run.json"
    tiny.edit_json(
        manifest, model=json.loads(manifest.read_text())["model"] | {"name": OPEN["model"]}
    )
    (folder / "set.jsonl").write_text(json.dumps({"question": "6 * 7?", "answer": "42"}))
    sizes = {
        "rounds": 1,
        "epochs": 1,
        "sample": 1,
        "layer": 1,
        "data": (str(folder / "set.jsonl"),),
    }
    how = {"run": str(folder / "source"), "cache": folder / "cache", "dtype": "float32"}
    with pytest.MonkeyPatch.context() as patch:
        for name in ("QUESTIONS", "LESSONS", "WORKED", "STRONG", "WORD_LISTS"):
            patch.setattr(texts, name, 4)
        patch.setattr(texts, "NUMBERS_A_ROUND", 15)
        patch.setattr(fit, "PARTS_AT_ONCE", 64)
        yield adapt.Options(OPEN["model"], folder / "same", trust_rules=True, **sizes, **how)


def adapted(options):
    """The fixture's reader is untrained, so whatever is made of it is unfit."""
    with pytest.raises(UserError, match="NOT fit to use: it gets 0 of 1 right in set"):
        adapt.adapt(options)
    return Run(options.out)


@pytest.fixture(scope="module")
def onto_itself(shared):
    return adapted(replace(shared, epochs=40))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_of_another_family_gets_a_block(shared, tmp_path, family):
    words, fields = tiny.tokenizer(), {"hidden_size": 32, "intermediate_size": 32}
    fields |= {"num_hidden_layers": 3, "num_attention_heads": 4, "num_key_value_heads": 2}
    fields |= {"vocab_size": len(words), "bos_token_id": 0, "eos_token_id": 3} | FAMILIES[family]
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **fields)).eval()
    model.save_pretrained(folder := tmp_path / "model")
    words.save_pretrained(folder)
    run = adapted(replace(shared, model=str(folder), out=tmp_path / "block"))

    ids = words.apply_chat_template(CHAT, add_generation_prompt=True, return_dict=True)["input_ids"]
    marks = Landmarks.load(run.folder)
    with torch.no_grad():
        states = model(torch.tensor([marks.ids]), output_hidden_states=True).hidden_states[1][0]
    assert marks.depth == 3
    np.testing.assert_allclose(marks.states, states, atol=1e-4)
    with Block.load(run.folder, trust_rules=True).attach(model, words) as attached:
        model.generate(torch.tensor([ids]), max_new_tokens=1)
    lm = NeurosymbolicLM.load(run.folder, trust_rules=True, dtype="float32")
    assert attached.decisions[0].reason == lm.read(CHAT).reason


def test_a_bridge_from_a_model_to_itself_learns_its_states(onto_itself):
    files, source = find_model(OPEN["model"]), Run(FIXTURES / "format_3").read_layer
    prompt = files.prompter.prompt((Message("user", "What is 7 times the sum of 8 and 2?"),))
    span, host = slice(*prompt.turns[-1][1:]), open_host(files, ModelOptions(dtype="float32"))
    prefill, bridge = (
        host.prefill([prompt.ids], {1, source}),
        load_block(onto_itself, trust_rules=True).reader.bridge,
    )
    pieces = files.prompter.pieces(prompt.ids)[span]
    carried, parts = bridge.cross(prefill.states(1, 0)[span], pieces, "user")
    wanted = rms_normalise(prefill.states(source, 0)[span])
    errors = carried[np.cumsum([*map(len, parts)]) - 1] - wanted
    assert (errors**2).mean() < 0.2 * wanted.var(0).mean()


def test_a_repeated_command_redoes_nothing(shared, onto_itself, tmp_path, monkeypatch):
    monkeypatch.delattr(adapt_states.LowerLayers, "extract")
    monkeypatch.delattr(fit, "_batches")
    again = adapted(replace(shared, epochs=40, out=tmp_path / "again"))
    arrays = ((run.bridge / "arrays.safetensors").read_bytes() for run in (again, onto_itself))
    assert len(set(arrays)) == 1


def test_an_export_keeps_the_bridge_and_the_warning(onto_itself, tmp_path):
    export.export(export.Options(tmp_path / "copy", onto_itself.name))
    copy = Run(tmp_path / "copy")
    assert "NOT fit" in caveat_of(copy)
    assert load_block(copy, trust_rules=True).reader.bridge.layer == 1
    with pytest.raises(UserError, match="has no decoder"):
        load_block(copy, trust_rules=True, writer="decoder")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": "a.gguf"}, "needs the model's safetensors"),
        ({"gguf": "folder"}, "takes FILE.gguf"),
        ({"layer": 2}, "from 1 to 1"),
        ({"rounds": 0}, "rounds"),
        ({"out": FIXTURES}, "holds something else"),
        ({"run": "pretrained-chat"}, "Only a `reason` block"),
    ],
)
def test_bad_options_are_refused(shared, tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        adapt.adapt(replace(shared, **{"out": tmp_path / "block"} | changes))


@pytest.mark.parametrize(("declined", "is_fit"), [(87, True), (0, False)])
def test_only_a_set_that_is_to_be_answered_must_be_half_answered(tmp_path, declined, is_fit):
    (run := Run(tmp_path)).scores.mkdir()
    scores = {"set": Counter(right=5, missed=6, declined=declined)}
    assert (verdict(run, scores) is None) == is_fit
