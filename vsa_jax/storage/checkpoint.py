"""A trained part on disk: a JSON record, and arrays in orbax (a run) or safetensors (an export)."""

import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import PyTree
from safetensors.numpy import load_file, save

from vsa_jax.errors import UserError
from vsa_jax.runtime.cluster import is_leader, wait_for_all
from vsa_jax.storage.files import (
    FORMAT_VERSION,
    discard,
    partial_path,
    read_record,
    require_intact,
    staged,
    write_checksums,
    write_record,
)
from vsa_jax.storage.run import RECORD, Run

ARRAYS = "arrays"
PORTABLE_ARRAYS = "arrays.safetensors"
COMMIT_MARKER = "commit_success.txt"


def _checksum(arrays: PyTree) -> int:
    """Tells one training from another. The files differ with every save."""
    return zlib.crc32(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(arrays)))


def save_checkpoint(
    path: Path, arrays: PyTree, record: dict[str, Any], outdates: Path | None = None
) -> None:
    """Arrays are saved from the host, so that no device layout is stored with them.

    Every process of a cluster calls this, as orbax requires. `outdates` is deleted on success.
    """
    from orbax.checkpoint import v1 as orbax  # takes seconds, and an export does without it

    arrays, path = jax.tree.map(np.asarray, arrays), path.resolve()
    try:
        with staged(path) if is_leader() else nullcontext(partial_path(path)) as folder:
            if is_leader():
                folder.mkdir()
            wait_for_all("checkpoint started")
            orbax.save(folder / ARRAYS, arrays)
            if is_leader():
                write_record(folder / RECORD, record | {"crc32": _checksum(arrays)})
                write_checksums(folder, without=COMMIT_MARKER)
                if outdates:
                    discard(outdates)
        wait_for_all("checkpoint saved")
    except Exception as error:  # orbax re-raises tensorstore's errors as a bare Exception
        raise UserError(f"Could not save {path}: {error}. Repeat the command to resume.") from error


def export_checkpoint(source: Path, folder: Path, additions: dict[str, Any]) -> None:
    """Copy a checkpoint as safetensors and JSON, each array in the dtype that it was stored in."""
    arrays, record = _read(source)
    folder.mkdir(parents=True)
    flat = {name: np.asarray(a, order="C") for name, a in flatten_dict(arrays, sep="/").items()}
    # Not `save_file`, which would make the file readable by its owner alone.
    (folder / PORTABLE_ARRAYS).write_bytes(save(flat, {"format_version": str(FORMAT_VERSION)}))
    write_record(folder / RECORD, record | additions)
    write_checksums(folder)


def _read(path: Path) -> tuple[PyTree, dict[str, Any]]:
    record, advice = read_record(path / RECORD), "Train it again with --overwrite."
    for name in (RECORD, ARRAYS, PORTABLE_ARRAYS):
        require_intact(path, name, advice)
    try:
        if (path / PORTABLE_ARRAYS).exists():
            return unflatten_dict(load_file(path / PORTABLE_ARRAYS), sep="/"), record
        from orbax.checkpoint import v1 as orbax

        return orbax.load(path.resolve() / ARRAYS), record
    except Exception as error:
        raise UserError(f"{path / ARRAYS} is truncated or damaged. {advice}") from error


def load_checkpoint(path: Path) -> tuple[PyTree, dict[str, Any]]:
    """The arrays, as float32 on the default device, and the record."""
    arrays, record = _read(path)
    return jax.tree.map(lambda array: jnp.asarray(np.float32(array)), arrays), record


def load_part(run: Run, path: Path) -> tuple[PyTree, dict[str, Any]]:
    """A checkpoint of this run. One copied in from another model's run is refused."""
    arrays, record = load_checkpoint(path)
    if run.settings.model.differences(record["model"]):
        raise UserError(f"{path} was trained on another model. Train it again with --overwrite.")
    return arrays, record
