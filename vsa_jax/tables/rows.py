"""The rows of a text file, CSV, TSV or JSON Lines, as editors and spreadsheets save them."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.text.messages import Context, conversation

MAX_FILE_BYTES = 512 << 20
MAX_LINE_CHARACTERS = 1_000_000
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (".csv", ".tsv")
# One or two zeros only: 1.000 is a thousand in much of the world.
INTEGER = re.compile(r"([+-]?(?:[0-9]{1,100}|[1-9][0-9]{0,2}(?:[, '][0-9]{3}){1,32}))(?:[.,]00?)?")
DECIMAL = re.compile(r"-?[0-9]{1,100}\.[0-9]{1,200}")
THOUSAND_OR_DECIMAL = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
# No text file holds this, so an unclosed quote shows by swallowing it.
LAST_LINE = "\uffff"

Aliases = Mapping[str, str]
"""Another name for a column, used where the column itself is absent."""


class NoHeader(UserError):
    pass


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, Any]
    is_json: bool = False

    def has(self, column: str) -> bool:
        return self.cells.get(column) is not None and bool(str(self.cells[column]).strip())

    def text(self, column: str, may_be_blank: bool = False) -> str:
        value = self.cells.get(column)
        if value is None or not (may_be_blank or self.has(column)):
            raise UserError(f"{self.place}: {column} is missing.")
        if isinstance(value, list | dict):
            raise UserError(f"{self.place}: {column} must be a string or a number.")
        return str(value).strip()

    def integer(self, column: str, wanted: str = "an integer") -> int:
        text = self.text(column).rpartition("####")[2].strip()  # GSM8K's working ends so
        match = INTEGER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
        if not match:
            raise UserError(
                f"{self.place}: {column} is {text[:40]!r}. Write it as {wanted}, in full."
            )
        return int(re.sub("[, ']", "", match[1]))

    def number(self, column: str) -> int | str:
        """An integer, or a decimal as text. Outside JSON, 1.023 may be either, and is refused."""
        text = self.text(column).replace("\N{MINUS SIGN}", "-")
        is_clear = self.is_json or not THOUSAND_OR_DECIMAL.fullmatch(text)
        if DECIMAL.fullmatch(text) and is_clear and not INTEGER.fullmatch(text):
            return text
        return self.integer(column, "an integer or a decimal that cannot be taken for thousands")

    def messages(self, column: str) -> Context:
        """In JSON Lines, a list of the messages that come before the question."""
        if not (self.is_json and isinstance(earlier := self.cells.get(column), list)):
            return ()
        try:
            return conversation([*earlier, {"role": "user", "content": ""}])[:-1]
        except UserError as error:
            raise UserError(f"{self.place}: {column}: {error}") from error


def column_name(cell: str) -> str:
    return "_".join(cell.lower().split())


def decode_text(content: bytes, source: str) -> str:
    """UTF-8, UTF-16 or Windows-1252, with any line ends."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_utf16 else ("utf-8-sig", "cp1252"):
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return re.sub("[\u00a0\u202f]", " ", re.sub(r"\r\n?", "\n", text))
    raise UserError(f"{source} is not a text file. Save it as CSV or text, in UTF-8.")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = b"" if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES)
            if file.read(1):
                raise UserError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Split it.")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    return content


def read_text(path: Path) -> str:
    text = decode_text(read_bytes(path), str(path))
    for place, line in _lines(path, text):
        if len(line) > MAX_LINE_CHARACTERS:
            raise UserError(f"{place} is over {MAX_LINE_CHARACTERS:,} characters long.")
    return text


def _lines(path: Path, text: str) -> Iterator[tuple[str, str]]:
    numbered = enumerate(text.split("\n"), start=1)
    return ((f"{path}, line {n}", line.strip()) for n, line in numbered if line.strip())


def table_rows(path: Path, required: Sequence[str], aliases: Aliases) -> list[Row]:
    text = read_text(path)
    if path.suffix.lower() in JSON_SUFFIXES or text.lstrip().startswith("{"):
        return [_json_row(place, line, aliases) for place, line in _lines(path, text)]
    return list(_csv_rows(path, text, required, aliases))


def line_rows(path: Path, column: str) -> list[Row]:
    """Each line as one cell. In a CSV file, the quotes that a spreadsheet adds are dropped."""
    rows = []
    for place, line in _lines(path, read_text(path)):
        quoted = path.suffix.lower() in TABLE_SUFFIXES and re.fullmatch(r'"((?:[^"]|"")*)"', line)
        rows.append(Row(place, {column: quoted[1].replace('""', '"') if quoted else line}))
    return rows


def _names(cells: Sequence[str], aliases: Aliases) -> list[str]:
    names = [column_name(cell) for cell in cells]
    return [aliases[n] if n in aliases and aliases[n] not in names else n for n in names]


def _json_row(place: str, line: str, aliases: Aliases) -> Row:
    try:
        record = json.loads(line, parse_float=str)  # as written, so that 1.23E+11 is refused
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place}: expected one JSON object a line ({error}).") from error
    if not isinstance(record, dict):
        raise UserError(f"{place}: expected one JSON object a line.")
    return Row(place, dict(zip(_names(list(record), aliases), record.values(), strict=True)), True)


def _records(path: Path, text: str, delimiter: str) -> Iterator[tuple[str, list[str]]]:
    lines = io.StringIO(f"{text}\n{LAST_LINE}")
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 1
    try:
        for cells in reader:
            if cells == [LAST_LINE]:
                return
            if cells and cells[-1].endswith(LAST_LINE):
                raise csv.Error("a quote is never closed")
            yield f"{path}, line {line}", cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {line}: {error}.") from error


def _find_header(
    path: Path, text: str, required: Sequence[str], aliases: Aliases
) -> tuple[list[str], Iterator[tuple[str, list[str]]]]:
    """The header, and the records below it. Anything above it is a title."""
    fault = None
    for delimiter in ",;\t|":
        records = _records(path, text, delimiter)
        named = ((place, _names(cells, aliases)) for place, cells in records)
        try:
            place, header = next(((p, n) for p, n in named if set(required) <= set(n)), ("", []))
        except UserError as error:  # which may be the fault of this delimiter
            fault = fault or error
            continue
        if twice := [name for name in required if header.count(name) > 1]:
            raise UserError(f"{place}: two columns are named {twice[0]}. Remove one.")
        if header:
            return header, records
    raise fault or NoHeader(f"{path} has no header with the columns {', '.join(required)}.")


def _csv_rows(path: Path, text: str, required: Sequence[str], aliases: Aliases) -> Iterator[Row]:
    header, records = _find_header(path, text, required, aliases)
    for place, cells in records:
        if any(cell.strip() for cell in cells[len(header) :]):
            raise UserError(f"{place}: more cells than columns. Quote the question.")
        if any(cell.strip() for cell in cells) and _names(cells, aliases) != header:
            yield Row(place, dict(zip_longest(header, cells[: len(header)])))
