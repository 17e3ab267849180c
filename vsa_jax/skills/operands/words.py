"""Words, letters and positions, as a person sees them: an accented letter or an emoji is one."""

import unicodedata
from typing import Annotated, NamedTuple

import regex

from vsa_jax.symbolic.rules import Declined

MAX_CHARACTERS = 2000
ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen twenty"
)
POSITIONS = {
    name: number
    for names in (ORDINALS, CARDINALS)
    for number, name in enumerate(names.split(), start=1)
}
POSITIONS |= {f"twenty-{name}": 20 + number for name, number in POSITIONS.items() if number < 10}
FROM_END = {"last": 1, "final": 1, "penultimate": 2, "next": 2, "antepenultimate": 3}


class Letter(NamedTuple):
    text: str
    or_pair: str = ""
    """The two letters that a plural such as `es` could also mean."""


def graphemes(text: str) -> list[str]:
    return regex.findall(r"\X", text)


def is_letter(grapheme: str) -> bool:
    return grapheme[0].isalpha()


def unaccented(text: str) -> str:
    return regex.sub(r"[\p{M}\p{Emoji_Modifier}]", "", unicodedata.normalize("NFD", text))


def parse_word(text: str) -> str:
    if not text.strip() or len(text) > MAX_CHARACTERS:
        raise Declined(f"a text must have 1 to {MAX_CHARACTERS} characters")
    return unicodedata.normalize("NFC", text)


def parse_letter(text: str) -> Letter:
    """One character, or its plural: `r`, `r's`, `Rs`, `"r"s`."""
    plural = r"['\"\u2018“]?(\X)(?:['\"\u2019”]{1,2}[sS]?|(s))?"
    found = regex.fullmatch(plural, parse_word(text))
    if not found:
        raise Declined(f"{text!r} is not one letter")
    return Letter(found[1], found[0] if found[2] and found[1].islower() else "")


def parse_position(text: str) -> int:
    """`3`, `#3`, `3rd`, `third` or `three`, counted from one."""
    name = text.lower().replace(" ", "-")
    if found := regex.fullmatch(r"#?([1-9][0-9]{0,3})(?:st|nd|rd|th)?", name):
        return int(found[1])
    if name not in POSITIONS:
        raise Declined(f"{text!r} is no position")
    return POSITIONS[name]


def parse_position_from_end(text: str) -> int:
    """Also `penultimate`, and a position with its `to last`."""
    name = regex.sub(r"(?<=\w)[- ](?:(?:to|from)[- ])?(?:the )?last$", "", text.lower())
    return FROM_END.get(name) or parse_position(name)


Word = Annotated[str, parse_word]
