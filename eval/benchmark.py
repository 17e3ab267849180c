"""`python -m eval.benchmark`: score the block against the unaided model (section 5.1)."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from eval import figures, terminal
from eval.methods import Outcome, Runner, parse_methods
from eval.questions import load_negatives, load_problems
from vsa_jax.block.stored import load_writer
from vsa_jax.console import log, run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hardware import Device, Dtype
from vsa_jax.pipeline import Pipeline
from vsa_jax.problems.examples import Example
from vsa_jax.storage.checkpoint import RECORD
from vsa_jax.storage.files import changed_settings, read_record, write_json_lines, write_record
from vsa_jax.storage.run import DEFAULT_RUN, Run

TOKENS_AFTER_EXEMPLARS = 24
TOKENS_WITHOUT = 64


@dataclass(frozen=True)
class Options:
    """Score a trained block, and test its gate on turns that it should leave alone."""

    run: str = DEFAULT_RUN
    """A run folder, or `pretrained` for the packaged block."""
    data: str | None = None
    """A file in the authors' columns, `paper`, `lengths` or `wording`. Default: the test split."""
    methods: str = "standard,ns,oracle"
    """Any of standard, ns, oracle and ns:VARIANT."""
    negatives: tuple[str, ...] = ("near_misses", "non_math")
    """Files of prompts with no answers, or built-in sets. The bare flag gives none."""
    shots: Literal[0, 2] | None = None
    """Worked examples before each question. Default: 2 for `paper`, 0 for `chat`."""
    threshold: float | None = None
    """The similarity that opens the gate. Default: the recipe's."""
    limit: int | None = None
    """At most so many questions of each set, spread over its rules or kinds."""
    max_new_tokens: int | None = None
    """Default: 24 for `paper` after worked examples, else 64."""
    out: Path | None = None
    """Default: results.json in the run folder. The replies go beside it."""
    seed: int = 0
    batch_size: int = 32
    dtype: Dtype = "auto"
    device: Device = "auto"
    overwrite: bool = False
    """Replace earlier results."""


def benchmark(options: Options) -> None:
    require_positive(
        limit=options.limit, batch_size=options.batch_size, max_new_tokens=options.max_new_tokens
    )
    run, methods = Run(options.run), parse_methods(options.methods)
    exemplars = None if options.shots is None else options.shots > 0
    selection = options.limit, exemplars, options.seed
    problems = load_problems(run, options.data, *selection)
    negatives = {Path(s).name: load_negatives(run, s, *selection) for s in options.negatives}
    if len(negatives) < len(options.negatives):
        raise UserError("--negatives: two sets have the same file name. Rename one.")
    brief = run.recipe.exemplars and options.shots != 0
    max_new_tokens = options.max_new_tokens or (TOKENS_AFTER_EXEMPLARS if brief else TOKENS_WITHOUT)
    settings = {
        "methods": list(methods),
        "data": _digest(map(Example.to_json, problems)),
        "negatives": {name: _digest(map(Example.to_json, e)) for name, e in negatives.items()},
        "block": _digest(_records(run, methods.values())),
        "threshold": run.recipe.threshold if options.threshold is None else options.threshold,
        "max_new_tokens": max_new_tokens,
        "dtype": options.dtype,
    }
    folder = Path("runs", run.name) if run.is_packaged else run.folder
    out = options.out or folder / "results.json"
    if _is_finished(out, settings, options.overwrite):
        log(f"{out} already holds these results.")
    else:
        pipeline = Pipeline.load(run, options.threshold, options.device, options.dtype)
        runner = Runner(pipeline, options.batch_size, max_new_tokens)
        results, outcomes = _measure(run, runner, methods, problems, negatives)
        replies = out.with_suffix(".replies.jsonl")
        write_json_lines(replies, _reply_records(outcomes))
        write_record(out, {"settings": settings, **results})
        log(f"Wrote {out} and {replies}.")
    terminal.show(read_record(out))
    if run.settings.data.recipe == "paper":
        log("The paper's last-token encoder limits `ns`. `extract.dump --recipe chat` lifts that.")


def _digest(records: Iterable[dict[str, Any]]) -> str:
    return hashlib.sha256(json.dumps(list(records)).encode()).hexdigest()[:16]


def _records(run: Run, variants: Iterable[str | None]) -> Iterator[dict[str, Any]]:
    yield read_record(run.require(run.encoder, "train.encoder") / RECORD)
    for variant in filter(None, variants):
        yield read_record(run.trained_decoder(variant) / RECORD)


def _is_finished(out: Path, settings: dict[str, Any], overwrite: bool) -> bool:
    if out.is_dir():
        raise UserError(f"--out {out} is a folder. Name a file, such as {out / 'results.json'}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if overwrite or not out.exists():
        return False
    advice = "Choose another --out, or pass --overwrite."
    try:
        stored = read_record(out)["settings"]
    except (UserError, KeyError) as error:
        raise UserError(f"{out} holds something other than results. {advice}") from error
    if changed := changed_settings(stored, settings):
        raise UserError(f"{out} holds results for other {', '.join(changed)}. {advice}")
    return True


def _measure(
    run: Run,
    runner: Runner,
    methods: Mapping[str, str | None],
    problems: Sequence[Example],
    negatives: Mapping[str, Sequence[Example]],
) -> tuple[figures.Figures, list[tuple[str, str, Outcome]]]:
    """The figures, and each outcome with its method and its set."""
    writers = {m: load_writer(run, variant) if variant else None for m, variant in methods.items()}
    solved = runner.solve(problems, writers)
    trained = runner.pipeline.reader.codebook.rules
    results = {
        "model": run.settings.model.name,
        "recipe": run.settings.data.recipe,
        "dtype": str(runner.pipeline.llama.head.dtype),
        "trained_rules": trained,
        "methods": {method: figures.by_rule(group) for method, group in solved.items()},
        "summary": {method: figures.summary(group, trained) for method, group in solved.items()},
    }
    outcomes = [(method, "problems", o) for method, group in solved.items() for o in group]
    gated = next((method for method in methods if method.startswith("ns")), None)
    if gated and (writer := writers[gated]):
        probed = {name: runner.probe(examples, writer) for name, examples in negatives.items()}
        results["gate"] = figures.gate(solved[gated], probed)
        outcomes += [(gated, name, o) for name, group in probed.items() for o in group]
    return results, outcomes


def _reply_records(outcomes: Iterable[tuple[str, str, Outcome]]) -> Iterator[dict[str, Any]]:
    for method, source, outcome in outcomes:
        example = outcome.example
        yield {
            "method": method,
            "set": source,
            "question": example.question,
            "family": example.family,
            "problem": example.problem and asdict(example.problem),
            "solution": example.solution,
            "reply": outcome.reply,
            "fired": outcome.fired,
            "loss": outcome.loss,
            "trace": asdict(outcome.trace),
        }


def main() -> None:
    run_command(benchmark, Options)


if __name__ == "__main__":
    main()
