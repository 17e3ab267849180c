"""One block of the model, run through the port's `FlaxLlamaDecoderLayer`.

Flax's method interceptors replace two things for the length of a call: what attention does
between its projections (RoPE, cache and mask), and the precision of the products. Nothing in
transformers is patched.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, PyTree
from transformers import LlamaConfig
from transformers.models.llama import modeling_flax_llama as port

from vsa_jax.llama.attention import KeyValues, Placement, attend
from vsa_jax.llama.rope import rotate
from vsa_jax.mesh import by_batch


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


def _product(inputs: Array, weight: Array, inner_axis: int) -> Array:
    return jnp.tensordot(
        inputs.astype(weight.dtype),
        weight,
        (inputs.ndim - 1, inner_axis),
        precision=jax.lax.Precision.HIGHEST if weight.dtype == jnp.float32 else None,
        preferred_element_type=jnp.float32,
    )


project = jax.custom_vjp(_product, nondiff_argnums=(2,))
"""A product in a frozen weight's dtype that accumulates in float32, both ways.

JAX's own backward pass would convert the whole weight to float32.
"""
project.defvjp(
    lambda inputs, weight, axis: (_product(inputs, weight, axis), weight),
    lambda axis, weight, gradient: (_product(gradient, weight, 1 - axis), None),
)


def _dense(module: nn.Dense, inputs: Float[Array, "token inner"]) -> Float[Array, "token outer"]:
    weight = partial(module.get_variable, "params")
    if module.has_variable("params", "kernel"):
        outputs = project(inputs, weight("kernel"), 0)
    else:
        outputs = project(inputs, weight("weight"), 1)
    if module.has_variable("params", "down"):  # a low-rank adapter
        return outputs + inputs @ weight("down") @ weight("up")
    return outputs


def _block(
    shape: BlockShape,
    mesh: Mesh,
    weights: PyTree,
    states: Float[Array, "token width"],
    placement: Placement,
    cache: KeyValues | None,
) -> tuple[Float[Array, "token width"], KeyValues | None]:
    """The new states, and the cache with these tokens in it."""

    def attention(module: Any, inputs: Array) -> tuple[Array]:
        nonlocal cache
        queries, keys, values = (
            projection(inputs).reshape(len(inputs), -1, module.head_dim)
            for projection in (module.q_proj, module.k_proj, module.v_proj)
        )
        cache, seen = placement.remember(cache, KeyValues(rotate(keys, placement.rotation), values))
        mixed = attend(rotate(queries, placement.rotation), seen, placement.visible)
        return (module.o_proj(mixed),)

    def repair(
        method: Callable[..., Any], args: Any, kwargs: Any, context: nn.module.InterceptorContext
    ) -> Any:
        if context.method_name == "__call__":
            if isinstance(context.module, port.FlaxLlamaAttention):
                return attention(context.module, args[0])
            if isinstance(context.module, nn.Dense):
                return _dense(context.module, args[0])
        return method(*args, **kwargs)

    exact = weights["input_layernorm"]["weight"].dtype == jnp.float32
    with nn.intercept_methods(repair), jax.default_matmul_precision("highest" if exact else None):
        outputs: Any = port.FlaxLlamaDecoderLayer(shape.config()).apply({"params": weights}, states)
    return jax.lax.with_sharding_constraint(outputs[0], by_batch(mesh)), cache


run_block = jax.jit(_block, static_argnames=("shape", "mesh"))
run_block_in_place = jax.jit(_block, static_argnames=("shape", "mesh"), donate_argnames="cache")


@partial(jax.jit, static_argnames="shape")
def run_head(
    shape: BlockShape,
    norm: Float[Array, " width"],
    head: Float[Array, "vocabulary width"],
    states: Float[Array, "token width"],
) -> Float[Array, "token vocabulary"]:
    normed: Any = port.FlaxLlamaRMSNorm(shape.config()).apply({"params": {"weight": norm}}, states)
    return project(normed, head, 1)
