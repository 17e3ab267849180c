"""Checks a reading against the text that it was made from. It can only veto."""

import re
from collections.abc import Sequence
from itertools import islice

from vsa_jax.block.audit.alignment import Alignment, Unexplained, alignments
from vsa_jax.block.audit.lexemes import CURRENCY_SIGNS, lex
from vsa_jax.block.audit.marks import check_marks
from vsa_jax.block.audit.numbers import check_numbers, sentence_start
from vsa_jax.block.audit.units import check_units
from vsa_jax.block.audit.words import check_stated, check_words
from vsa_jax.symbolic.vocabulary import OWN_RULE

__all__ = ["audit"]

MOST_ALIGNMENTS = 24
BEGUN_RESULT = " -\N{MINUS SIGN}" + CURRENCY_SIGNS
# A box or a font may hold the result. Any other bracket holds a part of it.
BEGUN_STEP = re.compile(r"(=\s*(\\left)?[(\[]|\\(\w?frac|sqrt)\{|\}\{)[\s\\]*\Z")


def audit(text: str, symbols: Sequence[str], in_reply: bool = False) -> str | None:
    """What the reading leaves unexplained, or None. A reply's text ends where the result is due.

    >>> audit("What is 3 kg + 2 kg?", "3 + 2".split())
    >>> audit("What is 3 kg + 2 g?", "3 + 2".split())
    'the units kg and g were not read'
    """
    reasons = []
    if in_reply:
        text = text.rstrip(BEGUN_RESULT)
        if BEGUN_STEP.search(text):
            return "the model has begun a step, and not the result"
        if "".join(symbols).endswith("*100%"):
            return "after 100% the model will write a number of percent, which was not read"
    lexings = dict.fromkeys(tuple(lex(text, spaced)) for spaced in (False, True))
    for lexemes in lexings:
        for own in islice(alignments(lexemes, symbols), MOST_ALIGNMENTS):
            try:
                _check(own, set(symbols), in_reply)
            except Unexplained as unexplained:
                reasons.append((len(own.places), str(unexplained)))
            else:
                return None
    nearest = max(reasons, key=lambda reason: reason[0], default=None)
    return nearest[1] if nearest else "the text does not have the numbers that were read"


def _check(own: Alignment, read: set[str], in_reply: bool) -> None:
    start, stop = sentence_start(own), len(own.lexemes)
    if in_reply and not own.places:
        raise Unexplained("the text does not have the numbers that were read")
    if any(symbol.startswith(OWN_RULE) for symbol in read):
        # A user's rule has words and marks of its own, so only its operands can be checked.
        check_stated([], [symbol for symbol in own.symbols if symbol[0].isdigit()], [])
        return
    check_numbers(own, in_reply)
    unspelt, spent = check_marks(own, in_reply)
    check_stated(own.lexemes[start:] if in_reply else own.lexemes, unspelt, spent)
    if in_reply:
        # A label says what a sum is for, and changes nothing in it.
        start = max(0, own.places[0] - 1)
        ends = (
            at for at in range(own.places[-1], stop) if own.at(at).text in ("=", "\n", ",", ".")
        )
        stop = next(ends, stop)
    check_units(own, start, stop, in_reply)
    check_words(own, start, stop, read | own.symbols, in_reply)
