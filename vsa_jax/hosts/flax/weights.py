"""Weights straight from safetensors, each device reading its own part."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields as fields_of
from typing import Any

import jax
import jax.numpy as jnp
from flax.traverse_util import unflatten_dict
from jax.sharding import Mesh, NamedSharding
from jaxtyping import Array, PyTree

from vsa_jax.errors import UserError
from vsa_jax.hosts.config import layers_without_rope, llama_fields
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.flax.layer import LayerShape
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.products import Weight
from vsa_jax.hosts.flax.rope import rope_frequencies
from vsa_jax.runtime.mesh import make_mesh, split_weight

NORMS = ("input_layernorm", "post_attention_layernorm")
# Splitting a pair's first product by its outputs and the second by its inputs leaves one sum.
SPLIT_BY_INPUT = ("self_attn.o_proj", "mlp.down_proj")

Fetch = Callable[[str, tuple[int, ...], NamedSharding], Array]
"""From a module's name, and its weight's stored shape and sharding, to the weight."""


def projection_shapes(shape: LayerShape) -> dict[str, tuple[int, int]]:
    """Outputs by inputs, as they are stored."""
    width, inner = shape.hidden_size, shape.intermediate_size
    key_width = width // shape.num_attention_heads * shape.num_key_value_heads
    return {
        "self_attn.q_proj": (width, width),
        "self_attn.k_proj": (key_width, width),
        "self_attn.v_proj": (key_width, width),
        "self_attn.o_proj": (width, width),
        "mlp.gate_proj": (inner, width),
        "mlp.up_proj": (inner, width),
        "mlp.down_proj": (width, inner),
    }


def layer_shape(fields: dict[str, Any]) -> LayerShape:
    return LayerShape(*(llama_fields(fields)[field.name] for field in fields_of(LayerShape)))


def assemble(
    fields: dict[str, Any],
    mesh: Mesh,
    embeddings: Weight,
    blocks: Iterable[PyTree],
    norm: Array,
    head: Weight | None,
) -> Llama:
    frequencies = tuple(rope_frequencies(fields).tolist())
    positions = llama_fields(fields)["max_position_embeddings"]
    weights = embeddings, tuple(blocks), norm, head
    shape, without_rope = layer_shape(fields), layers_without_rope(fields)
    return Llama(*weights, frequencies, shape, positions, mesh, without_rope=without_rope)


def build_llama(fields: dict[str, Any], mesh: Mesh, fetch: Fetch) -> Llama:
    config = llama_fields(fields)
    width, table = config["hidden_size"], (config["vocab_size"], config["hidden_size"])

    def take(module: str, size: tuple[int, ...], axis: int | None = None) -> Array:
        return fetch(module, size, split_weight(mesh, size, axis))

    def block(prefix: str) -> PyTree:
        flat = {f"{name}.weight": take(f"{prefix}.{name}", (width,)) for name in NORMS}
        for name, size in projection_shapes(layer_shape(fields)).items():
            flat[f"{name}.weight"] = take(f"{prefix}.{name}", size, int(name in SPLIT_BY_INPUT))
        return unflatten_dict(flat, sep=".")

    return assemble(
        fields,
        mesh,
        take("model.embed_tokens", table, 0),
        (block(f"model.layers.{n}") for n in range(config["num_hidden_layers"])),
        take("model.norm", (width,)),
        None if config["tie_word_embeddings"] else take("lm_head", table, 0),
    )


def stored_tensor(
    files: ModelFiles, tensors: Mapping[str, Any], module: str, size: tuple[int, ...]
) -> Any:
    """The module's weight, as a slice that reads only what is asked of it."""
    key = f"{module}.weight"
    if key not in tensors:
        raise UserError(f"{files.name} lacks the tensor {key}. Fetch it again.")
    if tuple(tensors[key].get_shape()) != size:
        raise UserError(f"{files.name}: {key} is not {size}, as its config.json says.")
    return tensors[key]


def load_llama(files: ModelFiles, dtype: str = "float32", mesh: Mesh | None = None) -> Llama:
    """`dtype` is that of the weights and products. The residual stream is always float32."""
    with files.open_tensors() as tensors:

        def fetch(module: str, size: tuple[int, ...], sharding: NamedSharding) -> Array:
            stored = stored_tensor(files, tensors, module, size)
            return jax.make_array_from_callback(
                size, sharding, lambda part: stored[part].astype(jnp.dtype(dtype), copy=False)
            )

        return build_llama(files.fields, mesh or make_mesh(), fetch)
