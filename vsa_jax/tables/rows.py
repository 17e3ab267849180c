"""One row of a user's file, whose cells are checked as they are asked for."""

from dataclasses import dataclass
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.tables.numbers import readings
from vsa_jax.tables.text_file import TextFile
from vsa_jax.text.messages import Context, conversation


@dataclass(frozen=True)
class Row:
    file: TextFile
    line: int
    cells: dict[str, Any]
    decimal_mark: str = "auto"
    separator: str = ""
    """Between its cells. JSON has none."""

    @property
    def place(self) -> str:
        return self.file.place(self.line)

    def has(self, column: str) -> bool:
        return self.cells.get(column) is not None and bool(str(self.cells[column]).strip())

    def text(self, column: str, may_be_blank: bool = False) -> str:
        value = self.cells.get(column)
        if value is None or not (may_be_blank or self.has(column)):
            raise UserError(f"{self.place}: {column} is missing.")
        if isinstance(value, list | dict):
            raise UserError(f"{self.place}: {column} must be a string or a number.")
        return str(value).strip()

    def integer(self, column: str) -> int:
        # Of a number's two readings, only thousands make a whole one of 1,023.
        value = self._value(column, "an integer", commas_group=True)
        if isinstance(value, str):
            raise UserError(f"{self.place}: {column} is {value[:40]!r}. Write it as an integer.")
        return value

    def number(self, column: str) -> int | str:
        """An integer, or a decimal as text."""
        # Spreadsheets separate cells by semicolons where the comma is the decimal mark.
        return self._value(column, "a number", commas_group=self.separator != ";")

    def _value(self, column: str, wanted: str, commas_group: bool) -> int | str:
        _, after_working, text = self.text(column).rpartition("####")  # GSM8K's working ends so
        text, mark = text.strip(), self.decimal_mark
        found = readings(text)
        if mark != "auto":
            found = {mark: found[mark]} if mark in found else {}
            wanted += f" with a decimal {mark}"
        if not found:
            raise UserError(
                f"{self.place}: {column} is {text[:40]!r}. Write it as {wanted}, in full."
            )
        is_point = after_working or not self.separator or ("," in text and commas_group)
        if len(set(found.values())) > 1 and not is_point:
            raise UserError(
                f"{self.place}: {column} is {text[:40]!r}, which may be {found['point']} or "
                f"{found['comma']}. Pass --decimal-mark point or --decimal-mark comma."
            )
        return next(iter(found.values()))

    def messages(self, column: str) -> Context:
        """In JSON Lines, a list of the messages that come before the question."""
        if not isinstance(earlier := self.cells.get(column), list):
            return ()
        try:
            return conversation([*earlier, {"role": "user", "content": ""}])[:-1]
        except UserError as error:
            raise UserError(f"{self.place}: {column}: {error}") from error
