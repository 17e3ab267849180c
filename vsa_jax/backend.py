"""Starts JAX, chooses its devices and dtype, and loads the model onto them."""

import os
from contextlib import suppress

import jax

from vsa_jax import cluster, hardware
from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.llama import Llama, load_llama
from vsa_jax.mesh import make_mesh
from vsa_jax.options import ModelOptions
from vsa_jax.storage.files import user_cache
from vsa_jax.storage.model_files import ModelFiles


def start_jax(options: ModelOptions) -> None:
    """Call before JAX's first use. Calling it again does no harm."""
    if "XLA_PYTHON_CLIENT_MEM_FRACTION" not in os.environ:  # JAX refuses both names at once
        # Its own 75% of a 24 GiB GPU is too little for an 8B model.
        os.environ.setdefault("XLA_CLIENT_MEM_FRACTION", "0.9")
    if options.device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    if options.distributed:
        cluster.join()
    if not jax.config.values["jax_compilation_cache_dir"]:
        with suppress(OSError):  # without a writable home, every start compiles
            folder = user_cache() / "compiled"
            folder.mkdir(parents=True, exist_ok=True)
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def choose_dtype(options: ModelOptions) -> str:
    if options.dtype != "auto":
        return options.dtype
    return (
        "bfloat16" if jax.default_backend() != "cpu" or hardware.cpu_has_bfloat16() else "float32"
    )


def start_llama(files: ModelFiles, options: ModelOptions) -> Llama:
    start_jax(options)
    platform, mesh, dtype = jax.default_backend(), make_mesh(options.mesh), choose_dtype(options)
    if options.device == "cuda" and platform != "gpu":
        raise UserError(f"--device cuda: JAX finds no GPU. {hardware.CUDA_FIX}")
    if options.device == "auto" and platform == "cpu":
        hardware.warn_if_gpu_is_idle("JAX")
    share = f" ({mesh.size} of {jax.device_count()} devices; see --mesh)" * (jax.device_count() > 1)
    log(f"Running {files.name} in JAX on {platform}{share}, in {dtype}.")
    return load_llama(files, dtype, mesh)
