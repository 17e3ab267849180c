"""`python -m train.finetune`: fit a decoder to the trained encoder, and fine-tune it."""

from dataclasses import asdict, dataclass
from typing import Any

from train.cross_entropy import FineTuner, Schedule
from train.initial_decoder import initial_decoder
from train.objective import Objective
from train.stage import Workspace, is_finished, open_workspace
from train.start import decoders_to_keep
from vsa_jax.cli.command import run_command
from vsa_jax.cli.layers import parse_layers
from vsa_jax.errors import UserError, require_positive, require_seed
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import load_reader
from vsa_jax.recipes.decoder import Mix, Writer
from vsa_jax.recipes.stored import save_writer
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, RECORD
from vsa_jax.storage.snapshot import Snapshot


@dataclass(frozen=True)
class DecoderOptions(Schedule, ModelOptions):
    run: str = DEFAULT_RUN
    """The run folder."""
    write_layers: str | None = None
    """Default: the recipe's share of the depth, or the read layer if that is higher."""
    mix: str = "0.5"
    """The decoder's share of the new state, or `rms` for RMS-norm mixing with trained gains."""
    single_edit: bool = False
    """Edit the prompt's last token alone, as the paper does."""
    seed: int = 0
    overwrite: bool = False
    """Replace finished work. A new encoder deletes every decoder of the old one."""


@dataclass(frozen=True)
class Options(DecoderOptions):
    """Fit a decoder to the trained encoder, and fine-tune it through the frozen model."""

    name: str = DEFAULT_VARIANT
    """Keep this decoder beside the others; benchmark it as ns:NAME."""


def decoder_settings(
    options: DecoderOptions, workspace: Workspace, read_layer: int
) -> dict[str, Any]:
    """The options that shape the decoder, checked and with their defaults filled in."""
    schedule = {name: getattr(options, name) for name in asdict(Schedule())}
    positive = ("batch_size", "accumulate", "learning_rate", "validate_every", "patience")
    require_positive(**{name: schedule[name] for name in positive})
    if options.steps < 0:
        raise UserError("--steps must be 0 or more.")
    require_seed(options.seed)
    return schedule | {
        "write_layers": _write_layers(options.write_layers, workspace, read_layer),
        "mix": _mix(options.mix),
        "single_edit": options.single_edit,
        "seed": options.seed,
    }


def _write_layers(text: str | None, workspace: Workspace, read_layer: int) -> tuple[int, ...]:
    depth = workspace.files.config.num_hidden_layers
    text = text or str(max(read_layer, workspace.recipe.write_layer(depth)))
    layers = parse_layers(text, depth, "--write-layers")
    if layers[0] < read_layer:
        raise UserError(f"--write-layers: {layers[0]} is below the read layer, {read_layer}.")
    workspace.recipe.check_write_layers(workspace.run, layers)
    return layers


def _mix(text: str) -> Mix:
    if text == "rms":
        return "rms"
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 1:
        raise UserError(f"--mix must be `rms`, or a number above 0 and at most 1, not {text!r}.")
    return float(text)


def train_decoder(workspace: Workspace, options: DecoderOptions, variant: str) -> None:
    run = workspace.run
    encoder_record = read_record(run.require(run.encoder, "train.encoder") / RECORD)
    settings = decoder_settings(options, workspace, encoder_record["layer"])
    advice = "Use `python -m train.finetune` with --name to keep both, or with --overwrite."
    checkpoint = run.decoder(variant)
    if not options.overwrite and is_finished(checkpoint, settings, advice):
        log(f"{run.name} already holds this decoder.")
    else:
        _fit_and_tune(workspace, options, variant, settings, encoder_record)
    workspace.finish(f"decoder.{variant}")


def _fit_and_tune(
    workspace: Workspace,
    options: DecoderOptions,
    variant: str,
    settings: dict[str, Any],
    encoder_record: dict[str, Any],
) -> None:
    run, host, prompter = workspace.run, workspace.host, workspace.files.prompter
    reader, layers = load_reader(run, workspace.own_rules), settings["write_layers"]
    which_encoder = [encoder_record.get(key) for key in ("settings", "layer", "crc32")]
    progress = workspace.unfinished(f"decoder.{variant}", settings | {"encoder": which_encoder})
    training = workspace.training(encoder_record["settings"] | {"seed": options.seed})
    source = encoder_record["settings"].get("start_from")
    kept = decoders_to_keep(workspace, source, settings["mix"])
    decoders = {
        n: kept.get(n) or initial_decoder(workspace, training, reader, n, progress) for n in layers
    }
    tuned = FineTuner(Objective.for_writer(host, reader.codebook, layers[0]), run, prompter).tune(
        Writer(decoders, workspace.recipe.answer_code, settings["mix"], options.single_edit),
        options,
        options.seed,
        Snapshot(progress / "fine-tune.npz"),
    )
    if not tuned.curve:
        raise UserError("The loss is not finite before any training. Try --dtype float32.")
    name = variant if tuned.diverged_at is None else f"last-good-{variant}"
    record = {"command": workspace.command, "settings": settings, "curve": tuned.curve}
    writer = tuned.parameters
    if options.steps and writer.code == "groups":
        writer = writer.kept_to([*prompter.piece_ids(), ","], reader.codebook)
    save_writer(run, name, writer, record)
    if tuned.diverged_at is not None:
        raise UserError(
            f"The loss is not finite at step {tuned.diverged_at}. The best decoder before that "
            f"is kept as {name}, and no other is changed. Lower --learning-rate."
        )


def finetune(options: Options) -> None:
    with open_workspace(options.run, "train.finetune", options) as workspace:
        train_decoder(workspace, options, options.name)
    log(f"Next: {workspace.run.benchmark_command(f'ns:{options.name}')}")


def main() -> None:
    run_command(finetune, Options)


if __name__ == "__main__":
    main()
