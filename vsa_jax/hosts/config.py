"""A model's config.json, read the same way for torch and Flax, and for transformers 4 and 5."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_json

FLAX_ROPE_TYPES = ("default", "llama3")
# What transformers' LlamaConfig fills in, which takes a second to import.
LLAMA_DEFAULTS = {
    "vocab_size": 32_000,
    "hidden_size": 4096,
    "intermediate_size": 11_008,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-6,
    "tie_word_embeddings": False,
    "eos_token_id": 2,
}
SMOLLM3_DEFAULTS = {
    "vocab_size": 128_256,
    "hidden_size": 2048,
    "num_hidden_layers": 36,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "max_position_embeddings": 32_768,
    "tie_word_embeddings": True,
    "eos_token_id": 128_001,
    "no_rope_layer_interval": 4,
}
DEFAULT_ROPE_BASES = {"llama": 10_000, "smollm3": 2_000_000}
"""Of the model types that run in Flax."""


def llama_fields(config: Mapping[str, Any]) -> dict[str, Any]:
    is_smollm3 = config.get("model_type") == "smollm3"
    fields = LLAMA_DEFAULTS | (SMOLLM3_DEFAULTS if is_smollm3 else {}) | dict(config)
    key_heads = fields.get("num_key_value_heads") or fields["num_attention_heads"]
    return fields | {"num_key_value_heads": key_heads}


def layers_without_rope(config: Mapping[str, Any]) -> tuple[int, ...]:
    """SmolLM3 is a LLaMA but for these. Despite its name, `no_rope_layers` has 1 for RoPE."""
    if config.get("model_type") != "smollm3":
        return ()
    fields = llama_fields(config)
    layers, interval = range(fields["num_hidden_layers"]), fields["no_rope_layer_interval"]
    has_rope = fields.get("no_rope_layers") or [(layer + 1) % interval for layer in layers]
    return tuple(layer for layer in layers if not has_rope[layer])


def read_config(path: Path, name: str) -> dict[str, Any]:
    """The fields in transformers 4's layout, which 5 also reads."""
    config = read_json(path)
    if not isinstance(config.get("model_type"), str):
        raise UserError(f"{name} is no transformers model: its config.json has no model_type.")
    if config.get("quantization_config"):
        raise UserError(f"{name} sets quantization_config. Choose a model that is not quantized.")

    if config["model_type"] == "gemma3" and isinstance(config.get("text_config"), dict):
        # It also reads images. Only its language model is used.
        shared = {name: config[name] for name in ("eos_token_id",) if name in config}
        config = config["text_config"] | shared | {"model_type": "gemma3_text"}

    # Models with several kinds of layer have RoPE settings for each, which are left as they are.
    parameters = config.get("rope_parameters") or {}
    if "rope_theta" in parameters or config["model_type"] in DEFAULT_ROPE_BASES:
        # transformers 4 skips the key that 5 uses, which would leave the base at 10,000.
        base = DEFAULT_ROPE_BASES.get(config["model_type"], 10_000)
        config |= rope_settings({"rope_theta": base} | config)
        config.pop("rope_parameters", None)
        if "partial_rotary_factor" in parameters:
            config["partial_rotary_factor"] = parameters["partial_rotary_factor"]
    return config


def rope_settings(config: Mapping[str, Any]) -> dict[str, Any]:
    """`rope_theta` and `rope_scaling` from either layout. Without RoPE, both are None."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    rope = dict(rope.get("full_attention", rope))
    theta = rope.pop("rope_theta", config.get("rope_theta"))
    rope.pop("partial_rotary_factor", None)
    rope_type = rope.get("rope_type", rope.get("type", "default"))
    return {
        "rope_theta": theta and float(theta),
        "rope_scaling": None if rope_type == "default" else rope | {"rope_type": rope_type},
    }


def usable_positions(config: Any) -> int:
    """Of a transformers config. Past its original length, `longrope` changes its frequencies,
    for every row of the batch, and a cache that was filled before is no longer right."""
    scaling = rope_settings(config.to_dict())["rope_scaling"] or {}
    name, most = "original_max_position_embeddings", config.max_position_embeddings
    if scaling.get("rope_type") != "longrope":
        return most
    return getattr(config, name, None) or scaling.get(name, most)


def flax_obstacle(config: dict[str, Any]) -> str | None:
    """What the Flax LLaMA would ignore in this model, if anything."""
    if config["model_type"] not in DEFAULT_ROPE_BASES:
        return f"it is a {config['model_type']!r} model, not a LLaMA"
    if (scaling := config["rope_scaling"]) and scaling["rope_type"] not in FLAX_ROPE_TYPES:
        return f"it uses RoPE type {scaling['rope_type']!r}"
    head_dim = config["hidden_size"] // config["num_attention_heads"]
    supported = {"head_dim": head_dim, "mlp_bias": False, "attention_bias": False}
    supported |= {"hidden_act": "silu", "partial_rotary_factor": 1}
    if config["model_type"] == "smollm3":
        supported |= {"use_sliding_window": False}
        if set(config.get("layer_types") or ()) - {"full_attention"}:
            return "some of its layers have a sliding window"
    for field, value in supported.items():
        if config.get(field) not in (None, value):
            return f"it sets {field} = {config[field]!r}"
    return None
