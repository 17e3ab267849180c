"""A pasted table: Markdown, or cells between commas, semicolons, tabs, bars or runs of spaces."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from vsa_jax.skills.operands.amounts import is_amount
from vsa_jax.skills.operands.lines import DATE, RULE, SUMMARY, TOTAL
from vsa_jax.skills.operands.numbers import CURRENCIES
from vsa_jax.skills.operands.receipts import UNKNOWN
from vsa_jax.skills.operands.units import unit_or_none
from vsa_jax.skills.operands.words import parse_position
from vsa_jax.symbolic.rules import Declined

DELIMITERS = ("|", "\t", ";", ",", "  ", " ")
MAX_TITLES = 4
_YEAR = re.compile(r"(?:19|20)\d\d")
_IDENTIFIER = re.compile(
    r"(?i)#|.*\b(?:id|no|nr|number|code|sku|zip|phone)\.?|.* #|row|year|rank|week|day"
)
_TALLY = re.compile(r"count|freq(?:uency)?|tally|occurrence|vote")
_DEDUCTION = re.compile(r"(?i)(?:discount|refund|coupon|voucher)s?")
_OPPOSITES = ({"debit", "credit"}, {"income", "expense"}, {"deposit", "withdrawal"}, {"in", "out"})
Row = list[str]


class Grid(NamedTuple):
    header: Row | None
    rows: list[Row]
    delimiter: str

    def cells(self, column: str | None) -> list[str]:
        index = self._only_numeric() if column is None else self._index(column)
        cells = [row[index] for row in self.rows]
        if self.header is None and _YEAR.fullmatch(cells[0]) and not _YEAR.fullmatch(cells[-1]):
            raise Declined("the first row may be a header of years")
        name = self.header[index] if self.header else "given"
        if not re.search(r"[\w#%$€£]", name) or UNKNOWN.match(name):
            raise Declined("the first row may be a header, or lack its value")
        others = (own for own in self.header or () if own != name)
        if is_amount(cells[0]) and any(_TALLY.fullmatch(_plain(own)) for own in others):
            raise Declined("each row may count as often as another column says")
        marked = [cell for cell in cells if re.search(r"\d[.,]\d", cell)]
        if (
            self.delimiter == ";"
            and marked
            and all(re.fullmatch(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*", c) for c in marked)
        ):
            raise Declined("a mark may part thousands or decimals")
        for row in self.rows:
            if _DEDUCTION.fullmatch(row[0]) and "-" not in row[index]:
                raise Declined(f"the row {row[0]!r} may be added or taken off")
        for other in range(len(self.rows[0])):
            if other != index:
                self._check_alike(other)
        return cells

    def _check_alike(self, index: int) -> None:
        """Another column may give each row its own unit, currency or sign."""
        seen = {row[index] for row in self.rows}
        name = _plain(self.header[index]) if self.header else ""
        lower = {own.lower() for own in seen}
        are_units = not any(map(is_amount, seen)) and (
            name in ("unit", "currency", "ccy", "uom")
            or lower <= CURRENCIES.keys()
            or (all(map(unit_or_none, seen)) and max(map(len, seen)) > 1)
        )
        if (len(lower) > 1 and are_units) or any(pair <= lower for pair in _OPPOSITES):
            raise Declined("the rows differ in their unit, currency or sign")

    def _only_numeric(self) -> int:
        found = [
            index
            for index, cells in enumerate(zip(*self.rows, strict=True))
            if any(map(is_amount, cells))
            and not (self.header and _IDENTIFIER.fullmatch(self.header[index]))
        ]
        if len(found) != 1:
            raise Declined(f"no column was named, and {len(found)} hold numbers")
        firsts = [DATE.sub("", row[0]) for row in self.rows]
        if not self.header and self.delimiter == "," and any(own[-1:].isdigit() for own in firsts):
            raise Declined("a comma may part cells or stand inside a number")
        return found[0]

    def _index(self, column: str) -> int:
        wanted, header = _plain(column), self.header or []
        for found in (
            [n for n, name in enumerate(header) if name.casefold() == column.casefold()],
            [n for n, name in enumerate(header) if wanted and _plain(name) == wanted],
        ):
            if len(found) == 1:
                return found[0]
        width = len(self.rows[0])
        if (position := _position(column, width)) and position <= width:
            return position - 1
        words = set(wanted.split())
        found = [n for n, name in enumerate(header) if words and words <= set(_plain(name).split())]
        if len(found) != 1:
            raise Declined(f"{len(found)} columns of the table go by the name {column!r}")
        return found[0]


def read_grid(lines: Sequence[str], column: str | None = None) -> Grid | None:
    """None if no delimiter gives the rows one width. Single spaces serve only to find a column."""
    for delimiter in DELIMITERS if column else DELIMITERS[:-1]:
        with suppress(csv.Error):
            if grid := _divided(lines, delimiter, column):
                return grid
    return None


def _divided(lines: Sequence[str], delimiter: str, column: str | None) -> Grid | None:
    content = [line for line in lines if not RULE.fullmatch(line)]
    text = "\n".join(content)
    if delimiter == "," and " " in text and not re.search(r"\D,|,\D", text):
        return None  # Its commas may all stand inside numbers.
    rows = [row for line in content if any(row := _cells(line, delimiter))]
    while rows and _is_closing(rows[-1]):
        rows.pop()
    width = len(rows[-1]) if rows else 0
    least = 1 if delimiter == "|" and all("|" in line for line in content) else 2
    titles = next((n for n, row in enumerate(rows) if not _is_title(row, width, delimiter)), 0)
    rows = rows[titles:]
    if width < least or titles > MAX_TITLES or len(rows) < 2 or {*map(len, rows)} != {width}:
        return None
    is_ruled = any(
        "--" in rule and RULE.fullmatch(rule) and _cells(line, delimiter) == rows[0]
        for line, rule in pairwise(lines)
    )
    # Quarter may head the labels, unless a number in words stands below it too.
    is_label = rows[0][0].isalpha() and not (rows[1][0].isalpha() and is_amount(rows[1][0]))
    numbers = [cell for cell in rows[0][is_label and width > 1 :] if is_amount(cell)]
    are_years = all(map(_YEAR.fullmatch, numbers))
    has_header = is_ruled or not numbers or (are_years and column in numbers)
    if (
        not has_header
        and (titles or delimiter == " ")
        and not (column and _position(column, width) and not titles)
    ):
        return None
    header, rows = (rows[0], rows[1:]) if has_header else (None, rows)
    if not is_ruled and not any(re.search(r"\d", cell) for row in rows for cell in row):
        raise Declined("the first row may be a header or not")
    if summary := next(
        (cell for row in rows for cell in row if SUMMARY.search(cell) and _is_label(cell, row)),
        None,
    ):
        raise Declined(f"the row {summary!r} may not be one of the items")
    if not rows[-1][0] and all(row[0] for row in rows[:-1]):
        raise Declined("the last row has no label, and may be a total")
    return Grid(header, rows, delimiter)


def _cells(line: str, delimiter: str) -> Row:
    if delimiter == "|":
        cells = re.split(r"(?<!\\)\|", re.sub(r"^\|(.*)\|$", r"\1", line.strip()))
    elif " " in delimiter:
        cells = re.split(f"{delimiter}+", line.strip())
    else:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True, strict=True))
    return [cell.strip().strip("*`") for cell in cells]


def _is_label(cell: str, row: Row) -> bool:
    return "total" in cell.lower() or cell == next(filter(None, row))


def _is_title(row: Row, width: int, delimiter: str) -> bool:
    if delimiter == " " or (row[-1].endswith(":") and not row[0].endswith(":")):
        return row[-1].endswith(":")
    is_padded = width > 2 or not row[0][-1:].isdigit()
    return width > 1 and not any(row[1:]) and (len(row) == 1 or is_padded)


def _is_closing(row: Row) -> bool:
    label = next(filter(None, row)).rstrip(":")
    label = re.sub(r":?\s+\S*\d\S*$", "", label) if len(row) == 1 else label
    return bool(TOTAL.fullmatch(label) or re.fullmatch("(?i)average|avg|mean", label))


def _plain(name: str) -> str:
    """Without its case, its unit, its marks and its plurals."""
    name = re.sub(
        r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"\([^()]*\)|\[[^\[\]]*\]", "", name)
    ).casefold()
    words = (re.sub("ies$", "y", own).removesuffix("s") for own in re.findall(r"[^\W_]+", name))
    return " ".join({"qty": "quantity", "amt": "amount"}.get(own, own) for own in words)


def _position(column: str, width: int) -> int | None:
    if column.lower() in ("last", "final", "rightmost"):
        return width
    if re.fullmatch("[A-Z]", column):
        return ord(column) - ord("A") + 1
    with suppress(Declined):
        return parse_position(column)
    return None
