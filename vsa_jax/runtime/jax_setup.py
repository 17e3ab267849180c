"""Starts JAX: its platform, its share of a GPU, its cluster and its cache of compiled programs."""

import os
import re
from contextlib import suppress

from vsa_jax.runtime import cluster
from vsa_jax.runtime.arrays import require_jax
from vsa_jax.runtime.hardware import Device, keep_freed_memory_of_any_size, user_cache

THREADS_PER_DEVICE = 4


def start_jax(
    device: Device = "auto",
    distributed: bool = False,
    needed_for: str = "Any model but a GGUF file",
) -> None:
    """Call before JAX's first use. Calling it again does no harm."""
    require_jax(needed_for)
    import jax

    if "XLA_PYTHON_CLIENT_MEM_FRACTION" not in os.environ:  # JAX refuses both names at once
        # Its own 75% of a 24 GiB GPU is too little for an 8B model.
        os.environ.setdefault("XLA_CLIENT_MEM_FRACTION", "0.9")
    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    _make_threads_for_devices(jax.config.values["jax_num_cpu_devices"])
    if distributed:
        cluster.join()
    if not jax.config.values["jax_compilation_cache_dir"]:
        with suppress(OSError):  # without a writable home, every start compiles
            folder = user_cache() / "compiled"
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def _make_threads_for_devices(chosen: int) -> None:
    """With several CPU devices, XLA waits for room in their queues on the threads that empty them.

    It has a thread for each core or device, so with few cores all would wait, for ever.
    """
    flags = os.environ.get("XLA_FLAGS", "")
    devices = max([chosen, *map(int, re.findall(r"host_platform_device_count=(\d+)", flags))])
    if devices > 1:
        threads = max(THREADS_PER_DEVICE * devices, os.cpu_count() or 1)
        os.environ.setdefault("PJRT_NPROC", str(threads))


def tune_for_ensembles() -> None:
    """For a process that trains small networks in threads. Call it before JAX's first use."""
    import jax

    keep_freed_memory_of_any_size()
    # Or a CPU would run the threads' programs one after another.
    jax.config.update("jax_cpu_enable_async_dispatch", False)


def share_gpu() -> None:
    """Leave a GPU's memory to torch. It has no effect once JAX has been used."""
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
