"""Models whose config, or whose tokenizer, is not laid out as a LLaMA's is."""

import numpy as np
import pytest
import torch
from tokenizers import pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

from tests import tiny
from tests.faces import OPEN, RUN, torch_model
from vsa_jax import Block, UserError
from vsa_jax.hosts import identity
from vsa_jax.hosts.files import find_model
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.torch.attach import _checked_prompter
from vsa_jax.hosts.torch.host import open_host

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2}
SIZES |= {"num_attention_heads": 2, "num_key_value_heads": 2}


@pytest.fixture(scope="module")
def words():
    return tiny.tokenizer()


def saved(folder, words, family, **fields):
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(family, **fields))
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return model.eval(), find_model(str(folder))


def opened(files):
    return open_host(files, ModelOptions(dtype="float32"))


def test_longrope_has_one_hash_and_one_set_of_frequencies(tmp_path, words):
    factors = {"short_factor": [1.0] * 4, "long_factor": [4.0] * 4}
    fields = {"max_position_embeddings": 256, "original_max_position_embeddings": 64}
    fields |= {"rope_scaling": factors | {"type": "longrope"}, "pad_token_id": None}
    model, files = saved(tmp_path, words, "phi3", vocab_size=len(words), **SIZES, **fields)
    as_under_4 = [1e4, factors | {"type": "longrope", "rope_type": "longrope"}, 1e-5]
    assert identity.config_fingerprints(model.config)["config"] == identity._hash(as_under_4)
    with pytest.raises(UserError, match="holds 64"):
        opened(files).prefill([(7,), (7,) * 65])


def test_gemma_3_runs_without_its_eyes(tmp_path, words):
    text = SIZES | {"vocab_size": len(words), "head_dim": 8}
    eyes = SIZES | {"image_size": 8, "patch_size": 4}
    parts = {"text_config": text, "vision_config": eyes, "mm_tokens_per_image": 4}
    model, files = saved(tmp_path, words, "gemma3", eos_token_id=[1, 3], **parts)
    with torch.no_grad():
        states = model(input_ids=torch.tensor([[7, 8, 9]]), output_hidden_states=True).hidden_states
    ours = opened(files).prefill([(7, 8, 9)], [1]).states(1, 0)
    np.testing.assert_allclose(ours, states[1][0], atol=1e-5)
    assert files.prompter.stop_ids == {1, 3}
    assert _checked_prompter(files.identity, model, words)


def test_a_hybrid_is_refused_by_name(tmp_path, words):
    kinds = {"layer_types": ["conv", "full_attention"]}
    _, files = saved(tmp_path, words, "lfm2", vocab_size=len(words), **SIZES, **kinds)
    with pytest.raises(UserError, match="hybrid"):
        opened(files)


def test_attach_warns_of_a_tokenizer_that_splits_otherwise():
    words = PreTrainedTokenizerFast.from_pretrained(OPEN["model"])
    core = words.backend_tokenizer
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split("9", "isolated"), core.pre_tokenizer]
    )
    block = Block.load(RUN, trust_rules=True)
    with pytest.warns(UserWarning, match="splits text"), block.attach(torch_model(), words):
        pass
