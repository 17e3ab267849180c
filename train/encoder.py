"""`python -m train.encoder`: all the training. The encoder, the decoder, then the fine-tune."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rich.table import Table

from train.finetune import DecoderOptions, decoder_settings, train_decoder
from train.stage import Workspace, is_finished, open_workspace
from train.start import keep_skills, open_start, start_run
from train.watcher import train_watcher
from vsa_jax.block.reader import Reader
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.recipes.recipe import Figures, Fit, Start
from vsa_jax.recipes.stored import save_reader
from vsa_jax.runtime.cluster import is_leader
from vsa_jax.runtime.console import log, stderr
from vsa_jax.runtime.jax_setup import tune_for_ensembles
from vsa_jax.storage.checkpoint import read_checkpoint
from vsa_jax.storage.files import discard
from vsa_jax.storage.run import DEFAULT_VARIANT, Run
from vsa_jax.storage.snapshot import Snapshot


@dataclass(frozen=True)
class Options(DecoderOptions):
    """Train the encoder and the decoder, then fine-tune the decoder through the frozen model."""

    read_layer: int | None = None
    """Default: the cached layer that reads validation best."""
    fit: Fit = "ridge"
    """How `paper` fits its linear maps: in closed form, or by Adam on the RMSE."""
    epochs: int | None = None
    """Default: the recipe's. `paper` has epochs only with --fit adam."""
    members: int | None = None
    """Networks in the encoder, if it is an ensemble. Default: the start's, or the recipe's."""
    without_kinds: str = ""
    """Kinds of near miss to keep from an ensemble, to test its gate on them."""
    every_layer: bool = False
    """With --read-layer, still fit every cached layer, for the report's figures."""
    start_from: str | None = None
    """A `reason` block to go on from, such as `pretrained`. Its model needs the same tokenizer."""


def train(options: Options) -> None:
    with open_workspace(options.run, "train.encoder", options) as workspace:
        _train(workspace, options)
    log(f"Next: {workspace.run.command('eval.benchmark')}")
    if workspace.recipe.caveat:
        log(workspace.recipe.caveat)


def _train(workspace: Workspace, options: Options) -> None:
    run, recipe = workspace.run, workspace.recipe
    require_positive(epochs=options.epochs, members=options.members)
    usual: dict[str, list[object]] = {
        "fit": [Options.fit],
        "members": [None, recipe.members],
        "without_kinds": [""],
        "start_from": [None],
    }
    for name, values in usual.items():
        if name not in recipe.fit_options and getattr(options, name) not in values:
            flag = f"--{name.replace('_', '-')}"
            raise UserError(f"{flag} is not for the `{recipe.name}` recipe, which this run has.")
    if options.start_from and Run(options.start_from).folder == run.folder:
        raise UserError("--start-from names this very run. Export its block, and start from that.")
    layers = _candidate_layers(options, workspace)
    settings = {
        "read_layer": options.read_layer,
        "fit": options.fit,
        "epochs": options.epochs or recipe.epochs,
        "members": options.members or _usual_members(workspace, options.start_from),
        "without_kinds": sorted(set(options.without_kinds.split(",")) - {""}),
        "seed": options.seed,
        "every_layer": options.every_layer or None,
        "start_from": options.start_from,
    }

    @cache
    def start(layer: int) -> Start | None:
        return open_start(workspace, options.start_from, layer) if options.start_from else None

    if not options.overwrite and is_finished(
        run.encoder, settings, "Pass --overwrite to replace it and its decoders."
    ):
        log(f"{run.name} already holds this encoder.")
    else:
        _train_encoder(workspace, layers, settings, start)
    train_decoder(workspace, options, DEFAULT_VARIANT)
    train_watcher(workspace, settings, start)
    keep_skills(workspace, options.start_from)
    workspace.finish("watcher")
    # Kept until now, or --overwrite would train the encoder again after a kill in the fine-tune.
    workspace.finish("encoder")


def _usual_members(workspace: Workspace, start_from: str | None) -> int:
    """A run that goes on from a block is as a rule too small to train a member from nothing."""
    if start_from and (encoder := start_run(start_from).encoder).exists():
        return read_checkpoint(encoder)[1]["settings"].get("members") or workspace.recipe.members
    return workspace.recipe.members


def _candidate_layers(options: Options, workspace: Workspace) -> list[int]:
    run = workspace.run
    layers = cached = list(run.settings.token_layers or run.settings.layers)
    if options.read_layer is not None:
        if options.read_layer not in layers:
            raise UserError(
                f"--read-layer {options.read_layer} is not cached. Choose from {layers}."
            )
        layers = [options.read_layer]
    lowest_write = decoder_settings(options, workspace, layers[0])["write_layers"][0]
    if options.every_layer and options.read_layer is not None:
        return cached
    return [layer for layer in layers if layer <= lowest_write or not options.write_layers]


def _train_encoder(
    workspace: Workspace,
    layers: list[int],
    settings: dict[str, Any],
    start: Callable[[int], Start | None],
) -> None:
    # This also checks the model against the cache, before any long work.
    progress = workspace.unfinished("encoder", settings | {"layers": layers})

    def fit(layer: int, folder: Path) -> tuple[Reader, Figures]:
        return workspace.recipe.fit(workspace.training(settings, start(layer)), layer, folder)

    snapshot, best = Snapshot(progress / "layers.npz"), None
    snapshot.resume(())
    figures: dict[str, dict[str, float]] = snapshot.notes

    def chosen() -> str:
        if str(settings["read_layer"]) in figures:
            return str(settings["read_layer"])
        return max(figures, key=lambda layer: figures[layer]["score"])

    for layer in snapshot.remaining(layers, len(layers), "Fitting layers"):
        reader, figures[str(layer)] = fit(layer, progress / str(layer))
        if not all(map(math.isfinite, figures[str(layer)].values())):
            raise UserError(f"The encoder's error at layer {layer} is not finite. Extract again.")
        best = reader if chosen() == str(layer) else best
        snapshot.advance(())
        snapshot.save(())
        for beaten in set(figures) - {chosen()} if is_leader() else ():
            discard(progress / beaten)
    reader = best or fit(int(chosen()), progress / chosen())[0]
    _show(figures, chosen())
    record = {"command": workspace.command, "settings": settings, "layers": figures}
    save_reader(workspace.run, reader, record)


def _show(figures: dict[str, dict[str, float]], chosen: str) -> None:
    columns = [
        name.replace("_", "\n") + ("" if "rmse" in name else " %") for name in figures[chosen]
    ]
    table = Table("layer", *columns, title="On validation", caption=f"Reading layer {chosen}")
    for layer, row in figures.items():
        cells = (
            f"{value:.4f}" if "rmse" in name else f"{value:.1f}" for name, value in row.items()
        )
        table.add_row(layer, *cells, style="bold" if layer == chosen else None)
    stderr.print(table)


def main() -> None:
    tune_for_ensembles()
    run_command(train, Options)


if __name__ == "__main__":
    main()
