"""What the machine offers, found without starting torch or JAX."""

import ctypes
import os
import platform
import re
import shutil
from functools import cache
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from vsa_jax.runtime.console import log

Device = Literal["auto", "cpu", "cuda"]
Dtype = Literal["auto", "float32", "bfloat16"]
RunningDtype = Literal["auto", "float32", "bfloat16", "int8"]
FEATURES = {"avx2", "avx512f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_bf16", "amx_int8"}

CUDA_FIX = "Run `make setup ACCEL=cuda12` (or cuda13), and check the driver with nvidia-smi."
# M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD.
MALLOC_SETTINGS = {-1: 1 << 30, -2: 64 << 20, -3: 32 << 20}
# M_MMAP_MAX and M_ARENA_MAX.
ONE_HEAP = {-4: 0, -8: 1}


@cache
def cpu_features() -> frozenset[str]:
    """Those that decide how fast a product runs. Linux alone tells."""
    cpuinfo = Path("/proc/cpuinfo")
    return frozenset(cpuinfo.read_text().split() if cpuinfo.exists() else ()) & FEATURES


def cpu_has_vnni() -> bool:
    return bool(cpu_features() & {"avx512_vnni", "avx_vnni"})


def cpu_has_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and far slower than float32."""
    return bool(cpu_features() & {"avx512_bf16", "amx_bf16"})


def physical_cores() -> int:
    """Of those that the process may use. A second thread on a core slows llama.cpp down."""
    if re.fullmatch("[1-9][0-9]{0,1}", chosen := os.environ.get("OMP_NUM_THREADS", "")):
        return int(chosen)
    if not hasattr(os, "sched_getaffinity"):
        return max(1, (os.cpu_count() or 1) // 2)
    folders = (Path(f"/sys/devices/system/cpu/cpu{n}/topology") for n in os.sched_getaffinity(0))
    lists = (folder / "thread_siblings_list" for folder in folders)
    return len({path.read_text() if path.exists() else path for path in lists})


def keep_freed_memory() -> None:
    """By default glibc hands large blocks back at once, and each layer faults them in again."""
    _set_malloc(MALLOC_SETTINGS)


def keep_freed_memory_of_any_size() -> None:
    """A training step's blocks are over glibc's highest threshold, and a thread's own heap."""
    _set_malloc(ONE_HEAP)


def _set_malloc(settings: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        for parameter, value in settings.items():
            ctypes.CDLL(None).mallopt(parameter, value)


def release_freed_memory() -> None:
    """Hand back what `keep_freed_memory` has kept, which piles up as sizes change."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def resident_mib(field: str) -> float:
    """This process's memory: `VmRSS` now, or `VmHWM` at its peak. Linux alone tells."""
    status = Path("/proc/self/status")
    match = status.exists() and re.search(rf"{field}:\s*(\d+)", status.read_text())
    return int(match[1]) / 1024 if match else 0.0


def warn_if_gpu_is_idle(library: str) -> None:
    """For when `library` has found no GPU."""
    if shutil.which("nvidia-smi") and Path("/dev/nvidiactl").exists():
        log(f"warning: an NVIDIA GPU is present but {library} cannot use it. {CUDA_FIX}")


def user_cache() -> Path:
    """The folder for compiled programs, int8 weights, and the record of trusted rule files."""
    if chosen := os.environ.get("VSA_JAX_CACHE"):
        return Path(chosen).expanduser()
    # Release 0.2 used this folder on every system, and the trust that it records still holds.
    former = Path("~/.cache/vsa-jax").expanduser()
    return former if os.access(former, os.W_OK) else user_cache_path("vsa-jax", appauthor=False)
