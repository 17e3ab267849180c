"""Tells a repeating decimal from the digits that it was written with."""

import re
from fractions import Fraction

from vsa_jax.symbolic.writing import ROUNDED_PLACES, write

# About one number of six places in 3,000 is near so simple a fraction by chance.
LARGEST_DENOMINATOR = 33


def repeating(text: str) -> Fraction | None:
    """The simple fraction that `write` gives this text for, if there is one.

    >>> repeating("20.833333"), repeating("20.83")
    (Fraction(125, 6), None)
    """
    if not re.fullmatch(rf"\d+\.\d{{{ROUNDED_PLACES},}}", text):
        return None
    simple = Fraction(text).limit_denominator(LARGEST_DENOMINATOR)
    return simple if write(simple) == text else None
