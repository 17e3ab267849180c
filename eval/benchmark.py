"""`python -m eval.benchmark`: score the block against the unaided model (section 5.1)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Literal

from eval import figures, terminal
from eval.journal import open_journal
from eval.methods import Method, Runner, parse_methods, trained_digest
from eval.outcome import Outcome
from eval.questions import load_negatives, load_problems, spread
from eval.worked import figures as worked_figures
from eval.worked import measure as worked
from eval.worked.replies import Worked, Worker
from train.adapters import Lora
from vsa_jax.cli.command import run_command
from vsa_jax.cli.thinking import ThinkingOptions
from vsa_jax.errors import UserError, require_positive
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import uses_gguf
from vsa_jax.opening import choose_threshold
from vsa_jax.recipes import recipe_of
from vsa_jax.runtime.cluster import is_leader
from vsa_jax.runtime.console import log
from vsa_jax.runtime.jax_setup import start_jax
from vsa_jax.storage.files import (
    changed_settings,
    digest,
    file_checksum,
    read_record,
    write_json_lines,
    write_record,
)
from vsa_jax.storage.hub import open_run
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, Run
from vsa_jax.tables.examples import Example
from vsa_jax.tables.options import FileOptions

TOKENS_AFTER_EXEMPLARS = 24
TOKENS_WITHOUT = 64


@dataclass(frozen=True)
class Options(ModelOptions, FileOptions, ThinkingOptions):
    """Score a trained block, and test its gate on turns that it should leave alone."""

    run: str = DEFAULT_RUN
    """A run folder, or a packaged block such as `pretrained` or `pretrained-chat`."""
    data: str | None = None
    """A file of problems, or a built-in set: `everyday`, `expressions`, `wording`, `paper`,
    `lengths` or `word_problems`. Default: the test split."""
    methods: str = "standard,ns,oracle"
    """Any of standard, ns, oracle, cot, lora, ns:VARIANT and lora:VARIANT; for word problems,
    standard, ns, calculator and tools."""
    negatives: tuple[str, ...] | None = None
    """Files of prompts with no answers, or built-in sets. The bare flag gives none.
    Default: the recipe's near misses, and `non_math`; for `word_problems`, `no_calculation`."""
    shots: Literal[0, 2] | None = None
    """Worked examples before each question. Default: 2 for `paper`, else 0."""
    threshold: float | None = None
    """The similarity that opens the gate. Default: the block's own."""
    limit: int | None = None
    """At most so many questions of each set, spread over its rules or kinds."""
    max_new_tokens: int | None = None
    """Default: 24 for `paper` after worked examples, 256 for word problems, else 64."""
    out: Path | None = None
    """Default: results.json in the run folder. The replies go beside it."""
    seed: int = 0
    batch_size: int = 32
    overwrite: bool = False
    """Replace earlier results."""
    cot_limit: int = 500
    """At most so many of the problems for `cot`, which is slow."""
    cot_tokens: int = 384
    """The longest `cot` reply."""
    worked: bool = False
    """The data are word problems, to be worked step by step. `calculator` and `tools` imply it."""
    baselines: tuple[Path, ...] = ()
    """Earlier results on the same word problems. Their methods, but for `ns`, join these."""

    @property
    def is_worked(self) -> bool:
        implied = "calculator" in self.methods or "tools" in self.methods or self.baselines
        return self.worked or bool(implied) or self.data == "word_problems"


def benchmark(options: Options) -> None:
    positive = ("limit", "batch_size", "max_new_tokens", "cot_limit", "cot_tokens")
    require_positive(**{name: getattr(options, name) for name in positive})
    if options.is_worked:
        options = _for_word_problems(options)
    elif options.thinks is not None:
        raise UserError("--think and --no-think are for word problems. Add --worked.")
    if options.run == DEFAULT_RUN and uses_gguf(options) and not Run(DEFAULT_RUN).manifest.exists():
        options = replace(options, run=str(choose_run(None, options.model)))
    run, methods = open_run(options.run), parse_methods(options.methods)
    name = "results-worked.json" if options.worked else "results.json"
    out = options.out or run.results_folder / name
    run.load_rules(options.trust_rules)
    start_jax(options.device, options.distributed)
    writes_to_run = is_leader() and not run.is_packaged and out.resolve().is_relative_to(run.folder)
    with run.lock("benchmarks") if writes_to_run else nullcontext():
        _benchmark(run, methods, out, options)
    if is_leader():
        (worked_figures if options.worked else terminal).show(read_record(out))
    if caveat := recipe_of(run).caveat:
        log(caveat)


def _for_word_problems(options: Options) -> Options:
    methods = ",".join(worked.METHODS) if options.methods == Options.methods else options.methods
    if others := set(parse_methods(methods)) - set(worked.ALL_METHODS):
        known = ", ".join(worked.ALL_METHODS)
        raise UserError(f"--methods: {min(others)} is not for word problems. Use {known}.")
    usual = (
        ("no_calculation",)
        if "ns" in parse_methods(methods) and options.data in (None, "word_problems")
        else ()
    )
    return replace(
        options,
        worked=True,
        methods=methods,
        data=options.data or "word_problems",
        negatives=usual if options.negatives is None else options.negatives,
        max_new_tokens=options.max_new_tokens or worked.TOKENS,
        shots=0,
    )


def _benchmark(run: Run, methods: Mapping[str, Method], out: Path, options: Options) -> None:
    exemplars = None if options.shots is None else options.shots > 0
    selection = options.limit, exemplars, options.seed, options
    problems = load_problems(run, options.data, *selection)
    recipe = recipe_of(run)
    sources = (recipe.near_misses, "non_math") if options.negatives is None else options.negatives
    negatives = {Path(s).name: load_negatives(run, s, *selection) for s in sources}
    if len(negatives) < len(sources):
        raise UserError("--negatives: two sets have the same file name. Rename one.")
    brief = recipe.exemplars and options.shots != 0
    max_new_tokens = options.max_new_tokens or (TOKENS_AFTER_EXEMPLARS if brief else TOKENS_WITHOUT)
    settings = {
        "methods": list(methods),
        "data": _digest(problems),
        "negatives": {name: _digest(examples) for name, examples in negatives.items()},
        "block": trained_digest(run, methods.values()),
        "threshold": choose_threshold(run, options.threshold),
        "max_new_tokens": max_new_tokens,
        "dtype": options.dtype,
        "gguf": Path(str(options.model)).name if uses_gguf(options) else None,
        "cot": [options.cot_limit, options.cot_tokens] if "cot" in methods else None,
        "worked": options.worked or None,
        "writer": options.writer,
        "no_audit": options.no_audit or None,
        "think": options.thinks,
        "baselines": [path.name for path in options.baselines] or None,
    }
    if _is_finished(out, settings, options.overwrite):
        log(f"{out} already holds these results.")
        return
    earlier: dict[str, list[Worked]] = {}
    for path in options.baselines:
        earlier |= worked.read_baselines(path, settings | {"model": run.settings.model.name})
    pipeline = Pipeline.load(run, DEFAULT_VARIANT, options.threshold, options)
    how = [settings, options.batch_size, pipeline.host.dtype, options.backend]
    with open_journal(out, how) as journal:
        records: Iterable[dict[str, Any]]
        if options.worked:
            worker = Worker(pipeline, journal, options.batch_size, options.thinks)
            results, records = worked.measure(
                worker, methods, problems, negatives, max_new_tokens, earlier
            )
        else:
            runner = Runner(pipeline, journal, options.batch_size, max_new_tokens)
            results, outcomes = _measure(run, runner, methods, problems, negatives, options)
            records = _reply_records(outcomes)
        if is_leader():
            replies = out.with_suffix(".replies.jsonl")
            write_json_lines(replies, records)
            source = {"model": run.settings.model.name, "recipe": recipe.name}
            source["dtype"] = pipeline.host.dtype
            results["replies_crc32"] = file_checksum(replies)
            write_record(out, {"settings": settings, **source, **results})
            log(f"Wrote {out} and {replies}.")


def _digest(examples: Iterable[Example]) -> str:
    return digest([example.to_json() for example in examples])


def _is_finished(out: Path, settings: dict[str, Any], overwrite: bool) -> bool:
    if out.is_dir():
        raise UserError(f"--out {out} is a folder. Name a file, such as {out / 'results.json'}.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if overwrite or not out.exists():
        return False
    advice = "Choose another --out, or pass --overwrite."
    try:
        stored = read_record(out)
        stored_settings = stored["settings"]
    except UserError as error:
        raise UserError(f"{out} holds no results that can be read. {advice} {error}") from error
    if changed := changed_settings(stored_settings, settings):
        raise UserError(f"{out} holds results for other {', '.join(changed)}. {advice}")
    replies, checksum = out.with_suffix(".replies.jsonl"), stored.get("replies_crc32")
    if checksum is not None and replies.exists() and file_checksum(replies) != checksum:
        raise UserError(f"{replies} is truncated or damaged. {advice}")
    return True


def _measure(
    run: Run,
    runner: Runner,
    methods: Mapping[str, Method],
    problems: Sequence[Example],
    negatives: Mapping[str, Sequence[Example]],
    options: Options,
) -> tuple[figures.Figures, list[tuple[str, str, Outcome]]]:
    """The figures, and each outcome with its method and its set."""
    parts = {
        name: method.load(run, options.writer) for name, method in methods.items() if name != "cot"
    }
    solved = runner.solve(problems, parts) if parts else {}
    if "cot" in methods:
        solved |= runner.reason(spread(problems, options.cot_limit), options.cot_tokens)
    solved = {name: solved[name] for name in methods}
    trained = runner.pipeline.block.reader.rule_names
    results = {
        "trained_rules": trained,
        "methods": {method: figures.by_rule(group) for method, group in solved.items()},
        "summary": {method: figures.summary(group, trained) for method, group in solved.items()},
        "cost": {method: figures.cost(group) for method, group in solved.items()},
    }
    outcomes = [(method, "problems", o) for method, group in solved.items() for o in group]
    gated = next((method for method in methods if method.startswith("ns")), None)
    if gated and not isinstance(writer := parts[gated], Lora):
        probed = {name: runner.probe(name, group, writer) for name, group in negatives.items()}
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
            "trace": outcome.trace.to_json(),
        }


def main() -> None:
    run_command(benchmark, Options)


if __name__ == "__main__":
    main()
