"""A percentage, or another number of parts in a hundred, a thousand or ten thousand."""

import re
from fractions import Fraction
from typing import NamedTuple

from vsa_jax.skills.operands.numbers import normalised, number_or_none
from vsa_jax.symbolic.rules import Declined

_SIZES = {
    "%|per ?cent|pct|pc": 100,
    "‰|per ?mille?|per thousand": 1000,
}
_POINT_SIZES = {
    r"(?:percentage |percent |% ?|pct )?(?:points?|pts?)|p\.?p\.?|ppts?": 100,
    "‱|bps?|bips|basis points?": 10000,
}


class Rate(NamedTuple):
    share: Fraction
    in_points: bool
    """Points are added to a percentage, where a percentage would multiply it."""


def parse_rate(text: str) -> Rate:
    plain = normalised(text)
    for mark, size in (_POINT_SIZES | _SIZES).items():
        parts = re.fullmatch(rf"(?i)(.+?)(?: of a| a)?[ -]?(?:{mark})", plain)
        if parts and (number := number_or_none(parts[1])) and not number.money:
            return Rate(number.value / size, mark in _POINT_SIZES)
    raise Declined(f"{text!r} is not a percentage")


def parse_share(text: str) -> Fraction:
    """A part of an amount. Basis points are one, as in a fee; percentage points are not."""
    rate = parse_rate(text)
    if rate.share < 0 or (rate.in_points and not re.search("(?i)‱|b", text)):
        raise Declined(f"{text!r} is not a part of an amount")
    return rate.share


def parse_percentage(text: str) -> Fraction:
    if (rate := parse_rate(text)).in_points:
        raise Declined(f"{text!r} is not a percentage")
    return rate.share


def parse_points(text: str) -> Fraction:
    if not (rate := parse_rate(text)).in_points or rate.share < 0:
        raise Declined(f"{text!r} is not a number of percentage points or basis points")
    return rate.share


def parse_point_size(text: str) -> Fraction:
    return parse_points(f"1 {text.replace('-', ' ')}")
