"""One writer at a time. The system drops a lock when its process dies, so none goes stale."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log


@contextmanager
def locked(path: Path, what: str, shared: bool = False, wait: bool = False) -> Iterator[None]:
    """Hold the file at `path`, which guards `what`. Shared holders admit each other alone."""
    import fcntl  # POSIX only, and `ask` never comes here

    path.parent.mkdir(parents=True, exist_ok=True)
    mode = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
    with path.open("a+") as file:
        try:
            fcntl.flock(file, mode)
        except BlockingIOError as error:
            raise UserError(
                f"{what} is in use: another process is writing to it. Wait for that one to end."
            ) from error
        except OSError as error:
            log(f"warning: cannot lock {path} ({error.strerror}). Run one writer at a time.")
        yield
