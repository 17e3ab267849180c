"""The int8 product of `kernel.cc`, which is built on its first use and kept in the user's cache.

XLA's own products either repack the weight on every call, or do without the CPU's int8
instructions. Both give the same integers as this one, so a machine that cannot build it is only
slower.
"""

import ctypes
import os
import shlex
import subprocess
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxlib
from jaxtyping import Array, Int

from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import cpu_features, user_cache
from vsa_jax.storage.files import (
    CHECKSUMS,
    digest,
    file_checksum,
    read_json,
    staged,
    write_checksums,
)
from vsa_jax.storage.lock import locked

SOURCE = Path(__file__).with_suffix(".cc")
FLAGS = ("-std=c++17", "-O3", "-shared", "-fPIC", "-w")
# The fastest first.
INSTRUCTIONS = {"avx512_vnni": "-mavx512vnni", "avx2": "-mavx2"}
ROW_MULTIPLE, INNER_MULTIPLE = 4, 64

Product = Callable[[Int[Array, "token inner"], Int[Array, "row inner"]], Int[Array, "token row"]]


def product_for(rows: int, inner: int) -> Product | None:
    """The fastest that this machine has for a weight of that shape, if it has any."""
    usable = [name for name in INSTRUCTIONS if name in cpu_features()]
    fits = rows % ROW_MULTIPLE == 0 and inner % INNER_MULTIPLE == 0
    return load(usable[0]) if usable and fits and jax.default_backend() == "cpu" else None


@cache
def load(instructions: str) -> Product | None:
    try:
        library = ctypes.CDLL(str(_built((*FLAGS, INSTRUCTIONS[instructions]))))
    except (OSError, subprocess.CalledProcessError) as error:
        cause = (getattr(error, "stderr", "") or str(error)).strip().partition("\n")[0]
        log(f"warning: int8 is slower, as its C++ kernel cannot be built or loaded: {cause}")
        return None
    name = f"vsa_jax_int8_{instructions}"
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(library.Int8Product), platform="cpu")

    def product(inputs: Array, weight: Array) -> Array:
        sums = jax.ShapeDtypeStruct((len(inputs), len(weight)), jnp.int32)
        return jax.ffi.ffi_call(name, sums)(inputs, weight)

    return product


def _built(flags: tuple[str, ...]) -> Path:
    key = digest([SOURCE.read_text(encoding="utf-8"), flags, jaxlib.__version__])
    path = user_cache() / "kernels" / key / "kernel.so"
    if not _is_intact(path):
        with locked(path.parent.with_suffix(".lock"), "the int8 kernel", wait=True):
            if not _is_intact(path):
                compiler = shlex.split(os.environ.get("CXX") or "c++")
                with staged(path.parent) as folder:
                    folder.mkdir()
                    files = "-I", jax.ffi.include_dir(), str(SOURCE), "-o", str(folder / path.name)
                    command = [*compiler, *flags, *files]
                    subprocess.run(command, check=True, capture_output=True, text=True)
                    write_checksums(folder)
    return path


def _is_intact(path: Path) -> bool:
    """Loading a damaged library would kill the process."""
    with suppress(Exception):
        return file_checksum(path) == read_json(path.parent / CHECKSUMS)["crc32"][path.name]
    return False
