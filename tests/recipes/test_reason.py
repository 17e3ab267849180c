"""The `reason` reader: its loss, its gate, and a tiny model trained end to end."""

import json
import re
from itertools import combinations
from random import Random
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval.expressions import draw_expressions
from vsa_jax.block.expression_encoder import Spelling, spell, weigh
from vsa_jax.block.expression_reader import (
    MAX_TURN_TOKENS,
    ExpressionReader,
    Reading,
    StoredCodebook,
)
from vsa_jax.block.states import View
from vsa_jax.block.transcriber import Transcript
from vsa_jax.opening import load_reader
from vsa_jax.recipes.reason.fit import ANYWHERE, IMPOSSIBLE, log_likelihood
from vsa_jax.storage.run import Run
from vsa_jax.symbolic.rules import RULES
from vsa_jax.text.chat_template import Turn

likelihood = jax.jit(log_likelihood)


@given(st.lists(st.tuples(st.integers(1, 3), st.sampled_from([ANYWHERE, 0, 1, 2])), max_size=4))
def test_the_likelihood_is_the_sum_over_every_alignment(labels):
    frames = np.random.default_rng(0).normal(size=(3, 2, 4)).astype(np.float32)
    chances = (np.exp(frames) / np.exp(frames).sum(-1, keepdims=True)).reshape(6, 4)
    total = 0
    for places in combinations(range(6), len(labels)):
        if all(
            token in (ANYWHERE, place // 2)
            for place, (_, token) in zip(places, labels, strict=True)
        ):
            said = {place: symbol for place, (symbol, _) in zip(places, labels, strict=True)}
            total += np.prod([chances[place, said.get(place, 0)] for place in range(6)])
    symbols, anchors = jnp.array([*labels, *[(0, 0)] * (4 - len(labels))]).T
    found = likelihood(jnp.asarray(frames), symbols, anchors, jnp.array(len(labels)))
    assert found == pytest.approx(np.log(total), rel=1e-4) if total else found < IMPOSSIBLE / 2


@pytest.mark.parametrize(
    ("digits", "objection", "weight"),
    [
        ([1, -1, -1, -1, 1], -40, 1),
        ([-1, 1, 1, 1, -1], -40, 0),
        ([1, 1, -1, 1, -1], -40, 0),
        ([-1, 1, -1, 1, -1], 0, 0.5),
    ],
    ids=[
        "digits outside the span",
        "an unexplained digit",
        "a first digit dropped",
        "an objection",
    ],
)
def test_a_members_weight_is_its_confidence(digits, objection, weight):
    frames = 40 * np.eye(4)[[[0, 0], [2, 1], [0, 0], [0, 3], [0, 0]]]
    spelling = spell(
        Transcript(frames, np.array([-40.0] * 4 + [objection]), np.array(digits, float))
    )
    weights = weigh([spelling], 5, 4)
    assert spelling.tokens == [1, 1, 3]
    np.testing.assert_allclose(weights, weight * np.eye(4)[[2, 1, 3, 0, 0]], atol=1e-5)


def test_a_readings_tokens_are_those_of_a_member_that_agrees():
    members = [Spelling([2, 1], [0, 1], 1.0), *[Spelling([2, 3], [4, 6], 0.8)] * 3]
    encoder = SimpleNamespace(positions=5, spellings=lambda windows, roles: [members])
    reader = ExpressionReader(None, encoder, ("a", "b", "c"), 0, RULES)
    assert reader.transcribe([]) == [(("b", "c"), pytest.approx(0.6), (4, 6))]


def decided(monkeypatch, *messages):
    """The trace, had each message been read as these symbols with this similarity."""
    readings = [Reading(tuple(symbols.split()), similarity) for _, symbols, similarity in messages]
    monkeypatch.setattr(
        ExpressionReader,
        "transcribe",
        lambda _, seen: [readings[int(p.states[0, 0])] for p in seen],
    )
    turns = tuple(Turn(role, n, n + 1) for n, (role, *_) in enumerate(messages))
    reader = ExpressionReader(StoredCodebook({}, ("product",), 3), None, (), 0, RULES)
    return reader.read([View(np.arange(len(turns), dtype=float)[:, None], turns)], 0.5)[0]


@pytest.mark.parametrize(
    ("earlier", "symbols", "similarity", "answer", "reason"),
    [
        ([], "6 * 7", 0.9, "42", "above"),
        ([], "6 * 7", 0.4, None, "no calculation is clear"),
        ([], "6 / 0", 0.9, None, "divides by zero"),
        ([], "", 0.9, None, "no calculation was read"),
        ([("system", "", 0.9)], "6 * 7", 0.9, "42", "above"),
        ([("system", "", 0.1), ("system", "", 0.9)], "6 * 7", 0.9, None, "system prompt"),
        ([("user", "1 + 1", 1), ("assistant", "2 . 5", 0.9)], "double last", 0.9, "5", "above"),
        ([("assistant", "2 . 5", 0.4)], "double last", 0.9, None, "no last result"),
        ([("assistant", "2", 0.9), ("user", "", 0)], "double last", 0.9, None, "no last result"),
    ],
)
def test_the_gate(monkeypatch, earlier, symbols, similarity, answer, reason):
    trace = decided(monkeypatch, *earlier, ("user", symbols, similarity))
    assert (trace.fired, trace.answer) == (answer is not None, answer)
    assert reason in trace.reason


def test_a_solution_that_is_not_whole_is_a_fraction_and_decimal_text_in_json(monkeypatch):
    trace = decided(monkeypatch, ("user", "1 0 0 / 3", 0.9))
    assert (trace.solution * 3, trace.rounded, trace.expression) == (100, True, "100 / 3")
    assert json.loads(json.dumps(trace.to_json()))["solution"] == "33.333333"


def test_a_turn_past_the_limit_is_not_read():
    reader = load_reader(Run("pretrained"))
    (trace,) = reader.read([View.of_turn(np.zeros((MAX_TURN_TOKENS + 1, 1)))], 0.5)
    assert "longer than" in trace.reason


def test_the_benchmarks_expressions_have_pythons_values():
    for example in Random(0).sample(draw_expressions(0), 100):
        source = re.search(r"[-(\d].*[\d)]", example.question)[0].replace("^", "**")
        assert float(example.solution) == pytest.approx(eval(source), rel=1e-5, abs=1e-6)
