"""One block of the model, run through the port's `FlaxLlamaDecoderLayer`.

Flax's method interceptors replace three of its parts for the length of a call: RoPE, the
cache with its mask, and the precision of its products. Nothing in transformers is patched.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree
from transformers import LlamaConfig
from transformers.models.llama import modeling_flax_llama as port

from vsa_jax.llama.rope import rotate


@dataclass(frozen=True)
class BlockShape:
    """The config fields that a block reads, hashable so that `jit` can key on them."""

    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    rms_norm_eps: float

    def config(self) -> LlamaConfig:
        # The port builds a causal mask of this size squared. Ours replaces it.
        return LlamaConfig(**vars(self), max_position_embeddings=1)


class KeyValues(NamedTuple):
    keys: Float[Array, "slot head channel"]
    values: Float[Array, "slot head channel"]


class Placement(NamedTuple):
    """Where new tokens stand in their sequences, and in the cache."""

    positions: Int[Array, " token"]
    visible: Bool[Array, "token slot"]
    first_slot: Int[Array, ""]


def project(
    inputs: Float[Array, "*batch inner"], weight: Float[Array, "_ _"], inner_axis: int = 0
) -> Float[Array, "*batch outer"]:
    """A product in the weight's dtype that accumulates in float32."""
    return jnp.tensordot(
        inputs.astype(weight.dtype),
        weight,
        (inputs.ndim - 1, inner_axis),
        precision=jax.lax.Precision.HIGHEST if weight.dtype == jnp.float32 else None,
        preferred_element_type=jnp.float32,
    )


@partial(jax.jit, static_argnames="shape")
def run_block(
    shape: BlockShape,
    weights: PyTree,
    frequencies: Float[Array, " pair"],
    states: Float[Array, "token width"],
    placement: Placement,
    cache: KeyValues,
) -> tuple[Float[Array, "token width"], KeyValues]:
    """The new states, and the cache with these tokens in it, grown to the mask's width."""

    def store(old: Array, new: Array) -> Array:
        room = placement.visible.shape[1] - len(old)
        grown = jnp.pad(old, ((0, room), (0, 0), (0, 0)))
        return jax.lax.dynamic_update_slice_in_dim(grown, new[0], placement.first_slot, 0)

    def repair(
        method: Callable[..., Any], args: Any, kwargs: Any, context: nn.module.InterceptorContext
    ) -> Any:
        nonlocal cache
        module, name = context.module, context.method_name
        if name == "_concatenate_to_cache":
            cache = KeyValues(store(cache.keys, args[0]), store(cache.values, args[1]))
            return cache.keys[None], cache.values[None], placement.visible[None, None]
        if name == "__call__" and isinstance(module, port.FlaxLlamaRotaryEmbedding):
            return tuple(rotate(heads, placement.positions, frequencies) for heads in args[:2])
        if name == "__call__" and isinstance(module, nn.Dense):
            return project(args[0], module.get_variable("params", "kernel"))
        return method(*args, **kwargs)

    with nn.intercept_methods(repair), jax.default_matmul_precision("highest"):
        outputs: Any = port.FlaxLlamaDecoderLayer(shape.config()).apply(
            {"params": weights}, states[None], attention_mask=jnp.ones((1, 1)), init_cache=True
        )
    return outputs[0][0], cache


@partial(jax.jit, static_argnames="shape")
def run_head(
    shape: BlockShape,
    norm: Float[Array, " width"],
    head: Float[Array, "vocabulary width"],
    states: Float[Array, "token width"],
) -> Float[Array, "token vocabulary"]:
    normed: Any = port.FlaxLlamaRMSNorm(shape.config()).apply({"params": {"weight": norm}}, states)
    return project(normed, head, inner_axis=1)
