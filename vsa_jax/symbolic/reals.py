"""Powers, roots and transcendental functions on fractions.

An irrational value is carried as a fraction that is right to `PRECISION` digits. A reason for
declining follows the expression, as in "ln(0) ...".
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath

from vsa_jax.symbolic.rules import Declined

MOST_DIGITS = 100
LIMIT = 10**MOST_DIGITS
TOO_LONG = f"has over {MOST_DIGITS} digits"
PRECISION = 700
# Chance brings a fraction of 100 digits within about 1e-200, and rounding errors are near 1e-600.
SAME = Fraction(1, 10**500)
# Enough for decades of monthly interest, and under the 4,300 digits that Python will print.
MOST_EXACT_DIGITS = 4000

_mp = mpmath.MPContext()
_mp.dps = PRECISION


class Approximation(Fraction):
    """A value that is not known to be rational. Arithmetic on it gives a plain `Fraction`."""


def _approximate(function: Callable[..., Any], *operands: Fraction) -> Approximation:
    result = function(*(_mp.mpf(x.numerator) / x.denominator for x in operands))
    return Approximation(*map(int, mpmath.libmp.to_rational(result._mpf_)))


PI = _approximate(_mp.pi)
E = _approximate(_mp.e)


def _digits(x: Fraction) -> float:
    return math.log10(max(abs(x.numerator), x.denominator))


def check_size(x: Fraction) -> Fraction:
    if abs(x) >= LIMIT or 0 < abs(x) * LIMIT < 1:
        raise Declined(TOO_LONG)
    return x


def recognise(x: Fraction) -> Fraction:
    """The fraction that an approximation stands for, as in sqrt(2)^2, or the approximation."""
    x = _approximate(_mp.mpf, x)
    simple = Fraction(x.limit_denominator(LIMIT))
    return simple if abs(simple - x) < SAME else x


def settle(x: Fraction, *operands: Fraction) -> Fraction:
    """The result of a step on these operands, exact if it can be."""
    inexact = any(isinstance(value, Approximation) for value in (x, *operands))
    return check_size(recognise(x) if inexact or _digits(x) > MOST_EXACT_DIGITS else x)


def exp(x: Fraction) -> Fraction:
    if abs(x) > math.log(LIMIT) + 1:
        raise Declined(TOO_LONG)
    return _approximate(_mp.exp, x)


def ln(x: Fraction) -> Fraction:
    if x <= 0:
        raise Declined("takes the logarithm of a number that is not positive")
    return _approximate(_mp.ln, x)


def logarithm(base: Fraction, x: Fraction) -> Fraction:
    if base <= 0 or base == 1:
        raise Declined("has a base that no logarithm has")
    return Approximation(ln(x) / ln(base))


def power(base: Fraction, exponent: Fraction) -> Fraction:
    whole = exponent.denominator == 1
    if base == 0 and exponent == 0:
        raise Declined("has no agreed value")
    if base == 0:
        return base if exponent > 0 else 1 / base
    if base < 0 and not whole:
        raise Declined("takes a fractional power of a negative number")
    if whole and abs(exponent) * _digits(base) <= MOST_EXACT_DIGITS:
        return base**exponent.numerator
    size = exp(exponent * ln(abs(base)))
    return Approximation(-size) if base < 0 and exponent % 2 else size


def root(index: Fraction, x: Fraction) -> Fraction:
    if index <= 0:
        raise Declined("takes a root whose index is not positive")
    if x >= 0:
        return power(x, 1 / index)
    if index % 2 != 1:
        raise Declined("takes the root of a negative number")
    return Approximation(-power(-x, 1 / index))


def sin(x: Fraction) -> Fraction:
    return _approximate(_mp.sin, x)


def cos(x: Fraction) -> Fraction:
    return _approximate(_mp.cos, x)


def arcsin(x: Fraction) -> Fraction:
    if abs(x) > 1:
        raise Declined("no angle has a sine or a cosine beyond 1")
    return _approximate(_mp.asin, x)


def arctan(x: Fraction) -> Fraction:
    return _approximate(_mp.atan, x)


def tan(x: Fraction) -> Fraction:
    if abs(cos(x)) < SAME:
        raise Declined("is undefined")
    return _approximate(_mp.tan, x)
