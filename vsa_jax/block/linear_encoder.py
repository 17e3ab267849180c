"""The paper's encoder: a linear map of the prompt's last token (section 4.3)."""

import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float, Int

from vsa_jax.algebra.hrr import FULL_PRECISION


class Affine(struct.PyTreeNode):
    kernel: Float[Array, "input output"]
    bias: Float[Array, " output"]

    def __call__(self, inputs: Float[Array, "*batch input"]) -> Float[Array, "*batch output"]:
        return jnp.matmul(inputs, self.kernel, precision=FULL_PRECISION) + self.bias


class LinearEncoder(Affine):
    def encode(
        self,
        states: Float[Array, "row token width"],
        lengths: Int[Array, " row"],
    ) -> Float[Array, "row dim"]:
        return self(states[jnp.arange(len(states)), lengths - 1])
