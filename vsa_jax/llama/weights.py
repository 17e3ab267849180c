"""Weights straight from safetensors, in the port's layout."""

import re
from dataclasses import fields

import jax.numpy as jnp
from flax.traverse_util import unflatten_dict
from jaxtyping import Array, PyTree

from vsa_jax.errors import UserError
from vsa_jax.llama.model import Llama
from vsa_jax.llama.port import BlockShape
from vsa_jax.llama.rope import rope_frequencies
from vsa_jax.storage.model_files import ModelFiles

PROJECTIONS = (
    *(f"self_attn.{name}_proj" for name in "qkvo"),
    *(f"mlp.{name}_proj" for name in ("gate", "up", "down")),
)
NORMS = ("input_layernorm", "post_attention_layernorm")


def load_llama(files: ModelFiles, dtype: str = "float32") -> Llama:
    """`dtype` is that of the weights and products. The residual stream is always float32."""
    config = files.config
    tensors: dict[str, Array] = {}
    for shard in files.shards():
        with files.open_shard(shard) as stored:
            for key in stored.keys():  # noqa: SIM118  (not a dict)
                tensor = jnp.asarray(stored.get_tensor(key))
                is_projection = re.search(r"_proj\.weight$", key)
                tensors[key] = (tensor.T if is_projection else tensor).astype(dtype)

    def take(module: str) -> Array:
        if f"{module}.weight" not in tensors:
            raise UserError(f"{files.name} lacks the tensor {module}.weight. Fetch it again.")
        return tensors[f"{module}.weight"]

    def block(prefix: str) -> PyTree:
        flat = {f"{name}.kernel": take(f"{prefix}.{name}") for name in PROJECTIONS}
        flat |= {f"{name}.weight": take(f"{prefix}.{name}") for name in NORMS}
        return unflatten_dict(flat, sep=".")

    embeddings = take("model.embed_tokens")
    return Llama(
        embeddings=embeddings,
        blocks=tuple(block(f"model.layers.{n}") for n in range(config.num_hidden_layers)),
        norm=take("model.norm"),
        head=embeddings if config.tie_word_embeddings else take("lm_head"),
        rope_frequencies=jnp.asarray(rope_frequencies(config)),
        shape=BlockShape(*(getattr(config, field.name) for field in fields(BlockShape))),
        max_positions=config.max_position_embeddings,
    )
