"""A question in its conversation, with what is known about it."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from vsa_jax.symbolic.rules import Problem
from vsa_jax.text.messages import Context, Message, Span

NO_RULE = "unlabelled"


class Sum(NamedTuple):
    """A calculation inside a reply, placed in its characters."""

    start: int
    """Of all that shows what the result is."""
    result: int
    """Its first digit."""
    symbols: tuple[str, ...]
    """None are given for a number that may or may not be a result."""
    anchors: tuple[int, ...]


@dataclass(frozen=True)
class Example:
    question: str
    problem: Problem | None = None
    """None for a turn that the gate should leave alone."""
    context: Context = ()
    """The messages before the question."""
    family: str = ""
    """The family of wording, or the kind of near miss."""
    spans: tuple[Span, ...] | None = None
    """Where the operands stand in the question: a training label, never an input."""
    accepted: int | str | None = None
    """With no problem: the bare number that would be a right reply. A decimal is text."""
    symbols: tuple[str, ...] | None = None
    """What an expression reader should read: nothing in a harmless message, None to decline."""
    anchors: tuple[int, ...] = ()
    """For each symbol, the character of the question that it stands at, or -1 for anywhere."""
    role: str = "user"
    """Who says the question. A reader also learns from system prompts and earlier replies."""
    sums: tuple[Sum, ...] | None = None
    """Set for a message that only a watcher learns from: a worked reply, or a request for one."""

    @property
    def is_worked(self) -> bool:
        return self.sums is not None and self.role == "assistant"

    @property
    def solution(self) -> int | str | None:
        return self.problem.solution if self.problem else self.accepted

    @property
    def rule(self) -> str:
        return self.problem.rule if self.problem else NO_RULE

    @property
    def messages(self) -> Context:
        return (*self.context, Message(self.role, self.question))

    def to_json(self) -> dict[str, Any]:
        """Stored results hold a hash of this, so later fields are left out where unused."""
        record = asdict(self)
        if self.symbols is None:
            del record["symbols"], record["anchors"]
        if self.role == "user":
            del record["role"]
        if self.sums is None:
            del record["sums"]
        return record

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Example":
        problem, spans, symbols = record["problem"], record["spans"], record.get("symbols")
        sums = [Sum(a, b, tuple(c), tuple(d)) for a, b, c, d in record.get("sums", ())]
        return cls(
            **{
                **record,
                "problem": problem and Problem(**problem),
                "context": tuple(Message(*message) for message in record["context"]),
                "spans": spans and tuple(tuple(span) for span in spans),
                "symbols": None if symbols is None else tuple(symbols),
                "anchors": tuple(record.get("anchors", ())),
                "sums": tuple(sums) if "sums" in record else None,
            }
        )
