"""The read step: from a turn's hidden states to similarities in each slot of a problem."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, Int

from vsa_jax.algebra.codebook import Codebook, Slots
from vsa_jax.block.linear_encoder import LinearEncoder
from vsa_jax.block.turn_encoder import TurnEncoder
from vsa_jax.packing import next_power_of_two, round_up
from vsa_jax.problems.own_rules import OwnRule
from vsa_jax.problems.rules import RULES, Rule

TURN_MULTIPLE = 16

Turn = Float[np.ndarray, "_ width"]


def pad_turns(
    turns: Sequence[Turn], rows: int
) -> tuple[Float[Array, "row token width"], Int[Array, " row"]]:
    """Stack the turns in one of a few shapes. Filler rows have one empty token."""
    tokens = round_up(max(map(len, turns)), TURN_MULTIPLE)
    states = np.zeros((rows, tokens, turns[0].shape[1]), np.float32)
    lengths = np.ones(rows, np.int32)
    for row, turn in enumerate(turns):
        states[row, : len(turn)], lengths[row] = turn, len(turn)
    return jnp.asarray(states), jnp.asarray(lengths)


class Reader(struct.PyTreeNode):
    codebook: Codebook
    encoder: LinearEncoder | TurnEncoder
    layer: int = struct.field(pytree_node=False)
    own_rules: tuple[OwnRule, ...] = struct.field(pytree_node=False, default=())
    """Kept here, since two runs in one process may use one name for different code."""

    def rule(self, name: str) -> Rule:
        return next((own for own in self.own_rules if own.name == name), None) or RULES[name]

    @property
    def reads_turn(self) -> bool:
        return isinstance(self.encoder, TurnEncoder)

    @jax.jit
    def read(self, states: Float[Array, "row token width"], lengths: Int[Array, " row"]) -> Slots:
        codebook = self.codebook
        if isinstance(self.encoder, LinearEncoder):
            return codebook.query(self.encoder.encode(states, lengths))
        unary = np.array([self.rule(name).arity == 1 for name in codebook.rules])
        vectors = self.encoder.encode(codebook, states, lengths, unary)
        return codebook.query_without_crosstalk(vectors)

    def read_turns(self, turns: Sequence[Turn]) -> Slots:
        if not self.reads_turn:
            turns = [turn[-1:] for turn in turns]
        slots = self.read(*pad_turns(turns, next_power_of_two(len(turns))))
        return Slots(*(part[: len(turns)] for part in slots))
