"""Reads the symbols and anchors off a finished phrase, and finds texts with a second reading."""

import re
import string
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from vsa_jax.recipes.reason.data.phrase import SHIELDED_DIGITS, Phrase, reveal
from vsa_jax.symbolic.numerals import ORDINALS, TENS, UNITS
from vsa_jax.symbolic.slashes import ends_plainly, starts_plainly
from vsa_jax.text.messages import Span

# The 0 of 0x1F yields no digit, so it must not count as one that the reading left out.
BASE_PREFIX = re.compile(r"(?<![\w.,])0(?=[xb][0-9a-fA-F])")
FLOORED = re.compile(r"^([\d ,]+) (?:/|frac) ([\d ,]+) then floor$")
_WORD = "|".join([*UNITS, *TENS.values(), "an?"])
_PART = "|".join([*ORDINALS.values(), "half", "quarter"])
# Two numbers that would be heard as one. Inside one number, these spaces are shielded.
RUN_TOGETHER = re.compile(
    rf"(hundred|thousand|illion) +and +({_WORD})\b| and +({_WORD})[ -]({_PART})", re.IGNORECASE
)
CURRENCIES = (r"\$|usd|dollar|bucks", r"€|\beur", "£|quid|gbp", "¥|yen|jpy", "₹|rupee|inr")
SECOND_READINGS = re.compile(
    r"\b\d\d?/\d\d?/(\d\d|\d{4})\b|\b\d{4}-\d\d?-\d\d?\b|\d{3}-\d{3}-\d{4}"  # Dates and phones.
    r"|\b50/50\b|\b24/7\b"
    r"|\d[xX] *[-+−\u2013\u2012]"  # 3x-5 is algebra.
)


class Label(NamedTuple):
    text: str
    symbols: tuple[str, ...]
    anchors: tuple[int, ...]


def read_off(phrase: Phrase) -> Label:
    places = iter([at for at, c in enumerate(phrase.text) if c in SHIELDED_DIGITS])
    anchors = [next(places) if s in SHIELDED_DIGITS else -1 for s in phrase.meaning.split()]
    text, symbols = reveal(phrase.text), reveal(phrase.meaning).split()
    if floored := FLOORED.match(" ".join(symbols)):
        symbols, anchors = f"{floored[1]} // {floored[2]}".split(), anchors[:-2]
    # The order of a sum or a product matters only to a percentage.
    for index in reversed(range(len(symbols) - 1)):
        if symbols[index] == "swap" and symbols[index + 1] in "+*" and "%" not in symbols:
            del symbols[index], anchors[index]
    for index in range(1, len(symbols) - 1):
        before, after = anchors[index - 1], anchors[index + 1]
        if symbols[index] in ("/", "frac") and min(before, after) >= 0:
            tight = text[before + 1 : after] == "/"
            plain = ends_plainly(symbols[:index]) and starts_plainly(symbols[index + 1 :])
            # In 7.5/3/4 the second slash is one more division.
            goes_on = re.search(r"\S/\d+$", text[: before + 1]) and re.search(
                r"/( \d)+$", " ".join(symbols[:index])
            )
            symbols[index] = "frac" if tight and plain and not goes_on else "/"
    return Label(text, tuple(symbols), tuple(anchors))


def label_tokens(text: str, offsets: Sequence[Span]) -> Int[np.ndarray, "token 2"]:
    """Where each token ends in the text, and how many digits it holds."""
    text = BASE_PREFIX.sub(" ", text)
    rows = [(b, sum(c in string.digits for c in text[max(a, 0) : b])) for a, b in offsets]
    return np.array(rows, np.int32)


def is_ambiguous(phrase: Phrase, reading: Label) -> bool:
    """Whether composition or noise gave the text a second reading."""
    text, symbols, _ = reading
    if RUN_TOGETHER.search(phrase.text) or SECOND_READINGS.search(text):
        return True
    if sum(bool(re.search(signs, text, re.IGNORECASE)) for signs in CURRENCIES) > 1:
        return True
    if "hex" not in symbols and re.search(r"(?<![\d.,])0[xX]", text):
        return True
    if "mod" in symbols and re.search(r"[\d)\]²]% +[\d(]", text):
        return True
    exclaimed = len(re.findall(r"[\d)]!", text)) > symbols.count("!")
    if exclaimed and (re.search(r"[-+*/×÷^(]", text) or len(re.findall(r"\d+", text)) < 2):
        return True
    return _has_doubtful_mark(reading)


def _has_doubtful_mark(reading: Label) -> bool:
    """In a call a tight comma separates, and elsewhere it marks thousands."""
    text, symbols, anchors = reading
    digits = [(index, at) for index, at in enumerate(anchors) if at >= 0]
    for (index, at), (_, following) in pairwise(digits):
        gap, is_mark = text[at + 1 : following], symbols[index + 1] == ","
        if gap == "," and is_mark == _in_call(text, at):
            return True
        if gap == " " and symbols[index + 1] not in (",", "and") and "," in symbols:
            return True
    return False


def _in_call(text: str, at: int) -> bool:
    calls: list[bool] = []
    for bracket in re.finditer(r"(\w?)\(|\)", text[:at]):
        calls = calls[:-1] if bracket[0] == ")" else [*calls, bracket[1].isalpha()]
    return any(calls)
