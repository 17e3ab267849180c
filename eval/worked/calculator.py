"""The baseline: a calculator that reads the reply's text, and forces each result's tokens."""

import re
from collections import deque
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache

import numpy as np
from jaxtyping import Int

from eval.worked.sums import Due, due_after
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.hosts.host import Logits
from vsa_jax.text.prompts import Prompter

DIGITS = Context(prec=120, rounding=ROUND_HALF_UP)
EXACT_PLACES = 12
HALF_A_CENT = Decimal("0.005")
LARGEST = 10**100


def written(due: Due) -> str:
    """Exact if it ends soon, and else to 6 places, or money to 2."""
    value = DIGITS.divide(due.value.numerator, due.value.denominator)
    places = next((n for n in range(EXACT_PLACES + 1) if 10**n % due.value.denominator == 0), None)
    if due.money and places in (None, 1) and abs(value) >= HALF_A_CENT:
        places = 2
    return f"{DIGITS.quantize(value, Decimal(10) ** -(6 if places is None else places)):f}"


@cache
def _carrying_on(prompter: Prompter) -> Int[np.ndarray, " token"]:
    texts = (prompter.text([token]) for token in range(len(prompter.tokenizer)))
    return np.flatnonzero([bool(re.fullmatch(r"\d.*|\s*[-+/×÷^]| \*| x", text)) for text in texts])


class CalculatorDraft(Draft):
    """After a result it also bars more digits and operators, as the block's writer does."""

    def __init__(self, request: Request, prompter: Prompter) -> None:
        super().__init__(request, prompter)
        self.spans: list[tuple[int, int]] = []
        self._forced: deque[int] = deque()

    def advance(self, logits: Logits) -> None:
        text, logits = self.text, logits.copy()
        if not self._forced and self.spans and text[self.spans[-1][1] :] in ("", ".", ","):
            logits[_carrying_on(self.prompter)] = -np.inf
        elif not self._forced and re.search(r"[\s$€£¥₹{*-]\Z", text):
            self._begin(text)
        if self._forced:
            logits[self._forced.popleft()] = np.inf
        super().advance(logits)

    def _begin(self, text: str) -> None:
        due = due_after(text)
        if due and abs(due.value) < LARGEST and (due.value < 0 or not due.minus):
            number = written(due)[due.minus :]
            self._forced += self.prompter.answer(number).ids[:-1]
            self.spans.append((len(text) - due.minus, len(text) + len(number)))
