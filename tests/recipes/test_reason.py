"""The `reason` reader: its loss, its gate, and a tiny model trained end to end."""

import json
import re
from fractions import Fraction
from itertools import combinations
from random import Random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval.expressions import draw_expressions
from extract import dump
from tests.conftest import LUHN
from train import encoder
from vsa_jax import NeurosymbolicLM
from vsa_jax.algebra import Codebook
from vsa_jax.block.states import View
from vsa_jax.recipes.reason.data import label_problem
from vsa_jax.recipes.reason.encoder import weigh
from vsa_jax.recipes.reason.fit import ANYWHERE, IMPOSSIBLE, log_likelihood
from vsa_jax.recipes.reason.reader import MAX_TURN_TOKENS, ExpressionReader, Reading
from vsa_jax.recipes.reason.transcriber import RECURRENT_WIDTH, Transcript, TwoWayGRU
from vsa_jax.recipes.wording.turns import Wording
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import RULES, Problem
from vsa_jax.tables.examples import Example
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


def test_padding_reaches_no_real_token_and_each_direction_sees_one_side():
    inputs, network = jax.random.normal(jax.random.key(0), (1, 6, 3)), TwoWayGRU()
    real = jnp.arange(6)[None] < 4
    weights = network.init(jax.random.key(1), inputs, real)
    outputs = network.apply(weights, inputs, real)[0, :4]
    np.testing.assert_allclose(
        outputs, network.apply(weights, inputs[:, :4], real[:, :4])[0], atol=1e-5
    )
    moved = np.abs(network.apply(weights, inputs.at[0, 2].add(1), real)[0, :4] - outputs) > 1e-6
    assert moved[:, :RECURRENT_WIDTH].any(1).tolist() == [False, False, True, True]
    assert moved[:, RECURRENT_WIDTH:].any(1).tolist() == [True, True, True, False]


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
    frames = 40 * jax.nn.one_hot(jnp.array([[0, 0], [2, 1], [0, 0], [0, 3], [0, 0]]), 4)
    objections = jnp.full(5, -40.0).at[4].set(objection)
    weights = weigh(Transcript(frames, objections, jnp.array(digits, float)), 5)
    np.testing.assert_allclose(weights, weight * np.eye(4)[[2, 1, 3, 0, 0]], atol=1e-5)


def decided(monkeypatch, *messages):
    """The trace, had each message been read as these symbols with this similarity."""
    readings = [Reading(tuple(symbols.split()), similarity) for _, symbols, similarity in messages]
    monkeypatch.setattr(
        ExpressionReader,
        "transcribe",
        lambda _, seen: [readings[int(p.states[0, 0])] for p in seen],
    )
    turns = tuple(Turn(role, n, n + 1) for n, (role, *_) in enumerate(messages))
    reader = ExpressionReader(Codebook({}, ("product",), 3), None, (), 0, RULES)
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
    reader = ExpressionReader(Codebook({}, (), 3), None, (), 0, RULES)
    (trace,) = reader.read([View.of_turn(np.zeros((MAX_TURN_TOKENS + 1, 1)))], 0.5)
    assert "longer than" in trace.reason


def test_the_benchmarks_expressions_have_pythons_values():
    for example in Random(0).sample(draw_expressions(0), 100):
        source = re.search(r"[-(\d].*[\d)]", example.question)[0].replace("^", "**")
        assert float(example.solution) == pytest.approx(eval(source), rel=1e-5, abs=1e-6)


@pytest.mark.port
@pytest.mark.usefixtures("_optimised")
def test_a_block_learns_expressions_and_a_rule_of_the_users(model_folder, tmp_path, monkeypatch):
    """A random model knows no English, so it is asked in symbols, and in the rule's own words."""

    def few_kinds(split, size, rng, own_rules, pool, hold_out):
        def draw():
            numbers, sign = [str(rng.randrange(1, 1000)) for _ in range(3)], rng.choice("+-*/")
            if rng.random() < 0.2:
                return label_problem(wording.ask(Problem("luhn", int(numbers[0])), plain=True))
            if rng.random() < 0.2:
                return Example(f"{numbers[0]} {sign} {numbers[1]} {numbers[2]}", family="stray")
            text = f"{numbers[0]} {sign} {numbers[1]}" + rng.choice(["", f" + {numbers[2]}"])
            places = [place for place, character in enumerate(text) if character != " "]
            symbols = tuple(text[place] for place in places)
            anchors = tuple(place if text[place].isdigit() else ANYWHERE for place in places)
            return Example(text, accepted=calculate(symbols).text, symbols=symbols, anchors=anchors)

        wording = Wording(rng, 12, own_rules)
        return [draw() for _ in range(size)]

    monkeypatch.setattr("vsa_jax.recipes.reason.draw_examples", few_kinds)
    run, sizes = str(tmp_path / "run"), {"train_size": 6000, "validation_size": 200, "test_size": 1}
    dump.dump(dump.Options(run, str(model_folder), "reason", rules=LUHN, dtype="float32", **sizes))
    encoder.train(encoder.Options(run=run, members=1, epochs=12, steps=0, dtype="float32"))
    lm, rng = NeurosymbolicLM.load(run, dtype="float32"), Random(1)
    pairs = [(rng.randrange(1, 1000), rng.randrange(1, 1000)) for _ in range(20)]
    assert np.mean([lm.read(f"{x} / {y}").solution == Fraction(x, y) for x, y in pairs]) >= 0.8
    assert np.mean([lm.read(f"{x} + {y} {x}").fired for x, y in pairs]) <= 0.1
    traces = [lm.read(f"What is the Luhn check digit of {x}?") for x, _ in pairs]
    read = [(t.rule, t.operands) == ("luhn", (x,)) for t, (x, _) in zip(traces, pairs, strict=True)]
    assert np.mean(read) >= 0.8
