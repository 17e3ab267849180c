"""A trained part on disk: its arrays in an orbax checkpoint, beside a JSON record."""

import zlib
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree
from orbax.checkpoint import v1 as orbax

from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_record, staged, write_record
from vsa_jax.storage.run import RECORD, Run

ARRAYS = "arrays"


def _alone() -> orbax.Context:
    """Otherwise orbax would wait for every process of a cluster."""
    context, process = orbax.Context(), jax.process_index()
    context.multiprocessing.primary_host = process
    context.multiprocessing.active_processes = {process}
    context.multiprocessing.barrier_sync_key_prefix = f"process_{process}"
    return context


def _checksum(arrays: PyTree) -> int:
    return zlib.crc32(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(arrays)))


def save_checkpoint(path: Path, arrays: PyTree, record: dict[str, Any]) -> None:
    """Arrays are saved from the host, so that no device layout is stored with them."""
    arrays = jax.tree.map(np.asarray, arrays)
    try:
        with staged(path.resolve()) as folder, _alone():
            folder.mkdir()
            orbax.save(folder / ARRAYS, arrays)
            write_record(folder / RECORD, record | {"crc32": _checksum(arrays)})
    except Exception as error:  # orbax re-raises tensorstore's errors as a bare Exception
        raise UserError(f"Could not save {path}: {error}. Repeat the command to resume.") from error


def load_checkpoint(path: Path) -> tuple[PyTree, dict[str, Any]]:
    """The arrays, as float32 on the default device, and the record."""
    record = read_record(path / RECORD)
    damaged = f"{path} is truncated or damaged. Train it again with --overwrite."
    try:
        with _alone():
            arrays = orbax.load(path.resolve() / ARRAYS)
    except Exception as error:
        raise UserError(damaged) from error
    if record.pop("crc32", None) not in (None, _checksum(arrays)):
        raise UserError(damaged)
    return jax.tree.map(lambda array: jnp.asarray(np.float32(array)), arrays), record


def load_part(run: Run, path: Path) -> tuple[PyTree, dict[str, Any]]:
    """A checkpoint of this run. One copied in from another model's run is refused."""
    arrays, record = load_checkpoint(path)
    if record["model"] != run.settings.model.fingerprints:
        raise UserError(f"{path} was trained on another model. Train it again with --overwrite.")
    return arrays, record
