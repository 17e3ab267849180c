"""What the machine offers, found without starting torch or JAX."""

import shutil
from pathlib import Path
from typing import Literal

from vsa_jax.console import log

Device = Literal["auto", "cpu", "cuda"]
Dtype = Literal["auto", "float32", "bfloat16"]

CUDA_FIX = "Run `make setup ACCEL=cuda12` (or cuda13), and check the driver with nvidia-smi."


def cpu_has_bfloat16() -> bool:
    """Without these instructions bfloat16 is emulated, and far slower than float32."""
    cpuinfo = Path("/proc/cpuinfo")
    flags = cpuinfo.read_text().split() if cpuinfo.exists() else []
    return "avx512_bf16" in flags or "amx_bf16" in flags


def warn_if_gpu_is_idle(library: str) -> None:
    """For when `library` has found no GPU."""
    if shutil.which("nvidia-smi") and Path("/dev/nvidiactl").exists():
        log(f"warning: an NVIDIA GPU is present but {library} cannot use it. {CUDA_FIX}")
