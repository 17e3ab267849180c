"""The extraction's flags, checked and turned into the settings that a run records."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vsa_jax.console import log
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hardware import Device, Dtype
from vsa_jax.layers import parse_layers
from vsa_jax.problems.chat_data import with_spans
from vsa_jax.problems.examples import Example
from vsa_jax.problems.own_rules import OwnRule
from vsa_jax.problems.splits import DEFAULT_EXEMPLAR_POOL, DataSettings
from vsa_jax.problems.tables import read_placed_problems
from vsa_jax.recipes import RECIPES, RecipeName, default_layer
from vsa_jax.storage.model_files import DEFAULT_MODEL, ModelFiles
from vsa_jax.storage.run import DEFAULT_RUN, RunSettings, content_digest

# Well below the number of distinct three-digit problems, so that drawing always ends.
MAX_PROBLEMS_PER_RULE = 250_000


@dataclass(frozen=True)
class Options:
    """Draw the problems, and cache a LLaMA's hidden states on them."""

    run: str = DEFAULT_RUN
    """The run folder."""
    model: str = DEFAULT_MODEL
    """A hub id or a folder."""
    recipe: RecipeName | None = None
    """`paper` (default) follows the paper; `chat` (default with --rules) reads free wording."""
    layers: str | None = None
    """Where to cache the last token: 17, 0-31 or 4,8,16-20. Default: every layer."""
    token_layers: str | None = None
    """Where `chat` caches every token of the question. Default: 17/32 of the depth."""
    train_size: int | None = None
    """Default: the recipe's, as for the other two sizes."""
    validation_size: int | None = None
    test_size: int | None = None
    exemplar_pool: int = DEFAULT_EXEMPLAR_POOL
    """How many prefixes the training prompts share; 0 gives each its own."""
    hold_out: str | None = None
    """Rules that only the test split holds. Default: addition,division for `paper`."""
    data: Path | None = None
    """Train on these problems (CSV, TSV or JSON Lines) in place of drawn ones."""
    seed: int = 0
    batch_size: int = 32
    dtype: Dtype = "auto"
    device: Device = "auto"
    overwrite: bool = False
    """Replace the run's cache, and delete what was trained on it."""
    rules: Path | None = None
    """A Python file of your own rules, to train beside the recipe's."""
    revision: str | None = None
    """The hub model's branch, tag or commit."""
    shard: str | None = None
    """K/N: do share K (from 0) of N, as one job of an array. torchrun needs no flag."""


def _names(text: str, known: tuple[str, ...], flag: str) -> tuple[str, ...]:
    names = {name.strip() for name in text.split(",")} - {""}
    if unknown := sorted(names - set(known)):
        raise UserError(f"{flag}: {unknown[0]!r} is not one of {', '.join(known)}.")
    return tuple(name for name in known if name in names)


def data_settings(options: Options, own_rules: Sequence[OwnRule]) -> DataSettings:
    name = options.recipe or ("chat" if own_rules else "paper")
    recipe, own_names = RECIPES[name], tuple(rule.name for rule in own_rules)
    for rule in own_rules if name == "paper" else ():
        if not all(0 <= low <= high < 10**recipe.places for low, high in rule.ranges):
            raise UserError(f"`paper` takes operands of 0 to 999. For {rule.name}, use `chat`.")
    require_positive(
        train_size=options.train_size,
        validation_size=options.validation_size,
        test_size=options.test_size,
    )
    if options.exemplar_pool < 0:
        raise UserError("--exemplar-pool must be 0 or more.")
    hold_out = recipe.hold_out
    if options.hold_out is not None:
        hold_out = _names(options.hold_out, (*recipe.rules, *own_names), "--hold-out")
    data = DataSettings(
        name,
        options.train_size or recipe.train_size,
        options.validation_size or recipe.validation_size,
        options.test_size or recipe.test_size,
        options.exemplar_pool,
        hold_out,
        options.seed,
        own_names,
    )
    if not data.trained_rules:
        raise UserError("--hold-out leaves no rule to train on.")
    limit = MAX_PROBLEMS_PER_RULE * len(data.trained_rules)
    if data.train_size + data.validation_size + data.test_size > limit:
        raise UserError(f"The splits may hold {limit:,} problems in all. Lower --train-size.")
    return data


def fits(example: Example, data: DataSettings) -> bool:
    """Whether it is a problem whose operands the recipe can hold."""
    recipe, problem = RECIPES[data.recipe], example.problem
    lowest = 1 - 10**recipe.places if recipe.reads_turn else 0
    return bool(problem and all(lowest <= n < 10**recipe.places for n in (problem.x, problem.y)))


def own_examples(path: Path, data: DataSettings) -> list[Example]:
    rows, examples = read_placed_problems(path, data.own_rules), []
    for place, example in rows:
        if example.rule not in data.trained_rules:
            continue
        if not fits(example, data):
            raise UserError(
                f"{place}: an operand is out of range. `paper` takes 0 to 999, "
                "and `chat` up to 12 digits."
            )
        try:
            examples.append(with_spans(example) if RECIPES[data.recipe].reads_turn else example)
        except UserError as error:
            raise UserError(f"{place}: {error}") from error
    if not examples:
        raise UserError(f"{path} has no problem for {', '.join(data.trained_rules)}.")
    log(f"Using {len(examples)} of {len(rows)} rows; any others are of rules that do not train.")
    return examples


def run_settings(
    options: Options,
    data: DataSettings,
    files: ModelFiles,
    rules_code: bytes | None,
    own: Sequence[Example] | None,
) -> RunSettings:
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
        _data_digest(options.data, own) if options.data and own else None,
        shlex.join(["python", "-m", "extract.dump", *sys.argv[1:]]),
        content_digest(rules_code) if rules_code else None,
    )


def _data_digest(path: Path, examples: Sequence[Example]) -> str:
    """A pipe cannot be read twice."""
    return content_digest(path.read_bytes() if path.is_file() else repr(examples).encode())


def comparable(settings: RunSettings) -> dict[str, Any]:
    return asdict(settings.data) | {
        "model": settings.model.fingerprints,
        "layers": settings.layers,
        "token_layers": settings.token_layers,
        "data": settings.data_digest,
        "rules": settings.rules_digest,
    }
