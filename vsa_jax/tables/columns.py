"""The names that a file gives its columns, and ours."""

from collections.abc import Collection, Iterable

ALIASES = {
    "questions": "question",
    "answer": "solution",
    "answers": "solution",
    "solutions": "solution",
}
"""Another name for a required column, used where the column itself is absent."""


def column_name(cell: str) -> str:
    return "_".join(cell.lower().split())


def our_names(
    cells: Iterable[str], required: Collection[str], question_column: str | None
) -> list[str]:
    names = [column_name(cell) for cell in cells]
    absent = {*required} - {*names}
    names = [ALIASES[name] if ALIASES.get(name) in absent else name for name in names]
    if question_column is None:
        return names
    chosen = column_name(question_column)
    chosen = chosen if chosen in names else ALIASES.get(chosen, chosen)
    return ["question" if n == chosen else "" if n == "question" else n for n in names]
