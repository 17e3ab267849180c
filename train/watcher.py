"""The stage of `train.encoder` that lets a block fire inside a reply."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from train.stage import Workspace
from train.start import block_to_keep
from vsa_jax.block.states import Window
from vsa_jax.opening import load_reader
from vsa_jax.recipes.recipe import Start
from vsa_jax.recipes.stored import save_watcher
from vsa_jax.runtime.console import log, track
from vsa_jax.text.messages import Span
from vsa_jax.text.packing import plan_batches
from vsa_jax.text.raw import RawPrompter

ROWS_AT_ONCE = 64
SLOTS_AT_ONCE = 500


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
        run_plain = partial(_run_plain, workspace, reader.layer)
        watcher, figures = workspace.recipe.fit_watcher(training, reader, run_plain, progress)
        log("On validation replies: " + ", ".join(f"{k} {v:.1f}%" for k, v in figures.items()))
    elif kept and kept.reader.layer == reader.layer:
        figures = {}
    else:
        return
    if watcher:
        save_watcher(run, watcher, {"layer": reader.layer, "figures": figures})


def _run_plain(
    workspace: Workspace, layer: int, texts: Sequence[str]
) -> Iterator[tuple[Window, list[Span]]]:
    tokens = [*map(RawPrompter(workspace.files.prompter).tokens, texts)]
    ids, windows = [own for own, _ in tokens], {}
    batches = plan_batches(ids, ROWS_AT_ONCE, SLOTS_AT_ONCE)
    for rows in track(batches, "Running plain prompts", len(batches)):
        prefill = workspace.host.prefill([ids[row] for row in rows], [layer], layer)
        for index, row in enumerate(rows):
            windows[row] = np.asarray(prefill.states(layer, index), np.float32)
    return ((windows[row], offsets) for row, (_, offsets) in enumerate(tokens))
