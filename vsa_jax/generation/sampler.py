"""Chooses the next token from a row's logits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.host import Logits


@dataclass(frozen=True)
class Sampler:
    """Bias, penalties, temperature, top-k, top-p and min-p, in transformers' order.

    Temperature 0 is greedy.
    """

    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int | None = None
    """None or 0 keeps every token."""
    seed: int | None = None
    min_p: float = 0.0
    """Keeps the tokens that are at least this share as likely as the likeliest."""
    repetition_penalty: float = 1.0
    """As in transformers: it scales the logit of each token in the prompt or the reply."""
    presence_penalty: float = 0.0
    frequency_penalty: float = 0.0
    """As in OpenAI's API: taken off a token in the reply, once and for each use of it."""
    logit_bias: tuple[tuple[int, float], ...] = ()
    """Tokens, each with what to add to its logit."""

    def __post_init__(self) -> None:
        if not (isinstance(self.temperature, Real) and 0 <= self.temperature < math.inf):
            raise UserError(f"The temperature must be 0 or more, not {self.temperature!r}.")
        if not (isinstance(self.top_p, Real) and 0 < self.top_p <= 1):
            raise UserError(f"top-p must be above 0 and at most 1, not {self.top_p!r}.")
        if not (self.top_k is None or (isinstance(self.top_k, Integral) and self.top_k >= 0)):
            raise UserError(f"top-k must be a whole number, 0 or more, not {self.top_k!r}.")
        if not (self.seed is None or isinstance(self.seed, Integral)):
            raise UserError(f"The seed must be a whole number, not {self.seed!r}.")
        if not (isinstance(self.min_p, Real) and 0 <= self.min_p <= 1):
            raise UserError(f"min-p must be from 0 to 1, not {self.min_p!r}.")
        for name in ("repetition_penalty", "presence_penalty", "frequency_penalty"):
            if not (isinstance(value := getattr(self, name), Real) and math.isfinite(value)):
                raise UserError(f"{name} must be a number, not {value!r}.")
        if self.repetition_penalty <= 0:
            raise UserError(f"repetition_penalty must be above 0, not {self.repetition_penalty}.")

    def start(self) -> np.random.Generator:
        """Each reply has random numbers of its own, so it does not depend on its batch."""
        return np.random.default_rng(None if self.seed is None else int(self.seed) % 2**64)

    def adjusted(self, logits: Logits, prompt: Sequence[int], reply: Sequence[int]) -> Logits:
        """With the bias and the penalties, after these tokens."""
        per_use, once, scale = (
            self.frequency_penalty,
            self.presence_penalty,
            self.repetition_penalty,
        )
        if not (per_use or once or self.logit_bias) and scale == 1:
            return logits
        logits = logits.astype(np.float64)
        for token, bias in self.logit_bias:
            logits[token] += bias
        if scale != 1:
            seen = np.unique([*prompt, *reply])
            logits[seen] *= np.where(logits[seen] < 0, scale, 1 / scale)
        used, uses = np.unique(np.array(reply, int), return_counts=True)
        logits[used] -= once + per_use * uses
        return logits

    def probabilities(self, logits: Logits) -> Float[np.ndarray, " vocabulary"]:
        with np.errstate(over="ignore"):  # a tiny temperature sends the losers to minus infinity
            weights = np.exp((logits.astype(np.float64) - logits.max()) / self.temperature)
        if self.top_k and self.top_k < len(weights):
            weights[logits < np.partition(logits, -self.top_k)[-self.top_k]] = 0
        if self.top_p < 1:
            ranked = np.sort(weights)[::-1]
            total = ranked.cumsum()
            weights[weights < ranked[np.searchsorted(total, self.top_p * total[-1])]] = 0
        weights[weights < self.min_p] = 0  # the likeliest has a weight of 1
        return weights / weights.sum()

    def choose(self, logits: Logits, random: np.random.Generator) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        return int(random.choice(len(logits), p=self.probabilities(logits)))
