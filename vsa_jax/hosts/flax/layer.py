"""One decoder layer of a LLaMA, as a pure function. A test holds it equal to the port's."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh
from jaxtyping import Array, Float, PyTree

from vsa_jax.hosts.flax.attention import KeyValues, Placement, attend
from vsa_jax.hosts.flax.products import Weight, project
from vsa_jax.hosts.flax.rope import rotate
from vsa_jax.runtime.mesh import by_batch

States = Float[Array, "token width"]
Projections = Callable[[tuple[str, ...], Float[Array, "token inner"]], list[Array]]
"""Applies each of the named projections to the same inputs."""

QKV, GATE_AND_UP = FUSED = ("q_proj", "k_proj", "v_proj"), ("gate_proj", "up_proj")
"""In int8, each of these groups is one matrix."""


@dataclass(frozen=True)
class LayerShape:
    """The config fields that a layer reads, hashable so that `jit` can key on them."""

    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    rms_norm_eps: float


Layer = Callable[[LayerShape, PyTree, States, Placement, KeyValues], tuple[States, KeyValues]]
"""Gives the new states, and the cache with these tokens in it."""


def dense(
    weights: Mapping[str, Any], inputs: Float[Array, "token inner"]
) -> Float[Array, "token outer"]:
    outputs = project(inputs, weights["weight"])
    if "down" in weights:  # a low-rank adapter
        return outputs + inputs @ weights["down"] @ weights["up"]
    return outputs


def projections(
    shape: LayerShape, module: PyTree, names: tuple[str, ...], inputs: Float[Array, "token inner"]
) -> list[Array]:
    if names[0] in module:
        return [dense(module[name], inputs) for name in names]
    fused = dense(module["fused"], inputs)
    width = shape.hidden_size
    return jnp.split(fused, [width, (width + fused.shape[1]) // 2] if names == QKV else 2, axis=1)


def rms_norm(shape: LayerShape, gains: Float[Array, " width"], states: States) -> States:
    return gains * (states / jnp.sqrt(jnp.mean(states**2, -1, keepdims=True) + shape.rms_norm_eps))


def attention(
    shape: LayerShape,
    projected: Projections,
    inputs: States,
    placement: Placement,
    cache: KeyValues,
) -> tuple[States, KeyValues]:
    channels = shape.hidden_size // shape.num_attention_heads
    queries, keys, values = (p.reshape(len(inputs), -1, channels) for p in projected(QKV, inputs))
    cache, seen = placement.remember(cache, KeyValues(rotate(keys, placement.rotation), values))
    mixed = attend(rotate(queries, placement.rotation), seen, placement.visible)
    return projected(("o_proj",), mixed)[0], cache


def own_layer(
    shape: LayerShape,
    weights: PyTree,
    states: States,
    placement: Placement,
    cache: KeyValues,
) -> tuple[States, KeyValues]:
    inputs = rms_norm(shape, weights["input_layernorm"]["weight"], states)
    projected = partial(projections, shape, weights["self_attn"])
    mixed, cache = attention(shape, projected, inputs, placement, cache)
    states, mlp = states + mixed, weights["mlp"]
    inputs = rms_norm(shape, weights["post_attention_layernorm"]["weight"], states)
    gate, up = projections(shape, mlp, GATE_AND_UP, inputs)
    return states + dense(mlp["down_proj"], jax.nn.silu(gate) * up), cache


def _run(
    layer: Layer,
    shape: LayerShape,
    mesh: Mesh,
    weights: PyTree,
    states: States,
    placement: Placement,
    cache: KeyValues,
) -> tuple[States, KeyValues]:
    exact = weights["input_layernorm"]["weight"].dtype == jnp.float32
    with jax.default_matmul_precision("highest" if exact else None):
        states, cache = layer(shape, weights, states, placement, cache)
    return jax.lax.with_sharding_constraint(states, by_batch(mesh)), cache


run_layer = jax.jit(_run, static_argnums=(0, 1, 2))
run_layer_in_place = jax.jit(
    _run,
    static_argnums=(0, 1, 2),
    donate_argnames="cache",
    # XLA's own 256 bits make a step of one row a tenth slower on a CPU with AVX-512.
    compiler_options={"xla_cpu_prefer_vector_width": 512},
)


@partial(jax.jit, static_argnames="shape")
def run_head(
    shape: LayerShape,
    norm: Float[Array, " width"],
    head: Weight,
    states: States,
) -> Float[Array, "token vocabulary"]:
    return project(rms_norm(shape, norm, states), head)
