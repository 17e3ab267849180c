"""The stage of `train.encoder` that lets a block fire inside a reply."""

from collections.abc import Callable
from typing import Any

from train.stage import Workspace
from train.start import block_to_keep
from vsa_jax.opening import load_reader
from vsa_jax.recipes.recipe import Start
from vsa_jax.recipes.stored import save_watcher
from vsa_jax.runtime.console import log


def train_watcher(
    workspace: Workspace, settings: dict[str, Any], start: Callable[[int], Start | None]
) -> None:
    """`settings` are the encoder's. A run with no worked replies keeps its start's watcher."""
    run, source = workspace.run, settings.get("start_from")
    if run.has_watcher:
        log(f"{run.name} already holds this watcher.")
        return
    reader = load_reader(run, workspace.own_rules)
    kept = block_to_keep(workspace, source)
    watcher = kept.watcher if kept else None
    if run.settings.data.worked_size:
        progress = workspace.unfinished("watcher", settings)
        training = workspace.training(settings, start(reader.layer))
        watcher, figures = workspace.recipe.fit_watcher(training, reader, progress)
        log("On validation replies: " + ", ".join(f"{k} {v:.1f}%" for k, v in figures.items()))
    elif kept and kept.reader.layer == reader.layer:
        figures = {}
    else:
        return
    if watcher:
        save_watcher(run, watcher, {"layer": reader.layer, "figures": figures})
