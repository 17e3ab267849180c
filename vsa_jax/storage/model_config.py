"""A LLaMA's config.json, read one way for both torch and Flax."""

from pathlib import Path
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_json

ROPE_TYPES = ("default", "llama3")


def read_config(path: Path, name: str) -> dict[str, Any]:
    """The config in transformers 4's layout. What the Flax port would ignore is refused."""
    config = read_json(path)
    if config.get("model_type") != "llama":
        raise UserError(
            f"{name} is a {config.get('model_type')!r} model, not a LLaMA. "
            "Choose one whose config has model_type 'llama'."
        )

    # transformers 5 moves RoPE under a key that 4 skips, which would leave the base at 10,000.
    rope = dict(config.pop("rope_parameters", None) or config.get("rope_scaling") or {})
    config["rope_theta"] = float(rope.pop("rope_theta", config.get("rope_theta", 10_000)))
    rope_type = rope.get("rope_type", rope.get("type", "default"))
    if rope_type not in ROPE_TYPES:
        raise UserError(f"{name} uses RoPE type {rope_type!r}; only {ROPE_TYPES} are supported.")
    config["rope_scaling"] = None if rope_type == "default" else {**rope, "rope_type": rope_type}

    head_dim = config["hidden_size"] // config["num_attention_heads"]
    supported = {"head_dim": head_dim, "mlp_bias": False, "attention_bias": False}
    supported |= {"hidden_act": "silu", "partial_rotary_factor": 1, "quantization_config": None}
    for field, value in supported.items():
        if config.get(field) not in (None, value):
            raise UserError(
                f"{name} sets {field} = {config[field]!r}, and only {value!r} is supported. "
                "Choose another model."
            )
    return config
