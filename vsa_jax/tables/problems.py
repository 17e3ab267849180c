"""Users' files of problems and of questions."""

import csv
import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TypeVar

from vsa_jax.errors import UserError
from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES, Declined, Problem, call_text
from vsa_jax.tables.examples import Example
from vsa_jax.tables.rows import (
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    NoHeader,
    Row,
    column_name,
    line_rows,
    table_rows,
)

T = TypeVar("T")

COLUMNS = ("problem_type", "x", "y", "question", "solution")
ALIASES = {"answer": "solution"}


def read_problems(
    path: Path, own_rules: Collection[str] = (), answers_suffice: bool = False
) -> list[Example]:
    return [example for _, example in read_placed_problems(path, own_rules, answers_suffice)]


def read_placed_problems(
    path: Path, own_rules: Collection[str] = (), answers_suffice: bool = False
) -> list[tuple[str, Example]]:
    """Rows with the authors' columns, each with its file and line, and checked against its rule.

    If `answers_suffice`, a file may hold just questions and their answers.
    """
    # A rule of one operand needs no y.
    required = COLUMNS[3:] if answers_suffice else [name for name in COLUMNS if name != "y"]

    def example(row: Row) -> Example:
        if answers_suffice and not {"problem_type", "x"} <= set(row.cells):
            return Example(
                row.text("question"),
                context=row.messages("context"),
                family=row.text("kind") if row.has("kind") else "",
                accepted=row.number("solution"),
            )
        return _problem_example(row, (*BUILT_IN_RULES, *own_rules))

    placed = [(row.place, example(row)) for row in table_rows(path, required, ALIASES)]
    return _not_empty(placed, path, "rows")


def read_negatives(path: Path) -> list[Example]:
    """Prompts that the gate should leave alone, with an optional `kind` and `solution`."""
    examples = [
        Example(
            row.text("question", may_be_blank=True),
            family=row.text("kind") if row.has("kind") else path.stem,
            context=row.messages("context"),
            accepted=row.number("solution") if row.has("solution") else None,
        )
        for row in _question_rows(path)
    ]
    return _not_empty(examples, path, "rows")


def read_questions(path: Path) -> list[str]:
    try:
        rows = _question_rows(path)
    except NoHeader:
        rows = line_rows(path, "question")
        if rows and all(re.search("[;\t]|,(?![0-9 ])", row.text("question")) for row in rows):
            raise  # several columns, and no telling which to ask
    return _not_empty([row.text("question") for row in rows], path, "questions")


def write_problems(path: Path, examples: Sequence[Example]) -> None:
    """The authors' CSV, for the examples that have an answer."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        for example in examples:
            if (problem := example.problem) and problem.solution is not None:
                # The space, dropped on reading, keeps a spreadsheet from seeing a formula.
                guard = " " if example.question.startswith(tuple("=+-@\t\r")) else ""
                operands = (*problem.operands, "")[:2]
                writer.writerow(
                    (problem.rule, *operands, guard + example.question, problem.solution)
                )


def _question_rows(path: Path) -> list[Row]:
    """The `question` column of a table; of any other file, each line that is not blank."""
    if path.suffix.lower() in (*JSON_SUFFIXES, *TABLE_SUFFIXES):
        return table_rows(path, ("question",), {})
    return line_rows(path, "question")


def _not_empty(items: list[T], path: Path, what: str) -> list[T]:
    if not items:
        raise UserError(f"{path} holds no {what}.")
    return items


def _problem_example(row: Row, known: Sequence[str]) -> Example:
    name = column_name(row.text("problem_type"))
    if name not in known:
        raise UserError(
            f"{row.place}: unknown problem_type {name!r}. Use one of {', '.join(known)}."
        )
    rule = RULES[name]
    problem = Problem(name, *(row.integer(column) for column in "xy"[: rule.arity]))
    solution = row.integer("solution")
    try:
        truth = f"is {rule.solve(problem.x, problem.y)}"
    except Declined:
        truth = "has no answer"
    if truth != f"is {solution}":
        call = call_text(name, problem.operands)
        raise UserError(f"{row.place}: the solution is {solution}, but {call} {truth}.")
    return Example(row.text("question"), problem)
