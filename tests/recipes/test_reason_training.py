"""A tiny model trained end to end. It knows no English, so it is asked in symbols."""

from fractions import Fraction
from random import Random

import numpy as np
import pytest

from extract import dump
from tests.conftest import LUHN
from train import encoder
from vsa_jax import NeurosymbolicLM
from vsa_jax.cli import export
from vsa_jax.recipes.reason.data import label_problem
from vsa_jax.recipes.reason.data.recorded import find_sums
from vsa_jax.recipes.reason.fit import ANYWHERE
from vsa_jax.recipes.wording.turns import Wording
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Message

pytestmark = [pytest.mark.port, pytest.mark.usefixtures("_optimised")]

PAIRS = [divmod(n, 1000) for n in Random(1).sample(range(101_101, 999_999), 20)]
TRAINING = {"members": 1, "steps": 0, "dtype": "float32"}


def few_kinds(split, size, rng, own_rules, pool, hold_out):
    def draw():
        numbers, sign = [str(rng.randrange(1, 1000)) for _ in range(3)], rng.choice("+-*/")
        if own_rules and rng.random() < 0.2:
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


def few_workings(split, size, rng):
    def draw():
        x, y = rng.randrange(1, 1000), rng.randrange(1, 1000)
        text = f"So {x} + {y} = {x + y}. And {y} = {x}."
        sums, context = tuple(find_sums(text)), (Message("user", "Go"),)
        return Example(text, context=context, role="assistant", sums=sums)

    requests = [Example("Go", family="request problem", sums=())] * 20
    requests += [Example("Quote it", family="request verbatim", sums=())] * 200
    return [draw() for _ in range(size)] + requests


def build(folder, model, extraction, training):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("vsa_jax.recipes.reason.draw_examples", few_kinds)
        patch.setattr("vsa_jax.recipes.reason.draw_worked", few_workings)
        sizes = {"validation_size": 40, "test_size": 1, "dtype": "float32", **extraction}
        dump.dump(dump.Options(str(folder), str(model), "reason", **sizes))
    encoder.train(encoder.Options(run=str(folder), **TRAINING | training))
    return folder


@pytest.fixture(scope="module")
def run(_optimised, model_folder, tmp_path_factory):
    sizes = {"train_size": 5000, "worked_size": 1000, "rules": LUHN}
    return build(tmp_path_factory.mktemp("reason"), model_folder, sizes, {"epochs": 10})


def reads_quotients(lm):
    return np.mean([lm.read(f"{x} / {y}").solution == Fraction(x, y) for x, y in PAIRS]) >= 0.8


def begun(text, request="Go"):
    return [{"role": "user", "content": request}, {"role": "assistant", "content": text}]


def sums_written(lm):
    replies = lm.generate([begun(f"So {x} + {y} = ") for x, y in PAIRS], max_new_tokens=4)
    spans = [[reply.text[t.start : t.end] for t in reply.traces[:1]] for reply in replies]
    return np.mean([own == [str(x + y)] for own, (x, y) in zip(spans, PAIRS, strict=True)])


def test_it_learns_expressions_doubt_and_a_rule_of_the_users(run):
    lm = NeurosymbolicLM.load(run, dtype="float32")
    assert reads_quotients(lm)
    assert np.mean([lm.read(f"{x} + {y} {x}").fired for x, y in PAIRS]) <= 0.1
    traces = [lm.read(f"What is the Luhn check digit of {x}?") for x, _ in PAIRS]
    read = [(t.rule, t.operands) == ("luhn", (x,)) for t, (x, _) in zip(traces, PAIRS, strict=True)]
    assert np.mean(read) >= 0.8


def test_its_export_learns_to_write_a_sum_inside_a_reply_and_nothing_else(run, tmp_path):
    export.export(export.Options(tmp_path / "export", str(run)))
    lm = NeurosymbolicLM.load(tmp_path / "export", dtype="float32", trust_rules=True)
    assert sums_written(lm) >= 0.5
    others = [begun(f"So 1 + 2 = 3. And {x} = ") for x, _ in PAIRS]
    assert not any(reply.traces for reply in lm.generate(others, max_new_tokens=3))


def test_a_block_goes_on_from_another_at_a_new_layer(run, model_folder, tmp_path):
    layer = NeurosymbolicLM.load(run, dtype="float32").read_layer + 1
    sizes = {"train_size": 400, "worked_size": 0, "rules": LUHN, "token_layers": str(layer)}
    build(tmp_path, model_folder, sizes, {"epochs": 4, "start_from": str(run), "members": None})
    # With the recipe's four members, three would be all but untrained, and the gate shut.
    assert reads_quotients(NeurosymbolicLM.load(tmp_path, dtype="float32"))
