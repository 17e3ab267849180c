"""The rule of the question, for a whole turn from either reader and for a sum inside a reply.

The answer is of the kind that is asked for, and no phrase changes what the usual words mean.
"""

import re

from vsa_jax.block.audit.doubts import DOUBTS
from vsa_jax.block.audit.roles import swapped
from vsa_jax.block.audit.units import TIMES, measure_named
from vsa_jax.block.trace import Trace
from vsa_jax.symbolic.writing import PLAIN_NUMBER

# Of a longer message, only so many characters at each end are searched.
EDGE = 600
HOW_MANY = re.compile(r"\bhow many (?:more |whole |full )?([^\W\d]+)[^.?!\n]*")
MAY_BE_A_PART = re.compile(
    r"\b(each|per|average|times|into|square|cubic|percent|points|degrees|radians)\b"
)
OVER_A_DAY = re.compile(r"time_to_next_day .*= (2[4-9]|[34]\d) hours")
ANOTHER_DAY = re.compile(r"(?<!to)day\b|next|following|tomorrow|this morning")
MONEY_SQUARED = re.compile(r"[$£€][\d.,]+ [*×] [$£€][\d.,]+\Z")
# Only a negative number is rounded up to zero.
NEGATIVE_ROUNDED = re.compile(r"round_(up|down) .*= [^\d=]*-[^=]*\Z|round_up .*= [^1-9=]*\Z")
# The number must follow at once, as a room has a floor too.
NAMES_A_SIDE = re.compile(r"\b(floor|ceil|ceiling) ?(\(|of )?[-\N{MINUS SIGN}]\.?\d")
ASKED_UNIT = re.compile(r"\b(?:how many|in|into|to) ([^\W\d]{2,})")
LAST_UNIT = re.compile(r"\d[ -]?([^\W\d]+) *(?:=|is|equals) *\Z")


def misfit(text: str, trace: Trace) -> str | None:
    """Why an answer does not fit its message, if it does not."""
    text = (text if len(text) < 2 * EDGE else f"{text[:EDGE]}\n{text[-EDGE:]}").lower().strip()
    read = f"{trace.rule} {trace.equation}".lower()
    for phrase, reading, reason in DOUBTS:
        if re.search(reading, read) and (said := re.search(phrase, text)):
            return f'"{" ".join(said[0].split()[-5:])}" {reason}'
    if why := swapped(text, read):
        return why
    if OVER_A_DAY.match(read) and not ANOTHER_DAY.search(text):
        return "nothing in the text says that a day has passed"
    if MONEY_SQUARED.search(trace.expression or ""):
        return "money is not multiplied by money"
    if NEGATIVE_ROUNDED.match(read) and not NAMES_A_SIDE.search(text):
        return "for a negative number, up may be toward zero or away from it"
    is_a_part = trace.solution is not None and trace.solution.denominator != 1
    if (
        is_a_part
        and PLAIN_NUMBER.fullmatch(trace.answer or "")
        and (asked := HOW_MANY.search(text))
    ):
        words = re.findall(r"\b[^\W\d]{2,}", asked[0])
        is_measured = any(map(measure_named, words))
        if not (is_measured or trace.rule in ("mean", "median") or MAY_BE_A_PART.search(asked[0])):
            return f'"how many {asked[1]}" may want a whole number'
    return None


def other_unit(question: str, reply: str) -> str | None:
    """Why a number after `2 * 3 hours =` is in doubt: the model may go on with the unit asked for.

    The reply's text ends where the result is due.
    """
    last = LAST_UNIT.search(reply.lower())
    if not (own := last and measure_named(last[1])):
        return None
    alike = TIMES if own.dimension in TIMES else (own.dimension,)
    asked = filter(None, map(measure_named, ASKED_UNIT.findall(question.lower())))
    others = sorted({unit.name for unit in asked if unit.dimension in alike})
    if others and own.name not in others:
        return f"the sum is in {own.name}, and the question asks for {others[0]}"
    return None
