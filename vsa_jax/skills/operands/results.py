"""Writes a number or a quantity as a skill's result."""

import re
from collections.abc import Sequence
from fractions import Fraction

from vsa_jax.skills.operands.numbers import CURRENCIES
from vsa_jax.skills.operands.units import Unit, convert
from vsa_jax.skills.skill import Result
from vsa_jax.symbolic.reals import Approximation, check_size
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import MONEY_PLACES, fixed, write


def number_result(value: Fraction, places: int | None = None, money: bool = False) -> Result:
    check_size(value)
    cents = abs(value) * 10**MONEY_PLACES
    if money and places is None and cents >= 1 and cents.denominator != 1:
        places = MONEY_PLACES
    text = write(value, money) if places is None else fixed(value, places)
    return Result(text, value, isinstance(value, Approximation) or Fraction(text) != value)


def quantity_result(value: Fraction, units: Sequence[Unit], places: int | None = None) -> Result:
    """The value is in the first unit. Money has no sign, as in the results of arithmetic."""
    unit = units[0]
    if not unit.powers or unit.simple in CURRENCIES.values():
        return number_result(value, places, money=bool(unit.powers))
    if len(units) > 1:
        return _in_parts(value, units, places)
    result = number_result(value, places)
    return result._replace(text=_with_unit(result.text, unit))


def _in_parts(value: Fraction, units: Sequence[Unit], places: int | None) -> Result:
    """As 6 ft 2 in. Rounding comes first, so that it can carry."""
    *larger, last = units
    sizes = [convert(Fraction(1), unit, last) for unit in larger]
    if any(size.denominator != 1 or size <= 1 for size in sizes) or sizes != sorted(sizes)[::-1]:
        raise Declined("each unit must be a whole number of the next")
    total = number_result(convert(value, units[0], last), places)
    rest, parts = abs(Fraction(total.text)), []
    for unit, size in zip(larger, sizes, strict=True):
        count, rest = divmod(rest, size)
        parts += [_with_unit(str(count), unit)] if count else []
    if rest or not parts:
        parts.append(_with_unit(fixed(rest, len(total.text.partition(".")[2])), last))
    return Result("-" * total.text.startswith("-") + " ".join(parts), None, total.rounded)


def _with_unit(number: str, unit: Unit) -> str:
    text = unit.text
    if forms := unit.names[0].forms:
        due, other = forms if number == "1" else forms[::-1]
        text = re.sub(rf"(?i)\b{other}\b", due, text, count=1) if due != other else text
    return number + text if text in ("'", '"', "''") else f"{number} {text}"
