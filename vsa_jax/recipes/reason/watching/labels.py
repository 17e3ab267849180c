"""From the sums of a worked reply, which are placed in characters, to labels of its tokens."""

import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from vsa_jax.block.reader import Cue
from vsa_jax.tables.examples import Example, Sum

Ends = Int[np.ndarray, " token"]
"""Where each token ends in the reply. The first is the token before it."""

SIGNS = {"mark": r"\d[.,/]\Z", "minus": r"-\Z", "money": r"[$€£¥₹] ?-?\Z"}


class Marked(NamedTuple):
    cues: Bool[np.ndarray, "token cue"]
    known: Bool[np.ndarray, " token"]
    """False before a number that may or may not be a result."""
    sums: dict[int, Sum]
    """By the token after which the result is due."""


def mark(example: Example, ends: Ends) -> Marked:
    cues, known, sums = np.zeros((len(ends), len(Cue._fields)), bool), np.ones(len(ends), bool), {}
    for token, end in enumerate(ends.tolist()):
        before = example.question[max(0, end - 3) : end]
        cues[token, 1:] = [bool(re.search(SIGNS[name], before)) for name in Cue._fields[1:]]
    for own in example.sums or ():
        token = int(np.searchsorted(ends, own.result, side="right")) - 1
        if own.symbols:
            cues[token, 0], sums[token] = True, own
        else:
            known[token] = False
    return Marked(cues, known, sums)
