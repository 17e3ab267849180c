"""Users' files of questions: the authors' CSV, JSON Lines, and one question a line."""

import codecs
import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.problems.examples import Example
from vsa_jax.problems.rules import RULES, Problem

COLUMNS = ("problem_type", "x", "y", "question", "solution")
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
# One or two zeros only: 1.000 is a thousand in much of the world.
INTEGER = re.compile(r"([+-]?(?:[0-9]{1,100}|[0-9]{1,3}(?:,[0-9]{3}){1,32}))(?:\.00?)?")

Row = tuple[str, dict[str, Any]]


def read_problems(path: Path) -> list[Example]:
    """Rows with the authors' columns. Each solution is checked against its rule."""
    rows = _json_rows(path) if path.suffix.lower() in JSON_SUFFIXES else _csv_rows(path, COLUMNS)
    return _not_empty([_problem_example(place, row) for place, row in rows], path)


def read_negatives(path: Path) -> list[Example]:
    """Prompts that the gate should leave alone, with an optional `kind` and `solution`."""
    if path.suffix.lower() in JSON_SUFFIXES:
        rows = _json_rows(path)
    elif path.suffix.lower() in (".csv", ".tsv"):
        rows = _csv_rows(path, ("question",))
    else:
        rows = ((str(path), {"question": line}) for line in read_questions(path))
    examples = [
        Example(
            _field(place, row, "question", may_be_blank=True),
            family=str(row.get("kind") or path.stem),
            accepted=None
            if row.get("solution") in (None, "")
            else _integer(place, row, "solution"),
        )
        for place, row in rows
    ]
    return _not_empty(examples, path)


def read_questions(path: Path) -> list[str]:
    """One question a line; blank lines are skipped."""
    questions = [line.strip() for line in _read_text(path).split("\n") if line.strip()]
    if not questions:
        raise UserError(f"{path} holds no questions.")
    return questions


def write_problems(path: Path, examples: Sequence[Example]) -> None:
    """The authors' CSV, for the examples that have an answer."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for example in examples:
            if (problem := example.problem) and problem.solution is not None:
                # The space, dropped on reading, keeps a spreadsheet from seeing a formula.
                guard = " " if example.question.startswith(tuple("=+-@")) else ""
                question = guard + example.question
                writer.writerow((problem.rule, problem.x, problem.y, question, problem.solution))


def _not_empty(examples: list[Example], path: Path) -> list[Example]:
    if not examples:
        raise UserError(f"{path} holds no rows.")
    return examples


def _read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def decode_text(content: bytes, source: str) -> str:
    """Text as editors and spreadsheets save it: UTF-8, UTF-16 or Windows-1252."""
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ("utf-16",) if is_utf16 else ("utf-8-sig", "cp1252"):
        try:
            text = content.decode(encoding)
        except UnicodeError:
            continue
        if "\0" not in text:
            return re.sub(r"\r\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")
    raise UserError(f"{source} is not a text file. Save it as UTF-8.")


def _json_rows(path: Path) -> Iterator[Row]:
    for number, line in enumerate(_read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            record = json.loads(line)
        except ValueError as error:
            raise UserError(f"{place}: expected one JSON object a line ({error}).") from error
        if not isinstance(record, dict):
            raise UserError(f"{place}: expected one JSON object a line.")
        yield place, {_column_name(key): value for key, value in record.items()}


def _csv_rows(path: Path, required: Sequence[str]) -> Iterator[Row]:
    text = _read_text(path)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            # Anything above the header is a title.
            headers = ([_column_name(cell) for cell in cells] for cells in reader)
            header = next((names for names in headers if set(required) <= set(names)), None)
            if header is None:
                continue
            for cells in reader:
                place = f"{path}, line {reader.line_num}"
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise UserError(f"{place}: more cells than columns. Quote the question.")
                if any(cell.strip() for cell in cells):
                    yield place, dict(zip(header, cells, strict=False))
        except csv.Error as error:
            raise UserError(f"{path}, line {reader.line_num}: {error}.") from error
        return
    raise UserError(f"{path} has no header with the columns {', '.join(required)}.")


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().split())


def _field(place: str, row: dict[str, Any], column: str, may_be_blank: bool = False) -> str:
    value = row.get(column)
    if value is None or not (may_be_blank or str(value).strip()):
        raise UserError(f"{place}: {column} is missing.")
    return str(value).strip()


def _integer(place: str, row: dict[str, Any], column: str) -> int:
    text = _field(place, row, column)
    match = INTEGER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))
    if not match or (isinstance(row[column], float) and abs(row[column]) >= 2**53):
        raise UserError(f"{place}: {column} is {text!r}. Write it as an integer, in full.")
    return int(match[1].replace(",", ""))


def _problem_example(place: str, row: dict[str, Any]) -> Example:
    rule = _column_name(_field(place, row, "problem_type"))
    if rule not in RULES:
        raise UserError(f"{place}: unknown problem_type {rule!r}. Use one of {', '.join(RULES)}.")
    problem = Problem(rule, _integer(place, row, "x"), _integer(place, row, "y"))
    solution = _integer(place, row, "solution")
    if solution != problem.solution:
        truth = "has no answer" if problem.solution is None else f"is {problem.solution}"
        raise UserError(
            f"{place}: the solution is {solution}, but {rule}({problem.x}, {problem.y}) {truth}."
        )
    return Example(_field(place, row, "question"), problem)
