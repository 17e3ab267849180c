"""One writer at a time. The system drops a lock when its process dies, so none goes stale."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from uuid import uuid4

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log


@contextmanager
def locked(path: Path, what: str, wait: bool = False) -> Iterator[None]:
    """Hold the file at `path`, which guards `what`."""
    from filelock import lock_descriptor  # it imports asyncio, which a reply does without

    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+") as file:
        try:
            is_free = lock_descriptor(file.fileno(), blocking=wait)
        except OSError as error:
            log(f"warning: cannot lock {path} ({error.strerror}). Run one writer at a time.")
            is_free = True
        if not is_free:
            raise UserError(
                f"{what} is in use: another process is writing to it. Wait for that one to end."
            )
        yield


@contextmanager
def locked_among(path: Path, what: str, group: str | None) -> Iterator[None]:
    """Hold `path` alone, or with the others of one group. A shared lock would admit any group.

    Each member holds a file of its own, which whoever comes next tries, in turn.
    """
    with ExitStack() as held:
        with locked(Path(f"{path}.turn"), what, wait=True), ExitStack() as brief:
            (brief if group else held).enter_context(locked(path, what))
            for member in path.parent.glob(f"{path.name}.*.member"):
                if not member.name.startswith(f"{path.name}.{group}."):
                    with locked(member, what):
                        pass
                    member.unlink(missing_ok=True)  # its process was killed
            if group:
                own = Path(f"{path}.{group}.{uuid4().hex}.member")
                held.callback(own.unlink, missing_ok=True)
                held.enter_context(locked(own, what))
        yield
