"""Chooses the next token from a row's logits."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.host import Logits


@dataclass(frozen=True)
class Sampler:
    """Temperature, then top-k, then top-p, in transformers' order. Temperature 0 is greedy."""

    temperature: float = 0.0
    top_p: float = 1.0
    top_k: int | None = None
    """None or 0 keeps every token."""
    seed: int | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.temperature, Real) and 0 <= self.temperature < math.inf):
            raise UserError(f"The temperature must be 0 or more, not {self.temperature!r}.")
        if not (isinstance(self.top_p, Real) and 0 < self.top_p <= 1):
            raise UserError(f"top-p must be above 0 and at most 1, not {self.top_p!r}.")
        if not (self.top_k is None or (isinstance(self.top_k, Integral) and self.top_k >= 0)):
            raise UserError(f"top-k must be a whole number, 0 or more, not {self.top_k!r}.")
        if not (self.seed is None or isinstance(self.seed, Integral)):
            raise UserError(f"The seed must be a whole number, not {self.seed!r}.")

    def start(self) -> np.random.Generator:
        """Each reply has random numbers of its own, so it does not depend on its batch."""
        return np.random.default_rng(None if self.seed is None else int(self.seed) % 2**64)

    def probabilities(self, logits: Logits) -> Float[np.ndarray, " vocabulary"]:
        with np.errstate(over="ignore"):  # a tiny temperature sends the losers to minus infinity
            weights = np.exp((logits.astype(np.float64) - logits.max()) / self.temperature)
        if self.top_k and self.top_k < len(weights):
            weights[logits < np.partition(logits, -self.top_k)[-self.top_k]] = 0
        if self.top_p < 1:
            ranked = np.sort(weights)[::-1]
            total = ranked.cumsum()
            weights[weights < ranked[np.searchsorted(total, self.top_p * total[-1])]] = 0
        return weights / weights.sum()

    def choose(self, logits: Logits, random: np.random.Generator) -> int:
        if self.temperature == 0:
            return int(logits.argmax())
        return int(random.choice(len(logits), p=self.probabilities(logits)))
