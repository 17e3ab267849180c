"""Sequences of tokens in llama.cpp's KV cache, each with its states.

A sequence that nobody holds stays, as a prefix for later prompts, until its room is needed.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.context import PASS_TOKENS, Context, Entry, Plan
from vsa_jax.hosts.llamacpp.file import Weights
from vsa_jax.text.packing import Tokens, next_power_of_two, shared_length

# llama.cpp clears its whole cache at the start, so it begins small and is doubled.
FIRST_CELLS = 512
FIRST_SEQUENCES = 8
# Up to this size the cache grows to keep idle sequences. Beyond it, only for those in use.
CELLS_TO_SPARE = 2048
MOST_SEQUENCES = 256  # LLAMA_MAX_SEQ


@dataclass(eq=False)
class Line:
    """One of llama.cpp's sequences."""

    number: int
    tokens: list[int] = field(default_factory=list)
    states: list[Float[np.ndarray, "layer width"]] = field(default_factory=list)
    is_held: bool = True
    last_used: int = 0


class Run(NamedTuple):
    """Tokens to put in a line from a position on, and how many of the last give logits."""

    line: Line
    start: int
    tokens: Sequence[int]
    logits: int


class Store:
    def __init__(self, weights: Weights, plan: Plan) -> None:
        self.plan, self.context = plan, Context(weights, plan, FIRST_CELLS, FIRST_SEQUENCES)
        self.lines: list[Line] = []
        self.spare_cells = CELLS_TO_SPARE
        self.most_cells = 0
        """If set, doubling stops there. It is for the caller to ask for no more."""
        self.tokens_run = 0
        self.lock = threading.RLock()
        """A context is for one thread at a time. Hold it around any call."""
        self._clock = count(1)

    def known(self, tokens: Tokens) -> tuple[int, Line | None]:
        """The longest prefix that a line has. Of equal lines, one that can be taken over."""
        return max(
            ((shared_length(tokens, line.tokens), line) for line in self.lines),
            key=lambda pair: (pair[0], not pair[1].is_held, -len(pair[1].tokens)),
            default=(0, None),
        )

    def claim(self, tokens: Tokens) -> Line:
        """A line to hold, with as much of the start of these tokens as is known."""
        length, source = self.known(tokens)
        # All that is lost is a last token, which any prompt runs again.
        if source and not source.is_held and length >= len(source.tokens) - 1:
            line = source
        else:
            if source:
                source.last_used = next(self._clock)
            line = self._spare(source)
            if source:
                self.context.share(source.number, line.number, length)
                line.tokens, line.states = source.tokens[:length], source.states[:length]
        self._cut(line, length)
        line.is_held = True
        return line

    def release(self, line: Line) -> None:
        """It needs no lock, so a finaliser may call it."""
        line.last_used, line.is_held = next(self._clock), False

    def run(self, runs: Sequence[Run]) -> list[Float[np.ndarray, "_ vocabulary"]]:
        """The logits of each."""
        entries, lines, parts = [], {run.line.number: run.line for run in runs}, []
        for line, start, tokens, logits in runs:
            self._cut(line, start)
            quiet = len(tokens) - logits
            entries += [Entry(t, start + n, line.number, n >= quiet) for n, t in enumerate(tokens)]
        vocabulary = self.context.weights.vocabulary
        for first in range(0, len(entries), PASS_TOKENS):
            part = entries[first : first + PASS_TOKENS]
            while (passed := self.context.run(part)) is None:
                self._make_room()
            self.tokens_run += len(part)
            parts.append(passed.logits)
            for entry, states in zip(part, passed.states, strict=True):
                lines[entry.sequence].states.append(states)
                lines[entry.sequence].tokens.append(entry.token)
        if len(parts) != 1:
            parts = [np.concatenate([np.empty((0, vocabulary), np.float32), *parts])]
        ends = np.cumsum([run.logits for run in runs]).tolist()
        return [parts[0][end - run.logits : end] for run, end in zip(runs, ends, strict=True)]

    def shrink(self) -> None:
        """If no line is held, go back to the spare size, or to what the latest line needs."""
        idle, context = self._idle(), self.context
        if not idle or len(idle) < len(self.lines):
            return
        cells = max(self.spare_cells, next_power_of_two(len(idle[-1].tokens)))
        if cells < context.cells:
            while sum(len(line.tokens) for line in idle) > cells:
                self._cut(idle.pop(0), 0)
            self.context = context.resized(cells, context.sequences)

    def _cut(self, line: Line, length: int) -> None:
        del line.tokens[length:], line.states[length:]
        self.context.cut(line.number, length)

    def _idle(self) -> list[Line]:
        """The longest unused first."""
        idle = (line for line in self.lines if not line.is_held)
        return sorted(idle, key=lambda line: (bool(line.tokens), line.last_used))

    def _spare(self, but: Line | None) -> Line:
        """An empty line."""
        context, idle = self.context, [line for line in self._idle() if line is not but]
        is_full = len(self.lines) == context.sequences
        if idle and (is_full or not idle[0].tokens):
            self._cut(idle[0], 0)
            return idle[0]
        if is_full and context.sequences == MOST_SEQUENCES:
            raise UserError(
                f"llama.cpp runs fewer than {MOST_SEQUENCES} replies at once. Lower the batch size."
            )
        if is_full:
            self.context = context.resized(context.cells, 2 * context.sequences)
        self.lines.append(Line(len(self.lines)))
        return self.lines[-1]

    def _make_room(self) -> None:
        context, idle = self.context, [line for line in self._idle() if line.tokens]
        if idle and context.cells >= self.spare_cells:
            self._cut(idle[0], 0)
        else:
            is_capped = context.cells < self.most_cells < 2 * context.cells
            cells = self.most_cells if is_capped else 2 * context.cells
            self.context = context.resized(cells, context.sequences)
