"""Hidden states, as a model shows them to the block and as the block changes them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from vsa_jax.runtime.arrays import AnyArray, namespace
from vsa_jax.text.chat_template import Turn
from vsa_jax.text.packing import round_up

TOKEN_MULTIPLE = 16
FILLER = -1
"""The row and the step of a token that only rounds a shape up."""

Window = Float[np.ndarray, "_ width"]
"""The states of some tokens in a row."""
Indices = Int[np.ndarray, " token"]
States = Float[AnyArray, "token width"]
Edit = Mapping[int, Callable[[States, Indices, Indices], States]]
"""By layer, a pure function of that layer's input states, and of each token's row and step.

Step 0 of a reply is the prompt's last token.
"""


class View(NamedTuple):
    """All that a reader is shown of a prompt. What to compute is decided from the states alone."""

    states: Window
    turns: tuple[Turn, ...]
    pieces: Sequence[str] = ()
    """Each token's text: to veto a reading, and to copy what a reader points at."""

    @property
    def reply_start(self) -> int:
        """The token before the reply's first. A prompt with no turns is all reply."""
        if not self.turns:
            return 0
        role, start, _ = self.turns[-1]
        return max(0, start - 1) if role == "assistant" else len(self.states) - 1

    def text_of(self, turns: Iterable[Turn]) -> str:
        return " ".join("".join(self.pieces[start:stop]) for _, start, stop in turns)

    @property
    def asking_turns(self) -> list[Turn]:
        """Those that say what the reply should be like: the system's, and the user's last."""
        users = [turn for turn in self.turns if turn.role == "user"]
        return [*(turn for turn in self.turns if turn.role == "system"), *users[-1:]]

    @classmethod
    def of_turn(cls, states: Window) -> "View":
        return cls(states, (Turn("user", 0, len(states)),))


class Statistics(NamedTuple):
    """Brings each channel to mean 0 and deviation 1, once a state's size is taken out."""

    mean: Float[AnyArray, " width"]
    deviation: Float[AnyArray, " width"]

    @classmethod
    def of(cls, windows: Sequence[Window]) -> "Statistics":
        sample = rms_normalise(np.concatenate(windows))
        moments = sample.mean(0, np.float64), sample.std(0, np.float64) + 1e-4
        return cls(*(moment.astype(np.float32) for moment in moments))

    def standardise(
        self, states: Float[AnyArray, "*batch width"]
    ) -> Float[AnyArray, "*batch width"]:
        return (rms_normalise(states) - self.mean) / self.deviation


def rms_normalise(states: Float[AnyArray, "*batch width"]) -> Float[AnyArray, "*batch width"]:
    return states / namespace(states).sqrt((states * states).mean(-1, keepdims=True) + 1e-12)


def pad_windows(
    windows: Sequence[Window], rows: int, multiple: int = TOKEN_MULTIPLE
) -> tuple[Float[np.ndarray, "row token width"], Int[np.ndarray, " row"]]:
    """Stack the windows in one of a few shapes. Filler rows have one empty token."""
    tokens = round_up(max(map(len, windows)), multiple)
    states = np.zeros((rows, tokens, windows[0].shape[1]), np.float32)
    lengths = np.ones(rows, np.int32)
    for row, window in enumerate(windows):
        states[row, : len(window)], lengths[row] = window, len(window)
    return states, lengths
