"""One decoder layer of a LLaMA, as a pure function. A test holds it equal to the port's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, PyTree

from vsa_jax.hosts.flax.attention import KeyValues, Placement, attend
from vsa_jax.hosts.flax.rope import rotate
from vsa_jax.runtime.mesh import by_batch

States = Float[Array, "token width"]
Projection = Callable[[Float[Array, "token inner"]], Float[Array, "token outer"]]


@dataclass(frozen=True)
class LayerShape:
    """The config fields that a layer reads, hashable so that `jit` can key on them."""

    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    rms_norm_eps: float


Layer = Callable[
    [LayerShape, PyTree, States, Placement, KeyValues | None], tuple[States, KeyValues | None]
]
"""Gives the new states, and the cache with these tokens in it."""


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


def dense(
    weights: Mapping[str, Array], inputs: Float[Array, "token inner"]
) -> Float[Array, "token outer"]:
    if "kernel" in weights:
        outputs = project(inputs, weights["kernel"], 0)
    else:
        outputs = project(inputs, weights["weight"], 1)
    if "down" in weights:  # a low-rank adapter
        return outputs + inputs @ weights["down"] @ weights["up"]
    return outputs


def rms_norm(shape: LayerShape, gains: Float[Array, " width"], states: States) -> States:
    return gains * (states / jnp.sqrt(jnp.mean(states**2, -1, keepdims=True) + shape.rms_norm_eps))


def attention(
    shape: LayerShape,
    projection: Callable[[str], Projection],
    inputs: States,
    placement: Placement,
    cache: KeyValues | None,
) -> tuple[States, KeyValues]:
    channels = shape.hidden_size // shape.num_attention_heads
    queries, keys, values = (
        projection(name)(inputs).reshape(len(inputs), -1, channels)
        for name in ("q_proj", "k_proj", "v_proj")
    )
    cache, seen = placement.remember(cache, KeyValues(rotate(keys, placement.rotation), values))
    mixed = attend(rotate(queries, placement.rotation), seen, placement.visible)
    return projection("o_proj")(mixed), cache


def own_layer(
    shape: LayerShape,
    weights: PyTree,
    states: States,
    placement: Placement,
    cache: KeyValues | None,
) -> tuple[States, KeyValues | None]:
    inputs = rms_norm(shape, weights["input_layernorm"]["weight"], states)
    mixed, cache = attention(
        shape, lambda name: partial(dense, weights["self_attn"][name]), inputs, placement, cache
    )
    states, mlp = states + mixed, weights["mlp"]
    inputs = rms_norm(shape, weights["post_attention_layernorm"]["weight"], states)
    gated = jax.nn.silu(dense(mlp["gate_proj"], inputs)) * dense(mlp["up_proj"], inputs)
    return states + dense(mlp["down_proj"], gated), cache


def _run(
    layer: Layer,
    shape: LayerShape,
    mesh: Mesh,
    weights: PyTree,
    states: States,
    placement: Placement,
    cache: KeyValues | None,
) -> tuple[States, KeyValues | None]:
    exact = weights["input_layernorm"]["weight"].dtype == jnp.float32
    with jax.default_matmul_precision("highest" if exact else None):
        states, cache = layer(shape, weights, states, placement, cache)
    return jax.lax.with_sharding_constraint(states, by_batch(mesh)), cache


run_layer = jax.jit(_run, static_argnums=(0, 1, 2))
run_layer_in_place = jax.jit(_run, static_argnums=(0, 1, 2), donate_argnames="cache")


@partial(jax.jit, static_argnames="shape")
def run_head(
    shape: LayerShape,
    norm: Float[Array, " width"],
    head: Float[Array, "vocabulary width"],
    states: States,
) -> Float[Array, "token vocabulary"]:
    return project(rms_norm(shape, norm, states), head, 1)
