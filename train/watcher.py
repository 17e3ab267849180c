"""The stage of `train.encoder` that lets a block fire inside a reply."""

from collections.abc import Callable
from typing import Any

from train.reply_writer import fit_reply_writer
from train.stage import Workspace
from train.start import block_to_keep
from vsa_jax.recipes.recipe import Start
from vsa_jax.recipes.stored import has_watcher, load_reader, save_watcher
from vsa_jax.runtime.console import log


def train_watcher(
    workspace: Workspace, settings: dict[str, Any], start: Callable[[int], Start | None]
) -> None:
    """`settings` are the encoder's. A run with no worked replies keeps its start's watcher."""
    run, source = workspace.run, settings.get("start_from")
    if has_watcher(run):
        log(f"{run.name} already holds this watcher.")
        return
    reader = load_reader(run, workspace.own_rules)
    kept = block_to_keep(workspace, source)
    watcher, writer = (kept.watcher, kept.reply_writer) if kept else (None, None)
    if run.settings.data.worked_size:
        progress = workspace.unfinished("watcher", settings)
        training = workspace.training(settings, start(reader.layer))
        watcher, figures = workspace.recipe.fit_watcher(training, reader, progress)
        log("On validation replies: " + ", ".join(f"{k} {v:.1f}%" for k, v in figures.items()))
        writer = writer or fit_reply_writer(workspace, reader.codebook, settings["seed"])
    elif kept and kept.reader.layer == reader.layer:
        figures = {}
    else:
        return
    if watcher and writer:
        save_watcher(run, watcher, writer, {"layer": reader.layer, "figures": figures})
