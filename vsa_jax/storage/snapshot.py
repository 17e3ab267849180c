"""Saves a training loop's state as progress, so that a resumed loop gives the same result."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np
from jaxtyping import PyTree

from vsa_jax.errors import UserError
from vsa_jax.runtime.cluster import is_leader
from vsa_jax.runtime.console import log, track
from vsa_jax.storage.progress import load_progress, save_progress

T = TypeVar("T")


def _seconds_between_saves() -> int:
    text = os.environ.get("VSA_JAX_SAVE_SECONDS", "30")
    if not text.isdecimal():
        raise UserError(f"VSA_JAX_SAVE_SECONDS must be a whole number, not {text!r}.")
    return int(text)


class Snapshot:
    """The loop's items must be the same each time. With no path, nothing is saved."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.done, self.saved_at = path, 0, time.monotonic()
        self.interval = _seconds_between_saves()
        self.notes: dict[str, Any] = {}
        """Whatever else the loop must remember, as JSON can hold it."""

    def resume(self, state: PyTree) -> PyTree:
        """The saved state if there is one, and else this one."""
        if not (self.path and self.path.exists()):
            return state
        arrays, structure = load_progress(self.path), jax.tree.structure(state)
        self.done, self.notes = json.loads(arrays.pop("record").item())
        log(f"Resuming {self.path.stem} after step {self.done}.")
        return jax.tree.unflatten(
            structure, [jax.device_put(arrays[str(n)]) for n in range(len(arrays))]
        )

    def remaining(self, items: Iterable[T], total: int, description: str) -> Iterator[T]:
        return track(islice(items, self.done, total), description, total - self.done)

    def advance(self, state: PyTree) -> None:
        """Count one item as done."""
        self.done += 1
        if time.monotonic() - self.saved_at >= self.interval:
            self.save(state)

    def save(self, state: PyTree) -> None:
        if self.path and is_leader():
            arrays = {str(n): np.asarray(leaf) for n, leaf in enumerate(jax.tree.leaves(state))}
            record = np.array(json.dumps([self.done, self.notes]))
            save_progress(self.path, arrays | {"record": record})
        self.saved_at = time.monotonic()
