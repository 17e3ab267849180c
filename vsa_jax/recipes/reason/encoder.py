"""The `reason` encoder: from the states of one message to a VSA vector of its symbols.

Each member of an ensemble transcribes the message, and binds each symbol to its position, with a
weight that is its confidence in the whole. The vector is the members' mean, so both doubt and
disagreement lower the similarities that the gate reads back.
"""

from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from vsa_jax.algebra.sequences import SequenceCode
from vsa_jax.block.states import Statistics
from vsa_jax.recipes.reason.transcriber import BLANK, Transcriber, Transcript

# In a vector the blank's place is free, and marks where the sequence ends.
END = BLANK


def unexplained_digits(
    yields: Bool[Array, " token"], digit_logits: Float[Array, " token"]
) -> Bool[Array, ""]:
    """Whether a digit yields nothing, inside the expression or next to one of its digits."""
    digits = digit_logits > 0
    inside = (jnp.cumsum(yields) > 0) & (jnp.cumsum(yields[::-1])[::-1] > 0)
    read = jnp.pad(yields & digits, 1)
    return ((inside | read[:-2] | read[2:]) & digits & ~yields).any()


def weigh(transcript: Transcript, positions: int) -> Float[Array, "position symbol"]:
    """One member's symbols, one-hot and weighted. If they fill every position, END is missing."""
    log_chances = jax.nn.log_softmax(transcript.frames)
    chosen = log_chances.argmax(-1)
    confidence = jnp.exp(log_chances.max(-1).sum() + transcript.log_no_objection())
    doubted = unexplained_digits((chosen != BLANK).any(-1), transcript.digits)
    flat = jnp.append(chosen.ravel(), END)
    spoken = jnp.nonzero(flat != BLANK, size=positions, fill_value=-1)[0]
    return jnp.where(doubted, 0, confidence) * jax.nn.one_hot(flat[spoken], log_chances.shape[-1])


class ExpressionEncoder(struct.PyTreeNode):
    code: SequenceCode
    statistics: Statistics
    members: PyTree
    """Stacked along a first axis."""
    frames: int = struct.field(pytree_node=False)
    echoes: bool = struct.field(pytree_node=False, default=False)

    @property
    def size(self) -> int:
        return len(jax.tree.leaves(self.members)[0])

    def encode(
        self,
        states: Float[Array, "row token width"],
        lengths: Int[Array, " row"],
        roles: Int[Array, " row"],
    ) -> Float[Array, "row dim"]:
        network = Transcriber(self.code.symbols - 1, self.frames, self.echoes)
        inputs = self.statistics.standardise(states)

        def weights(member: PyTree) -> Float[Array, "row position symbol"]:
            transcripts: Any = network.apply(member, inputs, lengths, roles)
            return jax.vmap(weigh, (0, None))(transcripts, self.code.positions)

        return self.code.bundle(jax.lax.map(weights, self.members).mean(0))

    @jax.jit
    def query(
        self,
        states: Float[Array, "row token width"],
        lengths: Int[Array, " row"],
        roles: Int[Array, " row"],
    ) -> tuple[Int[Array, "row position"], Float[Array, "row position"]]:
        """The symbol that is read back at each position of each vector, and its similarity."""
        similarities = self.code.query(self.encode(states, lengths, roles))
        return similarities.argmax(-1), similarities.max(-1)
