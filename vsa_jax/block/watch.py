"""A block at work on running replies: it observes each new state, and steers each next token.

Everything is kept by step. A step that is run again replaces what was known from there on, so a
loop may guess tokens and take them back.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.reader import Cue, ReplyReader
from vsa_jax.block.states import FILLER, Edit, Indices, States, View
from vsa_jax.block.steering import STILL_A_NUMBER, UNIT_TOKENS, Steer, endings
from vsa_jax.block.trace import Trace
from vsa_jax.runtime.arrays import as_numpy
from vsa_jax.symbolic.writing import PLAIN_NUMBER
from vsa_jax.text.prompts import Answer, Prompter

WANTS_A_SPACE = re.compile(r"[\w=:≈→>,)]\Z")
BEGUN_NUMBER = re.compile(r"(\d[.,]?|[-\N{MINUS SIGN}][$€£¥₹]?)\Z")


class Fire(NamedTuple):
    """A computed answer, whose first token is that of this step."""

    step: int
    answer: Answer
    trace: Trace

    @property
    def written(self) -> str:
        """The trace's answer, less a minus sign that the model wrote itself."""
        return "".join(self.answer.pieces[:-1])

    @property
    def ids(self) -> tuple[int, ...]:
        return self.answer.ids[:-1]


def placed(fires: Sequence[Fire], starts: Sequence[int], text: str) -> list[Trace]:
    """The traces of the numbers that stand whole in the text, each with its place there."""
    found = []
    for fire, start in zip(fires, starts, strict=True):
        number = fire.trace.answer or ""
        start -= len(number) - len(fire.written)
        rest = text[start + len(number) :]
        goes_on = (rest[1:] if rest[:1] in ".," else rest)[:1].isdigit()
        goes_on |= number[-1:].isalpha() and rest[:1].isalpha()  # as "5 m" does in "5 miles"
        follows = BEGUN_NUMBER.search(text[max(0, start - 2) : start])
        if text.startswith(number, start) and not (goes_on or follows):
            found.append(replace(fire.trace, start=start, end=start + len(number)))
    return found


@dataclass
class _Watched:
    reader: ReplyReader
    begun: Sequence[int]
    """The prompt's tokens from the reply's start. The last is that of step 0."""
    states: list[Float[np.ndarray, " width"]]
    """From the reply's start too."""
    allows: Callable[[Sequence[int]], bool]
    """Whether these tokens may come next. A number that may not is left to the model."""
    cues: list[Cue] = field(default_factory=list)
    """By step."""
    fires: list[Fire] = field(default_factory=list)


class Watch:
    """Each pass runs under `edit`. Then `steer` is asked before each token is chosen."""

    def __init__(self, block: TrainedBlock, prompter: Prompter) -> None:
        self.block, self.prompter, self._watcher = block, prompter, block.reply_watcher
        self._whole: dict[int, Fire] = {}
        self._decoded: set[int] = set()
        self._watched: dict[int, _Watched] = {}

    def open(
        self,
        row: int,
        prompt: Sequence[int],
        view: View,
        trace: Trace,
        in_reply: bool,
        allows: Callable[[Sequence[int]], bool] = lambda tokens: True,
    ) -> None:
        """Start a reply to a prompt that the block has observed, with that trace."""
        block, start = self.block, view.reply_start
        if trace.reply:
            self._whole[row] = Fire(0, self.prompter.answer(trace.reply), trace)
            if block.writer and PLAIN_NUMBER.fullmatch(trace.reply):
                self._decoded.add(row)
        elif in_reply and self._watcher:
            reader = self._watcher.start(view, block.question_reader, block.threshold, block.audit)
            self._watched[row] = _Watched(
                reader, prompt[start:], list(view.states[start:-1]), allows
            )

    def close(self, row: int) -> None:
        self._whole.pop(row, None)
        self._decoded.discard(row)
        self._watched.pop(row, None)

    def fires(self, row: int) -> list[Fire]:
        if row in self._whole:
            return [self._whole[row]]
        return list(self._watched[row].fires) if row in self._watched else []

    def expected(self, row: int, step: int) -> Sequence[int]:
        """The tokens that will be chosen from this step on, as far as they are known."""
        begun = [fire for fire in self.fires(row) if fire.step <= step]
        return begun[-1].ids[step - begun[-1].step :] if begun else ()

    @property
    def edit(self) -> Edit:
        """It changes no state, unless a trained decoder has an answer to write."""
        block, edit = self.block, {}
        if block.writer and self._decoded:
            edit = dict(block.writer.writing(block.reader.codebook, self._piece))
        if self._watched:
            write = edit.get(block.reader.layer, lambda states, rows, steps: states)
            edit[block.reader.layer] = lambda *given: write(self._observe(*given), *given[1:])
        return edit

    def steer(self, row: int, ids: Sequence[int]) -> Steer | None:
        """What is asked of the token that follows `ids`, the reply so far."""
        if row in self._watched:
            return self._steer_inside(self._watched[row], ids)
        if row not in self._whole or row in self._decoded:
            return None
        return next(map(Steer, self._whole[row].answer.ids[len(ids) :]), None)

    def _piece(self, row: int, step: int) -> str | None:
        pieces = self._whole[row].answer.pieces if row in self._decoded else ()
        return pieces[step] if step < len(pieces) else None

    def _observe(self, states: States, rows: Indices, steps: Indices) -> States:
        assert self._watcher
        watched = np.array([row in self._watched for row in rows.tolist()]) & (steps > FILLER)
        seen = as_numpy(states)[watched]
        places = rows[watched].tolist(), steps[watched].tolist()
        for row, step, state, cue in zip(*places, seen, self._watcher.cues(seen), strict=True):
            reply = self._watched[row]
            reply.states[len(reply.begun) - 1 + step :] = [state.copy()]
            reply.cues[step:] = [cue]
        return states

    def _steer_inside(self, reply: _Watched, ids: Sequence[int]) -> Steer | None:
        step, prompter = len(ids), self.prompter
        if step >= len(reply.cues):  # a guess that has not been run
            return None
        while reply.fires and reply.fires[-1].step >= step:
            reply.fires.pop()
        if not reply.fires:
            return self._fire(reply, ids)
        last = reply.fires[-1]
        if (past_its_end := step - last.step - len(last.ids)) < 0:
            return Steer(last.ids[past_its_end])
        if past_its_end > UNIT_TOKENS:
            return self._fire(reply, ids)
        since = prompter.text(ids[step - past_its_end :])
        # A second number would join the first, unless more than a mark parts them.
        fired = None if since in STILL_A_NUMBER else self._fire(reply, ids)
        return fired or endings(prompter).after(since)

    def _fire(self, reply: _Watched, ids: Sequence[int]) -> Steer | None:
        step, prompter = len(ids), self.prompter
        if not (cue := reply.cues[step]).number:
            return None
        tokens = (*reply.begun, *ids)
        trace = reply.reader.read(reply.states[: len(tokens)], cue, prompter.pieces(tokens))
        if not trace.answer:
            return None
        rest = trace.answer.removeprefix("-") if cue.minus else trace.answer
        # A skill is cued before the space, which the token of a month's name takes in.
        if trace.skill and WANTS_A_SPACE.search(prompter.text(tokens[-1:])):
            rest = f" {trace.answer}"
        if not reply.allows((fire := Fire(step, prompter.answer(rest), trace)).ids):
            return None
        reply.fires.append(fire)
        return Steer(fire.ids[0])
