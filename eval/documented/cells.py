"""What the tables share: the result files, and how a cell is written."""

import json
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from eval.figures import Figures
from eval.scoring import wilson_interval

ROOT = Path(__file__).parents[2]
SETS = {
    "skills": "skills",
    "stories": "skills, inside a story",
    "everyday": "everyday arithmetic",
    "wording": "two integers, freely worded",
    "traps": "traps",
    "look_alikes": "look-alikes",
    "prose": "prose",
    "roman": "Roman numerals",
    "roman_look_alikes": "their look-alikes",
    "near_misses": "near misses",
    "non_math": "prompts with no mathematics",
    "train-1000.jsonl": "GSM8K questions",
    "no_calculation": "replies with no calculation",
}
Rows = Iterable[Sequence[object]]
"""The heading first."""
Sources = dict[str, tuple[str, str]]
"""By label, a file and a method."""
Tables = dict[str, Callable[[], Rows]]


def load(name: str) -> Figures:
    return json.loads((ROOT / f"docs/results/{name}.json").read_text(encoding="utf-8"))


def link(name: str, label: str) -> str:
    return f"[{label}](results/{name}.json)"


def in_words(key: str) -> str:
    return SETS.get(key, key.replace("_", " "))


def share(hits: float, count: int) -> str:
    low, high = wilson_interval([n < round(hits) for n in range(count)])
    return f"{100 * hits / count:.1f}% ({low:.1f}-{high:.1f})"
