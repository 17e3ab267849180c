"""Chooses JAX's device and dtype, and loads the model onto it."""

import jax

from vsa_jax import hardware
from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.llama import Llama, load_llama
from vsa_jax.storage.model_files import ModelFiles


def start_llama(
    files: ModelFiles, device: hardware.Device, dtype: hardware.Dtype, batched: bool = True
) -> Llama:
    """On a CPU, bfloat16 pays only for `batched` work: single tokens are slower in it."""
    if device == "cpu":
        jax.config.update("jax_platforms", "cpu")
    platform = jax.default_backend()
    if device == "cuda" and platform != "gpu":
        raise UserError(f"--device cuda: JAX finds no GPU. {hardware.CUDA_FIX}")
    if device == "auto" and platform == "cpu":
        hardware.warn_if_gpu_is_idle("JAX")
    if dtype == "auto":
        pays = platform != "cpu" or (batched and hardware.cpu_has_bfloat16())
        dtype = "bfloat16" if pays else "float32"
    log(f"Running {files.name} in JAX on {platform}, in {dtype}.")
    return load_llama(files, dtype)
