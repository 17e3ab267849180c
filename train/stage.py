"""What the training commands share: their checks, and the loaded model."""

import shlex
import sys
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from train.parity import check_parity
from vsa_jax.backend import start_llama
from vsa_jax.errors import UserError
from vsa_jax.hardware import Device, Dtype
from vsa_jax.llama import Llama
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.checkpoint import RECORD
from vsa_jax.storage.files import changed_settings, read_record
from vsa_jax.storage.model_files import ModelFiles, reopen_model
from vsa_jax.storage.run import Run


@dataclass(frozen=True)
class Workspace:
    """A run, whose parts are opened when first needed."""

    run: Run
    module: str
    device: Device
    dtype: Dtype

    @property
    def command(self) -> str:
        return shlex.join(["python", "-m", self.module, *sys.argv[1:]])

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.run)

    @cached_property
    def files(self) -> ModelFiles:
        return reopen_model(self.run.settings.model)

    @cached_property
    def llama(self) -> Llama:
        cache = self.cache
        llama = start_llama(self.files, self.device, self.dtype)
        check_parity(self.run, cache, llama, self.files.prompter)
        return llama


def is_finished(checkpoint: Path, settings: dict[str, Any], advice: str) -> bool:
    """Whether the checkpoint exists with these settings. With others, it is not ours to replace."""
    if not checkpoint.exists():
        return False
    if changed := changed_settings(read_record(checkpoint / RECORD)["settings"], settings):
        raise UserError(f"{checkpoint} was trained with another {', '.join(changed)}. {advice}")
    return True
