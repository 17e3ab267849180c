import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from transformers import TemperatureLogitsWarper, TopKLogitsWarper, TopPLogitsWarper

from vsa_jax import UserError
from vsa_jax.generation.sampler import Sampler


@given(st.integers(0, 999), st.floats(0.1, 3), st.floats(0.05, 1), st.integers(1, 60))
def test_probabilities_equal_those_of_transformers(seed, temperature, top_p, top_k):
    logits = np.random.default_rng(seed).normal(0, 3, 50).astype(np.float32)
    scores = torch.tensor(logits, dtype=torch.float64)[None]
    for warp in (
        TemperatureLogitsWarper(temperature),
        TopKLogitsWarper(top_k),
        TopPLogitsWarper(top_p),
    ):
        scores = warp(None, scores)
    ours = Sampler(temperature, top_p, top_k).probabilities(logits)
    np.testing.assert_allclose(ours, scores.softmax(-1)[0], atol=1e-9)


def test_tokens_are_drawn_by_their_probabilities():
    sampler, chances = Sampler(1.0, seed=-3), np.array([0.5, 0.3, 0.15, 0.05])
    random = sampler.start()
    counts = np.bincount([sampler.choose(np.log(chances), random) for _ in range(2000)])
    assert chisquare(counts, 2000 * chances).pvalue > 0.01


def test_a_tiny_temperature_is_greedy():
    sampler = Sampler(1e-320)
    assert sampler.choose(np.float32([1, 30, 2]), sampler.start()) == 1


@pytest.mark.parametrize(
    "settings",
    [
        *({"temperature": value} for value in (-1, float("nan"), float("inf"), "hot")),
        *({"top_p": 0}, {"top_p": 1.5}, {"top_k": -1}, {"top_k": 2.5}, {"seed": "x"}),
    ],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(UserError, match=next(iter(settings)).replace("_", "-")):
        Sampler(**settings)
