"""The flags of every command that runs a run's model in JAX."""

from dataclasses import dataclass

from vsa_jax.hardware import Device, Dtype


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str | None = None
    """Where the run's model is now, if it has moved. Any other model is refused."""
    trust_rules: bool = False
    """Run the Python rules in a folder that came from elsewhere."""
    dtype: Dtype = "auto"
    device: Device = "auto"
    mesh: str | None = None
    """DATAxMODEL, such as 2x4: split batches 2 ways and weights 4 ways. Default: one device."""
    distributed: bool = False
    """Join the other processes of this job, through jax.distributed."""
