"""A trained part on disk: a JSON record, and arrays in orbax (a run) or safetensors (an export)."""

import errno
import logging
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save

from vsa_jax.errors import UserError
from vsa_jax.runtime.arrays import Tree, map_tree, require_jax
from vsa_jax.runtime.cluster import has_others, is_leader, wait_for_all
from vsa_jax.runtime.eight_bits import from_eight_bits
from vsa_jax.storage.files import (
    FORMAT_VERSION,
    discard,
    read_record,
    require_intact,
    staged,
    write_checksums,
    write_record,
)
from vsa_jax.storage.run import PORTABLE_ARRAYS, RECORD, Run

ARRAYS = "arrays"
COMMIT_MARKER = "commit_success.txt"
TRAIN_AGAIN = "Train it again with --overwrite."


def flattened(arrays: Tree, path: str = "") -> dict[str, np.ndarray]:
    """By paths such as `encoder/turns`, in sorted order."""
    if not isinstance(arrays, dict):
        return {path[1:]: np.asarray(arrays, order="C")}
    branches = (flattened(arrays[name], f"{path}/{name}") for name in sorted(arrays))
    return {name: array for branch in branches for name, array in branch.items()}


def _nested(flat: dict[str, np.ndarray]) -> Tree:
    tree: Tree = {}
    for path, array in flat.items():
        *parents, name = path.split("/")
        reduce(lambda branch, parent: branch.setdefault(parent, {}), parents, tree)[name] = array
    return tree


def _checksum(arrays: Tree) -> int:
    """Tells one training from another. The files differ with every save."""
    return zlib.crc32(b"".join(array.tobytes() for array in flattened(arrays).values()))


@contextmanager
def _quietly() -> Iterator[None]:
    """Each thread of orbax logs the traceback of an error, which is then raised as well."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        yield
    finally:
        logging.disable(before)


def _cause(error: Exception) -> str:
    """tensorstore gives the system's error number within a long message."""
    match = re.search(r"os_error_code='([0-9]+)'", str(error))
    number = int(match[1]) if match else getattr(error, "errno", None)
    step = "Free some space, then repeat" if number in (errno.ENOSPC, errno.EDQUOT) else "Repeat"
    return f"{os.strerror(number) if number else error}. {step} the command to resume."


def save_checkpoint(
    path: Path, arrays: Tree, record: dict[str, Any], outdates: Path | None = None
) -> None:
    """Arrays are saved from the host, so that no device layout is stored with them.

    Every process of a cluster calls this, and the leader writes. `outdates` is deleted on success.
    """
    arrays, path = map_tree(np.asarray, arrays), path.resolve()
    wait_for_all("checkpoint started")
    try:
        if is_leader():
            with staged(path) as folder:
                _write(folder, arrays, record | {"crc32": _checksum(arrays)})
                if outdates:
                    discard(outdates)
    except Exception as error:  # orbax re-raises tensorstore's errors as a bare Exception
        raise UserError(f"Could not save {path}: {_cause(error)}") from error
    wait_for_all("checkpoint saved")


def _write(folder: Path, arrays: Tree, record: dict[str, Any]) -> None:
    # In a cluster, orbax has every process meet at barriers for each save and each load, from
    # several threads. The arrays are the same everywhere, so none of that is needed.
    if has_others():
        write_export(folder, arrays, record)
        return
    from orbax.checkpoint import v1 as orbax  # takes seconds, and an export does without it

    folder.mkdir()
    with _quietly():
        orbax.save(folder / ARRAYS, arrays)
    write_record(folder / RECORD, record)
    write_checksums(folder, without=COMMIT_MARKER)


def export_checkpoint(source: Path, folder: Path, additions: dict[str, Any]) -> None:
    """Copy a checkpoint as safetensors and JSON, each array in the dtype that it was stored in."""
    arrays, record = read_checkpoint(source)
    arrays.pop("writer", None)  # a watcher of format 3 had a decoder of its own
    write_export(folder, arrays, record | additions)


def write_export(folder: Path, arrays: Tree, record: dict[str, Any]) -> None:
    folder.mkdir(parents=True)
    flat = flattened(arrays)
    # Not `save_file`, which would make the file readable by its owner alone.
    (folder / PORTABLE_ARRAYS).write_bytes(save(flat, {"format_version": str(FORMAT_VERSION)}))
    write_record(folder / RECORD, record)
    write_checksums(folder)


def read_checkpoint(path: Path) -> tuple[Tree, dict[str, Any]]:
    """The arrays as they are stored, and the record. Both are checked."""
    record = read_record(path / RECORD)
    for name in (RECORD, ARRAYS, PORTABLE_ARRAYS):
        require_intact(path, name, TRAIN_AGAIN)
    _require_chosen_layer(path, record)
    if (path / ARRAYS).exists():
        require_jax(f"{path}, which has not been exported,")
    try:
        if (path / PORTABLE_ARRAYS).exists():
            return _nested(load_file(path / PORTABLE_ARRAYS)), record
        from orbax.checkpoint import v1 as orbax

        with _quietly():
            return orbax.load(path.resolve() / ARRAYS), record
    except Exception as error:
        raise UserError(f"{path / ARRAYS} is truncated or damaged. {TRAIN_AGAIN}") from error


def _require_chosen_layer(path: Path, record: dict[str, Any]) -> None:
    """Formats 1 and 2 kept no checksum of a record, but its figures say which layer is read."""
    if "layer" not in record or "threshold" in record or not record.get("layers"):
        return
    figures, chosen = record["layers"], str(record["settings"]["read_layer"])
    if chosen not in figures:
        chosen = max(figures, key=lambda layer: figures[layer]["score"])
    if record["layer"] != int(chosen):
        raise UserError(
            f"{path / RECORD} is damaged: it names layer {record['layer']}, and the encoder was "
            f"trained on layer {chosen}. Restore it, or train again with --overwrite."
        )


def load_checkpoint(path: Path, branch: str | None = None) -> tuple[Tree, dict[str, Any]]:
    """The arrays, or one branch of them, in float32; and the record."""
    arrays, record = read_checkpoint(path)
    wanted = arrays[branch] if branch else arrays
    return from_eight_bits(map_tree(lambda array: np.asarray(array, np.float32), wanted)), record


def load_part(run: Run, path: Path, branch: str | None = None) -> tuple[Tree, dict[str, Any]]:
    """A checkpoint of this run. One copied in from another model's run is refused."""
    arrays, record = load_checkpoint(path, branch)
    if run.settings.model.differences(record["model"]):
        raise UserError(f"{path} was trained on another model. {TRAIN_AGAIN}")
    return arrays, record
