"""What the training commands share: their checks, their lock, and the loaded model."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from train.parity import check_parity
from vsa_jax.backend import start_jax, start_llama
from vsa_jax.cluster import is_leader, wait_for_all
from vsa_jax.errors import UserError
from vsa_jax.llama import Llama
from vsa_jax.options import ModelOptions
from vsa_jax.problems.own_rules import OwnRule
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.files import changed_settings, read_record
from vsa_jax.storage.model_files import ModelFiles, reopen_model
from vsa_jax.storage.run import RECORD, Run


@dataclass(frozen=True)
class Workspace:
    """A run, whose parts are opened when first needed."""

    run: Run
    module: str
    options: ModelOptions
    own_rules: tuple[OwnRule, ...]

    @property
    def command(self) -> str:
        return shlex.join(["python", "-m", self.module, *sys.argv[1:]])

    @cached_property
    def cache(self) -> Cache:
        return Cache(self.run)

    @cached_property
    def files(self) -> ModelFiles:
        return reopen_model(self.run.settings.model, self.options.model)

    @cached_property
    def llama(self) -> Llama:
        cache = self.cache
        llama = start_llama(self.files, self.options)
        check_parity(self.run, cache, llama, self.files.prompter)
        return llama

    def unfinished(self, stage: str, settings: dict[str, Any]) -> Path:
        return self.run.unfinished(stage, [settings, self.llama.dtype])

    def finish(self, stage: str) -> None:
        wait_for_all("stage finished")
        if is_leader():
            self.run.finish(stage)


@contextmanager
def open_workspace(name: str, module: str, options: ModelOptions) -> Iterator[Workspace]:
    run = Run(name)
    run.require_writable()
    run.require(run.manifest, "extract.dump")
    start_jax(options)
    with run.lock() if is_leader() else nullcontext():
        yield Workspace(run, module, options, run.load_rules(options.trust_rules))


def is_finished(checkpoint: Path, settings: dict[str, Any], advice: str) -> bool:
    """Whether the checkpoint exists with these settings. With others, it is not ours to replace."""
    if not checkpoint.exists():
        return False
    if changed := changed_settings(read_record(checkpoint / RECORD)["settings"], settings):
        raise UserError(f"{checkpoint} was trained with another {', '.join(changed)}. {advice}")
    return True
