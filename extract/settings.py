"""The extraction's flags, checked and turned into the settings that a run records."""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from vsa_jax.cli.layers import parse_layers
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.files import DEFAULT_MODEL, ModelFiles
from vsa_jax.recipes import RECIPES, choose_recipe
from vsa_jax.recipes.recipe import Recipe
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import Device, Dtype
from vsa_jax.storage.files import changed_settings
from vsa_jax.storage.run import DEFAULT_RUN, content_digest
from vsa_jax.storage.settings import DEFAULT_EXEMPLAR_POOL, DataSettings, RunSettings
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.tables.examples import Example
from vsa_jax.tables.options import PLAIN, FileOptions
from vsa_jax.tables.problems import placed_problems

# Well below the number of distinct three-digit problems, so that drawing always ends.
MAX_PROBLEMS_PER_RULE = 250_000
WORKED_SIZES = range(20, 1_000_001)


@dataclass(frozen=True)
class Options(FileOptions):
    """Draw the problems, and cache a model's hidden states on them."""

    run: str = DEFAULT_RUN
    """The run folder."""
    model: str = DEFAULT_MODEL
    """A hub id or a folder."""
    recipe: str | None = None
    """`paper` (default) follows the paper; `chat` (default with --rules) reads two integers in
    free wording; `reason` reads whole expressions, as the packaged block does."""
    layers: str | None = None
    """Where to cache the last token: 17, 0-31 or 4,8,16-20. Default: the recipe's."""
    token_layers: str | None = None
    """Where to cache every token of the question, if the recipe reads them all."""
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
    worked_size: int | None = None
    """Worked replies, from which `reason` learns to fire inside a reply. 0 leaves that out."""


def _names(text: str, known: tuple[str, ...], flag: str) -> tuple[str, ...]:
    names = {name.strip() for name in text.split(",")} - {""}
    if unknown := sorted(names - set(known)):
        raise UserError(f"{flag}: {unknown[0]!r} is not one of {', '.join(known)}.")
    return tuple(name for name in known if name in names)


def data_settings(options: Options, own_rules: Sequence[OwnRule]) -> DataSettings:
    recipe = choose_recipe(options.recipe, bool(own_rules))
    own_names = tuple(rule.name for rule in own_rules)
    train_size, validation_size, test_size = recipe.sizes
    for rule in own_rules:
        if not all(bound in recipe.operands for bounds in rule.ranges for bound in bounds):
            raise UserError(f"{rule.name}: {_operand_limit(recipe)}")
    require_positive(
        train_size=options.train_size,
        validation_size=options.validation_size,
        test_size=options.test_size,
    )
    if options.exemplar_pool < 0:
        raise UserError("--exemplar-pool must be 0 or more.")
    worked_size = recipe.worked_size if options.worked_size is None else options.worked_size
    if worked_size and not recipe.worked_size:
        raise UserError(f"--worked-size is not for the `{recipe.name}` recipe.")
    if worked_size and worked_size not in WORKED_SIZES:
        raise UserError(f"--worked-size must be 0, or {WORKED_SIZES[0]} to {WORKED_SIZES[-1]:,}.")
    hold_out = recipe.hold_out
    if options.hold_out is not None:
        hold_out = _names(options.hold_out, (*recipe.rules, *own_names), "--hold-out")
    data = DataSettings(
        recipe.name,
        options.train_size or train_size,
        options.validation_size or validation_size,
        options.test_size or test_size,
        options.exemplar_pool,
        hold_out,
        options.seed,
        recipe.rules,
        own_names,
        worked_size,
    )
    if not data.trained_rules:
        raise UserError("--hold-out leaves no rule to train on.")
    limit = MAX_PROBLEMS_PER_RULE * len(data.trained_rules)
    if data.train_size + data.validation_size + data.test_size > limit:
        raise UserError(f"The splits may hold {limit:,} problems in all. Lower --train-size.")
    return data


def _operand_limit(recipe: Recipe) -> str:
    lowest, highest = recipe.operands[0], recipe.operands[-1]
    return f"an operand is out of range: `{recipe.name}` takes {lowest:,} to {highest:,}."


def own_examples(path: Path, data: DataSettings, options: FileOptions = PLAIN) -> list[Example]:
    recipe = RECIPES[data.recipe]
    rows, examples = 0, []
    for place, example in placed_problems(path, data.own_rules, options=options):
        rows += 1
        if example.rule not in data.trained_rules:
            continue
        if not recipe.holds(example):
            raise UserError(f"{place}: {_operand_limit(recipe)}")
        try:
            examples.append(recipe.label(example))
        except UserError as error:
            raise UserError(f"{place}: {error}") from error
    if not examples:
        raise UserError(f"{path} has no problem for {', '.join(data.trained_rules)}.")
    log(f"Using {len(examples)} of {rows} rows; any others are of rules that do not train.")
    return examples


def run_settings(
    options: Options,
    data: DataSettings,
    files: ModelFiles,
    rules_code: bytes | None,
    own: Sequence[Example] | None,
) -> RunSettings:
    depth = files.config.num_hidden_layers
    layers, token_layers = RECIPES[data.recipe].cached_layers(
        depth,
        parse_layers(options.layers, depth, "--layers") if options.layers else None,
        parse_layers(options.token_layers, depth, "--token-layers")
        if options.token_layers
        else None,
    )
    return RunSettings(
        files.identity,
        data,
        tuple(sorted({*layers, *token_layers})),
        token_layers,
        _data_digest(options.data, own) if options.data and own else None,
        shlex.join(["python", "-m", "extract.dump", *sys.argv[1:]]),
        content_digest(rules_code) if rules_code else None,
    )


def _data_digest(path: Path, examples: Sequence[Example]) -> str:
    """Of the file's bytes, or of its rows if it is a pipe, which cannot be read twice."""
    return content_digest(path.read_bytes() if path.is_file() else repr(examples).encode())


def comparable(settings: RunSettings) -> dict[str, Any]:
    return asdict(settings.data) | {
        "model": settings.model.fingerprints,
        "layers": settings.layers,
        "token_layers": settings.token_layers,
        "data": settings.data_digest,
        "rules": settings.rules_digest,
    }


def differences(stored: RunSettings, wanted: RunSettings) -> list[str]:
    """The settings in which two extractions differ. A stored run keeps its own list of rules."""
    changed = changed_settings(comparable(stored), comparable(wanted))
    other_model = ["model"] if stored.model.differences(wanted.model.fingerprints) else []
    return [name for name in changed if name not in ("model", "built_in_rules")] + other_model
