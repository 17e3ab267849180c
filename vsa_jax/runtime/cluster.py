"""Several processes that run one command together, through `jax.distributed`.

All of them take the same steps on the same data. The leader writes the files.
"""

import os
import re
import sys

from vsa_jax.errors import UserError

VARIABLES = ("JAX_COORDINATOR_ADDRESS", "JAX_NUM_PROCESSES", "JAX_PROCESS_ID")


def join() -> None:
    """Where the variables are not set, JAX asks Slurm or Open MPI."""
    import jax

    if jax.distributed.is_initialized():
        return
    address, count, index = (os.environ.get(name) for name in VARIABLES)
    # It would catch SIGTERM and carry on. Progress is saved as it is made, so just stop.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(
            address, int(count) if count else None, int(index) if index else None, _local_devices()
        )
    except ValueError as error:
        raise UserError(
            f"--distributed: {error} Start under Slurm or Open MPI, or set {', '.join(VARIABLES)}."
        ) from error


def _local_devices() -> list[int] | None:
    """Empty for every GPU that the process sees. None leaves the choice to JAX.

    Under Slurm and Open MPI, JAX takes the one GPU whose number is the process's rank on its node.
    That idles the rest beside a lone process, and names no GPU where each sees only its own.
    """
    if os.getenv("JAX_LOCAL_DEVICE_IDS"):
        return None
    # Slurm writes 1(x4) for one task on each of four nodes.
    tasks = os.getenv("OMPI_COMM_WORLD_LOCAL_SIZE") or os.getenv("SLURM_STEP_TASKS_PER_NODE", "")
    is_alone = re.fullmatch(r"1(\(x[0-9]+\))?(,1(\(x[0-9]+\))?)*", tasks)
    sees_one = re.fullmatch("[^,]+", os.getenv("CUDA_VISIBLE_DEVICES", ""))
    return [] if is_alone or sees_one else None


def _has_joined() -> bool:
    """This imports no JAX, and starts no backend, which would claim the GPU's memory."""
    jax = sys.modules.get("jax")
    return bool(jax and jax.distributed.is_initialized())


def is_leader() -> bool:
    return not _has_joined() or sys.modules["jax"].process_index() == 0


def has_others() -> bool:
    return _has_joined() and sys.modules["jax"].process_count() > 1


def wait_for_all(name: str) -> None:
    if has_others():
        from jax.experimental import multihost_utils

        multihost_utils.sync_global_devices(name)
