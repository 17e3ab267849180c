"""Copies the characters of the tokens that a reader points at."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from vsa_jax.skills.skill import Copied

QUOTES = dict(zip("\"'`“‘«*", "\"'`”’»*", strict=True))  # noqa: RUF001
BRACKETS = {"(": ")", "[": "]"}
# A token may hold these along with an operand's first or last character.
BEFORE, AFTER = ",;:=", ".,;:?!="


class Place(NamedTuple):
    operand: str
    start: int
    stop: int


def splits_a_word(pair: str) -> bool:
    """Whether a cut between these two characters is inside a word or a number."""
    return len(pair) == 2 and (pair.isdecimal() or pair.isalpha())


def copied_from(text: str, places: Iterable[Place]) -> Copied:
    found = defaultdict(list)
    for operand, start, stop in places:
        found[operand].append(text[start:stop])
    return dict(found)


def places_of(pieces: Sequence[str], tags: Sequence[str | None]) -> list[Place]:
    """Each run of tokens with one tag, less the marks of the sentence around it.

    >>> places_of(["Add", " 5", "%?", ' "', "Hi", '!"'], [None, "x", "x", None, "word", "word"])
    [Place(operand='x', start=4, stop=6), Place(operand='word', start=9, stop=12)]
    """
    text, ends = "".join(pieces), [0, *accumulate(map(len, pieces))]
    places = []
    for tag, run in groupby(range(len(tags)), tags.__getitem__):
        tokens = list(run)
        if tag and text[ends[tokens[0]] : ends[tokens[-1] + 1]].strip():
            places.append(Place(tag, *_trimmed(text, ends[tokens[0]], ends[tokens[-1] + 1])))
    return places


def _trimmed(text: str, start: int, stop: int) -> tuple[int, int]:
    start = stop - len(text[start:stop].lstrip())
    stop = start + len(text[start:stop].rstrip())
    if "\n" in text[start:stop]:
        # Without its bullet, a block's first line would pass for a title.
        line = text.rfind("\n", 0, start) + 1
        return start if any(map(str.isalnum, text[line:start])) else line, stop
    for opening in (start - 1, start):
        if opening >= 0 and (quote := QUOTES.get(text[opening])):
            closing = text.find(quote, opening + 1)
            closing = text.rfind(quote, opening + 1, stop + 1) if quote == "'" else closing
            if closing > 0 and not text[closing + 1 : stop].strip(AFTER + ")"):
                return opening + 1, closing
    while stop - start > 1:
        own = text[start:stop]
        if own[-1] in AFTER or any(
            own[-1] == b and own.count(b) > own.count(a) for a, b in BRACKETS.items()
        ):
            stop -= 1
        elif own[0] in BEFORE or own.count(own[0]) > own.count(BRACKETS.get(own[0], own[0])):
            start += 1
        else:
            break
    return start, stop
