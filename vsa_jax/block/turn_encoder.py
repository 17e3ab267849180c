"""The `chat` encoder: from the states of a whole turn to the paper's kind of vector.

An ensemble tags each state with a role and digits. The tags are gathered into a weight for
each digit in each place, and the vector is the codebook's sum under those weights. Doubt
and disagreement shrink the weights, so the gate reads them back as low similarities.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float, Int, PyTree

from vsa_jax.algebra.codebook import Codebook, Slots
from vsa_jax.block.tagger import Member, Tags
from vsa_jax.problems.token_labels import BLANK, Role


def rms_normalise(states: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
    return states * jax.lax.rsqrt(jnp.mean(states**2, -1, keepdims=True) + 1e-12)


def log_no_objection(tags: Tags) -> Float[Array, "*member row"]:
    """Any one token can veto the turn."""
    return jax.nn.log_sigmoid(-tags.objections).sum(-1)


def gather_digits(
    belongs: Float[Array, " token"],
    digits: Float[Array, "token group_place digit_or_blank"],
    places: int,
) -> Float[Array, "place_and_overflow digit_or_blank"]:
    """Horner's scheme on probabilities: each token of the operand shifts its digits in."""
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
    roles = jax.nn.softmax(tags.roles).mean(0) * real[..., None]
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

    def standardise(self, states: Float[Array, "*batch width"]) -> Float[Array, "*batch width"]:
        return (rms_normalise(states) - self.mean) / self.deviation

    def encode(
        self,
        codebook: Codebook,
        states: Float[Array, "row token width"],
        lengths: Int[Array, " row"],
        unary: Bool[np.ndarray, " rule"],
    ) -> Float[Array, "row dim"]:
        network, inputs = Member(len(codebook.rules), training=False), self.standardise(states)
        tag = jax.jit(network.apply)  # traced once for all members, which shortens every start
        each: list[Any] = [tag(member, inputs, lengths) for member in self.members.values()]
        tags = Tags(*map(jnp.stack, zip(*each, strict=True)))
        return codebook.bundle(gather_slots(tags, lengths, codebook.places, unary))
