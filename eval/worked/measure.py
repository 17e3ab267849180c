"""Runs the word-problem benchmark."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from eval.figures import Figures
from eval.worked import figures
from eval.worked.replies import Worked, Worker
from vsa_jax.errors import UserError
from vsa_jax.storage.files import changed_settings, file_checksum, read_record
from vsa_jax.tables.examples import Example

METHODS = ("standard", "ns", "calculator")
ALL_METHODS = (*METHODS, "tools")
INSTRUCTION = "Work it out step by step."
TOKENS = 256
NEGATIVE_TOKENS = 64
SHARED_SETTINGS = ("model", "data", "max_new_tokens", "dtype", "gguf", "worked", "think")


def measure(
    worker: Worker,
    methods: Iterable[str],
    problems: Sequence[Example],
    negatives: Mapping[str, Sequence[Example]],
    max_new_tokens: int,
    earlier: Mapping[str, Sequence[Worked]],
) -> tuple[Figures, list[dict[str, Any]]]:
    """The figures, and a record of each reply. `earlier` has other methods' replies."""
    asked = [replace(e, question=f"{e.question.strip()} {INSTRUCTION}") for e in problems]
    # With a tool, the system prompt says how to work.
    solved = {**earlier} | {
        method: worker.replies(
            method, "problems", problems if method == "tools" else asked, max_new_tokens
        )
        for method in methods
    }
    records = [r for m, group in solved.items() for r in _records(m, "problems", problems, group)]
    left_alone = {}
    for name, examples in negatives.items():
        tokens = min(max_new_tokens, NEGATIVE_TOKENS)
        pair = {method: worker.replies(method, name, examples, tokens) for method in METHODS[:2]}
        left_alone[name] = figures.unchanged(pair["standard"], pair["ns"], examples)
        records += [r for m, group in pair.items() for r in _records(m, name, examples, group)]
    return {
        "summary": {m: {"overall": figures.method_figures(g, problems)} for m, g in solved.items()},
        "comparisons": figures.comparisons(solved, problems),
        "paired": figures.paired(solved, problems),
        "negatives": left_alone,
    }, records


def read_baselines(path: Path, settings: Mapping[str, Any]) -> dict[str, list[Worked]]:
    """By method, the replies of an earlier benchmark that the block had no part in."""
    record = read_record(path)
    ours, theirs = (
        {name: own.get(name) for name in SHARED_SETTINGS}
        for own in (settings, record.get("settings", {}) | {"model": record.get("model")})
    )
    if changed := changed_settings(theirs, ours):
        raise UserError(f"--baselines: {path} holds results for other {', '.join(changed)}.")
    if "think" not in record["settings"]:
        raise UserError(f"--baselines: {path} is of an earlier release, which kept too little.")
    replies, lines = defaultdict(list), path.with_suffix(".replies.jsonl")
    if file_checksum(lines) != record["replies_crc32"]:
        raise UserError(f"--baselines: {lines} is truncated or damaged.")
    for own in map(json.loads, lines.read_bytes().splitlines()):
        if own["set"] == "problems" and own["method"] != "ns":
            text, spans, expressions = own["reply"], own["spans"], own["expressions"]
            cost = own["tokens"], own["seconds"]
            replies[own["method"]].append(
                Worked(text, own["cut_off"], spans, expressions, False, *cost)
            )
    return replies


def _records(
    method: str, source: str, examples: Sequence[Example], replies: Sequence[Worked]
) -> Iterable[dict[str, Any]]:
    for example, reply in zip(examples, replies, strict=True):
        yield {
            "method": method,
            "set": source,
            "question": example.question,
            "family": example.family,
            "solution": example.solution,
            "reply": reply.text,
            "right": figures.is_right(reply, example),
            "spans": reply.spans,
            "expressions": reply.expressions,
            "cut_off": reply.cut_off,
            "tokens": reply.tokens,
            "seconds": reply.seconds,
            "verdicts": figures.verdicts(reply, example),
        }
