import json
import shutil

import jax
import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import LlamaForCausalLM

from extract.states import layer_states, load_extractor
from tests import tiny
from tests.hosts.running import HOSTS, greedy, opened
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import find_model
from vsa_jax.hosts.flax import layer
from vsa_jax.hosts.flax.host import FlaxHost, through_the_port
from vsa_jax.hosts.flax.weights import load_llama
from vsa_jax.hosts.table import choose_backend
from vsa_jax.hosts.torch.model import rope_frequencies
from vsa_jax.text.messages import Message
from vsa_jax.text.packing import pack

SHARED = (0, 7, 8)


def random_prompts(lengths, seed=0):
    rng = np.random.default_rng(seed)
    return [(*SHARED, *rng.integers(6, 1000, length).tolist()) for length in lengths]


def largest_logit_error(llama, model, prompts, replies):
    """Ours batched, padded and cached; torch's one whole sequence at a time."""
    forced = FlaxHost(llama).prefill(prompts).force(replies)
    ours = np.asarray(forced.logits({}))
    assert np.isfinite(ours).all()
    with torch.no_grad():
        theirs = [
            model(torch.tensor([[*prompt, *reply]])).logits[0, len(prompt) - 1 : -1]
            for prompt, reply in zip(prompts, replies, strict=True)
        ]
    return np.abs(ours[forced.real] - torch.cat(theirs).numpy()).max()


@pytest.mark.parametrize("settings", [tiny.LLAMA_31, tiny.LLAMA_32], ids=["3.1", "3.2"])
def test_logits_and_rope_match_torch(tmp_path, settings):
    model = tiny.save_model(tmp_path, **settings)
    llama = load_llama(find_model(str(tmp_path)))
    np.testing.assert_allclose(llama.rope_frequencies, model.model.rotary_emb.inv_freq, rtol=1e-5)
    prompts, replies = random_prompts([2, 40, 600]), random_prompts([5, 0, 9], seed=1)
    assert largest_logit_error(llama, model, prompts, replies) < 1e-3


@pytest.mark.hub
def test_logits_match_torch_on_smollm2():
    files = find_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    model = LlamaForCausalLM.from_pretrained(files.folder, dtype=torch.float32)
    questions = ["What is 932 times 152 mod 1000?", "Hi", "Tell me about the moon. " * 30]
    prompts = [files.prompter.prompt((Message("user", question),)).ids for question in questions]
    replies = [files.prompter.answer(number).ids for number in (664, -1023, 7)]
    error = largest_logit_error(load_llama(files), model, prompts, replies)
    print(f"largest logit difference: {error:.1e}")
    assert error < 1e-3


def test_both_of_our_forward_passes_match_torch_at_every_layer(files):
    model = LlamaForCausalLM.from_pretrained(files.folder)
    prompts = random_prompts([1, 90, 30])
    packed = pack(prompts, 64)
    extracted = layer_states(
        load_extractor(files, "cpu", "float32"),
        packed,
        dict.fromkeys(range(4), range(len(packed.tokens))),
    )
    flax = opened(files, "jax").prefill(prompts, keep=range(4)).tree.states
    for prompt, path in zip(prompts, packed.paths, strict=True):
        with torch.no_grad():
            alone = model(torch.tensor([prompt]), output_hidden_states=True).hidden_states
        for n in range(4):
            np.testing.assert_allclose(extracted[n][path], alone[n][0], atol=1e-4)
            np.testing.assert_allclose(flax[n][path], alone[n][0], atol=1e-4)


@pytest.mark.parametrize("backend", HOSTS)
def test_generation_matches_torch_while_the_cache_grows(files, backend):
    model = LlamaForCausalLM.from_pretrained(files.folder)
    prompts = random_prompts([3, 100, 17])
    for prompt, reply in zip(prompts, greedy(opened(files, backend), prompts, 50), strict=True):
        with torch.no_grad():
            logits = model(torch.tensor([[*prompt, *reply]])).logits[0, len(prompt) - 1 : -1]
        assert logits.argmax(-1).tolist() == reply


@pytest.mark.parametrize("backend", HOSTS)
def test_each_row_stops_on_any_stop_id(files, backend):
    host, prompts = opened(files, backend), random_prompts([4, 9, 6])
    free = greedy(host, prompts, 6)
    stopped = greedy(host, prompts, 6, {free[0][0], free[1][2], free[2][4]})
    assert stopped == [free[0][:1], free[1][:3], free[2][:5]]


def test_a_sequence_past_the_models_positions_is_refused(files):
    llama = load_llama(files).replace(max_positions=20)
    with pytest.raises(UserError, match="holds 20"):
        greedy(FlaxHost(llama), random_prompts([30]), 1)


@pytest.mark.port
@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_our_layer_equals_the_ports(files, dtype):
    ours, prompts = load_llama(files, dtype), random_prompts([2, 40])
    logits = [
        FlaxHost(llama).prefill(prompts).force(random_prompts([5, 1])).logits({})
        for llama in (ours, through_the_port(ours))
    ]
    assert through_the_port(ours).layer is not ours.layer
    np.testing.assert_allclose(*logits, atol=1e-4 if dtype == "float32" else 0.1)


@pytest.mark.port
def test_the_ports_layer_is_traced_once_for_many_lengths(files, monkeypatch):
    from transformers.models.llama.modeling_flax_llama import FlaxLlamaDecoderLayer

    calls, original = [], FlaxLlamaDecoderLayer.__call__

    def counted(self, *args, **kwargs):
        calls.append(type(self))
        return original(self, *args, **kwargs)

    monkeypatch.setattr(FlaxLlamaDecoderLayer, "__call__", counted)
    layer.run_layer.clear_cache()
    host = FlaxHost(through_the_port(load_llama(files)))
    for length in range(17, 32):
        host.prefill(random_prompts([length - len(SHARED)]) * (1 + length % 2))
    assert calls == [FlaxLlamaDecoderLayer]


def test_three_shards_and_a_stray_equal_the_single_file(files, tmp_path):
    tiny.save_model(tmp_path, shard_size="650KB")
    stray = {"model.norm.weight": torch.zeros(64)}
    save_file(stray, tmp_path / "model-00009-of-00009.safetensors")
    sharded = find_model(str(tmp_path))
    assert len(sharded.shards()) >= 3
    pairs = zip(*(jax.tree.leaves(load_llama(model)) for model in (sharded, files)), strict=True)
    assert all(np.array_equal(*pair) for pair in pairs)
    assert sharded.identity.fingerprints == files.identity.fingerprints


def test_tied_heads_load_either_way_and_a_missing_head_is_an_error(tmp_path):
    tiny.save_model(tmp_path, **tiny.LLAMA_32)
    path = tmp_path / "model.safetensors"
    tensors = load_file(path)
    embeddings = tensors["model.embed_tokens.weight"].clone()
    assert "lm_head.weight" not in tensors
    np.testing.assert_array_equal(load_llama(find_model(str(tmp_path))).unembeddings, embeddings)
    tiny.edit_json(tmp_path / "config.json", tie_word_embeddings=False)
    with pytest.raises(UserError, match="lm_head"):
        load_llama(find_model(str(tmp_path)))
    tiny.edit_json(tmp_path / "config.json", tie_word_embeddings=True)
    save_file({k: v.clone() for k, v in tensors.items()} | {"lm_head.weight": embeddings}, path)
    np.testing.assert_array_equal(load_llama(find_model(str(tmp_path))).unembeddings, embeddings)


def test_transformers_5s_rope_layout(files, tmp_path):
    folder = shutil.copytree(files.folder, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    if "rope_parameters" not in config:
        theta = {"rope_theta": config.pop("rope_theta")}
        config["rope_parameters"] = config.pop("rope_scaling") | theta
    (folder / "config.json").write_text(json.dumps(config))
    moved = find_model(str(folder))
    expected = LlamaForCausalLM.from_pretrained(files.folder).model.rotary_emb.inv_freq
    assert moved.fields["rope_theta"] == 500_000
    assert moved.identity.fingerprints == files.identity.fingerprints
    np.testing.assert_allclose(load_llama(moved).rope_frequencies, expected, rtol=1e-5)
    np.testing.assert_array_equal(
        rope_frequencies(load_extractor(moved, "cpu", "float32")), expected
    )


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({"head_dim": 32}, "head_dim"),
        ({"mlp_bias": True}, "mlp_bias"),
        ({"rope_parameters": {"rope_type": "yarn", "factor": 2.0}}, "yarn"),
        ({"model_type": "gpt2"}, "not a LLaMA"),
    ],
)
def test_a_config_that_the_port_would_ignore_is_refused_by_name_or_left_to_torch(
    files, tmp_path, changes, name
):
    shutil.copy(files.folder / "config.json", tmp_path)
    tiny.edit_json(tmp_path / "config.json", **changes)
    with pytest.raises(UserError, match=name):
        choose_backend(find_model(str(tmp_path)), "jax")
    assert choose_backend(find_model(str(tmp_path)), "auto") == "torch"
