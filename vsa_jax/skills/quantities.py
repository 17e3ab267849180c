"""The four operations and conversions, on quantities and on numbers in any form."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import combinations
from typing import Annotated

from vsa_jax.skills.operands.numbers import Places, check_marks
from vsa_jax.skills.operands.products import check_meaning, product, quotient
from vsa_jax.skills.operands.quantities import Quantity, parse_doubtful
from vsa_jax.skills.operands.results import quantity_result
from vsa_jax.skills.operands.units import TEMPERATURES, Unit, as_meant, go_together, parse_units
from vsa_jax.skills.skill import Copied, Result, skill
from vsa_jax.symbolic.rules import Declined

MOST_OPERANDS = 12
PARTS = ("half", "quarter", "quarters", "third", "thirds", "th", "ths")

Amount = Annotated[Quantity, parse_doubtful]
Units = Annotated[tuple[Unit, ...], parse_units]


def _joined(sign: str, after: str = "") -> Callable[[Copied], str]:
    def shown(copied: Copied) -> str:
        texts = [*copied.get("x", ()), *copied.get("y", ())]
        terms = f" {sign} ".join(f"({text})" if _has_operator(text) else text for text in texts)
        return " in ".join([terms, *copied.get("unit", ())]) + after

    return shown


def _has_operator(text: str) -> bool:
    return any(mark in text for mark in ("×", "*", "/", " x ", "-"))


@skill(_joined("+"))
def add(x: tuple[Amount, ...], unit: Units | None = None, places: Places | None = None) -> Result:
    if any(term.unit.parts & TEMPERATURES for term in x):
        raise Declined("temperatures cannot be added")
    return _sum(x, (), unit, places)


@skill(_joined("-"))
def subtract(
    x: Amount, y: tuple[Amount, ...], unit: Units | None = None, places: Places | None = None
) -> Result:
    _check_letters((x, *y), unit or ())
    scales = {term.unit for term in (x, *y)} | set(unit or ())
    if x.unit.parts & TEMPERATURES and len(scales) > 1:
        raise Declined("a temperature and a difference of temperatures convert differently")
    return _sum((x,), y, unit, places)


@skill(_joined("×"))
def multiply(
    x: tuple[Amount, ...], unit: Units | None = None, places: Places | None = None
) -> Result:
    # Nobody multiplies millions by millions, so 5m × 4m is an area.
    sides = [term.unit for term in x if term.unit.simple == "meter"]
    _check(x, [*(unit or ()), *sides[1:]])
    return _written(product(x), unit, places)


@skill(_joined("÷"))
def divide(x: Amount, y: Amount, unit: Units | None = None, places: Places | None = None) -> Result:
    _check((x, y), unit or ())
    return _written(quotient(x, y), unit, places)


@skill(_joined("÷", ", rounded down"))
def divide_down(x: Amount, y: Amount, decimals: Places = 0) -> Result:
    """Also how many whole ones fit."""
    return _quotient(x, y, decimals, math.floor)


@skill(_joined("÷", ", rounded up"))
def divide_up(x: Amount, y: Amount, decimals: Places = 0) -> Result:
    return _quotient(x, y, decimals, math.ceil)


@skill("{x} in {unit}")
def convert(x: Amount, unit: Units, places: Places | None = None) -> Result:
    if x.units == as_meant(unit, x.unit):
        raise Declined(f"{x.text} is in that unit already")
    _check_letters((x,), unit)
    return _written(x, unit, places)


def _sum(
    added: Sequence[Quantity],
    taken: Sequence[Quantity],
    asked: Sequence[Unit] | None,
    places: int | None,
) -> Result:
    terms, units = (*added, *taken), as_meant(asked or added[0].units, added[0].unit)
    _check(terms, asked or ())
    if added[0].value >= 1 and any(map(_is_a_part_in_words, terms)):
        raise Declined("the fraction may be of one, or of the amount")
    # Cents go with dollars and with euros, which do not go together.
    for first, second in combinations(terms, 2):
        first.to(second.unit)
    total = sum(term.to(units[0]) for term in added) - sum(term.to(units[0]) for term in taken)
    return quantity_result(Fraction(total), units, places)


def _is_a_part_in_words(term: Quantity) -> bool:
    return 0 < term.value < 1 and not term.unit.powers and term.text.endswith(PARTS)


def _quotient(x: Quantity, y: Quantity, places: int, step: Callable[[Fraction], int]) -> Result:
    _check((x, y), ())
    exact = quotient(x, y)
    if exact.value < 0:
        raise Declined("a negative quotient may be rounded either way")
    if exact.unit.powers and y.unit.powers:
        raise Declined(f"{x.text} and {y.text} do not go together")
    value = Fraction(step(exact.value * 10**places), 10**places)
    if x.unit.powers and y.unit.powers and exact.value and not value:
        raise Declined(f"{y.text} does not fit into {x.text}, so they may be the other way round")
    return quantity_result(value, exact.units[:1], places)


def _written(result: Quantity, asked: Sequence[Unit] | None, places: int | None) -> Result:
    if asked := as_meant(asked or (), result.unit):
        return quantity_result(result.to(asked[0]), asked, places)
    check_meaning(result.unit)
    return quantity_result(result.value, result.units, places)


def _check(terms: Sequence[Quantity], other_units: Sequence[Unit]) -> None:
    if not 2 <= len(terms) <= MOST_OPERANDS:
        raise Declined(f"an operation takes from 2 to {MOST_OPERANDS} operands")
    check_marks(*(term.text for term in terms))
    _check_letters(terms, other_units)


def _check_letters(terms: Sequence[Quantity], other_units: Sequence[Unit]) -> None:
    """The m of 1.5m is a metre only beside another length."""
    sure = [*other_units, *(term.unit for term in terms if not term.doubtful)]
    kinds = [Unit(((name, 1),)) for unit in sure for name in unit.parts]
    for term in terms:
        if term.doubtful and not any(go_together(term.unit, kind) for kind in kinds):
            raise Declined(f"the letter in {term.text!r} may be a unit or a scale")
