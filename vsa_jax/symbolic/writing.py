"""How a value is written."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

from vsa_jax.symbolic.reals import Approximation
from vsa_jax.symbolic.tree import Rounding

EXACT_PLACES = 12
ROUNDED_PLACES = 6
MONEY_PLACES = 2
PLAIN_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
"""What `write` gives, and all that a trained decoder can spell."""


def write(value: Fraction, money: bool = False, rounding: Rounding | None = None) -> str:
    """The value in decimal digits, rounded as asked, or else only if it does not end soon.

    >>> write(Fraction(100, 3)), write(Fraction(117, 2), money=True)
    ('33.333333', '58.50')
    >>> write(Fraction(1, 750), money=True)
    '0.00133333'
    """
    match rounding:
        case Rounding("places", amount):
            return fixed(value, int(amount))
        case Rounding("figures", amount):
            return fixed(value, _places_for_figures(value, int(amount)))
        case Rounding("nearest", step):
            value = nearest(value, step)
            places = _last_place(step)
        case _:
            places = _last_place(value)
    if places is None:
        places = max(ROUNDED_PLACES, _places_for_figures(value, ROUNDED_PLACES))
        has_cents = money and nearest(value, Fraction(10) ** -MONEY_PLACES) != 0
        return fixed(value, MONEY_PLACES if has_cents else places)
    return fixed(value, max(places, MONEY_PLACES) if money and places else places)


def like_its_operands(text: str, symbols: Sequence[str], money: bool) -> str:
    """A result with thousands marks, and with cents, if the expression has them.

    >>> like_its_operands("5000", list("$1,250.00*4"), money=True)
    '5,000.00'
    """
    whole, point, places = text.partition(".")
    if "," in symbols and abs(int(whole)) >= 1000:
        whole = f"{int(whole):,}"
    has_cents = money and re.search(r"\$[\d,]+\.\d\d", "".join(symbols))
    return whole + (point + places or (".00" if has_cents else ""))


def nearest(value: Fraction, step: Fraction) -> Fraction:
    """The nearest multiple of the step. A half goes away from zero."""
    size = math.floor(abs(value) / step + Fraction(1, 2)) * step
    return -size if value < 0 else size


def fixed(value: Fraction, places: int) -> str:
    """The value to so many decimal places; to tens or hundreds if that is -1 or -2."""
    value = nearest(value, Fraction(10) ** -places)
    if places <= 0:
        return str(value)
    whole, part = divmod(int(abs(value) * 10**places), 10**places)
    return f"{'-' if value < 0 else ''}{whole}.{part:0{places}}"


def _last_place(value: Fraction) -> int | None:
    if isinstance(value, Approximation):
        return None
    return next((n for n in range(EXACT_PLACES + 1) if 10**n % value.denominator == 0), None)


def _places_for_figures(value: Fraction, figures: int) -> int:
    # Rounding may carry into a new first digit, as 9.99 does.
    rounded = nearest(value, Fraction(10) ** (exponent_of(value) + 1 - figures))
    return figures - 1 - exponent_of(rounded)


def exponent_of(value: Fraction) -> int:
    """The power of ten of the first digit."""
    exponent = len(str(abs(value.numerator))) - len(str(value.denominator))
    return exponent - 1 if 0 < abs(value) < Fraction(10) ** exponent else exponent
