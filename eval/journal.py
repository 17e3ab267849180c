"""Keeps each finished batch, so that an interrupted benchmark goes on where it stopped."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from vsa_jax.cluster import is_leader, wait_for_all
from vsa_jax.console import log
from vsa_jax.storage.files import FORMAT_VERSION, digest
from vsa_jax.storage.lock import locked


class Journal:
    """Lines of a checksum and a JSON result. A torn or damaged line is computed again."""

    def __init__(self, path: Path, settings: object) -> None:
        self.path, self.key = path, digest([FORMAT_VERSION, settings])
        self.entries: dict[str, Any] = {}
        for line in path.read_bytes().splitlines() if path.exists() else ():
            with suppress(ValueError, TypeError):
                checksum, name, result = json.loads(line)
                if checksum == digest([self.key, name, result]):
                    self.entries[name] = result
        if self.entries:
            log(f"Resuming after {len(self.entries)} batches.")

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        """The result, as JSON holds it."""
        if name in self.entries:
            return self.entries.pop(name)
        result = json.loads(json.dumps(compute()))
        if is_leader():
            with self.path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps([digest([self.key, name, result]), name, result]))
                file.flush()
                os.fsync(file.fileno())
        return result


def journal_path(out: Path) -> Path:
    return out.with_name(f"{out.name}.unfinished")


@contextmanager
def open_journal(out: Path, settings: object) -> Iterator[Journal]:
    """The journal is also the lock on `out`. It is deleted when the work is whole."""
    path = journal_path(out)
    with locked(path, str(out)) if is_leader() else nullcontext():
        journal = Journal(path, settings)
        wait_for_all("journal read")
        whole = False
        try:
            yield journal
            whole = True
        finally:
            if is_leader() and (whole or not path.stat().st_size):
                path.unlink()
    wait_for_all("results written")
