"""A trained part on disk: its arrays in an orbax checkpoint, beside a JSON record."""

from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree
from orbax.checkpoint import v1 as orbax

from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_record, staged, write_record

RECORD = "record.json"
ARRAYS = "arrays"


def save_checkpoint(path: Path, arrays: PyTree, record: dict[str, Any]) -> None:
    """Arrays are saved from the host, so that no device layout is stored with them."""
    try:
        with staged(path.resolve()) as folder:
            folder.mkdir()
            orbax.save(folder / ARRAYS, jax.tree.map(np.asarray, arrays))
            write_record(folder / RECORD, record)
    except (OSError, ValueError) as error:
        raise UserError(f"Could not save {path}: {error}") from error


def load_checkpoint(path: Path) -> tuple[PyTree, dict[str, Any]]:
    """The arrays, as float32 on the default device, and the record."""
    record = read_record(path / RECORD)
    try:
        arrays = orbax.load(path.resolve() / ARRAYS)
    except Exception as error:  # orbax re-raises tensorstore's errors as a bare Exception
        raise UserError(f"{path} is damaged. Train it again with --overwrite.") from error
    return jax.tree.map(lambda array: jnp.asarray(array, jnp.float32), arrays), record
