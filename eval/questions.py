"""The questions that a benchmark asks."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random

from eval.expressions import draw_expressions
from vsa_jax.recipes import RECIPES, recipe_of
from vsa_jax.recipes.paper.examples import with_exemplars
from vsa_jax.recipes.splits import build_splits
from vsa_jax.storage.run import Run
from vsa_jax.tables.examples import Example
from vsa_jax.tables.options import PLAIN, FileOptions
from vsa_jax.tables.problems import negatives, placed_problems

BUILT_IN = {path.stem: path for path in (Path(__file__).parent / "sets").glob("*.jsonl")}
DRAWN = {"paper": "paper", "lengths": "chat"}


def load_problems(
    run: Run,
    source: str | None,
    limit: int | None,
    exemplars: bool | None,
    seed: int,
    options: FileOptions = PLAIN,
) -> list[Example]:
    """A file or a built-in set; by default the run's test split, in its own conversations."""
    if source:
        return _in_context(run, spread(_read(run, source, options), limit), exemplars, seed)
    if run.cache.exists():
        examples = spread(run.examples("test"), limit)
    else:
        examples = spread(build_splits(run.settings.data, test_only=True)["test"], limit)
    if exemplars is None:
        return examples
    return _in_context(run, [replace(e, context=()) for e in examples], exemplars, seed)


def load_negatives(
    run: Run,
    source: str,
    limit: int | None,
    exemplars: bool | None,
    seed: int,
    options: FileOptions = PLAIN,
) -> list[Example]:
    examples = spread(negatives(*_file(source, options)), limit)
    return _in_context(run, examples, exemplars, seed)


def _file(source: str, options: FileOptions) -> tuple[Path, FileOptions]:
    """The flags describe the user's files, not the built-in sets."""
    return (BUILT_IN[source], PLAIN) if source in BUILT_IN else (Path(source), options)


def _read(run: Run, source: str, options: FileOptions) -> Iterable[Example]:
    """`paper` and `lengths` are the two recipes' test problems, in each rule's plain wording."""
    if source == "expressions":
        return draw_expressions(run.settings.data.seed)
    if source not in DRAWN:
        path, options = _file(source, options)
        placed = placed_problems(path, run.settings.data.own_rules, True, options)
        return (example for _, example in placed)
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


def spread(examples: Iterable[Example], limit: int | None) -> list[Example]:
    """At most `limit` examples, taken from each rule or kind in turn, in their own order."""
    if limit is None:
        return list(examples)
    seen: Counter[str] = Counter()

    def turns() -> Iterator[tuple[int, int, Example]]:
        for index, example in enumerate(examples):
            group = example.problem.rule if example.problem else example.family
            seen[group] += 1
            yield seen[group], index, example

    taken = heapq.nsmallest(limit, turns())  # keeps no more than that of a large file
    return [example for _, _, example in sorted(taken, key=lambda turn: turn[1])]
