"""The HDF5 cache of hidden states. docs/formats.md gives its layout."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
from jaxtyping import Float, Int, Shaped

from vsa_jax.errors import UserError
from vsa_jax.storage.files import FORMAT_VERSION, check_version, require_intact
from vsa_jax.storage.run import Run
from vsa_jax.storage.settings import ModelIdentity
from vsa_jax.symbolic.rules import Problem
from vsa_jax.tables.examples import Example

STATES_FILE = "states.h5"


def create_cache(
    path: Path, model: ModelIdentity, dtype: str, rope_frequencies: Float[np.ndarray, " pair"]
) -> h5py.File:
    file = h5py.File(path, "w", locking=False)
    file.attrs.update(format_version=FORMAT_VERSION, model=json.dumps(asdict(model)), dtype=dtype)
    file["rope_frequencies"] = rope_frequencies
    return file


class SplitWriter:
    """Writes each layer as one contiguous dataset, which is read without the others.

    States must have been converted with `as_stored`.
    """

    def __init__(
        self, file: h5py.File, split: str, examples: Sequence[Example], width: int
    ) -> None:
        self.group = file.create_group(split)
        self.rows, self.width = len(examples), width
        self.stored_dtype = np.uint16 if file.attrs["dtype"] == "bfloat16" else np.float32
        problems = [example.problem for example in examples]
        self.group["rule"] = np.array([p.rule if p else "" for p in problems], "S")
        self.group["operands"] = np.array([(p.x, p.y) if p else (0, 0) for p in problems], "S")

    def write_token_labels(self, labels: Sequence[Int[np.ndarray, "_ label"]]) -> None:
        self.token_offsets = np.cumsum([0, *map(len, labels)])
        self.group["token_offsets"] = self.token_offsets
        self.group["token_labels"] = np.concatenate(labels)

    def write_last(
        self, layer: int, rows: Sequence[int], states: Shaped[np.ndarray, "row width"]
    ) -> None:
        order = np.argsort(rows)
        self._dataset(f"last/{layer}", self.rows)[np.sort(rows)] = states[order]

    def write_turn(self, layer: int, row: int, states: Shaped[np.ndarray, "token width"]) -> None:
        start, stop = self.token_offsets[row : row + 2]
        self._dataset(f"tokens/{layer}", self.token_offsets[-1])[start:stop] = states

    def _dataset(self, name: str, length: int) -> h5py.Dataset:
        return self.group.require_dataset(name, (int(length), self.width), self.stored_dtype)


class Cache:
    """Reads a run's states as float32. Takes no lock, so that readers can share the file."""

    def __init__(self, run: Run) -> None:
        model = run.settings.model
        path = run.require(run.cache / STATES_FILE, "extract.dump")
        again = run.extract_again
        try:
            self.file = _open(path)
            check_version(self.file.attrs.get("format_version"), path)
            source = json.loads(self.file.attrs["model"])
        except PermissionError as error:
            raise UserError(f"Cannot read {path}: permission denied.") from error
        except (OSError, RuntimeError, KeyError, ValueError) as error:
            raise UserError(f"{path} is truncated or damaged. {again}") from error
        if model.differences(source["fingerprints"]):
            raise UserError(f"{path} comes from another model ({source['name']}). {again}")
        require_intact(run.cache, STATES_FILE, again)
        self.dtype: str = self.file.attrs["dtype"]
        self.rope_frequencies: Float[np.ndarray, " pair"] = self.file["rope_frequencies"][:]
        # Opening a dataset costs more than reading a turn from it.
        self._dataset = cache(self.file.__getitem__)
        self._offsets = cache(lambda split: self.file[f"{split}/token_offsets"][:])

    def rows(self, split: str) -> int:
        return len(self.file[f"{split}/rule"])

    def problems(self, split: str, rows: slice = slice(None)) -> list[Problem]:
        """For a split that holds no near miss."""
        rules, operands = (self.file[f"{split}/{n}"][rows].tolist() for n in ("rule", "operands"))
        return [
            Problem(rule.decode(), int(x), int(y))
            for rule, (x, y) in zip(rules, operands, strict=True)
        ]

    def last(
        self, split: str, layer: int, rows: slice = slice(None)
    ) -> Float[np.ndarray, "row width"]:
        return as_float32(self.file[f"{split}/last/{layer}"][rows])

    def turn_lengths(self, split: str) -> Int[np.ndarray, " row"]:
        return np.diff(self._offsets(split))

    def turn(self, split: str, layer: int, row: int) -> Float[np.ndarray, "token width"]:
        return as_float32(self._of_turn(split, f"tokens/{layer}", row))

    def token_labels(self, split: str, row: int) -> Int[np.ndarray, "token label"]:
        return self._of_turn(split, "token_labels", row)

    def _of_turn(self, split: str, name: str, row: int) -> Shaped[np.ndarray, "token column"]:
        start, stop = self._offsets(split)[row : row + 2]
        return self._dataset(f"{split}/{name}")[start:stop]


def _open(path: Path) -> h5py.File:
    try:
        return h5py.File(path, "r", locking=False)
    except OSError:
        # HDF5 refuses a file that this process has open with other flags, but not its bytes.
        return h5py.File(path.open("rb"), "r")


def as_stored(
    states: Float[np.ndarray, "row width"], dtype: str
) -> Shaped[np.ndarray, "row width"]:
    """HDF5 has no bfloat16, and float16 overflows on these states: keep the raw bits."""
    return states.astype(ml_dtypes.bfloat16).view(np.uint16) if dtype == "bfloat16" else states


def as_float32(stored: Shaped[np.ndarray, "row width"]) -> Float[np.ndarray, "row width"]:
    if stored.dtype == np.uint16:
        return stored.view(ml_dtypes.bfloat16).astype(np.float32)
    return stored
