"""A trained block: it observes states, says what is due, and writes that."""

from collections.abc import Sequence
from dataclasses import dataclass

from vsa_jax.block.reader import Reader, Watcher
from vsa_jax.block.states import Edit, View
from vsa_jax.block.trace import BEYOND_THE_MODEL, NO_TURNS, NOT_A_QUESTION, Trace
from vsa_jax.block.writer import Writer
from vsa_jax.text.prompts import Answer


@dataclass(frozen=True)
class Block:
    reader: Reader
    writer: Writer
    threshold: float
    watcher: Watcher | None = None
    """With a `reply_writer`, lets the block fire inside a reply."""
    reply_writer: Writer | None = None

    @property
    def layers(self) -> set[int]:
        """Those that it reads or writes."""
        inside = self.reply_writer.decoders if self.reply_writer else {}
        return {self.reader.layer, *self.writer.decoders, *inside}

    def observe(self, views: Sequence[View | None]) -> list[Trace]:
        """For each prompt's states at `reader.layer`, a trace whose `answer` is what is due."""
        refusals = [_refusal(view) for view in views]
        asked = [view for view in views if view and not _refusal(view)]
        traces = iter(self.reader.read(asked, self.threshold) if asked else ())
        return [refusal or next(traces) for refusal in refusals]

    def write(self, answers: Sequence[Answer | None]) -> Edit:
        """The edit that makes the model spell each row's answer. Other rows are left alone."""
        return self.writer.edit(self.reader.codebook, answers)


def _refusal(view: View | None) -> Trace | None:
    if view is None:
        return BEYOND_THE_MODEL
    if not view.turns:
        return NO_TURNS
    return None if view.turns[-1].role == "user" else NOT_A_QUESTION
