"""Rounding in a direction: to decimal places, to significant figures, or to a multiple."""

import math
import re
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated

from vsa_jax.skills.operands.numbers import MOST_PLACES, normalised, parse_count, parse_places
from vsa_jax.skills.operands.quantities import Quantity, parse_quantity
from vsa_jax.skills.operands.results import quantity_result
from vsa_jax.skills.operands.units import COINS, MONEY, TEMPERATURES
from vsa_jax.skills.skill import Copied, Result, Skill
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import exponent_of, nearest, write

_NAMED_STEPS = {
    **dict.fromkeys(("whole", "whole number", "integer", "int", "unit", "one"), Fraction(1)),
    **{name: Fraction(10**n) for n, name in enumerate(("ten", "hundred", "thousand"), 1)},
    **{
        name: Fraction(1, 10**n)
        for n, name in enumerate(("tenth", "hundredth", "thousandth", "ten thousandth"), 1)
    },
}


def parse_decimals(text: str) -> int:
    """Negative for tens and hundreds, as in round(1234, -2)."""
    plain = normalised(text)
    return -parse_places(plain[1:]) if plain.startswith("-") else parse_places(plain)


def parse_figures(text: str) -> int:
    figures = parse_count(re.sub(r"(?i)(?<=\d) ?s\.?f\.?$", "", text))
    if not 1 <= figures <= MOST_PLACES:
        raise Declined(f"from 1 to {MOST_PLACES} significant figures are written")
    return figures


def parse_step(text: str) -> Quantity:
    """What follows "to the nearest": 25, hundred, tenth, cent, 15 minutes."""
    plain = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", normalised(text))
    if named := _NAMED_STEPS.get(plain.lower().removesuffix("s")):
        return Quantity(named)
    try:
        step = parse_quantity(plain)
    except Declined:
        if re.search(r"\d", plain):
            raise
        step = parse_quantity(f"1 {plain.removeprefix('whole ')}")
    if step.value <= 0:
        raise Declined(f"nothing is rounded to a multiple of {text}")
    return step


def _rounder(whole: Callable[[Fraction], int | Fraction]) -> Callable[..., Result]:
    def solve(
        x: Annotated[Quantity, parse_quantity],
        decimals: Annotated[int, parse_decimals] | None = None,
        figures: Annotated[int, parse_figures] | None = None,
        step: Annotated[Quantity, parse_step] | None = None,
    ) -> Result:
        asked = [own for own in (decimals, figures, step) if own is not None]
        if len(asked) > 1 or (not asked and x.value.denominator == 1):
            raise Declined(f"it is not clear what {x.text} is to be rounded to")
        if len(x.units) > 1 and not (step and step.unit.powers):
            raise Declined(f"it is not clear which part of {x.text} is to be rounded")
        if figures:
            decimals = figures - 1 - exponent_of(x.value)
        size = _size(step, x) if step else Fraction(10) ** -(decimals or 0)
        steps = x.value / size
        if (decimals or 0) < 0 and not figures and whole is _nearest and steps.denominator == 2:
            raise Declined("programs round a half in different ways")
        value = whole(steps) * size
        if figures:  # Rounding may carry into a new first digit.
            decimals = figures - 1 - exponent_of(value)
        if decimals is None and x.unit.parts & MONEY and (100 * value).denominator != 1:
            decimals = len(write(value).partition(".")[2])  # Money is otherwise cut to cents.
        return quantity_result(value, x.units, decimals and max(decimals, 0))

    return solve


def _size(step: Quantity, x: Quantity) -> Fraction:
    is_in_pounds = not x.unit.powers or x.unit.simple == "£"
    if not step.unit.powers or (is_in_pounds and step.text.lower() in ("1 pound", "1 pounds")):
        return step.value
    if x.unit.powers:
        if step.unit != x.unit and step.unit.parts & TEMPERATURES:
            raise Declined(f"{x.text} is not on the scale of {step.text}")
        return step.to(x.unit)
    # A bare number that is rounded to cents or to dollars is in dollars.
    if step.unit.simple in COINS:
        return step.value / 100
    if step.unit.simple in MONEY:
        return step.value
    raise Declined(f"{x.text} has no unit to go with {step.text}")


def _nearest(value: Fraction) -> Fraction:
    return nearest(value, Fraction(1))


def _shown(verb: str) -> Callable[[Copied], str]:
    ends = {"decimals": "to {} places", "figures": "to {} figures", "step": "to the nearest {}"}

    def shown(copied: Copied) -> str:
        end = [form.format(*copied[name]) for name, form in ends.items() if name in copied]
        return " ".join([*copied.get("x", ()), verb, *end])

    return shown


SKILLS = [
    Skill.of("round_up", _rounder(math.ceil), _shown("rounded up")),
    Skill.of("round_down", _rounder(math.floor), _shown("rounded down")),
    Skill.of("truncate", _rounder(math.trunc), _shown("cut off")),
    Skill.of("round_nearest", _rounder(_nearest), _shown("rounded")),
]
