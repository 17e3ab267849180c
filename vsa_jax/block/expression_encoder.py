"""The `reason` encoder: from the states of one message to a weight for each symbol in each place.

Each member of an ensemble transcribes the message, with a confidence in the whole. The weights
are the members' mean, so both doubt and disagreement lower them. The VSA vector binds each symbol
to its position with that weight. Those pairs are exactly orthogonal, so the similarities that it
gives back are the weights themselves, and only `lm.encode` builds it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from vsa_jax.block.network import log_softmax
from vsa_jax.block.states import Statistics, Window, pad_windows
from vsa_jax.block.transcriber import BLANK, Transcript, transcribe
from vsa_jax.runtime.arrays import ONE_BLAS_THREAD, Tree

# In a vector the blank's place is free, and marks where the sequence ends.
END_MARK = BLANK
WINDOWS_AT_ONCE = 16


class Spelling(NamedTuple):
    """What one member made of a message."""

    symbols: list[int]
    tokens: list[int]
    """The token that yielded each symbol."""
    confidence: float


def unexplained_digits(
    yields: Bool[np.ndarray, " token"], digit_logits: Float[np.ndarray, " token"]
) -> bool:
    """Whether a digit yields nothing, inside the expression or next to one of its digits."""
    digits = digit_logits > 0
    inside = (yields.cumsum() > 0) & (yields[::-1].cumsum()[::-1] > 0)
    read = np.concatenate([[False], yields & digits, [False]])
    return bool(((inside | read[:-2] | read[2:]) & digits & ~yields).any())


def spell(transcript: Transcript) -> Spelling:
    """Of one member and one message."""
    log_chances = log_softmax(transcript.frames)
    chosen = log_chances.argmax(-1)
    spoken = chosen != BLANK
    confidence = float(np.exp(log_chances.max(-1).sum() + transcript.log_no_objection()))
    doubted = unexplained_digits(spoken.any(-1), transcript.digits)
    tokens = spoken.nonzero()[0].tolist()
    return Spelling(chosen[spoken].tolist(), tokens, 0.0 if doubted else confidence)


def weigh(
    spellings: Sequence[Spelling], positions: int, symbols: int
) -> Float[np.ndarray, "position symbol"]:
    """The end mark fills the positions that a member's symbols leave, if they leave any."""
    weights = np.zeros((positions, symbols), np.float32)
    for spelling in spellings:
        padded = (spelling.symbols + [END_MARK] * positions)[:positions]
        weights[np.arange(positions), padded] += spelling.confidence / len(spellings)
    return weights


@dataclass(frozen=True)
class ExpressionEncoder:
    statistics: Statistics
    members: Tree
    """Stacked along a first axis."""
    frames: int
    echoes: bool
    positions: int
    turns: Int[np.ndarray, " frequency"]
    """With `positions`, these make the `SequenceCode` of its vectors."""

    @property
    def size(self) -> int:
        return len(self.members["params"]["norm"]["bias"])

    def spellings(self, windows: Sequence[Window], roles: Sequence[int]) -> list[list[Spelling]]:
        """For each message, every member's."""
        order, found = sorted(range(len(windows)), key=lambda row: len(windows[row])), {}
        for start in range(0, len(order), WINDOWS_AT_ONCE):
            rows = order[start : start + WINDOWS_AT_ONCE]
            states, lengths = pad_windows([windows[row] for row in rows], len(rows), 1)
            inputs = self.statistics.standardise(states), lengths, np.array(roles)[rows]
            with ONE_BLAS_THREAD:
                transcripts = transcribe(self.members, *inputs, self.frames, self.echoes)
            for index, row in enumerate(rows):
                parts = (part[:, index, : lengths[index]] for part in transcripts)
                found[row] = [spell(Transcript(*own)) for own in zip(*parts, strict=True)]
        return [found[row] for row in range(len(windows))]
