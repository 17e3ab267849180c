"""A trained part on disk: its arrays in an orbax checkpoint, beside a JSON record."""

import zlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree
from orbax.checkpoint import v1 as orbax

from vsa_jax.cluster import is_leader, wait_for_all
from vsa_jax.errors import UserError
from vsa_jax.storage.files import (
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
    arrays, path = jax.tree.map(np.asarray, arrays), path.resolve()
    try:
        with staged(path) if is_leader() else nullcontext(partial_path(path)) as folder:
            if is_leader():
                folder.mkdir()
            wait_for_all("checkpoint started")
            orbax.save(folder / ARRAYS, arrays)
            if is_leader():
                write_checksums(folder, without=COMMIT_MARKER)
                write_record(folder / RECORD, record | {"crc32": _checksum(arrays)})
                if outdates:
                    discard(outdates)
        wait_for_all("checkpoint saved")
    except Exception as error:  # orbax re-raises tensorstore's errors as a bare Exception
        raise UserError(f"Could not save {path}: {error}. Repeat the command to resume.") from error


def load_checkpoint(path: Path) -> tuple[PyTree, dict[str, Any]]:
    """The arrays, as float32 on the default device, and the record."""
    record = read_record(path / RECORD)
    advice = "Train it again with --overwrite."
    require_intact(path, ARRAYS, advice)
    try:
        arrays = orbax.load(path.resolve() / ARRAYS)
    except Exception as error:
        raise UserError(f"{path / ARRAYS} is truncated or damaged. {advice}") from error
    return jax.tree.map(lambda array: jnp.asarray(np.float32(array)), arrays), record


def load_part(run: Run, path: Path) -> tuple[PyTree, dict[str, Any]]:
    """A checkpoint of this run. One copied in from another model's run is refused."""
    arrays, record = load_checkpoint(path)
    if record["model"] != run.settings.model.fingerprints:
        raise UserError(f"{path} was trained on another model. Train it again with --overwrite.")
    return arrays, record
