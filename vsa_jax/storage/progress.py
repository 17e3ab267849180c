"""The one way to resume: each finished piece of work is a file of named arrays.

A stage keeps these in a folder named after its settings, and deletes it when it ends. The files
are written atomically, and hold a checksum and no pickle.
"""

import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from vsa_jax.errors import UserError
from vsa_jax.storage.files import FORMAT_VERSION, check_version, staged


def save_progress(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with staged(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, format_version=FORMAT_VERSION, **arrays)


def load_progress(path: Path) -> dict[str, np.ndarray]:
    """A damaged file is deleted, since its work can be done again."""
    try:
        with path.open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        version = int(arrays.pop("format_version"))
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError) as error:
        path.unlink()
        raise UserError(
            f"{path} was truncated or damaged, and is deleted. Repeat the command to redo its work."
        ) from error
    check_version(version, path)
    return arrays
