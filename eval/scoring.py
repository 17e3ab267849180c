"""Judging replies, and intervals for the shares that are right."""

import math
import re
from collections.abc import Sequence
from fractions import Fraction

NUMBER = r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
MODULUS = re.compile(r"\(\s*mod(?:ulo)?\s+\d+\s*\)|\\pmod\s*\{\d+\}")
# In order of trust. The last match of the first pattern that has one is the answer.
ANSWER_PATTERNS = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"\\boxed\{{(?:[^{{}}]*=)?\s*({NUMBER})[^{{}}\d]*\}}",
        rf"answer(?: is:?|:)(?:[\s*$]|\\[(\[])*({NUMBER})(?![\d,.]*\s*[-+*/=]\s*\d)",
        rf"\*\*({NUMBER})\.?\*\*",
    )
)
# Failing those, it is the last number of the last statement, but for those of the question.
END_OF_STATEMENT = re.compile(r"[\n=]|\. ")
BARE_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
# LaTeX's and typography's ways to write a number, and the plain way.
SPELLINGS = {
    r"\N{MINUS SIGN}": "-",
    r"(?<=\d)(?:\{,\}|\\[, ]|,\\!|[\u2009\u202f])(?=\d{3})": ",",
    r"\\(?:text|mathrm|mathbf|textbf)\{([^{}]*)\}": r"\1",
    r"\\?[$€£](?=[-\d])": "",
}
Z_95 = 1.959964


def is_exact(reply: str, solution: int | str | None) -> bool:
    """Whether the reply is a bare number of that value. Trailing zeros do not count."""
    is_bare = BARE_NUMBER.fullmatch(reply.strip()) is not None
    return solution is not None and is_bare and Fraction(reply) == Fraction(solution)


def extract_answer(reply: str, question: str = "") -> str | None:
    """The number that a reply gives as its answer, if it gives one.

    >>> extract_answer("932 * 152 is **664** (mod 1000).")
    '664'
    >>> extract_answer("She saves $1,280.88 in 36 months.", "What does she save in 36 months?")
    '1280.88'
    """
    text = MODULUS.sub("", reply)
    for spelling, plain in SPELLINGS.items():
        text = re.sub(spelling, plain, text)
    for pattern in ANSWER_PATTERNS:
        if matches := pattern.findall(text):
            return matches[-1].replace(",", "")
    last = next(filter(None, map(_numbers, reversed(END_OF_STATEMENT.split(text)))), None)
    given = _numbers(question)
    return ([number for number in last if number not in given] or last)[-1] if last else None


def _numbers(text: str) -> list[str]:
    return [number.replace(",", "") for number in re.findall(NUMBER, text)]


def is_close(answer: str | None, solution: int | str | None) -> bool:
    """For baselines: a decimal is also right if it is rounded otherwise, to two places or more."""
    if answer is None or solution is None:
        return False
    places = min(len(str(number).partition(".")[2]) for number in (answer, solution))
    slack = Fraction(1, 2 * 10**places) if places >= 2 else 0
    return abs(Fraction(answer) - Fraction(solution)) <= slack


def percent(outcomes: Sequence[bool]) -> float:
    return 100 * sum(outcomes) / len(outcomes) if outcomes else 0.0


def wilson_interval(outcomes: Sequence[bool]) -> tuple[float, float]:
    """The 95% interval in percent. Unlike the normal one, it holds at 0% and 100%."""
    count, hits = len(outcomes), sum(outcomes)
    centre = hits + Z_95**2 / 2
    spread = Z_95 * math.sqrt(hits * (count - hits) / count + Z_95**2 / 4)
    low, high = (100 * (centre + side * spread) / (count + Z_95**2) for side in (-1, 1))
    return max(low, 0.0), min(high, 100.0)
