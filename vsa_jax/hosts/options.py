"""How to run a run's model. Every command that does has these fields as flags."""

from dataclasses import dataclass
from typing import Literal

from vsa_jax.runtime.hardware import Device, RunningDtype


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str | None = None
    """Where the run's model is now, if it has moved. Any other model is refused."""
    trust_rules: bool = False
    """Run the Python rules in a folder that came from elsewhere."""
    writer: Literal["steer", "decoder"] | None = None
    """How a whole turn's answer is written. A `reason` block steers, unless told otherwise."""
    no_audit: bool = False
    """Let no check of the text veto what was read from the hidden states."""
    backend: str = "auto"
    """`jax` or `torch`. By default a LLaMA runs in JAX, and any other model in torch."""
    dtype: RunningDtype = "auto"
    """By default the fastest that has been measured as safe. float32 is the reference."""
    device: Device = "auto"
    mesh: str | None = None
    """DATAxMODEL, such as 2x4: split batches 2 ways and weights 4 ways. Default: one device."""
    distributed: bool = False
    """Join the other processes of this job, through jax.distributed."""
