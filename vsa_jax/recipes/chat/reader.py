"""The `chat` encoder: from the states of a whole turn to the paper's kind of vector.

An ensemble tags each state with a role and digits. The tags are gathered into a weight for
each digit in each place, and the vector is the codebook's sum under those weights. Doubt
and disagreement shrink the weights, so the gate reads them back as low similarities.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from vsa_jax.algebra.codebook import Codebook, Slots
from vsa_jax.block.states import Statistics, View, pad_windows
from vsa_jax.block.trace import Trace
from vsa_jax.recipes.chat.labels import BLANK, Role
from vsa_jax.recipes.chat.tagger import STORED_NAMES, Member, Tags
from vsa_jax.recipes.gate import decide, weakest_operand_symbol
from vsa_jax.runtime.arrays import in_half_precision
from vsa_jax.symbolic.rules import Rule
from vsa_jax.text.packing import next_power_of_two

# The encoder's cost grows with the turn, and it is trained on nothing longer.
MAX_TURN_TOKENS = 128
TOO_LONG = Trace(False, f"the turn is longer than {MAX_TURN_TOKENS} tokens")


def log_no_objection(tags: Tags) -> Float[Array, "*member row"]:
    """The log probability that no token vetoes the turn."""
    return jax.nn.log_sigmoid(-tags.objections).sum(-1)


def gather_digits(
    belongs: Float[Array, " token"],
    digits: Float[Array, "token group_place digit_or_blank"],
    places: int,
) -> Float[Array, "place_and_overflow digit_or_blank"]:
    """Build an operand from left to right: each of its tokens shifts its own digits in."""
    # The chance that a token holds at least 0, 1, 2, ... digits, then exactly so many.
    at_least = jnp.pad(jnp.cumprod(1 - digits[..., BLANK], 1), ((0, 0), (1, 0)), constant_values=1)
    counts = at_least - jnp.pad(at_least[:, 1:], ((0, 0), (0, 1)))
    present = digits.at[..., BLANK].set(0)
    present /= present.sum(-1, keepdims=True) + 1e-30

    def shift_in(number: Array, token: tuple[Array, Array, Array]) -> tuple[Array, None]:
        weight, count, group = token
        shifts = [jnp.concatenate([group[:n], number])[: places + 1] for n in range(len(count))]
        shifted = (count[:, None, None] * jnp.stack(shifts)).sum(0)
        return number + weight * (shifted - number), None

    empty = jax.nn.one_hot(jnp.full(places + 1, BLANK), BLANK + 1)
    return jax.lax.scan(shift_in, empty, (belongs, counts, present))[0]


def gather_slots(
    tags: Tags, lengths: Int[Array, " row"], places: int, unary: Bool[np.ndarray | Array, " rule"]
) -> Slots:
    """Average the members, and arrange their tags as the slots of a problem."""
    real = jnp.arange(tags.roles.shape[2]) < lengths[:, None]
    roles = jnp.where(real[..., None], jax.nn.softmax(tags.roles).mean(0), 0)
    digits = jax.nn.softmax(tags.digits).mean(0)
    numbers = jnp.stack(
        [
            jax.vmap(gather_digits, (0, 0, None))(roles[..., role], digits, places)
            for role in (Role.FIRST, Role.SECOND)
        ],
        axis=1,
    )
    minus = roles[..., Role.FIRST_MINUS :].max(1)
    plain = jnp.exp(log_no_objection(tags))
    rules = (jax.nn.softmax(tags.rules)[..., :-1] * plain[..., None]).mean(0)
    in_order, swapped = jnp.split(rules, 2, axis=-1)
    swap = swapped.max(-1) > in_order.max(-1)

    # An operand needs a ones digit, and nothing beyond the last place, or its ones go unread.
    absent = numbers[:, :, 0, BLANK]
    fits = (1 - absent) * numbers[:, :, places, BLANK]
    # A rule of one operand needs the second to be absent, which then reads as 0.
    alone = jnp.asarray(unary)[in_order.argmax(-1)] & ~swap
    fits = fits.at[:, 1].set(jnp.where(alone, absent[:, 1], fits[:, 1]))
    numbers = numbers[:, :, :places, :BLANK].at[..., 0].add(numbers[:, :, :places, BLANK])
    numbers = numbers.at[:, :, 0].multiply(fits[..., None])
    return Slots(
        jnp.where(swap[:, None, None, None], numbers[:, ::-1], numbers),
        jnp.where(swap[:, None], minus[:, ::-1], minus),
        jnp.where(swap[:, None], swapped, in_order),
    )


class TurnEncoder(struct.PyTreeNode):
    mean: Float[Array, " width"]
    deviation: Float[Array, " width"]
    members: dict[str, PyTree]

    @jax.jit
    def encode(
        self,
        codebook: Codebook,
        states: Float[Array, "row token width"],
        lengths: Int[Array, " row"],
        unary: Bool[Array, " rule"],
    ) -> Float[Array, "row dim"]:
        members = list(self.members.values())
        group = len(members[0]["params"][STORED_NAMES["digits"]]["bias"]) // (BLANK + 1)
        inputs = Statistics(self.mean, self.deviation).standardise(states)
        # Traced once for all members, which shortens every start.
        tag = jax.jit(Member(len(codebook.rules), group, training=False).apply)
        each: list[Any] = [tag(member, inputs, lengths) for member in members]
        tags = Tags(*map(jnp.stack, zip(*each, strict=True)))
        return codebook.bundle(gather_slots(tags, lengths, codebook.places, unary))

    @jax.jit
    def query(self, codebook: Codebook, *turns: Array | np.ndarray) -> Slots:
        """Encode each turn as a vector, and read its slots back."""
        return codebook.query_without_crosstalk(self.encode(codebook, *turns))


@dataclass(frozen=True)
class TurnReader:
    codebook: Codebook
    encoder: TurnEncoder
    layer: int
    rules: Mapping[str, Rule]

    @property
    def rule_names(self) -> tuple[str, ...]:
        return self.codebook.rules

    def read(self, views: Sequence[View], threshold: float, audit: bool = True) -> list[Trace]:
        """The gate looks at the rule, and at every digit and sign."""
        turns = [view.states[view.turns[-1].start :] for view in views]
        padded = pad_windows([t[-MAX_TURN_TOKENS:] for t in turns], next_power_of_two(len(turns)))
        unary = np.array([self.rules[name].arity == 1 for name in self.codebook.rules])
        slots = self.encoder.query(self.codebook, *padded, unary)
        slots = slots.first_rows(len(turns))
        traces = decide(self.codebook, self.rules, slots, threshold, weakest_operand_symbol(slots))
        pairs = zip(turns, traces, strict=True)
        return [TOO_LONG if len(turn) > MAX_TURN_TOKENS else trace for turn, trace in pairs]

    def stored(self) -> tuple[PyTree, dict[str, Any]]:
        return vars(self.encoder) | {"members": in_half_precision(self.encoder.members)}, {}
