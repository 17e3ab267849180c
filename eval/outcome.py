"""What one method did with one question."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from vsa_jax.block.trace import Trace
from vsa_jax.tables.examples import Example


@dataclass(frozen=True)
class Outcome:
    example: Example
    trace: Trace
    """What the encoder read, whatever the method."""
    fired: bool
    reply: str | None
    """None for a near miss that the gate left alone, which is not generated."""
    cut_off: bool = False
    loss: float | None = None
    first_token_right: bool = False
    tokens: int = 0
    seconds: float = 0.0
    """Its share of its batch's time, from the prompt to the reply's end."""
    candidate: str | None = None
    """What the block would write at the lowest threshold of the gate's curve."""

    def to_json(self) -> dict[str, Any]:
        """The example is left out, as the caller has it."""
        fields = {name: value for name, value in vars(self).items() if name != "example"}
        return fields | {"trace": self.trace.to_json()}

    @classmethod
    def from_json(cls, example: Example, record: dict[str, Any]) -> "Outcome":
        operands = record["trace"]["operands"]
        trace = Trace(**record["trace"] | {"operands": operands and tuple(operands)})
        return replace(cls(example, **record), trace=trace)


class Stopwatch(dict[str, float]):
    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self[name] = time.perf_counter() - started
