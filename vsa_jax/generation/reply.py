"""A reply, with what the block computed for it."""

from dataclasses import dataclass, field

from vsa_jax.block.trace import Trace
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
        """Whether the text is the solution that the block computed, or its equation."""
        return self.text.strip() == self.trace.reply

    @property
    def traces(self) -> list[Trace]:
        """Every computed number in the text."""
        return [self.trace.placed_in(self.text)] if self.exact else list(self._inside)

    def _repr_html_(self) -> str:
        return reply_html(self.text, [(t.start or 0, t.end or 0, t.equation) for t in self.traces])
