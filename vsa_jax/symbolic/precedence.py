"""How tightly operators bind, under each of the conventions that people follow."""

from collections.abc import Mapping
from dataclasses import dataclass

from vsa_jax.symbolic.vocabulary import LISTS, OWN_RULE, POSTFIX

ALL, OR, XOR, AND, SHIFT, CLAUSE, PHRASE, SUM, PRODUCT, WORD, BAR, SIGN, POWER, TIGHT = range(14)

BITWISE = ("&", "|", "xor", "<<", ">>")
TRIGONOMETRY = ("sin", "cos", "tan")
WORDS = ("difference", "gcd", "lcm", "share", "change", "rise", "fall", OWN_RULE)


@dataclass(frozen=True)
class Convention:
    binding: Mapping[str, tuple[int, int]]
    """An operator's own level, and the level above which operators join its right operand."""
    reach: Mapping[str, int]
    """The level above which operators join the operand of a function with no brackets."""

    def reach_of(self, function: str) -> int:
        return self.reach.get(function, WORD)


BINDING = {
    "|": (OR, OR),
    "xor": (XOR, XOR),
    "&": (AND, AND),
    **dict.fromkeys(("<<", ">>"), (SHIFT, SHIFT)),
    **dict.fromkeys(("+", "-"), (SUM, SUM)),
    **dict.fromkeys(("*", "/", "//", "mod"), (PRODUCT, PRODUCT)),
    **dict.fromkeys(WORDS, (WORD, WORD)),
    "frac": (BAR, BAR),
    "^": (POWER, SIGN),
    **dict.fromkeys(("root", "logbase", *POSTFIX), (TIGHT, TIGHT)),
}

# An expression has a value only if these agree on it.
CONVENTIONS = (
    # A programming language.
    Convention(BINDING, {}),
    # Prose and mathematics: "a + b mod c", "sin pi / 4", "the floor of 7 / 2".
    Convention(
        BINDING | {"mod": (CLAUSE, PRODUCT)} | dict.fromkeys(WORDS, (PHRASE, PHRASE)),
        dict.fromkeys(TRIGONOMETRY, SUM) | dict.fromkeys((*LISTS, "abs", "floor", "ceil"), ALL),
    ),
    # Bitwise operators from left to right.
    Convention(BINDING | dict.fromkeys(BITWISE, (OR, WORD)), {}),
)
