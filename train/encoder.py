"""`python -m train.encoder`: all the training. The encoder, the decoder, then the fine-tune."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.table import Table

from train.finetune import DecoderOptions, decoder_settings, train_decoder
from train.linear_stage import Fit, LinearFitter, LinearStage
from train.snapshot import Snapshot
from train.stage import Workspace, is_finished, open_workspace
from train.turn_stage import TurnStage
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.reader import Reader
from vsa_jax.block.stored import save_reader
from vsa_jax.cluster import is_leader
from vsa_jax.console import log, run_command, stderr
from vsa_jax.errors import UserError, require_positive
from vsa_jax.storage.files import discard
from vsa_jax.storage.run import DEFAULT_VARIANT

LINEAR_EPOCHS = 1000
TURN_EPOCHS = 6


@dataclass(frozen=True)
class Options(DecoderOptions):
    """Train the encoder and the decoder, then fine-tune the decoder through the frozen model."""

    read_layer: int | None = None
    """Default: the cached layer that reads validation best."""
    fit: Fit = "ridge"
    """How `paper` fits its linear maps: in closed form, or by Adam on the RMSE."""
    epochs: int | None = None
    """Default: 1,000 for --fit adam, and 6 for the `chat` encoder."""
    members: int = 4
    """Networks in the `chat` encoder's ensemble."""
    without_kinds: str = ""
    """Kinds of near miss to keep from the `chat` encoder, to test its gate on them."""
    every_layer: bool = False
    """With --read-layer, still fit every cached layer, for the report's figures."""


def train(options: Options) -> None:
    with open_workspace(options.run, "train.encoder", options) as workspace:
        _train(workspace, options)
    log(f"Next: {workspace.run.command('eval.benchmark')}")
    if not workspace.run.recipe.reads_turn:
        log("`extract.dump --recipe chat` gives an encoder that reads far more reliably.")


def _train(workspace: Workspace, options: Options) -> None:
    run = workspace.run
    require_positive(epochs=options.epochs, members=options.members)
    if run.recipe.reads_turn and options.fit != Options.fit:
        raise UserError("--fit is for the `paper` recipe, and this run is `chat`.")
    if not run.recipe.reads_turn and (options.without_kinds or options.members != Options.members):
        raise UserError("--members and --without-kinds are for `chat`, and this run is `paper`.")
    layers = _candidate_layers(options, workspace)
    settings = {
        "read_layer": options.read_layer,
        "fit": options.fit,
        "epochs": options.epochs or (TURN_EPOCHS if run.recipe.reads_turn else LINEAR_EPOCHS),
        "members": options.members,
        "without_kinds": sorted(set(options.without_kinds.split(",")) - {""}),
        "seed": options.seed,
        "every_layer": options.every_layer or None,
    }
    if not options.overwrite and is_finished(
        run.encoder, settings, "Pass --overwrite to replace it and its decoders."
    ):
        log(f"{run.name} already holds this encoder.")
    else:
        _train_encoder(workspace, layers, settings)
    train_decoder(workspace, options, DEFAULT_VARIANT)
    # Kept until now, or --overwrite would train the encoder again after a kill in the fine-tune.
    workspace.finish("encoder")


def _candidate_layers(options: Options, workspace: Workspace) -> list[int]:
    run = workspace.run
    layers = cached = list(
        run.settings.token_layers if run.recipe.reads_turn else run.settings.layers
    )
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


def _train_encoder(workspace: Workspace, layers: list[int], settings: dict[str, Any]) -> None:
    run, cache, seed, epochs = workspace.run, workspace.cache, settings["seed"], settings["epochs"]
    # This also checks the model against the cache, before any long work.
    progress = workspace.unfinished("encoder", settings | {"layers": layers})
    codebook = Codebook.create(run.settings.data.trained_rules, run.recipe.places, seed)
    fit: Callable[[int, Path], tuple[Reader, dict[str, float]]]
    if run.recipe.reads_turn:
        members, without_kinds = settings["members"], settings["without_kinds"]
        fit = TurnStage(workspace, codebook, epochs, members, seed, without_kinds).fit
    else:
        fitter = LinearFitter.create(cache, codebook, settings["fit"], epochs, seed)
        fit = LinearStage(fitter, workspace.own_rules, run.recipe.threshold).fit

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
    save_reader(run, reader, record)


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
    run_command(train, Options)


if __name__ == "__main__":
    main()
