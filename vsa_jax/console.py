"""Logs, progress and error reporting for the commands. All of it goes to stderr."""

import errno
import io
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import rich.progress
import tyro
from rich.console import Console

from vsa_jax.errors import UserError

T = TypeVar("T")

SECONDS_BETWEEN_LOG_LINES = 30
OUT_OF_MEMORY_SIGNS = ("RESOURCE_EXHAUSTED", "out of memory", "can't allocate memory")

stderr = Console(stderr=True, highlight=False, markup=False, emoji=False)


def log(message: str) -> None:
    stderr.print(message, soft_wrap=True)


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
            log(f"{description}: {done}/{total} after {now - started:.0f} s")
            logged = now


def run_command(
    command: Callable[[T], None],
    options: type[T],
    arguments: list[str] | None = None,
    name: str | None = None,
) -> None:
    """Parse the command line into `options` and run, with no traceback for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a reply may not fit the locale
    from vsa_jax.hardware import keep_freed_memory  # which logs through this module

    keep_freed_memory()
    try:
        command(
            tyro.cli(options, args=arguments, prog=name, config=(tyro.conf.FlagCreatePairsOff,))
        )
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (UserError, OSError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        sys.exit(f"error: {error}" + ". Free some space, then repeat the command to resume." * full)
    except KeyboardInterrupt:
        log("Interrupted. Repeat the command to resume.")
        sys.exit(130)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or any(s in str(error) for s in OUT_OF_MEMORY_SIGNS):
            sys.exit("error: out of memory. Lower --batch-size, or use --dtype bfloat16.")
        raise
