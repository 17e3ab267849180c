import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare
from transformers import (
    MinPLogitsWarper,
    RepetitionPenaltyLogitsProcessor,
    TemperatureLogitsWarper,
    TopKLogitsWarper,
    TopPLogitsWarper,
)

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


@given(st.integers(0, 999), st.floats(0.5, 3), st.floats(0, 1))
def test_so_do_the_repetition_penalty_and_min_p(seed, penalty, min_p):
    logits = np.random.default_rng(seed).normal(0, 3, 50)
    ids = torch.tensor([[4, 7, 4, 9, 7]])
    scores = RepetitionPenaltyLogitsProcessor(penalty)(ids, torch.tensor(logits)[None])
    scores = MinPLogitsWarper(min_p)(ids, scores)
    sampler = Sampler(1.0, min_p=min_p, repetition_penalty=penalty)
    ours = sampler.probabilities(sampler.adjusted(logits, [4, 7, 4], [9, 7]))
    np.testing.assert_allclose(ours, scores.softmax(-1)[0], atol=1e-9)


def test_openais_penalties_count_the_reply_alone():
    sampler = Sampler(presence_penalty=0.5, frequency_penalty=2, logit_bias=((3, 7),))
    assert sampler.adjusted(np.zeros(4), [0], [1, 2, 1]).tolist() == [0, -4.5, -2.5, 7]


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
