"""The `chat` recipe on a tiny model whose tokens hold up to three digits, with a user's rule."""

import json
from random import Random

import numpy as np
import pytest

from eval import benchmark
from extract import dump
from tests import tiny
from tests.conftest import LUHN
from train import encoder
from vsa_jax import NeurosymbolicLM
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.recipes.chat import examples as chat_data
from vsa_jax.storage.run import Run
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Problem
from vsa_jax.text.messages import Message

pytestmark = pytest.mark.port

TRAINED = ("product", "subtraction")


@pytest.fixture(scope="module")
def run(tmp_path_factory, _optimised):
    folder, run = tmp_path_factory.mktemp("wide"), str(tmp_path_factory.mktemp("chat"))
    tiny.save_model(folder, hidden_size=128, num_hidden_layers=2, initializer_range=0.03)
    hold_out = ",".join(set(BUILT_IN_RULES) - set(TRAINED))
    sizes = {"train_size": 10_000, "validation_size": 200, "test_size": 10, "exemplar_pool": 10}
    with pytest.MonkeyPatch.context() as patch:
        # A random model knows no English, so spend its examples on numbers.
        patch.setattr(chat_data, "PLAIN_SHARE", 0.95)
        patch.setattr(chat_data, "SHORT_SHARE", 0.1)
        patch.setattr(chat_data, "OWN_RULE_EXTRA_TURNS", 0)
        patch.setitem(chat_data.NEAR_MISS_SHARE, "train", 0.02)
        dump.dump(
            dump.Options(
                run, str(folder), "chat", hold_out=hold_out, rules=LUHN, dtype="float32", **sizes
            )
        )
    encoder.train(encoder.Options(run=run, members=1, epochs=12, steps=40, dtype="float32"))
    return Run(run)


@pytest.fixture(scope="module")
def pipeline(run):
    return Pipeline.load(run, "default", None, ModelOptions(dtype="float32"))


def prompts_for(pipeline, problems):
    return [pipeline.prompter.prompt((Message("user", problem.question),)) for problem in problems]


def spelt(pipeline, prompts, answers):
    requests = [pipeline.request(prompt, 12) for prompt in prompts]
    drafts = pipeline.reply(pipeline.prefill(prompts), requests, pipeline.edit(answers))
    return [draft.text for draft in drafts]


def test_it_reads_unseen_seven_digit_operands(run, pipeline):
    rng = Random(0)
    problems = [Problem(rule, *rng.sample(range(10**6, 10**7), 2)) for rule in TRAINED * 150]
    assert not set(problems) & {example.problem for example in run.examples("train")}
    prompts, right = prompts_for(pipeline, problems), []
    for rows in plan(prompts, 64):
        batch = [prompts[row] for row in rows]
        traces = pipeline.read(batch, pipeline.prefill(batch))
        right += [
            t.operands == (problems[r].x, problems[r].y) for t, r in zip(traces, rows, strict=True)
        ]
    print(f"read: {np.mean(right):.1%}")
    assert np.mean(right) >= 0.95


def test_it_spells_unseen_answers_of_1_to_24_digits(run, pipeline):
    rng = Random(0)
    seen, answers = {example.solution for example in run.examples("train")}, [100007, -1023]
    while len(answers) < 500:
        digits = rng.randint(1, 24)
        answer = rng.choice([1, 1, -1]) * rng.randrange(10 ** (digits - 1), 10**digits)
        if answer not in seen or digits == 1:  # training has met every answer of one digit
            answers.append(answer)
    replies = []
    for start in range(0, 500, 50):
        problems = [
            Problem("product", rng.randrange(10**9), rng.randrange(10**9)) for _ in range(50)
        ]
        replies += spelt(pipeline, prompts_for(pipeline, problems), answers[start : start + 50])
    right = [reply == str(answer) for reply, answer in zip(replies, answers, strict=True)]
    print(f"spelled: {np.mean(right):.1%}")
    assert right[:2] == [True, True]
    assert np.mean(right) >= 0.95


def test_the_answer_follows_the_hidden_states(run, pipeline):
    asked, other = (
        prompts_for(pipeline, [problem])
        for problem in (Problem("product", 48271, 99173), Problem("subtraction", 15002, 73914))
    )
    own, foreign = pipeline.prefill(asked), pipeline.prefill(other)
    assert asked[0].turns == other[0].turns

    def reply(prefilled):
        (trace,) = pipeline.read(asked, prefilled)
        return spelt(pipeline, asked, [trace.solution])[0]

    assert reply(own) == str(48271 * 99173)
    assert reply(foreign) == str(15002 - 73914)


def passes_luhn(number):
    doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]
    return sum(doubled[int(d)] if n % 2 else int(d) for n, d in enumerate(number[::-1])) % 10 == 0


def test_the_documented_rule_is_learned(run, tmp_path):
    rng = Random(1)
    numbers = [str(rng.randrange(10**5, 10**7)) for _ in range(32)]
    questions = [f"What is the Luhn check digit of {number}?" for number in numbers]
    replies = NeurosymbolicLM.load(run.folder, dtype="float32").generate(
        questions, max_new_tokens=3
    )
    right = [r.exact and passes_luhn(n + r.text) for n, r in zip(numbers, replies, strict=True)]
    assert np.mean(right) >= 0.85
    assert replies[right.index(True)].trace.operands == (int(numbers[right.index(True)]),)

    (tmp_path / "own.csv").write_text(
        "Question,Answer\n"
        + "".join(
            f"{q},{r.text}\n" for q, r, ok in zip(questions, replies, right, strict=True) if ok
        )
    )
    flags = {"methods": "ns", "negatives": (), "max_new_tokens": 3, "dtype": "float32"}
    out = tmp_path / "own.json"
    benchmark.benchmark(benchmark.Options(run.name, str(tmp_path / "own.csv"), out=out, **flags))
    figures = json.loads(out.read_text())["methods"]["ns"]["unlabelled"]
    assert (figures["n"], figures["score"]) == (sum(right), 100)
