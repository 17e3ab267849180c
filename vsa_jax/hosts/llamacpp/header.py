"""A GGUF file's metadata, read by ggml's own parser, which refuses a damaged file by itself."""

import ctypes
import weakref
from pathlib import Path
from typing import Any

import numpy as np

from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.library import FileOptions, call, complaint, ggml
from vsa_jax.runtime.console import printable

MAGIC = b"GGUF"
STRING, ARRAY = 8, 9
# By gguf_type.
NUMBERS = dict(enumerate("u1 i1 u2 i2 u4 i4 f4 ?".split())) | {10: "u8", 11: "i8", 12: "f8"}  # noqa: SIM905


class Header:
    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise UserError(f"{name} is no GGUF file: it does not start with `GGUF`.")
        with call():
            self._file = ggml.gguf_init_from_file(bytes(path), FileOptions(no_alloc=True))
        if not self._file:
            raise self.damaged(complaint())
        weakref.finalize(self, ggml.gguf_free, self._file)
        ends = (
            ggml.gguf_get_tensor_offset(self._file, n) + ggml.gguf_get_tensor_size(self._file, n)
            for n in range(ggml.gguf_get_n_tensors(self._file))
        )
        needed, size = max(ends, default=0), path.stat().st_size
        if needed and size < (needed := needed + ggml.gguf_get_data_offset(self._file)):
            raise self.damaged(f"it has {size:,} of its {needed:,} bytes")

    def damaged(self, cause: str) -> UserError:
        return UserError(
            f"{self.name} is truncated or damaged ({printable(cause)}). Fetch it again."
        )

    def get(self, key: str, kind: type, default: Any = None) -> Any:
        """The value, if there is one of that kind."""
        index = ggml.gguf_find_key(self._file, key.encode())
        value = self._value(index) if index >= 0 else None
        return value if isinstance(value, kind) else default

    def require(self, key: str, kind: type) -> Any:
        if (value := self.get(key, kind)) is None:
            raise UserError(f"{self.name} is no language model: it has no {printable(key)}.")
        return value

    def _value(self, index: int) -> Any:
        # Asking ggml for a value of another type would abort the process.
        file = self._file
        kind = ggml.gguf_get_kv_type(file, index)
        if kind == STRING:
            return ggml.gguf_get_val_str(file, index).decode(errors="replace")
        if kind != ARRAY:
            return _numbers(ggml.gguf_get_val_data(file, index), kind, 1).item()
        kind, count = ggml.gguf_get_arr_type(file, index), ggml.gguf_get_arr_n(file, index)
        if kind == STRING:
            text = ggml.gguf_get_arr_str
            return [text(file, index, n).decode(errors="replace") for n in range(count)]
        return _numbers(ggml.gguf_get_arr_data(file, index), kind, count)


def _numbers(address: int, kind: int, count: int) -> np.ndarray:
    dtype = np.dtype(NUMBERS[kind])
    return np.frombuffer(ctypes.string_at(address, count * dtype.itemsize), dtype)
