"""What the block read from the hidden states, and what it did about it."""

from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from typing import Any

from vsa_jax.runtime.console import log
from vsa_jax.symbolic.rules import Declined, Faulty, call_text
from vsa_jax.symbolic.writing import PLAIN_NUMBER, write
from vsa_jax.text.markup import table_html


@dataclass(frozen=True)
class Trace:
    fired: bool
    reason: str
    """Why the gate opened or stayed shut."""
    rule: str | None = None
    """The rule that was read. With the gate shut it is a guess, as the operands are."""
    operands: tuple[int | Fraction, ...] | None = None
    solution: int | Fraction | None = None
    """Set only if the gate opened."""
    similarity: float | None = None
    """That of `rule`."""
    confidence: float | None = None
    """What the threshold is compared with: the lowest of the similarities that count."""
    similarities: dict[str, float] = field(default_factory=dict)
    expression: str | None = None
    """What was read, as text."""
    rounded: bool = False
    """Whether `written` is a rounded form of the result."""
    written: str | None = None
    """The solution as the block writes it. By default that is `str(solution)`."""
    start: int | None = None
    end: int | None = None
    """In `Reply.traces`, `text[start:end]` is the number."""
    shows_work: bool = field(default=False, repr=False)
    """Whether a whole-turn reply is the equation, and not the bare answer."""
    skill: str | None = None
    """The skill that was read, if one was. Its answer may be any text, and have no `solution`."""

    @property
    def answer(self) -> str | None:
        """The text that is due, if any is."""
        return (self.written or str(self.solution)) if self.fired else None

    @property
    def reply(self) -> str | None:
        """The whole-turn reply that is due, if one is."""
        return self.equation if self.fired and self.shows_work else self.answer

    @property
    def equation(self) -> str:
        """What was computed, as text."""
        expression = self.expression or call_text(self.rule, self.operands)
        return equation(expression, self.answer, self.rounded)

    def _repr_html_(self) -> str:
        found = (
            {"computed": self.equation} if self.fired else {"read": self.expression or "nothing"}
        )
        return table_html(found | {"gate": "open" if self.fired else "shut", "why": self.reason})

    def placed_in(self, reply: str) -> "Trace":
        """With `start` and `end` set, if the reply is the one that is due."""
        if reply.strip() != self.reply:
            return self
        end = len(reply.rstrip())
        return replace(self, start=end - len(self.answer or ""), end=end)

    def to_json(self) -> dict[str, Any]:
        """A number that is not whole becomes text, which a JSON reader cannot round."""
        record = asdict(self)
        del record["shows_work"]
        if isinstance(self.solution, Fraction):
            digits = (self.written or "").replace(",", "")  # a skill may also write a unit
            record["solution"] = digits if PLAIN_NUMBER.fullmatch(digits) else write(self.solution)
        if self.operands:
            record["operands"] = [n if isinstance(n, int) else str(n) for n in self.operands]
        return record


def equation(expression: str, answer: str | None, rounded: bool) -> str:
    return f"{expression} {'≈' if rounded else '='} {answer}"


def shut(trace: Trace, reason: str) -> Trace:
    """What was read stays, and what was computed goes."""
    return replace(trace, fired=False, reason=reason, solution=None, written=None, rounded=False)


def explain_decline(reason: str, declined: Declined) -> str:
    """A user's rule that misbehaves also gets a warning."""
    if isinstance(declined, Faulty):
        log(f"warning: {reason}, so the gate stays shut.")
    return reason


SWITCHED_OFF = Trace(False, "the block is switched off")
BEYOND_THE_MODEL = Trace(False, "the conversation is longer than the model holds")
NO_TURNS = Trace(False, "the prompt is not in the model's chat template, with a reply due")
NOT_A_QUESTION = Trace(False, "the last message is not the user's")
