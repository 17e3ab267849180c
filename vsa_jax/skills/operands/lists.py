"""A list that is written in one line."""

import re
from typing import Annotated, NamedTuple

from vsa_jax.symbolic.rules import Declined

MAX_ITEMS = 200
MAX_CHARACTERS = 40_000
BRACKETS = ("[]", "()", "{}")
_JOINING = r"(?:and|or|&|vs\.?|versus)"
# The comma of "March 3, 2024" parts no items.
_IN_DATE = re.compile(
    r"(?i)\b((?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.? \d\d?(?:st|nd|rd|th)?),"
    r"(?= \d{4}\b)"
)
_LEFT_OUT = re.compile(r"(?i)\.\.\.|…|\betc\b|\bso on\b|, (and|or)$")
_KEPT_COMMA = "\0"


class Items(NamedTuple):
    texts: list[str]
    separator: str
    brackets: str = ""

    def write(self, texts: list[str]) -> str:
        return self.brackets[:1] + self.separator.join(texts) + self.brackets[1:]


def check_size(text: str, count: int = 0) -> None:
    if len(text) > MAX_CHARACTERS or count > MAX_ITEMS:
        raise Declined(f"a list has at most {MAX_ITEMS} items and {MAX_CHARACTERS:,} characters")


def parse_items(text: str) -> Items:
    """
    >>> parse_items("1,200, 3.5 and 40").texts
    ['1,200', '3.5', '40']
    """
    check_size(text)
    text = _IN_DATE.sub(rf"\1{_KEPT_COMMA}", " ".join(text.split()))
    if text[:2] + text[-2:] == "([])":  # as in median([1, 2])
        text = text[1:-1]
    brackets = next((pair for pair in BRACKETS if text[:1] + text[-1:] == pair), "")
    text = text[1:-1].strip() if brackets else text
    separator = _separator(text)
    if separator == " ":
        texts = re.sub(rf" {_JOINING}(?= \S+$)", "", text).split()
    else:
        texts = [
            own.strip()
            for own in text.split(separator.strip(" ") if separator == "; " else separator)
        ]
        texts[-1:] = _last_two(texts[-1], texts[:-1])
    check_size(text, len(texts))
    if len(texts) < 2 or not all(texts) or _LEFT_OUT.search(text):
        raise Declined("a list needs two or more items, and none left out")
    if separator in (", ", " ") and any(re.search(r",(?!\d{3}|\d\d,)", own) for own in texts):
        raise Declined("a comma may part items or decimals")
    return Items([own.replace(_KEPT_COMMA, ",") for own in texts], separator, brackets)


def _separator(text: str) -> str:
    for mark, separator in ((";", "; "), (" | ", " | "), (", ", ", "), (" / ", " / ")):
        if mark in text:
            return separator
    if "," in text and not re.search(r",\d{3}\b\S* \S*\d|\d,\d+ \S*\d", text):
        if re.search(r"(?<![\d.])\d{1,3},0\d\d", text) or re.fullmatch(
            r"\D?\d{1,3}(,\d{3})+", text
        ):
            raise Declined("a comma may part items or thousands")
        return ","
    joints = re.findall(rf" {_JOINING} ", text)
    if len(joints) > 1 or (joints and re.search(r"\d ?[a-zA-Z]+" + re.escape(joints[0]), text)):
        return joints[0]
    kinds = {bool(re.search(r"\d", own)) for own in re.split(rf" (?:{_JOINING} )?", text)}
    if len(kinds) > 1 or (joints and kinds == {False} and text.count(" ") > 2):
        raise Declined("a space may part items or stand inside one")
    if re.search(r"(?:^| )\d+ (?:and )?\d+/|\d 0\d\d", text):
        raise Declined("a space may part items or stand inside a number")
    return " "


def _last_two(text: str, before: list[str]) -> list[str]:
    if joined := re.match(rf"(?i){_JOINING} ", text):
        return [text[joined.end() :]]
    if re.fullmatch(r"\d+ and \d+/\d+", text):
        raise Declined(f"{text!r} may be one number or two")
    parts = re.split(rf"(?i) {_JOINING} ", text)
    if len(parts) > 2 or (parts[1:] and any(" and " in own for own in before)):
        raise Declined(f"{text!r} can be divided in several ways")
    return parts


Inline = Annotated[Items, parse_items]
