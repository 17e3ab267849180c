"""Keeps each finished batch, so that an interrupted benchmark goes on where it stopped."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vsa_jax.runtime.cluster import is_leader, wait_for_all
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import digest, remove
from vsa_jax.storage.lock import locked
from vsa_jax.storage.progress import load_progress, save_progress


@dataclass(frozen=True)
class Journal:
    folder: Path
    finished: frozenset[Path]
    """As found at the start, so that the processes of a cluster agree on what is left."""

    def once(self, name: str, compute: Callable[[], Any]) -> Any:
        """The result, as JSON holds it."""
        path = self.folder / f"{digest(name)}.npz"
        if path in self.finished:
            return json.loads(load_progress(path)["result"].item())
        result = json.dumps(compute())
        if is_leader():
            save_progress(path, {"result": np.array(result.encode())})
        return json.loads(result)


@contextmanager
def open_journal(out: Path, settings: object) -> Iterator[Journal]:
    """It also holds the lock on `out`. It is deleted when the work is whole."""
    root = out.with_name(f"{out.name}.progress")
    folder = root / digest(settings)
    with locked(root / ".lock", str(out)) if is_leader() else nullcontext():
        journal, whole = Journal(folder, frozenset(folder.glob("*.npz"))), False
        if journal.finished:
            log(f"Resuming after {len(journal.finished)} batches.")
        wait_for_all("journal read")
        try:
            yield journal
            whole = True
        finally:
            if is_leader() and (whole or not any(root.rglob("*.npz"))):
                remove(root)
    if is_leader():
        remove(out.with_name(f"{out.name}.unfinished"))  # where format 2 kept its batches
    wait_for_all("results written")
