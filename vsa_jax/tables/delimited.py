"""The rows of a CSV or TSV file, as editors and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.tables.columns import our_names
from vsa_jax.tables.numbers import readings
from vsa_jax.tables.options import FileOptions
from vsa_jax.tables.rows import Row
from vsa_jax.tables.text_file import TextFile

SUFFIXES = (".csv", ".tsv")
SEPARATORS = ",;\t|"
MOST_TITLE_ROWS = 1000
# No text file holds this, so an unclosed quote shows by swallowing it.
LAST_LINE = "\uffff"
TOTAL = re.compile(r"(grand |sub-? ?)?totals?:?|(sum|average|count):?", re.IGNORECASE)
# A number is expected in these, so one there is no piece of the cell before.
NUMERIC_COLUMNS = ("x", "y", "solution", "answer", "answers", "id", "result", "expected")


class Record(NamedTuple):
    line: int
    cells: list[str]
    text: str
    """As written, with its quotes."""


class Header(NamedTuple):
    record: Record
    names: list[str]
    separator: str


def find_header(file: TextFile, required: Sequence[str], options: FileOptions) -> Header | None:
    """Anything above it is a title."""
    fault, found = None, []
    for separator in SEPARATORS:
        try:
            for record in islice(_records(file, separator), MOST_TITLE_ROWS):
                if {*required} <= {*(names := our_names(record.cells, required, options.column))}:
                    found.append(Header(record, names, separator))
                    if not _may_be_title(names):
                        break
        except UserError as error:  # which may be the fault of this separator
            fault = fault or error
    if not found:
        if fault:
            raise fault
        return None
    header = min(found, key=lambda header: (_may_be_title(header.names), header.record.line))
    if twice := [name for name in required if header.names.count(name) > 1]:
        place = file.place(header.record.line)
        raise UserError(f"{place}: two columns are named {twice[0]}. Remove one.")
    return header


def delimited_rows(
    file: TextFile, header: Header, options: FileOptions, quiet: bool = False
) -> Iterator[Row]:
    names = header.names
    for record in _records(file, header.separator):
        line, cells, _ = record
        filled = [cell.strip() for cell in cells if cell.strip()]
        if line <= header.record.line or not filled or _is_header(cells, header):
            continue
        if any(cell.strip() for cell in cells[len(names) :]):
            raise UserError(f"{file.place(line)}: more cells than columns. Quote the question.")
        named = dict(zip_longest(names, cells[: len(names)]))
        if _is_total((named["question"] or "").strip(), filled[0]):
            if not quiet:
                log(f"{file.place(line)} is a row of totals, and is left out.")
            continue
        if header.separator == "," and options.column is None:
            _require_uncut(file, header, record)
        yield Row(file, line, named, options.decimal_mark, header.separator)


def _records(file: TextFile, separator: str) -> Iterator[Record]:
    written: list[str] = []

    def lines() -> Iterator[str]:
        for line in chain((f"{line}\n" for line in file.lines()), [LAST_LINE]):
            written.append(line)
            yield line

    reader, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1
    try:
        for cells in reader:
            if cells == [LAST_LINE]:
                return
            if cells and cells[-1].endswith(LAST_LINE):
                raise csv.Error("a quote is never closed")
            yield Record(line, cells, "".join(written))
            written.clear()
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{file.place(line)}: {error}.") from error


def _may_be_title(names: Sequence[str]) -> bool:
    """Such as "Questions", or "Questions, week 3"."""
    return sum(map(bool, names)) == 1 or bool(re.search("[0-9]", "".join(names)))


def _is_header(cells: Sequence[str], header: Header) -> bool:
    """Files that were joined repeat it."""
    pairs = zip_longest(cells, header.record.cells, fillvalue="")
    return all(cell.strip().lower() == name.strip().lower() for cell, name in pairs)


def _is_total(question: str, first_cell: str) -> bool:
    is_labelled = TOTAL.fullmatch(first_cell) and (not question or readings(question))
    return bool(is_labelled or TOTAL.fullmatch(question))


def _require_uncut(file: TextFile, header: Header, record: Record) -> None:
    """An unquoted comma in a cell goes unseen where the columns after it may be left empty."""
    for name, next_name, cell, rest in zip(
        header.names, header.names[1:], record.cells, record.cells[1:], strict=False
    ):
        if name not in ("question", "solution") or next_name in NUMERIC_COLUMNS or not rest:
            continue
        in_number = cell[-1:].isdigit() and re.match(r"[0-9]{3}(?![0-9])|[0-9]+ ?[^0-9.\s]", rest)
        in_brackets = cell.count("(") > cell.count(")") and ")" in rest
        in_prose = ", " not in header.record.text and f"{cell}, {rest}" in record.text
        if in_prose or ((in_number or in_brackets) and f"{cell},{rest}" in record.text):
            raise UserError(
                f"{file.place(record.line)}: the comma between {cell[-30:]!r} and {rest[:30]!r} "
                f"may be part of the {name}. If it is, put the {name} in quotes. "
                "If it separates two columns, pass --column question."
            )
