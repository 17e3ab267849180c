"""Skills inside a reply: dates, times and conversions, beside the watcher's sums."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float

from vsa_jax.block.audit.quoting import may_be_dictated
from vsa_jax.block.instructions import Instructions, read_instructions
from vsa_jax.block.reader import Cue, QuestionReader
from vsa_jax.block.skill_reader import Reading, SkillReader
from vsa_jax.block.states import View, Window
from vsa_jax.block.trace import Trace
from vsa_jax.block.watcher import ExpressionReplyReader, ExpressionWatcher
from vsa_jax.runtime.arrays import ONE_BLAS_THREAD, Tree

WINDOW = 48
# The cue only saves work, so it opens at a probability of 2%: at one token in a hundred.
CUE_LOGIT = -4.0
# Every "is" of a long reply is a chance to be wrong.
LEAST_CONFIDENCE = 0.9


@dataclass(frozen=True)
class SkillWatcher:
    sums: ExpressionWatcher
    skills: SkillReader

    def cues(self, states: Window) -> list[Cue]:
        with ONE_BLAS_THREAD:
            pairs = zip(self.sums.cues(states), self.skills.pointer.cues(states), strict=True)
        return [cue._replace(number=True) if logit > CUE_LOGIT else cue for cue, logit in pairs]

    def start(
        self, view: View, reader: QuestionReader, threshold: float, audit: bool
    ) -> "SkillsInReply":
        return SkillsInReply(self, view, reader, threshold, audit)

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        return self.sums.stored()


@dataclass(frozen=True)
class SkillsInReply:
    watcher: SkillWatcher
    view: View
    question_reader: QuestionReader
    threshold: float
    audit: bool

    def read(
        self, states: Sequence[Float[np.ndarray, " width"]], cue: Cue, pieces: Sequence[str]
    ) -> Trace:
        skills, window = self.watcher.skills, np.stack(states[1:][-WINDOW:] or states)
        if self.watcher.sums.cues(window[-1:])[0].number:
            trace = self._sums.read(states, cue, pieces)
            if trace.fired:
                return trace
        if skills.pointer.cues(window[-1:])[0] <= CUE_LOGIT:
            return Trace(False, "no result is due")
        # The objector knows only sums, and objects to many plain questions of dates and units.
        if self._sums.is_left_alone and may_be_dictated(self._asked, "".join(pieces[-WINDOW:])):
            return Trace(False, "the prompt may want this left as it is")
        (pointing,) = skills.pointer.point([window], "reply")
        reading = Reading.likeliest(pointing, pieces[-len(window) :])
        # The window may begin inside a number, or after its sign. The audit must see that.
        pieces = pieces[-len(window) - 1 :]
        reading = reading._replace(tags=(None,) * (len(pieces) - len(window)) + reading.tags)
        needed = max(self.threshold, LEAST_CONFIDENCE)
        return skills.solve(reading, pieces, self._told.given, needed, self.audit)

    @cached_property
    def _asked(self) -> str:
        return self.view.text_of(self.view.asking_turns)

    @cached_property
    def _told(self) -> Instructions:
        return read_instructions(self.watcher.skills.pointer, self.view, self.view.asking_turns)

    @cached_property
    def _sums(self) -> ExpressionReplyReader:
        asked = self.view, self.question_reader, self.threshold, self.audit
        return self.watcher.sums.start(*asked, self._told.places)
