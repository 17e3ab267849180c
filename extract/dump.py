"""`python -m extract.dump`: draw the problems, and cache the model's states on them."""

import hashlib
import shlex
import sys
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vsa_jax.console import log, run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hardware import Device, Dtype
from vsa_jax.layers import parse_layers
from vsa_jax.problems.examples import Example
from vsa_jax.problems.splits import DataSettings, build_splits
from vsa_jax.problems.tables import read_problems, write_problems
from vsa_jax.recipes import RECIPES, RecipeName, default_layer
from vsa_jax.storage.cache import STATES_FILE, create_cache
from vsa_jax.storage.files import changed_settings, remove, staged, write_json_lines
from vsa_jax.storage.model_files import DEFAULT_MODEL, ModelFiles, find_model
from vsa_jax.storage.run import DEFAULT_RUN, Run, RunSettings

# Well below the number of distinct three-digit problems, so that drawing always ends.
MAX_PROBLEMS_PER_RULE = 250_000


@dataclass(frozen=True)
class Options:
    """Draw the problems, and cache a LLaMA's hidden states on them."""

    run: str = DEFAULT_RUN
    """The run folder."""
    model: str = DEFAULT_MODEL
    """A hub id or a folder."""
    recipe: RecipeName = "paper"
    """`paper` follows the paper; `chat` reads questions as people type them."""
    layers: str | None = None
    """Where to cache the last token: 17, 0-31 or 4,8,16-20. Default: every layer."""
    token_layers: str | None = None
    """Where `chat` caches every token of the question. Default: 17/32 of the depth."""
    train_size: int | None = None
    """Default: the recipe's, as for the other two sizes."""
    validation_size: int | None = None
    test_size: int | None = None
    exemplar_pool: int = 2000
    """How many prefixes the training prompts share; 0 gives each its own."""
    hold_out: str | None = None
    """Rules that only the test split holds. Default: addition,division for `paper`."""
    data: Path | None = None
    """Train on these problems (the authors' CSV) in place of drawn ones."""
    seed: int = 0
    batch_size: int = 32
    dtype: Dtype = "auto"
    device: Device = "auto"
    overwrite: bool = False
    """Replace the run's cache, and delete what was trained on it."""


def dump(options: Options) -> None:
    run = Run(options.run)
    run.require_writable()
    _require_own_folder(run)
    require_positive(batch_size=options.batch_size)
    data = _data_settings(options)
    own = _own_examples(options.data, data) if options.data else None
    files = find_model(options.model)
    settings = _run_settings(options, data, files)
    if not options.overwrite and _is_finished(run, settings):
        log(f"{run.name} already holds this cache.")
    else:
        _extract(run, settings, build_splits(data, own), files, options)
    log(f"Next: python -m train.encoder --run {run.name}")
    if options.recipe == "paper":
        log("For free wording and 12-digit operands, use --recipe chat (see docs/chat.md).")


def _names(text: str, known: tuple[str, ...], flag: str) -> tuple[str, ...]:
    names = {name.strip() for name in text.split(",")} - {""}
    if unknown := sorted(names - set(known)):
        raise UserError(f"{flag}: {unknown[0]!r} is not one of {', '.join(known)}.")
    return tuple(name for name in known if name in names)


def _data_settings(options: Options) -> DataSettings:
    recipe = RECIPES[options.recipe]
    require_positive(
        train_size=options.train_size,
        validation_size=options.validation_size,
        test_size=options.test_size,
    )
    if options.exemplar_pool < 0:
        raise UserError("--exemplar-pool must be 0 or more.")
    hold_out = recipe.hold_out
    if options.hold_out is not None:
        hold_out = _names(options.hold_out, recipe.rules, "--hold-out")
    data = DataSettings(
        options.recipe,
        options.train_size or recipe.train_size,
        options.validation_size or recipe.validation_size,
        options.test_size or recipe.test_size,
        options.exemplar_pool,
        hold_out,
        options.seed,
    )
    if not data.trained_rules:
        raise UserError("--hold-out leaves no rule to train on.")
    limit = MAX_PROBLEMS_PER_RULE * len(data.trained_rules)
    if data.train_size + data.validation_size + data.test_size > limit:
        raise UserError(f"The splits may hold {limit:,} problems in all. Lower --train-size.")
    return data


def _fits(example: Example, data: DataSettings) -> bool:
    """Whether it is a problem whose operands the recipe can hold."""
    recipe, problem = RECIPES[data.recipe], example.problem
    lowest = 1 - 10**recipe.places if recipe.reads_turn else 0
    return bool(problem and all(lowest <= n < 10**recipe.places for n in (problem.x, problem.y)))


def _own_examples(path: Path, data: DataSettings) -> list[Example]:
    rows = read_problems(path)
    examples = [row for row in rows if row.problem and row.problem.rule in data.trained_rules]
    if misfit := next((example for example in examples if not _fits(example, data)), None):
        raise UserError(
            f"{path}: {misfit.question!r} has an operand out of range. `paper` takes 0 to 999, "
            "and `chat` up to 12 digits."
        )
    if not examples:
        raise UserError(f"{path} has no problem for {', '.join(data.trained_rules)}.")
    log(f"Using {len(examples)} of {len(rows)} rows; any others are of rules that do not train.")
    return examples


def _run_settings(options: Options, data: DataSettings, files: ModelFiles) -> RunSettings:
    depth = files.config.num_hidden_layers
    layers = parse_layers(options.layers or f"0-{depth - 1}", depth, "--layers")
    token_layers: tuple[int, ...] = ()
    if RECIPES[data.recipe].reads_turn:
        text = options.token_layers or str(default_layer(depth))
        token_layers = parse_layers(text, depth, "--token-layers")
    elif options.token_layers:
        raise UserError("--token-layers needs --recipe chat: `paper` reads the last token alone.")
    return RunSettings(
        files.identity,
        data,
        # The decoder is fitted to the states of the layer that it writes.
        tuple(sorted({*layers, *token_layers, default_layer(depth)})),
        token_layers,
        hashlib.sha256(options.data.read_bytes()).hexdigest()[:16] if options.data else None,
        shlex.join(["python", "-m", "extract.dump", *sys.argv[1:]]),
    )


def _comparable(settings: RunSettings) -> dict[str, Any]:
    return asdict(settings.data) | {
        "model": settings.model.fingerprints,
        "layers": settings.layers,
        "token_layers": settings.token_layers,
        "data": settings.data_digest,
    }


def _require_own_folder(run: Run) -> None:
    """Extraction replaces these folders, so they must not be someone else's."""
    for path in (run.encoder, run.decoders, run.cache):
        if path.exists() and not run.manifest.exists() and not (run.cache / STATES_FILE).exists():
            raise UserError(f"{path} is not part of a run. Choose another --run.")


def _is_finished(run: Run, settings: RunSettings) -> bool:
    if not run.manifest.exists():
        return False
    if changed := changed_settings(_comparable(run.settings), _comparable(settings)):
        raise UserError(
            f"{run.name} was extracted with another {', '.join(changed)}. "
            "Choose another --run, or pass --overwrite to replace it."
        )
    return (run.cache / STATES_FILE).exists()


def _extract(
    run: Run,
    settings: RunSettings,
    splits: dict[str, list[Example]],
    files: ModelFiles,
    options: Options,
) -> None:
    from extract.states import extract_split, load_model  # torch takes seconds to import

    model = load_model(files, options.device, options.dtype)
    dtype = str(model.dtype).removeprefix("torch.")
    frequencies = model.rotary_emb.inv_freq.float().cpu().numpy()
    with staged(run.cache) as folder:
        folder.mkdir()
        for split, examples in splits.items():
            write_json_lines(folder / f"{split}.jsonl", (e.to_json() for e in examples))
            write_problems(
                folder / f"{split}.csv", [e for e in examples if _fits(e, settings.data)]
            )
        with create_cache(folder / STATES_FILE, settings.model, dtype, frequencies) as cache:
            for split in ("validation", "train"):
                extract_split(
                    model, files, settings, splits[split], cache, split, options.batch_size
                )
        if options.overwrite:
            for stale in (run.manifest, run.decoders, run.encoder):
                remove(stale)
    run.record(settings)


def main() -> None:
    run_command(dump, Options)


if __name__ == "__main__":
    main()
