"""What the task files call: our problem sets as data sets, judged as `eval.benchmark` does."""

from collections.abc import Mapping, Sequence
from typing import Any

import datasets

from eval.questions import load_problems
from eval.scoring import extract_answer, is_close, is_exact
from vsa_jax.storage.run import PRETRAINED, Run


def load(source: str, **metadata: Any) -> datasets.DatasetDict:
    """Without the follow-up questions: a task's document cannot hold earlier turns."""
    examples = load_problems(Run(PRETRAINED), source, None, False, 0)
    rows = [
        {"question": e.question, "answer": str(e.solution), "kind": e.family or e.rule}
        for e in examples
        if not e.context
    ]
    return datasets.DatasetDict({"test": datasets.Dataset.from_list(rows)})


def judge(document: Mapping[str, str], replies: Sequence[str]) -> dict[str, float]:
    reply, answer = replies[0], document["answer"]
    exact = is_exact(reply, answer)
    lenient = exact or is_close(extract_answer(reply), answer)
    return {"exact": float(exact), "lenient": float(lenient)}
