"""`python -m eval.answers`: how many questions a block answers rightly, and how many wrongly.

An answer is written for certain once it is read, so only the layers below the read layer are run,
unless a question's reply has been begun.
"""

import gzip
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from eval.questions import BUILT_IN
from eval.text_answers import Question, gives, is_same, read_questions
from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.trace import Trace
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.lm import NeurosymbolicLM
from vsa_jax.opening import open_trained
from vsa_jax.runtime.console import track
from vsa_jax.storage.files import staged, write_record
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.tables.options import PLAIN, FileOptions
from vsa_jax.text.messages import conversation

BATCH = 24
BEGUN_TOKENS = 24
ALONE_TOKENS = 48
ALONE_AT_ONCE = 96
BRIEFLY = "Give only the answer."
SETS = ("skills", "stories", "traps", "everyday", "look_alikes", "wording", "prose")

Record = dict[str, Any]
Blocks = Mapping[str, TrainedBlock]
Traces = Iterator[tuple[int, str, Trace]]
"""Each with its question's row, and its block's name."""


@dataclass(frozen=True)
class Options(ModelOptions, FileOptions):
    """Count right, wrong and declined answers, with the audit and without it."""

    out: Path
    """The figures, as JSON. Every answer goes beside it, compressed."""
    data: tuple[str, ...] = SETS
    """Built-in sets, or JSON Lines with `question`, `answer`, `kind` and `begun`."""
    run: str = PRETRAINED
    threshold: float | None = None
    """By default, the block's own."""
    in_apps: bool = False
    """Ask each question under one of the system prompts of `app_prompts`, in turn."""
    alone: int = 0
    """Also have the model alone answer so many questions of each kind."""


def measure(options: Options) -> None:
    require_positive(alone=options.alone or None)
    if options.out.exists():
        raise UserError(f"{options.out} exists. Choose another --out.")
    sets = {
        Path(name).stem: read_questions(
            BUILT_IN.get(name, Path(name)), PLAIN if name in BUILT_IN else options
        )
        for name in options.data
    }
    if options.in_apps:
        sets = {name: [*_in_apps(questions)] for name, questions in sets.items()}
    run = open_trained(options.run, DEFAULT_VARIANT)
    pipeline = Pipeline.load(run, DEFAULT_VARIANT, options.threshold, options)
    records = {name: _read(pipeline, name, questions) for name, questions in sets.items()}
    for name, questions in sets.items() if options.alone else ():
        _ask_alone(NeurosymbolicLM(pipeline), questions, records[name], options.alone)
    figures = {name: _figures(own) for name, own in records.items()}
    with staged(options.out.with_suffix(".answers.jsonl.gz")) as path:
        lines = (json.dumps(record) + "\n" for own in records.values() for record in own)
        path.write_bytes(gzip.compress("".join(lines).encode(), mtime=0))
    settings = {"dtype": pipeline.host.dtype, "threshold": pipeline.block.threshold}
    write_record(options.out, {"block": run.name, **settings, "sets": figures})
    _show(figures)


def _in_apps(questions: Sequence[Question]) -> Iterator[Question]:
    lines = BUILT_IN["app_prompts"].read_text(encoding="utf-8").splitlines()
    for index, question in enumerate(questions):
        app = json.loads(lines[index % len(lines)])
        system = {"role": "system", "content": app["system"]}
        yield question._replace(messages=[system, *question.messages])


def _read(pipeline: Pipeline, name: str, questions: Sequence[Question]) -> list[Record]:
    records: list[Record] = [
        {"set": name, "kind": own.kind, "question": own.messages[-1 - own.is_begun]["content"]}
        | ({"begun": own.messages[-1]["content"]} if own.is_begun else {})
        | {"accepted": own.accepted}
        for own in questions
    ]
    blocks = {"audited": pipeline.block, "bare": replace(pipeline.block, audit=False)}
    for traces in (_of_turns, _of_begun_replies):
        for row, method, trace in traces(pipeline, blocks, name, questions):
            is_right = any(is_same(trace.answer or "", a) for a in questions[row].accepted)
            verdict = "declined" if not trace.fired else "right" if is_right else "wrong"
            said = trace.equation if trace.fired else trace.reason
            records[row][method] = {"verdict": verdict, "said": said}
    return records


def _of_turns(
    pipeline: Pipeline, blocks: Blocks, name: str, questions: Sequence[Question]
) -> Traces:
    rows = [row for row, own in enumerate(questions) if not own.is_begun]
    prompts = [pipeline.prompter.prompt(conversation(questions[row].messages)) for row in rows]
    batches = plan(prompts, BATCH) if rows else []
    for batch in track(batches, f"Reading {name}", len(batches)):
        views = pipeline.inspect([prompts[index] for index in batch])
        for method, block in blocks.items():
            for index, trace in zip(batch, block.observe(views), strict=True):
                yield rows[index], method, trace


def _of_begun_replies(
    pipeline: Pipeline, blocks: Blocks, name: str, questions: Sequence[Question]
) -> Traces:
    """Only a result that comes before any other word counts."""
    rows = [row for row, own in enumerate(questions) if own.is_begun]
    parts = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    for part in track(parts, f"Going on with {name}", len(parts)):
        chats = [questions[row].messages for row in part]
        for method, block in blocks.items():
            lm = NeurosymbolicLM(replace(pipeline, block=block))
            for row, reply in zip(
                part, lm.generate(chats, max_new_tokens=BEGUN_TOKENS), strict=True
            ):
                fires = (own for own in reply.traces if own.fired)
                due = (own for own in fires if not re.search(r"\w", reply.text[: own.start]))
                yield row, method, next(due, Trace(False, "no result was written"))


def _ask_alone(
    lm: NeurosymbolicLM, questions: Sequence[Question], records: Sequence[Record], most: int
) -> None:
    """A reply is right if it holds the answer anywhere."""
    kinds = [question.kind for question in questions]
    rows = [row for row, kind in enumerate(kinds) if kinds[:row].count(kind) < most]
    parts = [rows[start : start + ALONE_AT_ONCE] for start in range(0, len(rows), ALONE_AT_ONCE)]
    for part in track(parts, f"The model alone on {records[0]['set']}", len(parts)):
        chats = [[{"role": "system", "content": BRIEFLY}, *questions[n].messages] for n in part]
        replies = lm.generate(chats, max_new_tokens=ALONE_TOKENS, intervene=False)
        for row, reply in zip(part, replies, strict=True):
            is_right = any(gives(reply.text, answer) for answer in questions[row].accepted)
            verdict = "right" if is_right else "wrong"
            records[row]["alone"] = {"verdict": verdict, "said": reply.text}


def _counts(records: Sequence[Record]) -> Record:
    methods = {"audited", "bare", "alone"} & {name for record in records for name in record}
    return {"n": len(records)} | {
        method: Counter(own[method]["verdict"] for own in records if method in own)
        for method in sorted(methods)
    }


def _figures(records: Sequence[Record]) -> Record:
    kinds = defaultdict(list)
    for record in records:
        kinds[record["kind"]].append(record)
    return _counts(records) | {"kinds": {kind: _counts(own) for kind, own in kinds.items()}}


def _show(figures: Mapping[str, Record]) -> None:
    table = Table("set", "n", "right", "wrong", "right, no audit", "wrong, no audit")
    for name, own in figures.items():
        cells = (own[method][v] for method in ("audited", "bare") for v in ("right", "wrong"))
        table.add_row(name, *map(str, (own["n"], *cells)))
    Console(markup=False, emoji=False).print(table)


if __name__ == "__main__":
    run_command(measure, Options)
