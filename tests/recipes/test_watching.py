"""The watcher's labels and rules, and the carrying over of a trained network."""

from dataclasses import replace
from functools import partial
from random import Random
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from eval.worked.sums import due_after
from vsa_jax.block.expression_reader import Reading
from vsa_jax.block.reader import Cue
from vsa_jax.block.states import Statistics, rms_normalise
from vsa_jax.block.transcriber import transcribe
from vsa_jax.block.watcher import ExpressionReplyReader
from vsa_jax.opening import load_reader
from vsa_jax.recipes.decoder import Affine
from vsa_jax.recipes.reason.data import draw_worked
from vsa_jax.recipes.reason.data.requests import LEFT_ALONE, WHOLE_ONLY
from vsa_jax.recipes.reason.data.workings import draw_plain_prompts
from vsa_jax.recipes.reason.new_member import new_member
from vsa_jax.recipes.reason.warm_start import carried_over
from vsa_jax.recipes.reason.watching.labels import mark
from vsa_jax.recipes.recipe import Start
from vsa_jax.storage.run import Run
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.tables.examples import Example, Sum


@pytest.mark.parametrize(
    "draw", [partial(draw_worked, "train", 200), partial(draw_plain_prompts, 400)]
)
def test_labels_stand_at_their_digits_and_agree_with_the_benchmarks_judge(draw):
    examples, agreed = draw(Random(0)), []
    for example in examples:
        assert Example.from_json(example.to_json()) == example
        for own in example.sums:
            text = example.question
            assert text[own.result].isdigit()
            assert all(
                at < 0 or text[at] == s for at, s in zip(own.anchors, own.symbols, strict=True)
            )
            if len(own.symbols) > 1 and (due := due_after(text[: own.result])):
                agreed.append(calculate(own.symbols).value == due.value)
    assert len(agreed) > 150
    assert np.mean(agreed) > 0.95


def test_cues_are_marked_at_the_token_before_the_result():
    example = Example("1 - 3.5 = $-2.5", sums=(Sum(0, 12, ("1",), (0,)),))
    ends = np.array([0, 1, 3, 4, 5, 6, 7, 9, 11, 12, 13, 14, 15])
    cues = mark(example, ends).cues
    assert [ends[column].tolist() for column in cues.T] == [[12], [6, 14], [3, 12], [11, 12]]


@pytest.mark.parametrize(
    ("symbols", "similarity", "signs", "objection", "answer"),
    [
        ("1,250*4", 0.9, (), None, "5,000"),
        ("$2.50*4", 0.9, (), None, "10.00"),
        ("10/3", 0.9, ("money",), None, "3.33"),
        ("3-5", 0.9, ("minus",), None, "-2"),
        ("15/5", 0.9, (), WHOLE_ONLY, "3"),
        ("17/5", 0.9, (), WHOLE_ONLY, None),
        ("5-3", 0.9, ("minus",), None, None),
        ("3*4", 0.9, (), LEFT_ALONE, None),
        ("3*4", 0.7, (), None, None),
        ("3/0", 0.9, (), None, None),
    ],
)
def test_what_is_written_for_a_reading(symbols, similarity, signs, objection, answer):
    reader = SimpleNamespace(transcribe=lambda passages: [Reading(tuple(symbols), similarity)])
    prompted = ExpressionReplyReader(SimpleNamespace(reader=reader), None, None, 0.75, False)
    vars(prompted)["_objections"] = {objection}
    cue = Cue(True, False, "minus" in signs, "money" in signs)
    assert prompted.read([np.zeros(4)], cue, [""]).answer == answer


def test_a_carried_network_reads_other_states_as_its_source_reads_its_own():
    reader, rng = load_reader(Run("pretrained")), np.random.default_rng(0)
    encoder, width = reader.encoder, len(reader.encoder.statistics.mean)
    states = jnp.asarray(rng.normal(size=(1, 5, 40)), jnp.float32)
    bridge = Affine(
        jnp.asarray(rng.normal(size=(40, width)) / 20), jnp.asarray(encoder.statistics.mean)
    )
    statistics, symbols = Statistics(jnp.full(40, 0.1), jnp.full(40, 0.7)), ("new", *reader.symbols)
    rest = jnp.array([5]), jnp.array([0])

    fresh = new_member(jax.random.key(0), 40, len(symbols), encoder.frames, echoes=True)
    member = carried_over(replace(Start(reader), bridge=bridge), 1, fresh, statistics, symbols)
    ours = transcribe(member, statistics.standardise(states), *rest, encoder.frames, True)
    inputs = (
        bridge(rms_normalise(states)) - encoder.statistics.mean
    ) / encoder.statistics.deviation
    source = jax.tree.map(lambda stack: stack[1], encoder.members)
    theirs = transcribe(source, inputs, *rest, encoder.frames)
    np.testing.assert_allclose(np.delete(ours.frames, 1, -1), theirs.frames, atol=2e-3)
