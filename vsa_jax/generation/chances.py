"""How likely a reply's tokens were."""

from typing import NamedTuple

import numpy as np

from vsa_jax.hosts.host import Logits


class Chance(NamedTuple):
    token: int
    logprob: float
    top: list[tuple[int, float]]
    """The likeliest tokens at that step, in order, with their logprobs."""


def chance_of(token: int, logits: Logits, alternatives: int) -> Chance:
    shifted = logits.astype(np.float64) - logits.max()
    logprobs = shifted - np.log(np.exp(shifted).sum())
    likeliest = np.argpartition(-logprobs, alternatives)[:alternatives].tolist()
    top = [(own, float(logprobs[own])) for own in likeliest if np.isfinite(logprobs[own])]
    return Chance(token, float(logprobs[token]), sorted(top, key=lambda own: -own[1]))
