"""Percentages forwards and backwards, and percentage points. `x` is the amount, `y` the rate."""

from fractions import Fraction
from typing import Annotated

from vsa_jax.skills.operands import rates
from vsa_jax.skills.operands.numbers import Places
from vsa_jax.skills.operands.quantities import Quantity, parse_quantity
from vsa_jax.skills.operands.results import number_result, quantity_result
from vsa_jax.skills.operands.units import TEMPERATURES
from vsa_jax.skills.skill import Result, skill
from vsa_jax.symbolic.rules import Declined

Amount = Annotated[Quantity, parse_quantity]
Share = Annotated[Fraction, rates.parse_share]
Percentage = Annotated[Fraction, rates.parse_percentage]
Points = Annotated[Fraction, rates.parse_points]
PointSize = Annotated[Fraction, rates.parse_point_size]


@skill("{y} of {x}")
def percent_of(x: Amount, y: Share, places: Places | None = None) -> Result:
    return _times(x, y, places)


@skill("{x} + {y}")
def percent_added(x: Amount, y: Percentage, places: Places | None = None) -> Result:
    return _times(x, _with(y), places)


@skill("{x} - {y}")
def percent_off(x: Amount, y: Percentage, places: Places | None = None) -> Result:
    return _times(x, _without(y), places)


@skill("{x} before {y} was added")
def before_rise(x: Amount, y: Percentage, places: Places | None = None) -> Result:
    return _times(x, 1 / _with(y), places)


@skill("{x} before {y} was taken off")
def before_discount(x: Amount, y: Percentage, places: Places | None = None) -> Result:
    return _times(x, 1 / _without(y), places)


@skill("the {y} that {x} includes")
def tax_contained(x: Amount, y: Percentage, places: Places | None = None) -> Result:
    return _times(x, y / _with(y), places)


@skill("that of which {x} is {y}")
def whole_of(x: Amount, y: Share, places: Places | None = None) -> Result:
    return _times(x, 1 / y, places)


@skill("{x} + {y}")
def points_added(x: Percentage, y: Points, places: Places | None = None) -> Result:
    return _percentage(x + y, places)


@skill("{x} - {y}")
def points_off(x: Percentage, y: Points, places: Places | None = None) -> Result:
    return _percentage(x - y, places)


@skill("{unit} between {x} and {y}")
def points_between(
    x: Percentage, y: Percentage, unit: PointSize, places: Places | None = None
) -> Result:
    return number_result(abs(y - x) / unit, places)


def _with(share: Fraction) -> Fraction:
    if share < 0:
        raise Declined("a negative percentage may or may not reverse the change")
    return 1 + share


def _without(share: Fraction) -> Fraction:
    if not 0 <= share <= 1:
        raise Declined("what is taken off is from 0% to 100%")
    return 1 - share


def _times(x: Quantity, factor: Fraction, places: int | None) -> Result:
    if x.unit.parts & TEMPERATURES:
        raise Declined("a temperature has no percentages")
    return quantity_result(x.value * factor, x.units, places)


def _percentage(share: Fraction, places: int | None) -> Result:
    result = number_result(100 * share, places)
    return result._replace(text=f"{result.text}%")
