"""The rule of the question, for a whole turn from either reader.

The answer is of the kind that is asked for, and no phrase changes what the usual words mean.
"""

import re

from vsa_jax.block.audit.doubts import DOUBTS
from vsa_jax.block.audit.units import MEASURES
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


def misfit(text: str, trace: Trace) -> str | None:
    """Why an answer does not fit its message, if it does not."""
    text = (text if len(text) < 2 * EDGE else f"{text[:EDGE]}\n{text[-EDGE:]}").lower().strip()
    read = f"{trace.rule} {trace.equation}".lower()
    for phrase, reading, reason in DOUBTS:
        if re.search(reading, read) and (said := re.search(phrase, text)):
            return f'"{" ".join(said[0].split()[-5:])}" {reason}'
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
        is_measured = any({word, word.removesuffix("s")} & MEASURES.keys() for word in words)
        if not (is_measured or trace.rule in ("mean", "median") or MAY_BE_A_PART.search(asked[0])):
            return f'"how many {asked[1]}" may want a whole number'
    return None
