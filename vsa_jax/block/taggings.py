"""The ways to tag a message that a pointing leaves open, each with its chance."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise, product
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from vsa_jax.block.copying import splits_a_word
from vsa_jax.block.pointer import Pointing, Tag

DOUBTED_BELOW = 0.9
MOST_DOUBTS = 4
LEAST_CHANCE = 0.02

TagChances = Float[np.ndarray, "token choice"]


class Taggings(NamedTuple):
    chances: dict[tuple[Tag, ...], float]
    """Each has a tag for every token."""
    certainty: float
    """Of the least certain tag that they all share."""


class _Doubt(NamedTuple):
    """Neighbouring tokens that waver between the same two tags."""

    certainty: float
    tokens: list[int]
    options: dict[tuple[int, ...], float]


def has_letters_or_digits(pieces: Sequence[str]) -> Bool[np.ndarray, " token"]:
    """A space or a mark at an operand's edge may go either way, so its tag does not count."""
    return np.array([any(map(str.isalnum, piece)) for piece in pieces], bool)


def taggings_of(pointing: Pointing, pieces: Sequence[str]) -> Taggings:
    chances, is_word = _by_word(pointing.tag_chances, pieces), has_letters_or_digits(pieces)
    doubts = sorted(_doubts(chances, is_word))[:MOST_DOUBTS]
    found = {}
    for picks in product(*(doubt.options for doubt in doubts)):
        tags, chance = chances.argmax(-1), 1.0
        for doubt, pick in zip(doubts, picks, strict=True):
            tags[doubt.tokens], chance = pick, chance * doubt.options[pick]
        if chance > LEAST_CHANCE:
            found[tuple(pointing.choices[n] for n in tags)] = chance
    is_open = np.isin(range(len(pieces)), [token for doubt in doubts for token in doubt.tokens])
    return Taggings(found, float(chances.max(-1)[is_word & ~is_open].min(initial=1)))


def _by_word(chances: TagChances, pieces: Sequence[str]) -> TagChances:
    """A word goes by its last token, whose state alone has seen all of it."""
    is_last = [*(not splits_a_word(a[-1:] + b[:1]) for a, b in pairwise(pieces)), True]
    lasts = np.flatnonzero(is_last)
    return chances[lasts[np.searchsorted(lasts, range(len(pieces)))]]


def _doubts(chances: TagChances, is_word: Bool[np.ndarray, " token"]) -> Iterator[_Doubt]:
    ranked, certainty = np.argsort(-chances, -1, "stable"), chances.max(-1)

    def rivals(token: int) -> set[int]:
        # A token that was not read has no chances, and is left as uncertain as that.
        return set(ranked[token, :2].tolist() if 0 < certainty[token] < DOUBTED_BELOW else ())

    for pair, run in groupby(range(len(chances)), rivals):
        tokens = list(run)
        if pair and (words := [token for token in tokens if is_word[token]]):
            least = float(certainty[words].min())
            options = {tuple(ranked[tokens, 0].tolist()): least}
            options |= {(own,) * len(tokens): float(chances[words, own].mean()) for own in pair}
            yield _Doubt(least, tokens, options)
