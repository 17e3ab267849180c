"""Users' files of problems and of questions. Rows are parsed as they are taken, and not kept."""

import csv
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES, Declined, Problem, call_text
from vsa_jax.tables.agreement import contradiction
from vsa_jax.tables.columns import ALIASES, column_name
from vsa_jax.tables.examples import Example
from vsa_jax.tables.layout import question_rows, table_rows
from vsa_jax.tables.numbers import readings
from vsa_jax.tables.options import PLAIN, FileOptions
from vsa_jax.tables.rows import Row
from vsa_jax.tables.text_file import TextFile

COLUMNS = ("problem_type", "x", "y", "question", "solution")


class Questions:
    """A file's questions, each after its line number. Opening checks the whole file."""

    def __init__(self, path: Path, options: FileOptions = PLAIN) -> None:
        self.file, self.options = TextFile.read(path, options.encoding), options
        for row in _not_empty(question_rows(self.file, options), path, "questions"):
            row.text("question")

    def __iter__(self) -> Iterator[tuple[int, str]]:
        rows = question_rows(self.file, self.options, quiet=True)
        return ((row.line, row.text("question")) for row in rows)


def read_questions(path: Path, options: FileOptions = PLAIN) -> list[str]:
    return [question for _, question in Questions(path, options)]


def placed_problems(
    path: Path,
    own_rules: Collection[str] = (),
    answers_suffice: bool = False,
    options: FileOptions = PLAIN,
) -> Iterator[tuple[str, Example]]:
    """Rows with the authors' columns, each with its file and line, and checked against its rule.

    If `answers_suffice`, a file may hold just questions and their answers.
    """
    # A rule of one operand needs no y.
    required = COLUMNS[3:] if answers_suffice else [name for name in COLUMNS if name != "y"]
    rows = table_rows(TextFile.read(path, options.encoding), required, options)
    for row in _not_empty(rows, path, "rows"):
        if answers_suffice and not {"problem_type", "x"} <= set(row.cells):
            example = Example(
                row.text("question"),
                context=row.messages("context"),
                family=row.text("kind") if row.has("kind") else "",
                accepted=row.number("solution"),
            )
        else:
            example = _problem_example(row, (*BUILT_IN_RULES, *own_rules))
        yield row.place, example


def negatives(path: Path, options: FileOptions = PLAIN) -> Iterator[Example]:
    """Prompts that the gate should leave alone, with an optional `kind` and answer."""
    rows = question_rows(TextFile.read(path, options.encoding), options)
    for row in _not_empty(rows, path, "rows"):
        yield Example(
            row.text("question", may_be_blank=True),
            family=row.text("kind") if row.has("kind") else path.stem,
            context=row.messages("context"),
            accepted=_accepted(row),
        )


def _accepted(row: Row) -> int | str | None:
    """A column of answers may also hold words, and then no bare number is right."""
    if row.has("solution"):
        return row.number("solution")
    column = next((n for n, ours in ALIASES.items() if ours == "solution" and row.has(n)), None)
    is_number = column and readings(str(row.cells[column]).rpartition("####")[2].strip())
    return row.number(column) if column and is_number else None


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


def _not_empty(rows: Iterable[Row], path: Path, what: str) -> Iterator[Row]:
    row = None
    for row in rows:
        yield row
    if row is None:
        raise UserError(f"{path} holds no {what}.")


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
    question = row.text("question")
    if instead := contradiction(question, problem):
        call = call_text(name, problem.operands)
        raise UserError(f"{row.place}: the columns state {call}, but the question {instead}.")
    return Example(question, problem)
