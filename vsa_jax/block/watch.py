"""A block at work on running replies: it observes each new state, and says what is due.

Everything is kept by step. A step that is run again replaces what was known from there on, so a
loop may guess tokens and take them back.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from vsa_jax.block.core import Block
from vsa_jax.block.reader import Cue, Setting
from vsa_jax.block.states import FILLER, Edit, Indices, States, View
from vsa_jax.block.trace import Trace
from vsa_jax.runtime.mesh import to_host
from vsa_jax.text.prompts import END, Answer

BEGUN_NUMBER = re.compile(r"(\d[.,]?|[-\N{MINUS SIGN}][$€£¥₹]?)\Z")


class Fire(NamedTuple):
    """A computed number, whose first token is that of this step."""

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
        follows = BEGUN_NUMBER.search(text[max(0, start - 2) : start])
        if text.startswith(number, start) and not (goes_on or follows):
            found.append(replace(fire.trace, start=start, end=start + len(number)))
    return found


@dataclass
class _Watched:
    setting: Setting
    states: list[Float[np.ndarray, " width"]]
    """From the reply's start, which is before step 0 if the prompt began it."""
    before: int
    fires: list[Fire] = field(default_factory=list)
    due: dict[int, str] = field(default_factory=dict)
    """The piece to write, by step."""

    def rewind(self, step: int) -> None:
        del self.states[self.before + step :]
        while self.fires and self.fires[-1].step >= step:
            self.fires.pop()
        self.due = {own: piece for own, piece in self.due.items() if own < step}


class Watch:
    def __init__(self, block: Block, spell: Callable[[str], Answer]) -> None:
        self.block, self.spell = block, spell
        self._whole: dict[int, Fire] = {}
        self._watched: dict[int, _Watched] = {}

    def open(self, row: int, view: View, trace: Trace, in_reply: bool) -> None:
        """Start a reply to a prompt that the block has observed, with that trace."""
        if trace.answer:
            self._whole[row] = Fire(0, self.spell(trace.answer), trace)
        elif in_reply and self.block.watcher:
            begun = list(view.states[view.reply_start : -1])
            setting = self.block.watcher.start(view, self.block.reader, self.block.threshold)
            self._watched[row] = _Watched(setting, begun, len(begun))

    def close(self, row: int) -> None:
        self._whole.pop(row, None)
        self._watched.pop(row, None)

    def fires(self, row: int) -> list[Fire]:
        if row in self._whole:
            return [self._whole[row]]
        return list(self._watched[row].fires) if row in self._watched else []

    def expected(self, row: int, step: int) -> Sequence[int]:
        """The tokens that the model should choose from this step on, as far as they are known."""
        begun = [fire for fire in self.fires(row) if fire.step <= step]
        return begun[-1].ids[step - begun[-1].step :] if begun else ()

    @property
    def edit(self) -> Edit:
        block, codebook = self.block, self.block.reader.codebook
        edit = dict(block.writer.writing(codebook, self._of_answer)) if self._whole else {}
        if self._watched and block.reply_writer:
            edit |= block.reply_writer.writing(codebook, self._of_number)
            write = edit.get(block.reader.layer, lambda states, rows, steps: states)
            edit[block.reader.layer] = lambda *given: write(self._observe(*given), *given[1:])
        return edit

    def _of_answer(self, row: int, step: int) -> str | None:
        pieces = self._whole[row].answer.pieces if row in self._whole else ()
        return pieces[step] if step < len(pieces) else None

    def _of_number(self, row: int, step: int) -> str | None:
        return self._watched[row].due.get(step) if row in self._watched else None

    def _observe(self, states: States, rows: Indices, steps: Indices) -> States:
        assert self.block.watcher
        seen = zip(rows.tolist(), steps.tolist(), to_host(states), strict=True)
        for (row, step, state), cue in zip(seen, self.block.watcher.cues(states), strict=True):
            if step > FILLER and row in self._watched:
                self._advance(self._watched[row], step, state.copy(), cue)
        return states

    def _advance(
        self, reply: _Watched, step: int, state: Float[np.ndarray, " width"], cue: Cue
    ) -> None:
        if len(reply.states) > reply.before + step:
            reply.rewind(step)
        reply.states.append(state)
        last = reply.fires[-1] if reply.fires else None
        pieces, done = (last.answer.pieces, step - last.step) if last else ((), -1)
        if 0 <= done < len(pieces):
            reply.due[step] = pieces[done]
        elif done == len(pieces) and cue.mark:
            reply.due[step] = END  # a full stop may follow the number, but not ".50"
        elif cue.number and (trace := reply.setting.read(reply.states, cue)).answer:
            rest = trace.answer.removeprefix("-") if cue.minus else trace.answer
            reply.fires.append(Fire(step, self.spell(rest), trace))
            reply.due[step] = reply.fires[-1].answer.pieces[0]
