"""How to read a user's file. Every command that reads one has these fields as flags."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    encoding: str = "utf-8"
    """Of your files, such as cp1252. A byte-order mark overrides it."""
    column: str | None = None
    """The column that holds the questions. Default: `question`."""
    lines: bool = False
    """A file of questions alone has no header or columns: each whole line is a question."""
    decimal_mark: Literal["auto", "point", "comma"] = "auto"
    """In a file's numbers. By default one that may be read in two ways is refused."""


PLAIN = FileOptions()
