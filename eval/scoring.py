"""Judging replies, and intervals for the shares that are right."""

import math
import re
from collections.abc import Sequence

NUMBER = r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
MODULUS = re.compile(r"\(\s*mod(?:ulo)?\s+\d+\s*\)|\\pmod\s*\{\d+\}")
# In order of trust. The last match of the first pattern that has one is the answer.
ANSWER_PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\\boxed\{{\s*({NUMBER})\s*\}}",
        rf"answer(?: is:?|:)[\s*$]*({NUMBER})(?![\d,.]*\s*[-+*/=]\s*\d)",
        rf"\*\*({NUMBER})\.?\*\*",
        rf"({NUMBER})",
    )
)
Z_95 = 1.959964


def is_exact(reply: str, solution: int | None) -> bool:
    return solution is not None and reply.strip() == str(solution)


def extract_answer(reply: str) -> int | None:
    """The integer that a reply gives as its answer, if it gives one.

    >>> extract_answer("932 * 152 is **664** (mod 1000).")
    664
    """
    text = MODULUS.sub("", reply.replace("\N{MINUS SIGN}", "-"))
    for pattern in ANSWER_PATTERNS:
        if matches := pattern.findall(text):
            whole, _, fraction = matches[-1].replace(",", "").partition(".")
            return None if fraction.strip("0") else int(whole)
    return None


def percent(outcomes: Sequence[bool]) -> float:
    return 100 * sum(outcomes) / len(outcomes) if outcomes else 0.0


def wilson_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """The 95% interval in percent. Unlike the normal one, it holds at 0% and 100%."""
    count, hits = len(outcomes), sum(outcomes)
    centre = hits + Z_95**2 / 2
    spread = Z_95 * math.sqrt(hits * (count - hits) / count + Z_95**2 / 4)
    low, high = (100 * (centre + side * spread) / (count + Z_95**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 100.0)
