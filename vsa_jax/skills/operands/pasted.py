"""A pasted block, which is a list, a receipt or a table."""

import re
from contextlib import suppress
from typing import Annotated, NamedTuple

from vsa_jax.skills.operands.amounts import parse_amounts
from vsa_jax.skills.operands.grids import read_grid
from vsa_jax.skills.operands.lines import RULE, SUMMARY, read_line
from vsa_jax.skills.operands.lists import check_size, parse_items
from vsa_jax.skills.operands.receipts import Listed, is_title, read_receipt
from vsa_jax.symbolic.rules import Declined

MAX_LINES = 450
_ANY_VALUE = re.compile(r"(?i)(?:amount|price|cost|value|number|figure)s?")


class Block(NamedTuple):
    lines: list[str]

    def values(self, column: str | None) -> Listed:
        listed = self._values(column)
        check_size("", len(listed.cells))
        if _ends_in_its_sum(listed.cells):
            raise Declined("the last row is the sum of the others, and may be their total")
        return listed

    def _values(self, column: str | None) -> Listed:
        is_drawn = sum("|" in line or "\t" in line.strip() for line in self.lines) > 1
        grid = read_grid(self.lines, column) if column or is_drawn else None
        if grid and (grid.header or is_drawn or not _ANY_VALUE.fullmatch(column or "")):
            return Listed(grid.cells(column))
        if column and not self._is_named(column):
            raise Declined(f"no column {column!r} was found in rows of one width")
        if len(self.lines) == 1:
            return read_receipt(parse_items(self.lines[0]).texts)
        try:
            return read_receipt(self.lines)
        except Declined:
            if grid := read_grid(self.lines):
                return Listed(grid.cells(None))
            raise

    def _is_named(self, column: str) -> bool:
        """Whether a list's one column of values goes by that name."""
        title = self.lines[0] if is_title(self.lines[0]) else ""
        is_header = re.search(rf"(?i)(?<![,;|\t])\b{re.escape(column)}s?\W*$", title)
        return bool(is_header or _ANY_VALUE.fullmatch(column))

    def entries(self) -> list[str]:
        """The lines of a list that need have no values, without its title and its bullets."""
        lines = [read_line(text) for text in self.lines if not RULE.fullmatch(text)]
        if lines[1:] and not lines[0].bullet and (lines[1].bullet or lines[0].text[-1:] == ":"):
            lines = lines[1:]
        texts = [own.text for own in lines]
        if len({own.bullet for own in lines}) != 1 or len(texts) < 2:
            raise Declined("the lines are not one list")
        if any(SUMMARY.search(text) or re.search(r":$|[,;|\t] ?[^\W\d]", text) for text in texts):
            raise Declined("a line may be a heading, a total or several items")
        if len({len(own) - len(own.lstrip()) for own in self.lines[-len(texts) :]}) > 1:
            raise Declined("the list has lists inside it")
        if not lines[0].bullet and not self.lines[0].endswith(":") and _may_head(texts):
            raise Declined(f"{texts[0]!r} may be a title or an item")
        check_size("", len(texts))
        return texts


def _ends_in_its_sum(cells: list[str]) -> bool:
    with suppress(Declined):
        *others, last = parse_amounts(cells).values
        return sum(map(bool, others)) > 1 and sum(others) == last
    return False


def _may_head(texts: list[str]) -> bool:
    first, *rest = texts
    marks = (str.isupper, str.islower, lambda own: own.endswith("s"), str.isalpha)
    stands_out = any(all(mark(own) != mark(first) for own in rest) for mark in marks)
    return stands_out or bool(re.search(r"(?i)\b(?:list|names?|items?|to.?do)\b|^#", first))


def parse_block(text: str) -> Block:
    check_size(text)
    lines = [line.rstrip(" ") for line in text.splitlines() if line.strip() and line[:3] != "```"]
    if not 0 < len(lines) <= MAX_LINES:
        raise Declined(f"a pasted block has 1 to {MAX_LINES} lines")
    return Block(lines)


Pasted = Annotated[Block, parse_block]
