"""Sequences of symbols as vectors: the sum of `position ⊛ symbol`, with no crosstalk.

All symbols and positions are powers of one unitary vector, whose phases are spread evenly round
the circle. Such powers are exactly orthogonal. Symbol s is the power s, and position p the power
p × (number of symbols), so each bound pair is a power of its own.
"""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, Int

from vsa_jax.text.packing import next_power_of_two


class SequenceCode(struct.PyTreeNode):
    """Holds up to `positions` symbols, out of a vocabulary of `symbols`.

    >>> code = SequenceCode.create(positions=3, symbols=4)
    >>> code.query(code.bundle(jax.nn.one_hot(jnp.array([2, 0, 3]), 4))).argmax(-1).tolist()
    [2, 0, 3]
    """

    turns: Int[Array, " frequency"]
    """The generator's phase at each frequency, in steps of 2π / dimension."""
    positions: int = struct.field(pytree_node=False)
    symbols: int = struct.field(pytree_node=False)

    @classmethod
    def create(cls, positions: int, symbols: int, seed: int = 0) -> "SequenceCode":
        half = next_power_of_two(positions * symbols) // 2
        # The first and the last frequency of a real vector have no choice of phase.
        shuffled = np.random.default_rng(abs(seed)).permutation(np.arange(1, half))
        return cls(jnp.array([0, *shuffled.tolist(), half]), positions, symbols)

    @property
    def dimension(self) -> int:
        return 2 * (len(self.turns) - 1)

    def generator(self) -> Float[Array, " dim"]:
        return jnp.fft.irfft(jnp.exp(-2j * jnp.pi * self.turns / self.dimension))

    @jax.jit
    def bundle(self, weights: Float[Array, "*batch position symbol"]) -> Float[Array, "*batch dim"]:
        """The weighted sum of the powers. Its spectrum is that of the weights, rearranged."""
        flat = weights.reshape(*weights.shape[:-2], -1)
        return jnp.fft.irfft(jnp.fft.rfft(flat, self.dimension)[..., self.turns])

    @jax.jit
    def query(self, vectors: Float[Array, "*batch dim"]) -> Float[Array, "*batch position symbol"]:
        """Unbind each position, and take the similarity to each symbol."""
        flat = jnp.fft.irfft(jnp.fft.rfft(vectors)[..., jnp.argsort(self.turns)])
        shape = (*vectors.shape[:-1], self.positions, self.symbols)
        return flat[..., : self.positions * self.symbols].reshape(shape)
