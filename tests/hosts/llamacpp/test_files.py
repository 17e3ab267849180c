"""Finding a GGUF, reading it, and telling whether it is the block's model."""

import json
import shutil
from copy import deepcopy
from random import Random
from unittest.mock import Mock

import gguf
import huggingface_hub
import numpy as np
import pytest

from extract import dump
from tests import tiny
from tests.tiny_gguf import let_any_block_steer, save_gguf
from vsa_jax import NeurosymbolicLM, UserError
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.hosts.llamacpp import pace
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.hosts.llamacpp.names import gguf_path
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host
from vsa_jax.text.messages import conversation

TEMPLATE = """{% for m in messages %}
  {% if m.role == 'skip' %}{% continue %}{% endif %}
  {% generation %}{{ m | tojson }}{% endgeneration %}
{% endfor %}{{ tools | tojson(indent=1) }}{{ bos_token }}{{ flag }}{{ add_generation_prompt }}"""


def test_prompts_are_those_of_the_original_tokenizer(tiny_gguf, files):
    ours, rng = deepcopy(GgufFile(str(tiny_gguf)).prompter), Random(0)
    parts = ["What", " is", " 1234567", "3.5", "é", "🦙", "  ", "\t", tiny.END_OF_TURN, "-", "$"]
    for _ in range(50):
        messages = conversation("a" + "".join(rng.choices(parts, k=8)))
        prompt, expected = ours.prompt(messages), files.prompter.prompt(messages)
        assert prompt == expected
        assert ours.text(prompt.ids) == files.prompter.text(prompt.ids)
    assert ours.tokenizer("a")["input_ids"] == files.prompter.tokenizer("a")["input_ids"]
    assert ours.end_id == files.prompter.end_id


def test_a_template_is_rendered_as_in_transformers(tiny_gguf, files):
    messages = [{"role": "user", "content": "<é>"}, {"role": "skip", "content": ""}]
    given = {"tools": [{"z": 1, "a": "<"}], "flag": 7, "chat_template": TEMPLATE, "tokenize": False}
    ours = GgufFile(str(tiny_gguf)).prompter.tokenizer.apply_chat_template(messages, **given)
    assert ours == files.prompter.tokenizer.apply_chat_template(messages, **given)


@pytest.fixture
def block(run_copy, files, monkeypatch):
    let_any_block_steer(monkeypatch)
    host = open_host(files, ModelOptions(dtype="float32"))
    Landmarks.of(host, files.prompter).save(run_copy)
    return run_copy


def test_the_blocks_own_model_replies_as_in_jax(block, tiny_gguf):
    ours = NeurosymbolicLM.load(block, model=tiny_gguf, threads=1, threshold=0)
    theirs = NeurosymbolicLM.load(block, dtype="float32", threshold=0)
    questions = ["What is 12 mod 5?", "What is 7 times 8?"]
    for settings in ({}, {"intervene": False}):
        texts = [
            [reply.text for reply in lm.generate(questions, max_new_tokens=4, **settings)]
            for lm in (ours, theirs)
        ]
        assert texts[0] == texts[1]
    chances = [lm.log_likelihood("Hi", "Hello there", intervene=False) for lm in (ours, theirs)]
    assert chances[0] == pytest.approx(chances[1], rel=0.01)
    sampled = [ours.generate("Hi", intervene=False, temperature=1, seed=n).text for n in (1, 1, 2)]
    assert sampled[0] == sampled[1] != sampled[2]


@pytest.mark.parametrize(
    ("changes", "message"), [({"seed": 1}, "states"), ({"num_hidden_layers": 3}, "shape")]
)
def test_another_model_is_refused(block, tmp_path, changes, message):
    tiny.save_model(tmp_path / "other", **changes)
    with pytest.raises(UserError, match=f"another model.*{message}.*vsa_jax adapt"):
        NeurosymbolicLM.load(block, model=save_gguf(tmp_path / "other", tmp_path))


def test_an_older_block_checks_what_it_can(paper_run, tiny_gguf, tmp_path, monkeypatch, capsys):
    let_any_block_steer(monkeypatch)
    assert NeurosymbolicLM.load(paper_run, model=tiny_gguf).read("7 mod 3").similarities
    assert "holds no states" in capsys.readouterr().err
    tiny.save_model(tmp_path / "other", num_key_value_heads=4)
    with pytest.raises(UserError, match="shape"):
        NeurosymbolicLM.load(paper_run, model=save_gguf(tmp_path / "other", tmp_path))


def test_with_no_block_that_fits_the_way_to_train_one_is_named(tiny_gguf, model_folder):
    for model in (tiny_gguf, model_folder):
        with pytest.raises(UserError, match=r"Each packaged block.*SmolLM2-360M.*vsa_jax adapt"):
            NeurosymbolicLM.load(model=model)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "trained decoder"),
        ({"backend": "jax"}, "llamacpp backend"),
        ({"dtype": "int8"}, "do not apply"),
        ({"threads": 0}, "--threads"),
        ({"device": "cpu", "gpu_layers": 2}, "no layer for a GPU"),
        ({"model": None, "backend": "llamacpp"}, "needs a GGUF"),
        ({"model": None, "gpu_layers": 1}, "are for a GGUF"),
        ({"model": "gone.gguf"}, "no file gone.gguf"),
    ],
)
def test_what_does_not_go_together_is_named(paper_run, tiny_gguf, options, message):
    with pytest.raises(UserError, match=message):
        NeurosymbolicLM.load(paper_run, **{"model": tiny_gguf} | options)


def test_training_asks_for_safetensors(tiny_gguf, tmp_path):
    with pytest.raises(UserError, match="safetensors"):
        dump.dump(dump.Options(str(tmp_path), str(tiny_gguf)))


@pytest.mark.parametrize("kept", [0, 3, 4, 20, 500, 20_000, 500_000, -1])
def test_a_truncated_file_is_refused(tiny_gguf, tmp_path, kept):
    (path := tmp_path / "cut.gguf").write_bytes(tiny_gguf.read_bytes()[:kept])
    with pytest.raises(UserError, match="no GGUF" if kept in range(4) else "truncated"):
        NeurosymbolicLM.load(model=path)


def test_a_gguf_that_is_no_language_model_is_refused(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "eyes.gguf", "clip")
    writer.add_string("clip.block_count", "many")
    writer.add_tensor("weight", np.ones(4, np.float32))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with pytest.raises(UserError, match="no language model"):
        NeurosymbolicLM.load(model=tmp_path / "eyes.gguf")


def test_a_model_is_found_in_ollamas_store(tiny_gguf, tmp_path, monkeypatch):
    monkeypatch.setenv("OLLAMA_MODELS", str(tmp_path))
    places = {
        "tiny": "registry.ollama.ai/library/tiny/latest",
        "tiny:1b-Q8_0": "registry.ollama.ai/library/tiny/1b-q8_0",
        "me/tiny": "registry.ollama.ai/me/tiny/latest",
        "hf.co/me/tiny:F16": "hf.co/me/tiny/F16",
    }
    (tmp_path / "blobs").mkdir()
    for n, (name, place) in enumerate(places.items()):
        kinds = {"template": "sha256:none", "model": f"sha256:{n}"}
        layers = [
            {"mediaType": f"application/vnd.ollama.image.{kind}", "digest": digest}
            for kind, digest in kinds.items()
        ]
        (manifest := tmp_path / "manifests" / place).parent.mkdir(parents=True, exist_ok=True)
        manifest.write_text(json.dumps({"layers": layers}))
        with pytest.raises(UserError, match="no weights"):
            gguf_path(f"ollama:{name}")
        blob = shutil.copy(tiny_gguf, tmp_path / f"blobs/sha256-{n}")
        assert GgufFile(f"ollama:{name}").path == blob
    with pytest.raises(UserError, match=r"no model 'large'.*tiny:latest.*ollama pull large"):
        gguf_path("ollama:large")


def test_a_quantisation_is_fetched_alone_and_then_needs_no_network(tmp_path, monkeypatch):
    snapshot = tmp_path / "models--me--tiny/snapshots" / ("a" * 40)
    parts = [f"BF16/tiny-BF16-0000{n}-of-00002.gguf" for n in (1, 2)]
    listed = ["README.md", "tiny-Q4_K_M.gguf", "tiny.q4_k.gguf", "mmproj-F16.gguf", *parts]

    def download(repository, name):
        (refs := snapshot.parent.parent / "refs").mkdir(parents=True, exist_ok=True)
        (refs / "main").write_text(snapshot.name)
        (snapshot / name).parent.mkdir(parents=True, exist_ok=True)
        (snapshot / name).touch()
        return snapshot / name

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    monkeypatch.setattr(huggingface_hub, "list_repo_files", Mock(return_value=listed))
    wanted = {"me/tiny:Q4_K": listed[2], "hf.co/me/tiny:bf16": parts[0]}
    assert [*map(gguf_path, wanted)] == [snapshot / name for name in wanted.values()]
    assert len([*snapshot.rglob("*.gguf")]) == 3
    with pytest.raises(UserError, match=r"no F16 file. It has tiny-Q4_K_M"):
        gguf_path("me/tiny:F16")
    monkeypatch.setattr(huggingface_hub, "list_repo_files", Mock(side_effect=Exception("down")))
    assert [*map(gguf_path, wanted)] == [snapshot / name for name in wanted.values()]
    with pytest.raises(UserError, match=r"could not be fetched.*down"):
        gguf_path("me/tiny:Q4_K_M")


def test_a_file_is_checked_once_and_again_when_it_changes(block, tiny_gguf, tmp_path, monkeypatch):
    path, timed = shutil.copy(tiny_gguf, tmp_path), Mock(return_value=5)
    monkeypatch.setattr(pace, "shortest_match", timed)
    hosts = [NeurosymbolicLM.load(block, model=path)._pipeline.host for _ in range(2)]
    assert ([host.replies().shortest_match for host in hosts], timed.call_count) == ([5, 5], 1)
    tiny.save_model(tmp_path / "other", seed=1)
    shutil.copy(save_gguf(tmp_path / "other", tmp_path / "new"), path)
    with pytest.raises(UserError, match="states"):
        NeurosymbolicLM.load(block, model=path)


@pytest.mark.parametrize(
    ("wide", "share", "match"), [(1.5, 1, 2), (2.5, 1, 4), (4, 1, 12), (1.5, 0.3, 12)]
)
def test_the_dearer_a_wide_pass_the_fewer_the_guesses(monkeypatch, wide, share, match):
    spent, store = [0], Mock(plan=Mock(threads=1))
    store.run = lambda runs: spent.append(wide if len(runs[0].tokens) > 1 else 1)
    clock = Mock(perf_counter=lambda: sum(spent), process_time=lambda: share * sum(spent))
    monkeypatch.setattr(pace, "time", clock)
    assert pace.shortest_match(store) == match
