"""A text as numbers, marks and words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from fractions import Fraction
from functools import lru_cache
from typing import Literal, NamedTuple

from vsa_jax.symbolic.numerals import ORDINALS, TENS, UNITS, value_of
from vsa_jax.symbolic.vocabulary import SCALES

POWER = "\N{UPWARDS ARROW}"
"""Stands for ** and for a superscript, which, unlike ^, mean nothing else."""
SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
# From LaTeX and Markdown to plain text, in order.
REWRITES = {
    r"\{,\}": ",",
    r"\\(?:text\w*|math\w+|boxed)\{([^{}]*)\}": r" \1",
    r"\^\{(-?[\d.]+)\}": r"^\1",
    r"\\sqrt\{([^{}]*)\}": r"√(\1)",
    r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}": r"((\1)/(\2))",
    r"\\times|\\cdot": "*",
    r"\\div": "/",
    r"\\approx|≈|&=|[-=]+>|→": "=",
    r"\\(?:left|right|q?quad|[][()\\,;! ])": " ",
    r"\\(?=[$%a-z])": "",
    r"(?<=[\d)]) ?\*\* ?(?=[-\d(])|^([^*]*\w) ?\*\* ?(?=\w[^*]*$)": rf"\1{POWER}",
    r"\*\*|`|(?<=[A-Za-z])['\u2019](?=[A-Za-z])": "",
    r"[\u2212\u2012\u2013]": "-",
    r"[\u00a0\u2009\u202f]": " ",
    r"(?<=[\dkKMB])[xX](?=\d|[a-z]{3})(?<!\b0[xX])": " x ",
    r"(?i)\bper +cent\b": "percent",
    r"\b([ck]?m|ft) ?\^2": r"\1²",
}
PARTS = re.compile(
    r"(?P<number>(?i:0x[\da-f]+\b|0b[01]+\b)"
    r"|(?:[0-9]{1,3}(?:[,_][0-9]{3})+(?![0-9])|[0-9]+|(?<![\w.])(?=\.[0-9]))"
    r"(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3})?)"
    r"|(?P<word>[A-Za-zµÀ-ÖØ-öø-ÿ]+(?:(?<=[mt])[²³])?)"
    r"|(?P<mark>//|<<|>>|\n|\S)"
)
SCALE_WORDS = {scale: scale for scale in SCALES if scale != "ten"}
SCALE_WORDS |= {"mil": "million", "mn": "million", "bn": "billion", "grand": "thousand"}
SCALE_LETTERS = {"k": "thousand", "K": "thousand", "M": "million", "B": "billion"}
NUMBER_WORDS = {word: str(n) for n, word in enumerate(UNITS)}
TENS_WORDS = {word: str(n) for n, word in TENS.items()}
PART_WORDS = {word: n for n, word in ORDINALS.items()} | {"half": 2, "quarter": 4, "first": 1}
STARTS_A_NUMBER = {*NUMBER_WORDS, *TENS_WORDS, *SCALES}
CURRENCY_SIGNS = "$€£¥₹"


class Lexeme(NamedTuple):
    kind: Literal["number", "word", "mark"]
    text: str
    tight: bool
    """No space stands before it."""
    value: Fraction | None = None
    """A word has one if it may stand for a number, as "third" and "one" do."""

    @property
    def lower(self) -> str:
        return self.text.lower()


NOTHING = Lexeme("mark", "", False)


def lex(text: str, spaced_thousands: bool = False) -> list[Lexeme]:
    """
    >>> [(own.text, own.value) for own in lex("twenty-one + 2k")]
    [('twenty-one', Fraction(21, 1)), ('+', None), ('2k', Fraction(2000, 1))]
    """
    text = _plain(text)
    if spaced_thousands:
        text = re.sub(r"(?<![\d.])\d{1,3}( +\d{3})+(?!\d)", lambda m: "".join(m[0].split()), text)
    parts = [
        Lexeme(part.lastgroup, part[0], bool(text[: part.start()][-1:].strip()))  # type: ignore[arg-type]
        for part in PARTS.finditer(text)
    ]
    return list(_with_numbers(parts))


def _plain(text: str) -> str:
    text = text.translate(FULL_WIDTH)
    for pattern, plain in REWRITES.items():
        text = re.sub(pattern, plain, text)
    text = re.sub("(?<![mt])[⁰¹²³⁴-⁹⁻]+", lambda m: POWER + m[0].translate(SUPERSCRIPTS), text)
    text = re.sub("[¼-¾⅐-⅞]", lambda m: " " + unicodedata.normalize("NFKC", m[0]), text)
    # In a call, a comma parts the arguments.
    text = re.sub(r"(?<=[A-Za-z])\([^()]*\)", lambda m: m[0].replace(",", ", "), text)
    return text.replace("\N{FRACTION SLASH}", "/")


def _with_numbers(parts: Sequence[Lexeme]) -> Iterator[Lexeme]:
    at = 0
    while at < len(parts):
        first = parts[at]
        if first.kind != "number" and first.lower not in STARTS_A_NUMBER:
            part = _part(first.lower)
            yield first._replace(value=Fraction(part)) if part else first
            at += 1
            continue
        is_money = at > 0 and parts[at - 1].text in CURRENCY_SIGNS
        length, value = _number(parts[at:], is_money)
        text = "".join(" " * (not own.tight) + own.text for own in parts[at : at + length]).strip()
        yield Lexeme("word" if text.lower() == "one" else "number", text, first.tight, value)
        at += length


def _number(parts: Sequence[Lexeme], is_money: bool) -> tuple[int, Fraction | None]:
    """How many of the first parts make one number, and its value."""
    symbols: list[str] = []
    found: tuple[int, Fraction | None] = 1, None
    for length, part in enumerate(parts, 1):
        last, word = "".join(symbols[-1:]), part.lower
        more_may_follow = not symbols or last in SCALES
        if part.kind == "number" and not symbols:
            if word[:2] in ("0x", "0b"):
                return 1, Fraction(int(word, 0))
            symbols += part.text.upper().replace("_", ",")
        elif word in NUMBER_WORDS and (more_may_follow or _is_spoken_decimal(parts[:length])):
            symbols += NUMBER_WORDS[word]
        elif word in TENS_WORDS and more_may_follow:
            symbols += [TENS_WORDS[word], "ten"]
        elif scale := _scale(part, bool(symbols), is_money):
            symbols += [scale] if symbols else ["1", scale]
        elif word == "point" and symbols:
            symbols.append(".")
            continue
        elif last in SCALES and word == ("-" if last == "ten" else "and"):
            if last == "ten" and not part.tight:
                break
            continue
        else:
            break
        if (value := value_of(symbols)) is None:
            break
        found = length, value
    return found


@lru_cache(4096)
def _part(word: str) -> int | None:
    """The denominator that a word names, even as "quartes"."""
    misspelt = (
        len(word) > 4 and word.endswith("s") and get_close_matches(word[:-1], PART_WORDS, 1, 0.85)
    )
    return PART_WORDS.get(misspelt[0] if misspelt else word.removesuffix("s"))


def _is_spoken_decimal(parts: Sequence[Lexeme]) -> bool:
    return any(part.lower == "point" for part in parts)


def _scale(part: Lexeme, follows_number: bool, is_money: bool) -> str | None:
    if not follows_number:
        return part.lower if part.lower in SCALE_WORDS.values() else None
    if part.tight and (letter := part.text.upper() if is_money else part.text) in SCALE_LETTERS:
        return SCALE_LETTERS[letter]
    return _scale_word(part.lower)


@lru_cache(4096)
def _scale_word(word: str) -> str | None:
    misspelt = len(word) > 4 and get_close_matches(word, SCALE_WORDS, 1, 0.8)
    return SCALE_WORDS.get(misspelt[0] if misspelt else word)
