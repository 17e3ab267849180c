"""What the page is made of. All of it is plain text, which the template escapes."""

from dataclasses import dataclass, field

from matplotlib.figure import Figure


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[str]]
    caption: str = ""
    labels: int = 1
    """The leading columns that hold words, not numbers."""
    theirs_from: int | None = None
    """The first column that holds the paper's figures."""


@dataclass
class Section:
    name: str
    """Its anchor, and its figure's file name."""
    title: str
    text: str
    tables: list[Table] = field(default_factory=list)
    figure: Figure | None = None
    missing: list[str] = field(default_factory=list)
    """The commands that would add what was not run."""


def number(value: float | None, digits: int = 1) -> str:
    return "" if value is None else f"{value:.{digits}f}"
