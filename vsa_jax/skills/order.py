"""Comparing and sorting numbers, quantities, dates and words."""

import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Annotated, TypeVar

from vsa_jax.skills.operands.amounts import sizes
from vsa_jax.skills.operands.dates import MONTHS, WEEKDAYS
from vsa_jax.skills.operands.lines import read_line
from vsa_jax.skills.operands.lists import Inline, Items
from vsa_jax.skills.operands.numbers import normalised, number_or_none
from vsa_jax.skills.operands.pasted import Pasted
from vsa_jax.skills.operands.words import unaccented
from vsa_jax.skills.skill import Result, Skill, skill
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import write

MAX_SORTED = 50
EQUAL = "They are equal"
Value = Annotated[str, str.strip]
Key = TypeVar("Key", Fraction, str)
Ranking = Callable[[Sequence[str]], list[int]]


def chosen(texts: Sequence[str], index: int) -> Result:
    """One of the values as it was written, but a number without its currency and its marks."""
    text = texts[index]
    if (number := number_or_none(normalised(text))) is None:
        return Result(text)
    # Only the whole list shows whether the point of 1.250 parts thousands.
    value = sizes(texts)[index]
    is_marked = number.money or "," in text or value != number.value
    is_decimal = re.fullmatch(r"\D*[\d,.' ]+(?:[^\w\s]|[A-Z]{3})?", text)
    return Result(write(value, number.money) if is_marked and is_decimal else text, value)


@skill("larger of {x} and {y}")
def larger(x: Value, y: Value) -> Result:
    """Of two dates, the later."""
    first, second = sizes([x, y])
    return Result(EQUAL) if first == second else chosen([x, y], second > first)


@skill("smaller of {x} and {y}")
def smaller(x: Value, y: Value) -> Result:
    first, second = sizes([x, y])
    return Result(EQUAL) if first == second else chosen([x, y], second < first)


@skill("{x} > {y}")
def is_larger(x: Value, y: Value) -> Result:
    first, second = sizes([x, y])
    return Result("Yes" if first > second else "No")


@skill("{x} < {y}")
def is_smaller(x: Value, y: Value) -> Result:
    first, second = sizes([x, y])
    return Result("Yes" if first < second else "No")


def _ranks(keys: Sequence[Key]) -> list[int]:
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    return [places[key] for key in keys]


def _by_size(texts: Sequence[str]) -> list[int]:
    return _ranks(sizes(texts))


def _by_alphabet(texts: Sequence[str]) -> list[int]:
    keys = [unaccented(text).casefold().strip("\"'“”\u2018\u2019") for text in texts]
    if not all(re.fullmatch(r"[^\W\d]+(?:(?:[ '\u2019-]|\. )[^\W\d]+){0,3}", key) for key in keys):
        raise Declined("only words and short names are sorted by the alphabet")
    if re.search(r"[^\0-\x7f\u2019]", "".join(keys)) or re.search(
        "[åÅñÑ]", "".join(t[:2] for t in texts)
    ):
        raise Declined("the order of such letters differs from one language to another")
    if {key.title() for key in keys} <= {*MONTHS, *WEEKDAYS}:
        raise Declined("days and months also have an order of their own")
    if (ranks := _ranks(keys)) != _ranks([re.sub(r"\W", "", key) for key in keys]):
        raise Declined("the order depends on whether spaces and hyphens count")
    return ranks


def _sorting(name: str, shown: str, ranking: Ranking, reverse: bool) -> Skill:
    def solve(items: Inline | None = None, pasted: Pasted | None = None) -> Result:
        if pasted and not items:
            bullet = read_line(pasted.lines[-1]).bullet
            items = Items(pasted.entries(), "\n")
        elif items and not pasted:
            bullet = ""
        else:
            raise Declined("one list is needed")
        if len(items.texts) > MAX_SORTED:
            raise Declined(f"at most {MAX_SORTED} items are sorted")
        pairs = zip(ranking(items.texts), items.texts, strict=True)
        texts = [text for _, text in sorted(pairs, key=lambda pair: pair[0], reverse=reverse)]
        marks = [f"{n}." if bullet == "1." else bullet for n in range(1, len(texts) + 1)]
        return Result(items.write([f"{m} {t}".lstrip() for m, t in zip(marks, texts, strict=True)]))

    return Skill.of(name, solve, f"{{items}}{{pasted}} {shown}")


SKILLS = [
    _sorting("sort_ascending", "in ascending order", _by_size, reverse=False),
    _sorting("sort_descending", "in descending order", _by_size, reverse=True),
    _sorting("sort_a_to_z", "from A to Z", _by_alphabet, reverse=False),
    _sorting("sort_z_to_a", "from Z to A", _by_alphabet, reverse=True),
]
