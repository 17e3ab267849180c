"""The baseline: a calculator that reads the reply's text, and forces each result's tokens."""

import re
from collections import deque
from fractions import Fraction

from eval.worked.sums import NUMBER, Due, due_after, value_of
from vsa_jax.block.steering import STILL_A_NUMBER, Steer, endings
from vsa_jax.block.watcher import IN_CENTS
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.hosts.host import Logits
from vsa_jax.symbolic.writing import MONEY_PLACES, fixed, like_its_operands, write
from vsa_jax.text.prompts import Prompter

LARGEST = 10**100
PRICE = re.compile(rf"[$€£¥₹] ?({NUMBER})")


def written(due: Due) -> str:
    """By the block's own formatter, so that the two differ only in how they find a sum."""
    prices = PRICE.findall(due.side)
    parts = re.findall(f"{NUMBER}|/", due.expression)
    symbols = " ".join(f"${part}" if part in prices else part for part in parts)
    is_ratio = re.search(r"\$.*/ \$", symbols)
    money = due.money or ("$" in symbols and not is_ratio)
    size = abs(due.value)
    has_cents = money or ((100 * size).denominator == 1 and IN_CENTS.search(symbols))
    to_cents = has_cents and size >= 1 and size.denominator > 1
    text = fixed(due.value, MONEY_PLACES) if to_cents else write(due.value, money)
    return like_its_operands(text, symbols, money)


class CalculatorDraft(Draft):
    """After a result it also bars more digits and operators, and goes on from it unrounded."""

    def __init__(self, request: Request, prompter: Prompter) -> None:
        super().__init__(request, prompter)
        self.spans: list[tuple[int, int]] = []
        self.expressions: list[str] = []
        self._unrounded: dict[Fraction, Fraction] = {}
        self._forced: deque[int] = deque()

    def advance(self, logits: Logits, steer: Steer | None = None) -> None:
        text = self.text
        after = text[self.spans[-1][1] :] if self.spans else None
        if not self._forced and after in STILL_A_NUMBER:
            steer = endings(self.prompter)[bool(after)]
        elif not self._forced and re.search(r"[\s$€£¥₹{*-]\Z", text):
            self._begin(text)
        if self._forced:
            steer = Steer(self._forced.popleft())
        super().advance(logits, steer)

    def _begin(self, text: str) -> None:
        due = due_after(text)
        if due and abs(due.value) < LARGEST and (due.value < 0 or not due.minus):
            value = value_of(due.expression, self._unrounded) or due.value
            number = written(due._replace(value=value))[due.minus :]
            if "." in number:
                self._unrounded[abs(Fraction(number.replace(",", "")))] = abs(value)
            self._forced += self.prompter.answer(number).ids[:-1]
            self.spans.append((len(text) - due.minus, len(text) + len(number)))
            self.expressions.append(due.expression)
