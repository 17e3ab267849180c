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
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles, reopen_model
from vsa_jax.hosts.host import require_edits
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host
from vsa_jax.hosts.training import TrainingHost
from vsa_jax.recipes import recipe_of
from vsa_jax.recipes.recipe import Recipe, Start, Training
from vsa_jax.runtime.cluster import is_leader, wait_for_all
from vsa_jax.runtime.jax_setup import start_jax
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.checkpoint import read_checkpoint
from vsa_jax.storage.files import changed_settings
from vsa_jax.storage.run import Run
from vsa_jax.symbolic.own_rules import OwnRule, rules_with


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
    def host(self) -> TrainingHost:
        cache = self.cache
        host = require_edits(open_host(self.files, self.options, training=True), "Training")
        check_parity(self.run, cache, host, self.files.prompter)
        return host

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.run)

    def training(self, settings: dict[str, Any], start: Start | None = None) -> Training:
        """From the encoder's settings, as its record holds them."""
        names = ("epochs", "seed", "members", "fit", "without_kinds")
        chosen, rules = {name: settings[name] for name in names}, rules_with(self.own_rules)
        return Training(self.run, self.cache, rules, **chosen, start=start)

    def unfinished(self, stage: str, settings: dict[str, Any]) -> Path:
        return self.run.unfinished(stage, [settings, self.host.dtype])

    def finish(self, stage: str) -> None:
        wait_for_all("stage finished")
        if is_leader():
            self.run.finish(stage)


@contextmanager
def open_workspace(name: str, module: str, options: ModelOptions) -> Iterator[Workspace]:
    run = Run(name)
    run.require_writable()
    run.require(run.manifest, "extract.dump")
    start_jax(options.device, options.distributed)
    with run.lock() if is_leader() else nullcontext():
        yield Workspace(run, module, options, run.load_rules(options.trust_rules))


def is_finished(checkpoint: Path, settings: dict[str, Any], advice: str) -> bool:
    """Whether the checkpoint exists with these settings. A damaged or other one is an error."""
    if not checkpoint.exists():
        return False
    if changed := changed_settings(read_checkpoint(checkpoint)[1]["settings"], settings):
        raise UserError(f"{checkpoint} was trained with another {', '.join(changed)}. {advice}")
    return True
