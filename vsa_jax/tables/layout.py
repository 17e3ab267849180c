"""Tells JSON Lines, a table and plain lines apart, and refuses a file that may be either."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from vsa_jax.errors import UserError
from vsa_jax.tables.columns import our_names
from vsa_jax.tables.delimited import SEPARATORS, SUFFIXES, delimited_rows, find_header
from vsa_jax.tables.json_lines import is_json_lines, json_rows
from vsa_jax.tables.options import FileOptions
from vsa_jax.tables.rows import Row
from vsa_jax.tables.text_file import TextFile

SAMPLE_LINES = 50
NAME = re.compile(r'"?(?:#|[^\W\d][\w.#-]{0,40}(?: [^\W\d][\w.#-]{0,40}){0,2})?"?')
QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
BRACKETS = re.compile(r"\([^()]*\)")


def table_rows(
    file: TextFile, required: Sequence[str], options: FileOptions, quiet: bool = False
) -> Iterator[Row]:
    if is_json_lines(file):
        return json_rows(file, required, options)
    if header := find_header(file, required, options):
        return delimited_rows(file, header, options, quiet)
    wanted = (
        options.column if name == "question" and options.column else name for name in required
    )
    raise UserError(
        f"{file.path} has no header with the columns {', '.join(wanted)}. "
        "Add one, or name the column of questions with --column."
    )


def question_rows(file: TextFile, options: FileOptions, quiet: bool = False) -> Iterator[Row]:
    """The column of questions if the file has one, or else each line that is not blank."""
    if options.lines and options.column:
        raise UserError("Give --lines or --column, not both.")
    if options.lines:
        return _line_rows(file)
    if options.column or is_json_lines(file):
        return table_rows(file, ("question",), options, quiet)
    sample = [(n, line.strip()) for n, line in islice(file.filled_lines(), SAMPLE_LINES)]
    if _has_table_suffix(file):
        if header := find_header(file, ("question",), options):
            return delimited_rows(file, header, options, quiet)
    elif sample and _names(sample[0][1], "\t") == ["question"]:
        return islice(_line_rows(file), 1, None)
    elif sample and any("question" in _names(sample[0][1], s) for s in SEPARATORS):
        return table_rows(file, ("question",), options, quiet)
    if sign := next(_signs_of_a_table(file, sample), None):
        number, line = sign
        raise UserError(
            f"{file.place(number)}: {line[:60]!r} looks like part of a table, but the file starts "
            "with no header that names a `question` column. Name the column of questions with "
            "--column, or pass --lines to ask each whole line."
        )
    return _line_rows(file)


def _has_table_suffix(file: TextFile) -> bool:
    return file.path.suffix.lower() in SUFFIXES


def _names(line: str, separator: str) -> list[str]:
    """Nothing, unless every cell may be a column's name."""
    cells = [cell.strip() for cell in line.split(separator)]
    is_header = all(map(NAME.fullmatch, cells))
    return our_names((cell.strip('"') for cell in cells), ("question",), None) if is_header else []


def _signs_of_a_table(
    file: TextFile, sample: Sequence[tuple[int, str]]
) -> Iterator[tuple[int, str]]:
    if _has_table_suffix(file):
        yield from ((n, line) for n, line in sample[:1] if NAME.fullmatch(line))
        for number, line in file.filled_lines():
            if re.search("[,;\t]", BRACKETS.sub("", QUOTED.sub("", line.strip()))):
                yield number, line
    for separator in SEPARATORS:
        split = [(number, line) for number, line in sample if separator in line]
        if 2 * len(split) > len(sample):
            first = split[0][1]
            # Prose has a space after its comma, and a header seldom does.
            names = _names(first, separator)
            is_header = names and (f"{separator} " not in first or {"id", "question"} & {*names})
            if separator == "\t" or is_header:
                yield split[0]


def _line_rows(file: TextFile) -> Iterator[Row]:
    """In a CSV file, the quotes that a spreadsheet adds are dropped."""
    unquote = _has_table_suffix(file)
    for number, line in file.filled_lines():
        quoted = QUOTED.fullmatch(line.strip()) if unquote else None
        if (question := quoted[1].replace('""', '"') if quoted else line).strip():
            yield Row(file, number, {"question": question})
