"""A block behind a bridge. To a host it is a block like any other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from jaxtyping import Float

from vsa_jax.block.bridge import REACH, Bridge
from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.reader import Cue, ReplyReader
from vsa_jax.block.states import View, Window
from vsa_jax.block.trace import Trace
from vsa_jax.block.watcher import WINDOW
from vsa_jax.runtime.arrays import Tree
from vsa_jax.text.chat_template import Turn

# The true cue needs the tokens before, so `BridgedReply` finds it. It leaves the sign to the model.
ALWAYS = Cue(number=True, mark=False, minus=True, money=False)


def behind(bridge: Bridge, block: TrainedBlock) -> TrainedBlock:
    bridged = Bridged(bridge, block)
    watcher = bridged if block.watcher else None
    return TrainedBlock(bridged, None, block.threshold, watcher, block.audit)


@dataclass(frozen=True)
class Bridged:
    """Both a `Reader` and a `Watcher`."""

    bridge: Bridge
    block: TrainedBlock

    @property
    def layer(self) -> int:
        return self.bridge.layer

    @property
    def rule_names(self) -> tuple[str, ...]:
        return self.block.reader.rule_names

    @property
    def codebook(self) -> Any:
        return self.block.reader.codebook

    def carried(self, view: View) -> View:
        """The turns alone, as the block's own model would have shown them."""
        windows, pieces, turns = [], list[str](), []
        for role, start, stop in view.turns or [Turn("assistant", 0, len(view.states))]:
            lead = int(role == "assistant" and start > 0)
            span = slice(start - lead, stop)
            states, parts = self.bridge.cross(view.states[span], view.pieces[span], role)
            first = len(pieces) + lead * len(parts[0])
            windows.append(states)
            pieces += chain(*parts)
            turns.append(Turn(role, first, len(pieces)))
        return View(np.concatenate(windows), tuple(turns[: len(view.turns)]), pieces)

    def read(self, views: Sequence[View], threshold: float, audit: bool = True) -> list[Trace]:
        block = replace(self.block, threshold=threshold, audit=audit)
        return block.observe([*map(self.carried, views)])

    def cues(self, states: Window) -> list[Cue]:
        return [ALWAYS] * len(states)

    def start(self, view: View, reader: Any, threshold: float, audit: bool) -> "BridgedReply":
        return BridgedReply(self, view, threshold, audit)

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        return self.bridge.stored()


@dataclass(frozen=True)
class BridgedReply:
    """It keeps no state of the reply, so tokens may be guessed and taken back."""

    bridged: Bridged
    view: View
    threshold: float
    audit: bool

    def read(
        self, states: Sequence[Float[np.ndarray, " width"]], cue: Cue, pieces: Sequence[str]
    ) -> Trace:
        watcher = self.bridged.block.reply_watcher
        assert watcher
        (cue,) = watcher.cues(self._last(1, states, pieces)[0][-1:])
        # With no text, the token is part of a character.
        if not (cue.number and pieces[-1]):
            return Trace(False, "no result is due")
        window, parts = self._last(WINDOW, states, pieces)
        trace = self._reader.read(list(window), cue, parts)
        if (trace.answer or "").startswith("-") and not (cue.minus or trace.skill):
            return Trace(False, "the result has a minus sign, which the model has not written")
        return trace

    def _last(
        self, count: int, states: Sequence[Float[np.ndarray, " width"]], pieces: Sequence[str]
    ) -> tuple[Window, list[str]]:
        """The last `count` parts are as they would be if the whole reply had crossed."""
        span = slice(-count - REACH, None)
        window, parts = self.bridged.bridge.cross(np.stack(states[span]), pieces[span], "assistant")
        return window, [*chain(*parts)]

    @cached_property
    def _reader(self) -> ReplyReader:
        block, view = self.bridged.block, self.bridged.carried(self.view)
        assert block.reply_watcher
        return block.reply_watcher.start(view, block.question_reader, self.threshold, self.audit)
