import json

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from tests import tiny
from tests.hosts.running import greedy, opened
from tests.hosts.test_flax import largest_logit_error, random_prompts
from vsa_jax.hosts.config import flax_obstacle, layers_without_rope, read_config
from vsa_jax.hosts.files import find_model
from vsa_jax.hosts.table import choose_backend


def test_jax_matches_torch_where_layers_have_no_rope(tmp_path):
    words = tiny.tokenizer()
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4}
    sizes |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": len(words)}
    ends = {"bos_token_id": 0, "eos_token_id": 3, "pad_token_id": None, "initializer_range": 0.1}
    torch.manual_seed(0)
    config = AutoConfig.for_model("smollm3", **sizes, **ends, no_rope_layer_interval=2)
    model = AutoModelForCausalLM.from_config(config).eval()
    model.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    files, prompts = find_model(str(tmp_path)), random_prompts([3, 40])
    assert choose_backend(files, "auto") == "jax"
    host = opened(files, "jax")
    replies = [*map(tuple, greedy(host, prompts, 8))]
    assert largest_logit_error(host.llama, model, prompts, replies) < 1e-3
    assert largest_logit_error(host.llama.replace(without_rope=()), model, prompts, replies) > 0.01
    with torch.no_grad():
        logits = model(torch.tensor([[*prompts[1], *replies[1]]])).logits[0, -9:-1]
    assert logits.argmax(-1).tolist() == list(replies[1])


@pytest.mark.parametrize("given", [{}, {"no_rope_layers": [0, 1] * 18}])
def test_a_config_is_filled_in_as_transformers_does(given):
    theirs = AutoConfig.for_model("smollm3", **given).no_rope_layers
    ours = layers_without_rope({"model_type": "smollm3", **given})
    assert list(ours) == [layer for layer, has_rope in enumerate(theirs) if not has_rope]


def test_a_sliding_window_is_left_to_torch(tmp_path):
    sizes = {"hidden_size": 64, "num_attention_heads": 4, "use_sliding_window": True}
    (path := tmp_path / "config.json").write_text(json.dumps({"model_type": "smollm3", **sizes}))
    assert "use_sliding_window" in flax_obstacle(read_config(path, "it"))
