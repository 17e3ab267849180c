"""Vetoes a percentage whose two numbers may have been read in each other's place."""

import re

AMOUNT = r"[$£€]?(\d[\d,]*(?:\.\d+)?)"
EARLIER = r"(?:last (?:year|month|week|quarter|time)|yesterday)"
OF = r"of (?:(?:the|an?|my|our|all|those|these|total|possible|of) )*"
# Words that give a number its role, each with the reading in which it has the opposite one.
ROLES = (
    (rf"(?:\bout|what percent(?:age)?|what ?%) {OF}{AMOUNT}", rf"^\w+ {AMOUNT} as a percentage of"),
    (rf"\b{EARLIER}(?: it)?(?: was|:)? {AMOUNT}", rf"change from \S+ to {AMOUNT}"),
    (rf"{AMOUNT} {EARLIER}\b", rf"change from \S+ to {AMOUNT}"),
)
SHARE = re.compile(rf"\w+ {AMOUNT} as a percentage of {AMOUNT} [=≈]")
NAMED_AS_A_WHOLE = re.compile(rf"(?:\b{OF}|\bover |[/÷] ?)(?:[a-z]{{3}} )?{AMOUNT}")


def swapped(text: str, read: str) -> str | None:
    """`read` is the rule's name, a space, and the equation. Both are in lower case."""
    share = SHARE.match(read)
    if share and _size(share[1]) == _size(share[2]):
        return None
    for phrase, opposite in ROLES:
        said, taken = re.search(phrase, text), re.search(opposite, read)
        if said and taken and _size(said[1]) == _size(taken[1]):
            return f'"{said[0]}" was read in the other number\'s place'
    if share:
        part, whole = map(_size, share.groups())
        # A part is seldom the greater, so then the text must say so.
        if part > whole and whole not in map(_size, NAMED_AS_A_WHOLE.findall(text)):
            return f"nothing in the text says that the smaller number, {share[2]}, is the whole"
    return None


def _size(digits: str) -> float:
    return float(digits.replace(",", ""))
