"""A slash that stands tight between two plain whole numbers is `frac`, and any other is `/`."""

import re
from collections.abc import Sequence

from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.vocabulary import HEX_LETTERS, SCALES

NUMBER_PARTS = {".", ",", "E", "hex", "bin", "$", *SCALES, *HEX_LETTERS}
# After these, a division was said in words.
SPOKEN = ("then", "swap", "last")
STARTS_SCIENTIFIC = re.compile(r"(- )?([\d.] )+\* 1 0 \^")
STARTS_A_FRACTION = re.compile(r"([-+] )?([\d.,$] )+(\^ (- )?(\d )+)*frac")


def starts_plainly(symbols: Sequence[str]) -> bool:
    """Whether the symbols start with digits that are a whole number by themselves."""
    following = next((s for s in symbols if not s.isdigit()), "")
    return bool(symbols) and symbols[0].isdigit() and following not in NUMBER_PARTS


def ends_plainly(symbols: Sequence[str]) -> bool:
    in_exponent = re.search(r"E [-+]( \d)+$", " ".join(symbols))
    return starts_plainly(symbols[::-1]) and not in_exponent


def require_clear_divisors(symbols: Sequence[str]) -> None:
    """`7.5/3/4` and `7.5 ÷ 3/4` can be read as the same symbols. `6/3/4` and `6 ÷ 3/4` cannot."""
    for index, symbol in enumerate(symbols):
        before, after = symbols[:index], symbols[index + 1 :]
        if symbol in ("/", "frac") and STARTS_SCIENTIFIC.match(" ".join(after)):
            raise Declined("the power of ten may or may not belong to the divisor")
        if symbol in ("/", "//", "mod") and STARTS_A_FRACTION.match(" ".join(after)):
            would_be_frac = symbol == "/" and ends_plainly(before) and starts_plainly(after)
            if not (would_be_frac or before[-1] in SPOKEN):
                raise Declined("it may divide by a fraction, or twice")
