"""A reply, with what the block computed for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from vsa_jax.block.trace import Trace
from vsa_jax.block.watch import Fire
from vsa_jax.text.markup import reply_html


@dataclass(frozen=True)
class Reply:
    text: str
    trace: Trace
    """Of the whole turn: whether it was a calculation, answered with one number."""
    cut_off: bool
    """Whether `max_new_tokens` ended the reply."""
    _inside: tuple[Trace, ...] = field(default=(), repr=False)

    @property
    def exact(self) -> bool:
        """Whether the text is the solution that the block computed."""
        return self.text.strip() == self.trace.answer

    @property
    def traces(self) -> list[Trace]:
        """Every computed number in the text."""
        return [self.trace.placed_in(self.text)] if self.exact else list(self._inside)

    def _repr_html_(self) -> str:
        return reply_html(self.text, [(t.start or 0, t.end or 0, t.equation) for t in self.traces])


def placed(fires: Sequence[Fire], starts: Sequence[int], text: str) -> list[Trace]:
    """The traces of the numbers that stand whole in the text, each with its place there."""
    found = []
    for fire, start in zip(fires, starts, strict=True):
        number = fire.trace.answer or ""
        rest = text[start + len(number) :]
        goes_on = (rest[1:] if rest[:1] in ".," else rest)[:1].isdigit()
        if text.startswith(number, start) and not goes_on:
            found.append(replace(fire.trace, start=start, end=start + len(number)))
    return found
