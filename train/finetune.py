"""`python -m train.finetune`: fit a decoder to the trained encoder, and fine-tune it."""

from dataclasses import asdict, dataclass
from typing import Any

from train.cross_entropy import Objective, Schedule, fine_tune
from train.initial_decoder import initial_decoder
from train.linear_stage import LinearFitter
from train.stage import Workspace, is_finished
from vsa_jax.block.stored import load_reader, save_writer
from vsa_jax.block.writer import Mix, Writer
from vsa_jax.console import log, run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hardware import Device, Dtype
from vsa_jax.layers import parse_layers
from vsa_jax.recipes import default_layer
from vsa_jax.storage.checkpoint import RECORD
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, Run


@dataclass(frozen=True)
class DecoderOptions(Schedule):
    run: str = DEFAULT_RUN
    """The run folder."""
    write_layers: str | None = None
    """Default: 17/32 of the depth, or the read layer if that is higher."""
    mix: str = "0.5"
    """The decoder's share of the new state, or `rms` for RMS-norm mixing with trained gains."""
    single_edit: bool = False
    """Edit the prompt's last token alone, as the paper does."""
    seed: int = 0
    dtype: Dtype = "auto"
    device: Device = "auto"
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
    return schedule | {
        "write_layers": _write_layers(options.write_layers, workspace, read_layer),
        "mix": _mix(options.mix),
        "single_edit": options.single_edit,
        "seed": options.seed,
    }


def _write_layers(text: str | None, workspace: Workspace, read_layer: int) -> tuple[int, ...]:
    depth = workspace.files.config.num_hidden_layers
    text = text or str(max(read_layer, default_layer(depth)))
    layers = parse_layers(text, depth, "--write-layers")
    if layers[0] < read_layer:
        raise UserError(f"--write-layers: {layers[0]} is below the read layer, {read_layer}.")
    if missing := sorted(set(layers) - set(workspace.run.settings.layers)):
        raise UserError(
            f"--write-layers: layer {missing[0]} is not cached. Extract it with --layers."
        )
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
        return

    llama, prompter, reader = workspace.llama, workspace.files.prompter, load_reader(run)
    how = encoder_record["settings"]
    fitter = LinearFitter.create(
        workspace.cache, reader.codebook, how["fit"], how["epochs"], options.seed
    )
    layers = settings["write_layers"]
    decoders = {n: initial_decoder(fitter, reader, llama, prompter, n) for n in layers}
    writer, curve = fine_tune(
        Objective(llama, prompter, reader.codebook, layers[0]),
        Writer(decoders, run.recipe.answer_code, settings["mix"], options.single_edit),
        run.examples("train"),
        run.examples("validation"),
        options,
        options.seed,
    )
    record = {"command": workspace.command, "settings": settings, "curve": curve}
    save_writer(run, variant, writer, record)


def finetune(options: Options) -> None:
    run = Run(options.run)
    run.require_writable()
    run.require(run.manifest, "extract.dump")
    train_decoder(
        Workspace(run, "train.finetune", options.device, options.dtype), options, options.name
    )
    log(f"Next: python -m eval.benchmark --run {run.name} --methods ns:{options.name}")


def main() -> None:
    run_command(finetune, Options)


if __name__ == "__main__":
    main()
