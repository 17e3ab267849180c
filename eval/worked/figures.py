"""From worked replies to figures, and those to a table."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.table import Table

from eval.figures import Figures
from eval.scoring import extract_answer, is_close, percent, wilson_interval
from eval.worked.replies import Worked
from eval.worked.sums import NUMBER, check_fire, stated_sums
from vsa_jax.tables.examples import Example

RESAMPLES = 2000
SHARES = {
    "score": "right answers",
    "wrong_sums": "wrong sums",
    "wrong_fires": "wrong fires",
    "copied": "copied later",
}
PAIRS = {
    "both": (True, True),
    "only the block": (True, False),
    "only the model alone": (False, True),
    "neither": (False, False),
}


def is_right(reply: Worked, example: Example) -> bool:
    return is_close(extract_answer(reply.text, example.question), example.solution)


def _share(name: str, hits: Sequence[bool]) -> Figures:
    interval = wilson_interval(hits) if hits else None
    return {name: percent(hits), f"{name}_interval": interval, f"{name}_of": [sum(hits), len(hits)]}


def _is_copied(text: str, start: int, end: int) -> bool:
    """Whether what was written comes again. A quantity may come without its unit.

    >>> _is_copied("3.5 km, so 3.5 * 2", 0, 6), _is_copied("3 May 2021, so 3 days", 0, 10)
    (True, False)
    """
    written = text[start:end]
    if len(own := re.findall(NUMBER, written)) != 1:
        return written in text[end:]
    later = (number.replace(",", "") for number in re.findall(NUMBER, text[end:]))
    return any(is_close(number, own[0].replace(",", "")) for number in later)


def verdicts(reply: Worked, example: Example) -> list[bool | None]:
    """For each fire, whether its number is right, or None if that cannot be told."""
    if reply.whole_turn:
        return [is_right(reply, example)]
    sums, text = dict(stated_sums(reply.text)), reply.text
    asked = "\n".join(message.content for message in example.messages)
    return [
        sums[start]
        if start in sums
        else check_fire(f"{asked}\n{text[:start]}", expression or "", text[start:end])
        for (start, end), expression in zip(reply.spans, reply.expressions, strict=True)
    ]


def method_figures(replies: Sequence[Worked], examples: Sequence[Example]) -> Figures:
    """`wrong_fires` is of every fire, and counts as wrong those that are `unjudged`."""
    right = [*map(is_right, replies, examples)]
    judged = [dict(stated_sums(reply.text)) for reply in replies]
    fires = [(r.text, a, b) for r in replies if not r.whole_turn for a, b in r.spans]
    checked = [verdict for own in map(verdicts, replies, examples) for verdict in own]
    return {
        "n": len(replies),
        **_share("score", right),
        "lenient_score": percent(right),
        **_share("wrong_sums", [not ok for sums in judged for ok in sums.values()]),
        **_share("wrong_fires", [not ok for ok in checked]),
        **_share("copied", [_is_copied(*fire) for fire in fires]),
        "fires": len(fires),
        "unjudged": checked.count(None),
        "whole_turn": sum(reply.whole_turn for reply in replies),
        "cut_off": sum(reply.cut_off for reply in replies),
        "tokens": np.mean([reply.tokens for reply in replies]).item(),
        "seconds": np.mean([reply.seconds for reply in replies]).item(),
    }


def comparisons(replies: Mapping[str, Sequence[Worked]], examples: Sequence[Example]) -> Figures:
    """In percent, with 95% intervals from resampling the problems."""
    if not {"standard", "ns"} <= set(replies):
        return {}
    resampled = np.random.default_rng(0).integers(len(examples), size=(RESAMPLES, len(examples)))
    rows = np.vstack([np.arange(len(examples)), resampled])
    right, wrong = {}, {}
    for method, group in replies.items():
        right[method] = np.array([*map(is_right, group, examples)])[rows].sum(1)
        mistakes = [sum(not own.is_right for own in stated_sums(reply.text)) for reply in group]
        wrong[method] = np.array(mistakes)[rows].sum(1)

    def ratio(above: np.ndarray, below: Any) -> Figures | None:
        below = np.broadcast_to(below, above.shape)
        values = 100 * above[below > 0] / below[below > 0]
        if below[0] <= 0:
            return None
        return {"value": values[0], "interval": np.percentile(values, [2.5, 97.5]).tolist()}

    gain = right["ns"] - right["standard"]
    found = {
        "gain": ratio(gain, len(examples)),
        "fall_in_wrong_sums": ratio(wrong["standard"] - wrong["ns"], wrong["standard"]),
    }
    if "calculator" in right:
        found["share_of_calculators_gain"] = ratio(gain, right["calculator"] - right["standard"])
    return {name: figures for name, figures in found.items() if figures}


def paired(replies: Mapping[str, Sequence[Worked]], examples: Sequence[Example]) -> Figures:
    """How many problems are right with the block and without it, by `PAIRS`."""
    if not {"standard", "ns"} <= set(replies):
        return {}
    right = (map(is_right, replies[method], examples) for method in ("ns", "standard"))
    counts = Counter(zip(*right, strict=True))
    return {name: counts[outcomes] for name, outcomes in PAIRS.items()}


def unchanged(
    standard: Sequence[Worked], watched: Sequence[Worked], examples: Sequence[Example]
) -> Figures:
    same = [a.text == b.text for a, b in zip(standard, watched, strict=True)]
    checked = [verdict for own in map(verdicts, watched, examples) for verdict in own]
    counts = {"fires": len(checked), "wrong_fires": len(checked) - checked.count(True)}
    return _share("unchanged", same) | counts


def share_text(figures: Figures, name: str) -> str:
    (hits, count), interval = figures[f"{name}_of"], figures[f"{name}_interval"]
    return (
        f"{figures[name]:.1f}% ({interval[0]:.1f}-{interval[1]:.1f}), {hits} of {count}"
        if count
        else ""
    )


def comparison_text(figures: Figures) -> str:
    return "{:.0f}% ({:.0f} to {:.0f})".format(figures["value"], *figures["interval"])


def show(results: Figures) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else max(console.width, 120)
    methods = {method: summary["overall"] for method, summary in results["summary"].items()}
    table = Table("", *methods, title="Worked replies, with 95% intervals", box=box.SIMPLE_HEAD)
    for name, title in SHARES.items():
        table.add_row(title, *(share_text(figures, name) for figures in methods.values()))
    console.print(table)
    for name, figures in results["comparisons"].items():
        console.print(f"The block's {name.replace('_', ' ')}: {comparison_text(figures)}")
    if counts := results.get("paired"):
        console.print("Right: " + ", ".join(f"{name} {n}" for name, n in counts.items()))
    for name, figures in results["negatives"].items():
        console.print(f"Unchanged replies to {name!a}: {share_text(figures, 'unchanged')}")
