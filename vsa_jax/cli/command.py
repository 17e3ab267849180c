"""Runs a command: parses its flags, and turns bad input into a message."""

import errno
import gc
import io
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeVar

import tyro

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import keep_freed_memory

T = TypeVar("T")

# At Python's own 700, collecting takes a fifth of the time that importing and tracing do.
OBJECTS_BETWEEN_COLLECTIONS = 100_000
OUT_OF_MEMORY_SIGNS = ("RESOURCE_EXHAUSTED", "out of memory", "can't allocate memory")


def require_extra(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if not find_spec(module)]:
        raise UserError(
            f"This needs {missing[0]}, from the `{extra}` extra. Install vsa-jax again with it: "
            f"in a clone, `pip install '.[{extra}]'`."
        )


def run_command(
    command: Callable[[T], None],
    options: type[T],
    arguments: list[str] | None = None,
    name: str | None = None,
) -> None:
    """Parse the command line into `options` and run, with no traceback for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a reply may not fit the locale
    keep_freed_memory()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        command(
            tyro.cli(options, args=arguments, prog=name, config=(tyro.conf.FlagCreatePairsOff,))
        )
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (UserError, OSError) as error:
        full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = ". Free some space, then repeat the command to resume." if full else ""
        sys.exit(f"error: {error}{advice}")
    except KeyboardInterrupt:
        log("Interrupted. Repeat the command to resume.")
        sys.exit(130)
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError) or any(s in str(error) for s in OUT_OF_MEMORY_SIGNS):
            sys.exit("error: out of memory. Lower --batch-size, or use --dtype bfloat16.")
        raise
