"""Runs the word-problem benchmark."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from eval.figures import Figures
from eval.worked import figures
from eval.worked.replies import Worked, Worker
from vsa_jax.tables.examples import Example

METHODS = ("standard", "ns", "calculator")
INSTRUCTION = "Work it out step by step."
TOKENS = 256
NEGATIVE_TOKENS = 64


def measure(
    worker: Worker,
    methods: Iterable[str],
    problems: Sequence[Example],
    negatives: Mapping[str, Sequence[Example]],
    max_new_tokens: int,
) -> tuple[Figures, list[dict[str, Any]]]:
    """The figures, and a record of each reply."""
    asked = [replace(e, question=f"{e.question.strip()} {INSTRUCTION}") for e in problems]
    solved = {m: worker.replies(m, "problems", asked, max_new_tokens) for m in methods}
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
        "negatives": left_alone,
    }, records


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
            "verdicts": figures.verdicts(reply, example),
        }
