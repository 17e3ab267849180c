"""A number with its unit, if it has one."""

import re
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import total_ordering
from itertools import pairwise

from vsa_jax.skills.operands.numbers import normalised, number_or_none
from vsa_jax.skills.operands.unit_names import Name
from vsa_jax.skills.operands.units import TEMPERATURES, Unit, convert, unit_or_none
from vsa_jax.symbolic.rules import Declined

_BOUNDARY = re.compile(r"(?<=\d)(?![\d.,])|(?= )")
_NEXT_PART = re.compile(r"(?<=[a-zA-Z'\".])(?:,? and |,? |)(?=\d)|(?<=[a-z]),? (?:and )?(?=[a-z])")
_ALSO_SCALES = re.compile(r"[^a-zA-Z]*\d[mKB]")
MOST_WORDS = 16


@total_ordering
@dataclass(frozen=True, eq=False)
class Quantity:
    """Comparing two whose units do not go together is declined."""

    value: Fraction
    units: tuple[Unit, ...] = (Unit(),)
    """Several for such as 5 ft 11 in. The value is in the first."""
    text: str = ""

    @property
    def unit(self) -> Unit:
        return self.units[0]

    @property
    def doubtful(self) -> bool:
        """Whether its unit may be a scale, as in 400m, 300K and 512B."""
        return bool(_ALSO_SCALES.fullmatch(self.text)) and self.unit.text in ("m", "K", "B")

    def to(self, unit: Unit) -> Fraction:
        return convert(self.value, self.unit, unit)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self.value == other.to(self.unit)

    def __lt__(self, other: "Quantity") -> bool:
        return self.value < other.to(self.unit)


def parse_quantity(text: str) -> Quantity:
    if (quantity := parse_doubtful(text)).doubtful:
        raise Declined(f"the letter in {text!r} may be a unit or a scale")
    return quantity


def parse_doubtful(text: str) -> Quantity:
    """Also takes 400m, for a caller that has other units to settle it by."""
    plain = normalised(text)
    found = (_single(plain) or _compound(plain)) if plain.count(" ") < MOST_WORDS else None
    if found is None or plain.lower() in ("a", "an"):
        raise Declined(f"{text!r} is not a number or a quantity with one reading")
    return replace(found, text=plain)


def _single(text: str) -> Quantity | None:
    if number := number_or_none(text):
        return Quantity(number.value, (_priced(number.currency),))
    if halves := re.fullmatch(r"(?i)(an?|one|\d+) (\w+) and a half", text):
        return _single(f"{halves[1]} and a half {halves[2]}")
    for boundary in reversed(list(_BOUNDARY.finditer(text))):
        first, rest = text[: boundary.start()], text[boundary.start() :].strip()
        first = re.sub(r"(?i)(?<=half) an?$| of an?$", "", first)
        if not (number := number_or_none(first)):
            continue
        if not number.money and (unit := unit_or_none(rest.removeprefix("-"))):
            return Quantity(number.value, (unit,))
        if number.money and (unit := unit_or_none(f"{number.currency} {rest}")):
            return Quantity(number.value, (unit,))
    return None


def _priced(currency: str | None) -> Unit:
    return Unit(((currency, 1),), currency, (Name(currency, currency),)) if currency else Unit()


def _compound(text: str) -> Quantity | None:
    # The last unit is often left out or cut short: 5'11, 2h30, 2h 30m.
    text = re.sub(r"^(\d+ ?(?:'|ft|foot|feet) ?(?:\d|1[01]))$", r"\1 in", text)
    text = re.sub(r"^(\d+ ?(?:st|stone) ?(?:\d|1[0-3]))$", r"\1 lb", text)
    text = re.sub(r"(\dh ?[0-5]\d)$", r"\1min", text)
    text = re.sub(r"(\d ?(?:h|hrs?) ?\d+)m\b|(\d)m(?= ?\d+s$)", r"\1\2min", text)
    parts = _parts(text)
    if not parts or any(not part.unit.simple or part.unit.parts & TEMPERATURES for part in parts):
        return None
    for large, small in pairwise(parts):
        if large.value.denominator != 1 or large.value < 0 or not 0 <= small.to(large.unit) < 1:
            return None
        if large.unit == small.unit:
            return None
    value = sum((part.to(parts[0].unit) for part in parts), Fraction())
    return Quantity(value, tuple(part.unit for part in parts))


def _parts(text: str) -> list[Quantity] | None:
    if last := _single(text):
        return [last]
    for gap in _NEXT_PART.finditer(text):
        if (first := _single(text[: gap.start()])) and first.unit.powers:
            rest = _parts(text[gap.end() :])
            return rest and [first, *rest]
    return None
