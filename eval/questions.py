"""The questions that a benchmark asks."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from eval.expressions import draw_expressions
from vsa_jax.recipes import RECIPES, recipe_of
from vsa_jax.recipes.paper.examples import with_exemplars
from vsa_jax.recipes.splits import build_splits
from vsa_jax.storage.run import Run
from vsa_jax.tables.examples import Example
from vsa_jax.tables.problems import read_negatives, read_problems

BUILT_IN = {path.stem: path for path in (Path(__file__).parent / "sets").glob("*.jsonl")}
DRAWN = {"paper": "paper", "lengths": "chat"}


def load_problems(
    run: Run, source: str | None, limit: int | None, exemplars: bool | None, seed: int
) -> list[Example]:
    """A file or a built-in set; by default the run's test split, in its own conversations."""
    if source:
        return _in_context(run, spread(_read(run, source), limit), exemplars, seed)
    if run.cache.exists():
        examples = spread(run.examples("test"), limit)
    else:
        examples = spread(build_splits(run.settings.data, test_only=True)["test"], limit)
    if exemplars is None:
        return examples
    return _in_context(run, [replace(e, context=()) for e in examples], exemplars, seed)


def load_negatives(
    run: Run, source: str, limit: int | None, exemplars: bool | None, seed: int
) -> list[Example]:
    examples = spread(read_negatives(BUILT_IN.get(source, Path(source))), limit)
    return _in_context(run, examples, exemplars, seed)


def _read(run: Run, source: str) -> list[Example]:
    """`paper` and `lengths` are the two recipes' test problems, in each rule's plain wording."""
    if source == "expressions":
        return draw_expressions(run.settings.data.seed)
    if source not in DRAWN:
        path = BUILT_IN.get(source, Path(source))
        return read_problems(path, run.settings.data.own_rules, answers_suffice=True)
    settings = RECIPES[DRAWN[source]].data_settings(run.settings.data.seed)
    problems = (example.problem for example in build_splits(settings, test_only=True)["test"])
    return [Example(problem.question, problem) for problem in problems if problem]


def _in_context(
    run: Run, examples: Sequence[Example], exemplars: bool | None, seed: int
) -> list[Example]:
    if recipe_of(run).exemplars if exemplars is None else exemplars:
        pool = run.settings.data.held_out_pool(len(examples))
        return with_exemplars(examples, pool, Random(f"{seed}/benchmark"))
    return list(examples)


def spread(examples: Sequence[Example], limit: int | None) -> list[Example]:
    """At most `limit` examples, taken from each rule or kind in turn, in their own order."""
    examples = list(examples)
    seen: Counter[str] = Counter()
    turns = []
    for index, example in enumerate(examples):
        group = example.problem.rule if example.problem else example.family
        turns.append((seen[group], index))
        seen[group] += 1
    return [examples[index] for index in sorted(index for _, index in sorted(turns)[:limit])]
