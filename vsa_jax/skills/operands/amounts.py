"""The values of a list or a column, which are read together, as they share a unit and marks."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from vsa_jax.skills.operands.dates import parse_written
from vsa_jax.skills.operands.number_words import SCALES
from vsa_jax.skills.operands.numbers import CURRENCIES, check_marks, normalised
from vsa_jax.skills.operands.quantities import Quantity, parse_doubtful
from vsa_jax.skills.operands.units import Unit, unit_or_none
from vsa_jax.symbolic.rules import Declined

CENTS = re.compile(r"\d[.,]\d\d(?![\d.,])")
_PERCENT = re.compile(r"(?i) ?(?:%|per ?cent)$")
_COUNTED = re.compile(r"(?i)(-?[\d,.]*\d) ([a-z]{2,})")
_UNCHANGED_PLURALS = {"people", "kcal", "cal", "bpm", "rpm", "staff", "children"}


class Amounts(NamedTuple):
    values: list[Fraction]
    """All in the first one's unit."""
    unit: Unit = Unit()
    percent: bool = False
    cents: bool = False
    """Whether each was written with two places."""

    @property
    def money(self) -> bool:
        return self.unit.simple in CURRENCIES.values()


def parse_amounts(cells: Sequence[str]) -> Amounts:
    """Values that can be added."""
    texts = [normalised(cell) for cell in cells]
    percent = all(map(_PERCENT.search, texts))
    found = _quantities([_PERCENT.sub("", text) for text in texts] if percent else texts)
    if any(len(own.units) > 1 for own in found):
        raise Declined("a value in several units is only compared")
    unit = found[0].unit
    return Amounts([own.to(unit) for own in found], unit, percent, all(map(CENTS.search, texts)))


def sizes(cells: Sequence[str]) -> list[Fraction]:
    """What numbers, percentages, quantities or dates are ordered by."""
    texts = [normalised(cell) for cell in cells]
    if all(
        re.search(r"[a-zA-Z]{3}.*\d{4}|\d+([-./])\w+\1\d{4}|^\d{4}[-./]\w+[-./]", t) for t in texts
    ):
        return _days(texts)
    found = _quantities([_PERCENT.sub("", text) for text in texts])
    scales = [100 if _PERCENT.search(text) else 1 for text in texts]
    return [own.to(found[0].unit) / scale for own, scale in zip(found, scales, strict=True)]


@lru_cache(maxsize=4096)
def is_amount(cell: str) -> bool:
    try:
        sizes([cell]) if _PERCENT.search(cell) else _quantities([normalised(cell)])
    except Declined:
        return False
    return True


def _days(texts: list[str]) -> list[Fraction]:
    dates = [parse_written(text) for text in texts]
    settled = {own.orders()[0]: own for own in dates if len(own.orders()) == 1}
    if len(settled) > 1:
        raise Declined("the dates differ in their order of day and month")
    for model in settled.values():
        dates = [own.ordered_like(model) for own in dates]
    if all(own.kind == "month" for own in dates):
        return [Fraction(own.readings()[0].toordinal()) for own in dates]
    return [Fraction(own.date.toordinal()) for own in dates]


def _quantities(texts: list[str]) -> list[Quantity]:
    if not all(texts):
        raise Declined("a value is missing")
    if any(re.search(r"\d,\d\d?(?![\d,])", text) for text in texts):
        # Beside decimal commas, the point of 1.250 parts thousands.
        texts = [re.sub(r"(?<![\d.,])([1-9]\d{0,2})\.(\d{3})(?![\d.,])", r"\1\2", t) for t in texts]
    check_marks(*texts)
    found = [parse_doubtful(text) for text in _without_noun(texts)]
    priced = next((own for own in found if own.unit.simple in CURRENCIES.values()), None)
    if priced is None:
        return found
    # A receipt may leave the sign off some prices. A whole number may be no price.
    return [
        Quantity(own.value, priced.units)
        if not own.unit.powers and (CENTS.search(own.text) or not own.value)
        else own
        for own in found
    ]


def _without_noun(texts: list[str]) -> list[str]:
    """A thing that all of them count, such as pages or votes, is no unit."""
    found = [own for text in texts if (own := _COUNTED.fullmatch(text))]
    nouns = {own[2].lower() for own in found}
    stems = {noun.removesuffix("s") for noun in nouns}
    if len(found) < len(texts) or len(stems) > 1 or stems & {*SCALES, "mil", "mill", "thou"}:
        return texts
    is_plural = nouns != stems or nouns <= _UNCHANGED_PLURALS
    return [own[1] for own in found] if is_plural and not unit_or_none(found[0][2]) else texts
