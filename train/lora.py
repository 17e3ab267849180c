"""`python -m train.lora`: the fine-tuned baselines (section 5.4), on the run's own data."""

import math
from dataclasses import dataclass
from typing import Any

import jax

from train.adapters import Lora, LoraKind, require_flax, save_lora
from train.cross_entropy import FineTuner, Schedule, Tuned, lowest_loss
from train.objective import Objective
from train.stage import Workspace, is_finished, open_workspace
from vsa_jax.cli.command import run_command
from vsa_jax.cli.layers import parse_layers
from vsa_jax.errors import UserError, require_positive, require_seed
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, RECORD, Run
from vsa_jax.storage.snapshot import Snapshot

RANKS = {"bottleneck": 2048, "attention": 16}
LEARNING_RATES = {"bottleneck": (1e-5, 1e-4, 1e-3), "attention": (1e-4, 5e-4, 2e-3)}
FEWEST_EXAMPLES = 2000
VALIDATIONS = 5
MAX_RANK = 16_384


@dataclass(frozen=True)
class Options(ModelOptions):
    """Train a LoRA baseline at several learning rates, and keep the best on validation."""

    run: str = DEFAULT_RUN
    """The run folder."""
    kind: LoraKind = "bottleneck"
    """The paper's map in the block's place, or the usual adapters on attention's projections."""
    name: str | None = None
    """Benchmark it as lora:NAME. Default: plain `lora`, or `lora:attention` for that kind."""
    rank: int | None = None
    """Default: 2048 for the bottleneck, 16 for attention."""
    layer: int | None = None
    """The bottleneck's. Default: where the block writes."""
    examples: int | None = None
    """Seen at each learning rate. Default: as many as the block's fine-tune, and 2,000 or more."""
    learning_rates: tuple[float, ...] = ()
    """Default: three that suit the kind."""
    batch_size: int = 16
    seed: int = 0
    overwrite: bool = False
    """Replace a finished LoRA of this name."""


def _settings(options: Options, workspace: Workspace) -> dict[str, Any]:
    require_positive(rank=options.rank, examples=options.examples, batch_size=options.batch_size)
    require_positive(learning_rates=min(options.learning_rates, default=None))
    require_seed(options.seed)
    if (options.rank or 0) > MAX_RANK:
        raise UserError(f"--rank may be {MAX_RANK:,} at most.")
    if options.kind == "attention" and options.layer is not None:
        raise UserError("--layer is for the bottleneck: attention adapters are in every layer.")
    depth = workspace.files.config.num_hidden_layers
    layer, examples = _block_budget(workspace.run, workspace.recipe.write_layer(depth))
    if options.layer is not None:
        (layer,) = parse_layers(str(options.layer), depth, "--layer")
    return {
        "kind": options.kind,
        "rank": options.rank or RANKS[options.kind],
        "layer": layer if options.kind == "bottleneck" else None,
        "examples": options.examples or max(examples, FEWEST_EXAMPLES),
        "learning_rates": options.learning_rates or LEARNING_RATES[options.kind],
        "batch_size": options.batch_size,
        "seed": options.seed,
    }


def _block_budget(run: Run, usual_layer: int) -> tuple[int, int]:
    """Where the block writes, and how many examples its fine-tune saw."""
    if not run.decoder(DEFAULT_VARIANT).exists():
        return usual_layer, 0
    record = read_record(run.decoder(DEFAULT_VARIANT) / RECORD)
    how, steps = record["settings"], record["curve"][-1]["step"]
    return how["write_layers"][0], steps * how["batch_size"] * how["accumulate"]


def _train(workspace: Workspace, variant: str, settings: dict[str, Any]) -> None:
    host, seed, batch_size = require_flax(workspace.host), settings["seed"], settings["batch_size"]
    kind, rank, layer = settings["kind"], settings["rank"], settings["layer"]
    start = Lora.create(host.llama, kind, rank, layer, jax.random.key(seed))
    tuner = FineTuner(Objective.for_lora(host, start), workspace.run, workspace.files.prompter)
    steps = math.ceil(settings["examples"] / batch_size)
    folder = workspace.unfinished(f"lora.{variant}", settings)
    tried: dict[float, Tuned] = {}
    for rate in settings["learning_rates"]:
        log(f"Learning rate {rate:g}, on {steps * batch_size:,} examples.")
        schedule = Schedule(
            steps=steps,
            batch_size=batch_size,
            learning_rate=rate,
            validate_every=math.ceil(steps / VALIDATIONS),
            patience=VALIDATIONS + 1,
            target_loss=0,
        )
        tuned = tuner.tune(start, schedule, seed, Snapshot(folder / f"rate_{rate:g}.npz"))
        if tuned.diverged_at is None:
            tried[rate] = tuned
        else:
            log(f"warning: the loss is not finite at step {tuned.diverged_at}; this rate is out.")
    if not tried:
        raise UserError("The loss was not finite at any rate. Give lower --learning-rates.")
    rate = min(tried, key=lambda rate: lowest_loss(tried[rate].curve))
    log(f"Keeping learning rate {rate:g}.")
    record = {
        "command": workspace.command,
        "settings": settings,
        "learning_rate": rate,
        "curve": tried[rate].curve,
        "tried": {f"{rate:g}": lowest_loss(tuned.curve) for rate, tuned in tried.items()},
    }
    save_lora(workspace.run, variant, tried[rate].parameters, record)


def train(options: Options) -> None:
    variant = options.name or (DEFAULT_VARIANT if options.kind == "bottleneck" else options.kind)
    with open_workspace(options.run, "train.lora", options) as workspace:
        run, settings = workspace.run, _settings(options, workspace)
        checkpoint, advice = run.lora(variant), "Pass --name to keep both, or --overwrite."
        if not options.overwrite and is_finished(checkpoint, settings, advice):
            log(f"{run.name} already holds this LoRA.")
        else:
            _train(workspace, variant, settings)
        workspace.finish(f"lora.{variant}")
    method = "lora" if variant == DEFAULT_VARIANT else f"lora:{variant}"
    log(f"Next: {run.benchmark_command(method)}")


def main() -> None:
    run_command(train, Options)


if __name__ == "__main__":
    main()
