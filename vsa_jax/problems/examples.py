"""A question in its conversation, with what is known about it."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from vsa_jax.problems.rules import Problem

Span = tuple[int, int]
NO_RULE = "unlabelled"


class Message(NamedTuple):
    role: str
    content: str


Context = tuple[Message, ...]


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
    accepted: int | None = None
    """With no problem: the bare number that would be a right reply, if there is one."""

    @property
    def solution(self) -> int | None:
        return self.problem.solution if self.problem else self.accepted

    @property
    def rule(self) -> str:
        return self.problem.rule if self.problem else NO_RULE

    @property
    def messages(self) -> Context:
        return (*self.context, Message("user", self.question))

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> "Example":
        problem, spans = record["problem"], record["spans"]
        return cls(
            **{
                **record,
                "problem": problem and Problem(**problem),
                "context": tuple(Message(*message) for message in record["context"]),
                "spans": spans and tuple(tuple(span) for span in spans),
            }
        )
