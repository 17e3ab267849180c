"""Logs and progress. All of it goes to stderr."""

import re
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

import rich.progress
from rich.console import Console

T = TypeVar("T")

SECONDS_BETWEEN_LOG_LINES = 30
# Control characters, line separators, marks that reorder text, and halves of a surrogate pair.
UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

stderr = Console(stderr=True, highlight=False, markup=False, emoji=False)


def log(message: str) -> None:
    stderr.print(message, soft_wrap=True)


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey: such characters are escaped."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Show a bar on a terminal, and a line now and then in a log file."""
    if stderr.is_terminal and total > 1:
        yield from rich.progress.track(items, description, total=total, console=stderr)
        return
    started = logged = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        now = time.monotonic()
        if now - logged > SECONDS_BETWEEN_LOG_LINES:
            left = (now - started) * max(0, total - done) / done
            log(f"{description}: {done}/{total} after {now - started:.0f} s, {left:.0f} s left")
            logged = now
