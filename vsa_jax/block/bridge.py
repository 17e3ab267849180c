"""From one model's states to those of the model that a block was trained on.

A token may stand for several of the other's, as 123 does for three. So it is cut into parts, and
each part gets a state, from its token's and from the parts before it.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from vsa_jax.block.network import Dropout, gelu, no_dropout
from vsa_jax.block.states import Statistics, Window
from vsa_jax.block.transcriber import ROLES
from vsa_jax.runtime.arrays import ONE_BLAS_THREAD, AnyArray, Tree, namespace

Cuts = Mapping[str, Sequence[str]]

PART = re.compile(r"\d|[^\S ]| ?[^\W\d_]+| ?(?:[^\s\w]|_)+| +")
# Each layer looks at the parts so far back.
LOOKS_BACK = ((1, 2), (1, 3), (3, 7))
REACH = sum(map(max, LOOKS_BACK))
SLOTS = 4
# Rows of one table: a part's place from its token's start, from its end, its digit, and its role.
FROM_END, DIGIT, ROLE = SLOTS, 2 * SLOTS, 2 * SLOTS + 11
KINDS = ROLE + len(ROLES)


def parts_of(piece: str, cuts: Cuts) -> list[str]:
    """
    >>> parts_of("120", {}), parts_of(").\\n", {}), parts_of("/gcd", {"gcd": ["g", "cd"]})
    (['1', '2', '0'], [').', '\\n'], ['/', 'g', 'cd'])
    """
    return [part for own in PART.findall(piece) for part in cuts.get(own, [own])] or [piece]


class Parts(NamedTuple):
    """Of some passages, end to end."""

    tokens: Int[AnyArray, " part"]
    kinds: Int[AnyArray, "part 4"]
    places: Int[AnyArray, " part"]
    """In the passage."""

    @classmethod
    def of(cls, parts: Sequence[Sequence[str]], role: str) -> "Parts":
        """Which digit a part is stands in for a table of states for each number token."""
        tokens = np.repeat(np.arange(len(parts)), [len(own) for own in parts])
        kinds = [
            (
                min(slot, SLOTS - 1),
                FROM_END + min(len(own) - 1 - slot, SLOTS - 1),
                DIGIT + 1 + ("0123456789".find(part) if len(part) == 1 else -1),
                ROLE + (ROLES.index(role) if role in ROLES else 0),
            )
            for own in parts
            for slot, part in enumerate(own)
        ]
        return cls(tokens, np.array(kinds), np.arange(len(tokens)))


def carry(
    weights: Tree,
    states: Float[AnyArray, "token width"],
    parts: Parts,
    dropout: Dropout = no_dropout,
) -> Float[AnyArray, "part other_width"]:
    """From standardised states."""
    xp = namespace(states)

    def dense(name: str, inputs: AnyArray) -> AnyArray:
        return inputs @ weights[name]["kernel"] + weights[name]["bias"]

    def back(inputs: AnyArray, by: int) -> AnyArray:
        return xp.pad(inputs, ((by, 0), (0, 0)))[:-by] * (parts.places >= by)[:, None]

    hidden = dense("tokens", dropout(states))[parts.tokens] + weights["kinds"][parts.kinds].sum(1)
    for layer, steps in enumerate(LOOKS_BACK):
        own = hidden / xp.sqrt((hidden * hidden).mean(-1, keepdims=True) + 1e-6)
        seen = xp.concatenate([own, *(back(own, by) for by in steps)], -1)
        hidden = hidden + dense(f"down_{layer}", gelu(dense(f"up_{layer}", seen)))
    return dense("states", hidden)


@dataclass(frozen=True)
class Bridge:
    layer: int
    """The new model's layer whose input states it reads."""
    statistics: Statistics
    weights: Tree
    theirs: Statistics
    cuts: Cuts

    def cross(
        self, states: Window, pieces: Sequence[str], role: str
    ) -> tuple[Window, list[list[str]]]:
        """A state for each part of a passage, and each token's parts."""
        parts = [parts_of(piece, self.cuts) for piece in pieces]
        with ONE_BLAS_THREAD:
            carried = carry(
                self.weights, self.statistics.standardise(states), Parts.of(parts, role)
            )
        return carried * self.theirs.deviation + self.theirs.mean, parts

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        arrays = {"statistics": self.statistics._asdict(), "theirs": self.theirs._asdict()}
        return arrays | {"weights": self.weights}, {"layer": self.layer, "cuts": self.cuts}

    @classmethod
    def open(cls, arrays: Tree, record: Mapping[str, Any]) -> "Bridge":
        ours, theirs = (Statistics(**arrays[name]) for name in ("statistics", "theirs"))
        return cls(record["layer"], ours, arrays["weights"], theirs, dict(record["cuts"]))
