"""How to run a run's model. Every command that does has these fields as flags."""

from dataclasses import dataclass
from typing import Literal

from vsa_jax.runtime.hardware import Device, RunningDtype


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str | None = None
    """A folder or a Hub id, or a GGUF: FILE.gguf, HUB_ID:QUANT or ollama:NAME. It must be the
    model that the block was made with."""
    trust_rules: bool = False
    """Run the Python rules in a folder that came from elsewhere."""
    writer: Literal["steer", "decoder"] | None = None
    """How a whole turn's answer is written. A `reason` block steers, unless told otherwise."""
    no_audit: bool = False
    """Let no check of the text veto what was read from the hidden states."""
    backend: str = "auto"
    """By default `llamacpp` for a GGUF, `jax` for a LLaMA, and `torch` for any other model."""
    dtype: RunningDtype = "auto"
    """By default the fastest that has been measured as safe. float32 is the reference."""
    device: Device = "auto"
    mesh: str | None = None
    """DATAxMODEL, such as 2x4: split batches 2 ways and weights 4 ways. Default: one device."""
    distributed: bool = False
    """Join the other processes of this job, through jax.distributed."""
    gpu_layers: int | None = None
    """For a GGUF: how many layers llama.cpp puts on a GPU. Default: all, if it has one."""
    threads: int | None = None
    """For a GGUF. Default: $OMP_NUM_THREADS, or else one for each physical core."""
