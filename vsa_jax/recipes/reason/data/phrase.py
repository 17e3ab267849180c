"""A piece of text with its meaning, which keeps its digits' places through composition and noise.

A shielded character is moved to a private-use plane, where typing noise leaves it alone. The
shielded digits of a text are, one for one and in order, the shielded digits of its meaning.
"""

from collections.abc import Iterable
from dataclasses import dataclass

PLANE = 0xF0000
SHIELDABLE = range(0x2300)
_SHIELD = {code: PLANE + code for code in SHIELDABLE}
_REVEAL = {PLANE + code: code for code in SHIELDABLE}
SHIELDED_DIGITS = "0123456789".translate(_SHIELD)


class Unusable(Exception):
    """This draw is ambiguous or has no answer, so another is made."""


def shield(text: str) -> str:
    return text.translate(_SHIELD)


def reveal(text: str) -> str:
    return text.translate(_REVEAL)


@dataclass(frozen=True)
class Phrase:
    text: str
    meaning: str = ""
    """Symbols with spaces between them."""

    def __add__(self, other: "Phrase") -> "Phrase":
        return Phrase(self.text + other.text, f"{self.meaning} {other.meaning}")

    def between(self, before: "Phrase", after: "Phrase") -> "Phrase":
        return before + self + after

    def join(self, phrases: Iterable["Phrase"]) -> "Phrase":
        first, *rest = phrases
        return sum((self + phrase for phrase in rest), first)


def typed(number: str) -> Phrase:
    """A number in digits, with any sign, point or thousands marks."""
    marks = {" ": ",", "_": ",", "\N{MINUS SIGN}": "-"}
    symbols = (shield(c) if c.isdigit() else marks.get(c, c) for c in number)
    return Phrase(shield(number), " ".join(symbols))
