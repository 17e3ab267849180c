"""Products of states with frozen weights, each in the form that XLA runs fastest."""

import math
from functools import cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from vsa_jax.hosts.flax.kernel import product_for
from vsa_jax.runtime.hardware import cpu_has_bfloat16, cpu_has_vnni

# On a CPU, XLA repacks a product's right operand on every call. For so few tokens that costs more
# than the product, so the weight goes on the left.
FEW_TOKENS = 128
FEW_TOKENS_WITH_VNNI = 32
LANES = 32
# XLA splits a longer sum into several loops.
MOST_TERMS = 32
MIXED_CHANNELS = 64
LARGEST = 127


class Quantised(NamedTuple):
    """A matrix whose rows were mixed by `hadamard`, and rounded to 8 bits."""

    values: Int[Array | np.ndarray, "row inner"]
    scales: Float[Array | np.ndarray, " row"]

    def rows(self, indices: Int[Array | np.ndarray, " index"]) -> Float[Array, "index inner"]:
        return hadamard(jnp.asarray(self.values[indices] * self.scales[indices, None]))


Weight = Float[Array, "outer inner"] | Quantised


@cache
def _hadamard_matrix(size: int) -> Float[np.ndarray, "size size"]:
    signs = np.bitwise_count(np.arange(size)[:, None] & np.arange(size)) % 2
    return (np.where(signs, -1, 1) / math.sqrt(size)).astype(np.float32)


def hadamard(rows: Float[Array, "row inner"]) -> Float[Array, "row inner"]:
    """Spread each channel over its neighbours. It keeps every dot product, and undoes itself.

    A LLaMA has a few huge channels, which would otherwise leave no bits for the rest.
    """
    size = math.gcd(rows.shape[1], MIXED_CHANNELS)
    blocks = rows.reshape(-1, size)
    return jnp.matmul(blocks, _hadamard_matrix(size), precision="highest").reshape(rows.shape)


@jax.jit
def quantise(rows: Float[Array | np.ndarray, "row inner"]) -> Quantised:
    mixed = hadamard(jnp.asarray(rows, jnp.float32))
    scales = jnp.maximum(jnp.abs(mixed).max(-1), 1e-30) / LARGEST
    return Quantised(jnp.round(mixed / scales[:, None]).astype(jnp.int8), scales)


def _dot(inputs: Array, weight: Array, result: type, weight_first: bool) -> Array:
    def product(left: Array, right: Array, axis: int) -> Array:
        exact = jax.lax.Precision.HIGHEST if weight.dtype == jnp.float32 else None
        return jnp.tensordot(left, right, (1, axis), precision=exact, preferred_element_type=result)

    if not (weight_first and len(inputs) <= FEW_TOKENS and jax.default_backend() == "cpu"):
        return product(inputs, weight, 1)
    barrier = jax.lax.optimization_barrier  # or XLA would swap the operands back
    if weight.dtype == jnp.int8:
        return barrier(product(weight, inputs, 1)).T
    return barrier(product(weight, barrier(inputs.T), 0)).T


def _streamed(
    inputs: Int[Array, "token inner"], weight: Int[Array, "outer inner"]
) -> Int[Array, "token outer"]:
    """An integer product as one vectorised loop, which reads the weight once and in order."""
    lanes = math.gcd(weight.shape[1], LANES)
    terms = max(n for n in range(1, MOST_TERMS + 1) if weight.shape[1] // lanes % n == 0)
    left = weight.reshape(len(weight), -1, 1, terms, lanes)
    right = inputs.reshape(len(inputs), -1, terms, lanes).swapaxes(0, 1).astype(jnp.int16)
    # Widened after slicing, or XLA would write out the whole weight in 16 bits.
    products = [left[..., n, :].astype(jnp.int16) * right[..., n, :] for n in range(terms)]
    # Two products still fit in 16 bits, which halves the widening.
    pairs = (sum(products[n + 1 : n + 2], products[n]) for n in range(0, terms, 2))
    first, *rest = (pair.astype(jnp.int32) for pair in pairs)
    by_lane = sum(rest, first)
    # A product keeps this sum out of the loop. It is exact: 32 × 32 × 127² is below 2²⁴.
    sums = by_lane.astype(jnp.float32).reshape(-1, lanes) @ jnp.ones(lanes)
    return sums.astype(jnp.int32).reshape(by_lane.shape[:3]).sum(1).T


def _weight_goes_first(tokens: int) -> bool:
    """As timed on three CPUs: one with AVX2 alone, one with VNNI, and one with bfloat16 too."""
    return not cpu_has_vnni() or (tokens <= FEW_TOKENS_WITH_VNNI and not cpu_has_bfloat16())


def _in_integers(inputs: Float[Array, "token inner"], weight: Quantised) -> Array:
    values, scales = map(jnp.asarray, quantise(inputs))
    if product := product_for(*weight.values.shape):
        sums = product(values, jnp.asarray(weight.values))
    # For one token, XLA's own product is ten times slower than a plain loop.
    elif len(inputs) == 1 and jax.default_backend() == "cpu":
        sums = _streamed(values, jnp.asarray(weight.values))
    else:
        sums = _dot(values, jnp.asarray(weight.values), jnp.int32, _weight_goes_first(len(inputs)))
    return sums * scales[:, None] * weight.scales


@jax.custom_vjp
def _in_floats(inputs: Array, weight: Array) -> Array:
    return _dot(inputs.astype(weight.dtype), weight, jnp.float32, weight.dtype == jnp.float32)


# JAX's own backward pass would convert the whole weight to float32.
_in_floats.defvjp(
    lambda inputs, weight: (_in_floats(inputs, weight), weight),
    lambda weight, slope: (_dot(slope.astype(weight.dtype), weight.T, jnp.float32, False), None),
)


def project(inputs: Float[Array, "token inner"], weight: Weight) -> Float[Array, "token outer"]:
    """A product in the weight's dtype, which accumulates in 32 bits."""
    if isinstance(weight, Quantised):
        return _in_integers(inputs, weight)
    return _in_floats(inputs, weight)
