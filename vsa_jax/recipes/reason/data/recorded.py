"""A model's own worked replies, labelled from their text. A doubtful place gets no label."""

import json
import re
from collections.abc import Iterator
from functools import cache
from importlib.resources import files

from vsa_jax.recipes.reason.data.labels import read_off
from vsa_jax.recipes.reason.data.phrase import Phrase, typed
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Declined
from vsa_jax.tables.examples import Sum

NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
NOT_A_UNIT = (
    "of|x|plus|minus|divided|multiplied|and|to|is|by|or|for|so|times(?!/)|million|billion|squared"
)
WORD = rf"(?!(?:{NOT_A_UNIT})\b)[A-Za-z]+[²³]?\b"
UNITS = rf"(?: (?![a-fi-kn-oq-z] )(?:{WORD})(?:/ ?{WORD})*|/{WORD}){{0,5}}(?: \([A-Za-z ]+\))?"
OPERAND = rf"\(*[$€£]?{NUMBER}%?{UNITS}\)*"
OPERATOR = r"(?: ?[-+*/×÷^] ?| x |(?<=%) of )"
EXPRESSION = re.compile(rf"(?<![\w.,$€£(])-?{OPERAND}(?:{OPERATOR}{OPERAND})+\s*\Z")
PART = re.compile(rf"({NUMBER})|( \([A-Za-z ]+\)|/ ?{WORD})|([-+*/×÷^()%$€£]| x | of )|.")
SYMBOLS = {"×": "*", " x ": "*", " of ": "*", "÷": "/", "€": "$", "£": "$"}
# What stands between an expression and the first digit of its result.
LINK = re.compile(
    r"(?:(?P<sign>[=≈])|,? which is|\bis|\bequals|\bgives(?: us)?|\bget)"
    r"(?: approximately| about| equal to)? *[$€£]?-?(?=\d)"
)
CALCULATING = re.compile(r"\d.*([-+*/×÷^%]| x |times|plus|minus|by|from|and).*\d|\\|√")
CLOSE_LINES = 4


@cache
def recorded_replies() -> list[dict[str, str]]:
    """SmolLM2-360M-Instruct's greedy replies to lines of requests.txt."""
    path = files("vsa_jax.recipes.wording") / "phrasings" / "recorded_replies.jsonl"
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def find_sums(reply: str) -> Iterator[Sum]:
    """
    >>> [" ".join(own.symbols) for own in find_sums("Pay = 3 days * $8/day\\nPay = $24\\nTip = $2")]
    ['3 * $ 8']
    """
    for link in LINK.finditer(reply):
        line = reply.rfind("\n", 0, link.start()) + 1
        left = max(line, reply.rfind("=", line, link.start()) + 1)
        place, evidence = (left, link.start()), None
        if link["sign"] and left == line and (above := _line_continued(reply, *place)):
            evidence, *place = above  # type: ignore[assignment]
        found = EXPRESSION.search(reply, *place)
        before = reply[place[0] : found.start()].rstrip() if found else ""
        if found and re.search(r"\S\s*[-+*/×÷^(]$| x$", before):
            continue  # part of a formula with unknowns
        is_whole = not re.search(r"[\d%)]$|\b(of|by|times|and|from|plus|minus)$", before)
        clause = r"[.,] " if link[0].startswith("is") else r"\. "
        if found and is_whole and (own := _labelled(found, evidence, link.end())):
            yield own
        elif CALCULATING.search(re.split(clause, reply[place[0] : place[1]])[-1]):
            yield Sum(link.end(), link.end(), (), ())


def _line_continued(reply: str, line: int, sign: int) -> tuple[int | None, int, int] | None:
    """Where the line starts that this one continues, and where its last side starts and ends."""
    label, stop = reply[line:sign].strip(), line - 1
    for text in reply[: max(0, stop)].split("\n")[::-1][:CLOSE_LINES]:
        start = stop - len(text)
        if "=" in text or (not label and text.strip()):
            is_same = not label or text.partition("=")[0].strip() == label
            return (
                (start if label else None, start + text.rfind("=") + 1, stop) if is_same else None
            )
        stop = start - 1
    return None


def _labelled(found: re.Match[str], evidence: int | None, result: int) -> Sum | None:
    text = re.sub(r"(?<=[*×x] 100)%\s*\Z", "", found[0])
    parts = (
        typed(part[0]) if part[1] else Phrase(part[0], SYMBOLS.get(part[3], part[3] or ""))
        for part in PART.finditer(text)
    )
    _, symbols, anchors = read_off(Phrase("").join(parts))
    try:
        calculate(symbols)
    except Declined:
        return None
    placed = tuple(at + found.start() if at >= 0 else at for at in anchors)
    return Sum(found.start() if evidence is None else evidence, result, symbols, placed)
