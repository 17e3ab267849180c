"""One figure from many values: a list in a line, a pasted list or receipt, or a table's column."""

import re
import statistics
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated

from vsa_jax.skills.operands.amounts import Amounts, is_amount, parse_amounts, sizes
from vsa_jax.skills.operands.grids import read_grid
from vsa_jax.skills.operands.lists import Inline, Items, check_size
from vsa_jax.skills.operands.numbers import Places, number_or_none
from vsa_jax.skills.operands.pasted import Block, Pasted
from vsa_jax.skills.operands.receipts import Listed, read_receipt
from vsa_jax.skills.operands.units import MONEY, TEMPERATURES, unit_or_none
from vsa_jax.skills.order import chosen
from vsa_jax.skills.skill import Result, Skill, skill
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import MONEY_PLACES, fixed, write

Column = Annotated[str, str.strip]
Figure = Callable[[list[str], int | None], Result]


def _written(value: Fraction, amounts: Amounts, places: int | None) -> Result:
    if places is None and amounts.money and abs(value) >= 1 and value.denominator > 1:
        places = MONEY_PLACES
    if places is None and amounts.cents and (100 * value).denominator == 1:
        places = MONEY_PLACES
    text = write(value, amounts.money) if places is None else fixed(value, places)
    unit = "" if amounts.money else f" {amounts.unit.text}".rstrip()
    return Result(text + ("%" if amounts.percent else unit), value, Fraction(text) != value)


def _computed(compute: Callable[[list[Fraction]], Fraction], adds: bool = False) -> Figure:
    def figure(cells: list[str], places: int | None) -> Result:
        amounts = parse_amounts(cells)
        if adds and amounts.unit.parts & TEMPERATURES:
            raise Declined("temperatures have no total")
        return _written(compute(amounts.values), amounts, places)

    return figure


def _picked(pick: Callable[[list[Fraction]], Fraction]) -> Figure:
    def figure(cells: list[str], places: int | None) -> Result:
        if places is not None and all(map(is_amount, cells)):
            return _computed(pick)(cells, places)
        found = sizes(cells)
        return chosen(cells, found.index(pick(found)))

    return figure


def _mode(values: list[Fraction]) -> Fraction:
    if len(modes := statistics.multimode(values)) > 1:
        raise Declined(f"{len(modes)} values are equally common")
    return modes[0]


def _listed(items: Items | None, pasted: Block | None, column: str | None) -> Listed:
    if pasted and not items:
        return pasted.values(column)
    if not items or pasted or column:
        raise Declined("one list, or one table and its column, is needed")
    texts = _with_the_last_unit(items.texts)
    try:
        sizes(texts)
    except Declined:
        if items.separator == " ":
            raise
        # With a bullet, no item is taken for a title.
        return read_receipt([f"• {text}" for text in items.texts])
    return Listed(texts)


def _with_the_last_unit(texts: list[str]) -> list[str]:
    """In "410, 385 and 428 grams" all are grams, but not in "500, 750 and 1 kg"."""
    *others, last = texts
    amount, _, name = last.partition(" ")
    unit, numbers = unit_or_none(name), [number_or_none(text) for text in (*others, amount)]
    if not unit or unit.parts & MONEY or not all(own and not own.money for own in numbers):
        return texts
    *earlier, size = (abs(own.value) for own in numbers if own)
    is_alike = min(earlier) / 2 <= size <= 2 * max(earlier)
    return [*(f"{text} {name}" for text in others), last] if is_alike else texts


def _aggregate(name: str, figure: Figure) -> Skill:
    def solve(
        items: Inline | None = None,
        pasted: Pasted | None = None,
        column: Column | None = None,
        places: Places | None = None,
    ) -> Result:
        listed = _listed(items, pasted, column)
        if listed.only_sum and name != "total":
            raise Declined("it is open how a tax, a discount or a multiple counts")
        return figure(listed.cells, places)

    return Skill.of(name, solve, f"{name} of {{column}} {{items}}{{pasted}}")


SKILLS = [
    _aggregate("total", _computed(lambda values: sum(values, Fraction()), adds=True)),
    _aggregate("mean", _computed(statistics.mean)),
    _aggregate("median", _computed(statistics.median)),
    _aggregate("range", _computed(lambda values: max(values) - min(values))),
    _aggregate("mode", _picked(_mode)),
    _aggregate("largest", _picked(max)),
    _aggregate("smallest", _picked(min)),
]


@skill("count of {column} {items}{pasted}")
def count(
    items: Inline | None = None, pasted: Pasted | None = None, column: Column | None = None
) -> Result:
    """The items or rows. A title, a header and a total are none."""
    if items and not (pasted or column):
        entries = items.texts
    elif pasted and not (items or column):
        entries = _rows(pasted)
    else:
        entries = _listed(items, pasted, column).cells
    if not all(entries) or (column and len({*map(is_amount, entries)}) > 1):
        raise Declined("it is open whether a cell with no value counts")
    if column and len({*entries}) < len(entries) and not is_amount(entries[0]):
        raise Declined("a name that recurs may count once or each time")
    if any(
        re.match(r"(?i)(?:\d+ ?x?|two|three|four|five|six) [a-z]", own) and not is_amount(own)
        for own in entries
    ):
        raise Declined("an item with a number may count once or that often")
    check_size("", len(entries))
    return Result(str(len(entries)), len(entries))


def _rows(pasted: Block) -> list[str]:
    if not any(re.search(r"\d|\|", re.sub(r"^\W*\d+[.)]", "", line)) for line in pasted.lines):
        return pasted.entries()
    if (grid := read_grid(pasted.lines)) and grid.header:
        return ["row"] * len(grid.rows)
    if (listed := pasted.values(None)).only_sum:
        raise Declined("it is open how a tax, a discount or a multiple counts")
    return listed.cells
