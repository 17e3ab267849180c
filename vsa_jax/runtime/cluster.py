"""Several processes that run one command together, through `jax.distributed`.

All of them take the same steps on the same data. The leader writes the files.
"""

import os

import jax
from jax.experimental import multihost_utils

from vsa_jax.errors import UserError

VARIABLES = ("JAX_COORDINATOR_ADDRESS", "JAX_NUM_PROCESSES", "JAX_PROCESS_ID")


def join() -> None:
    """Where the variables are not set, JAX asks Slurm or Open MPI."""
    if jax.distributed.is_initialized():
        return
    address, count, index = (os.environ.get(name) for name in VARIABLES)
    # It would catch SIGTERM and carry on. Progress is saved as it is made, so just stop.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            address, int(count) if count else None, int(index) if index else None
        )
    except ValueError as error:
        raise UserError(
            f"--distributed: {error} Start under Slurm or Open MPI, or set {', '.join(VARIABLES)}."
        ) from error


def is_leader() -> bool:
    """With no cluster this starts no backend, which would claim the GPU's memory."""
    return not jax.distributed.is_initialized() or jax.process_index() == 0


def wait_for_all(name: str) -> None:
    if jax.distributed.is_initialized() and jax.process_count() > 1:
        multihost_utils.sync_global_devices(name)
