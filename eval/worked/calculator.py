"""The baseline: a calculator that reads the reply's text, and forces each result's tokens."""

import re
from collections import deque

from eval.worked.sums import NUMBER, Due, due_after
from vsa_jax.block.steering import Steer, endings
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.hosts.host import Logits
from vsa_jax.symbolic.writing import like_its_operands, write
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
    return like_its_operands(write(due.value, money), symbols, money)


class CalculatorDraft(Draft):
    """After a result it also bars more digits and operators, as the block's writer does."""

    def __init__(self, request: Request, prompter: Prompter) -> None:
        super().__init__(request, prompter)
        self.spans: list[tuple[int, int]] = []
        self.expressions: list[str] = []
        self._forced: deque[int] = deque()

    def advance(self, logits: Logits) -> None:
        text, steer = self.text, None
        after = text[self.spans[-1][1] :] if self.spans else None
        if not self._forced and after in ("", ".", ","):
            steer = endings(self.prompter)[bool(after)]
        elif not self._forced and re.search(r"[\s$€£¥₹{*-]\Z", text):
            self._begin(text)
        if self._forced:
            steer = Steer(self._forced.popleft())
        super().advance(steer.applied(logits) if steer else logits)

    def _begin(self, text: str) -> None:
        due = due_after(text)
        if due and abs(due.value) < LARGEST and (due.value < 0 or not due.minus):
            number = written(due)[due.minus :]
            self._forced += self.prompter.answer(number).ids[:-1]
            self.spans.append((len(text) - due.minus, len(text) + len(number)))
            self.expressions.append(due.expression)
