"""A trained block: it observes states, and says what is due."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from vsa_jax.block.both_readers import BothReaders
from vsa_jax.block.reader import Reader, Watcher
from vsa_jax.block.skill_watcher import SkillWatcher
from vsa_jax.block.states import Edit, View
from vsa_jax.block.trace import BEYOND_THE_MODEL, NO_TURNS, NOT_A_QUESTION, Trace
from vsa_jax.block.watcher import ExpressionWatcher


class DecodingWriter(Protocol):
    """Trained decoders, which write by editing states. `recipes/decoder.py` has them, in JAX."""

    @property
    def decoders(self) -> Mapping[int, Any]:
        """By write layer."""

    def writing(self, codebook: Any, piece_at: Callable[[int, int], str | None]) -> Edit:
        """Write whatever piece is due at each row and step."""


@dataclass(frozen=True)
class TrainedBlock:
    reader: Reader
    writer: DecodingWriter | None
    """For whole turns. Without one, and always inside a reply, it steers."""
    threshold: float
    watcher: Watcher | None = None
    """Lets the block fire inside a reply."""
    audit: bool = True
    """Whether the text may veto a reading."""
    both_readers: BothReaders | None = None
    """`reader` together with the readers of skills, if the block has any."""

    @property
    def question_reader(self) -> Reader | BothReaders:
        return self.both_readers or self.reader

    @property
    def reply_watcher(self) -> Watcher | None:
        if self.both_readers and isinstance(self.watcher, ExpressionWatcher):
            return SkillWatcher(self.watcher, self.both_readers.built_in)
        return self.watcher

    @property
    def layers(self) -> set[int]:
        """Those that it reads or writes."""
        return {self.reader.layer, *(self.writer.decoders if self.writer else ())}

    def observe(self, views: Sequence[View | None]) -> list[Trace]:
        """For each prompt's states at `reader.layer`, a trace whose `answer` is what is due."""
        refusals = [_refusal(view) for view in views]
        asked = [view for view in views if view and not _refusal(view)]
        traces = iter(self.question_reader.read(asked, self.threshold, self.audit) if asked else ())
        return [refusal or next(traces) for refusal in refusals]


def _refusal(view: View | None) -> Trace | None:
    if view is None:
        return BEYOND_THE_MODEL
    if not view.turns:
        return NO_TURNS
    return None if view.turns[-1].role == "user" else NOT_A_QUESTION
