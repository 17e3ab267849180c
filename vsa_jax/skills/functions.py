"""Logarithms to any base, the inverse trigonometric functions, and the sum of a range."""

import unicodedata
from fractions import Fraction
from typing import Annotated

from vsa_jax.skills.operands.numbers import Places, parse_number
from vsa_jax.skills.operands.results import number_result
from vsa_jax.skills.skill import Result, skill
from vsa_jax.symbolic import reals
from vsa_jax.symbolic.rules import Declined

_HALF_TURNS = {
    **dict.fromkeys(("degrees", "degree", "deg", "degs", "°"), Fraction(180)),
    **dict.fromkeys(("radians", "radian", "rad", "rads"), reals.PI),
}


def parse_plain(text: str) -> Fraction:
    if (number := parse_number(text)).money:
        raise Declined(f"{text!r} is not a plain number")
    return number.value


def parse_base(text: str) -> Fraction:
    if set(text) <= set("₀₁₂₃₄₅₆₇₈₉"):
        text = unicodedata.normalize("NFKC", text)
    return reals.E if text == "e" else parse_plain(text)


def parse_integer(text: str) -> int:
    if (value := parse_plain(text)).denominator != 1:
        raise Declined(f"{text!r} is not a whole number")
    return value.numerator


def parse_half_turn(text: str) -> Fraction:
    if text.lower() not in _HALF_TURNS:
        raise Declined(f"{text!r} is not a unit of angle")
    return _HALF_TURNS[text.lower()]


Plain = Annotated[Fraction, parse_plain]
Integer = Annotated[int, parse_integer]
HalfTurn = Annotated[Fraction, parse_half_turn]


@skill("log of {x} to base {y}")
def logarithm(x: Plain, y: Annotated[Fraction, parse_base], places: Places | None = None) -> Result:
    if x <= 0 or y <= 0 or y == 1:
        raise Declined("a logarithm needs a positive number, and a positive base other than 1")
    return number_result(reals.settle(reals.logarithm(y, x)), places)


@skill("arcsin({x}) {unit}")
def arcsin(x: Plain, unit: HalfTurn = reals.PI, places: Places | None = None) -> Result:
    return _angle(reals.arcsin(x), unit, places)


@skill("arccos({x}) {unit}")
def arccos(x: Plain, unit: HalfTurn = reals.PI, places: Places | None = None) -> Result:
    return _angle(reals.PI / 2 - reals.arcsin(x), unit, places)


@skill("arctan({x}) {unit}")
def arctan(x: Plain, unit: HalfTurn = reals.PI, places: Places | None = None) -> Result:
    return _angle(reals.arctan(x), unit, places)


@skill("{x} + ... + {y}")
def sum_range(x: Integer, y: Integer) -> Result:
    """Both ends count."""
    if x >= y:
        raise Declined("a range runs from the smaller number to the larger")
    return number_result(Fraction((x + y) * (y - x + 1), 2))


def _angle(radians: Fraction, half_turn: Fraction, places: int | None) -> Result:
    return number_result(reals.recognise(radians * half_turn / reals.PI), places)
