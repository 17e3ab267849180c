import json
import shutil
from pathlib import Path
from random import Random

import jax.numpy as jnp
import numpy as np
import pytest

from eval import benchmark
from extract import dump
from tests import tiny
from train import encoder
from vsa_jax import NeurosymbolicLM, UserError, export, rule
from vsa_jax.algebra import Codebook
from vsa_jax.block.gate import decide
from vsa_jax.block.linear_encoder import LinearEncoder
from vsa_jax.block.reader import Reader
from vsa_jax.problems import chat_data
from vsa_jax.problems.own_rules import load_rules
from vsa_jax.problems.rules import RULES, Problem
from vsa_jax.problems.splits import DataSettings, build_splits
from vsa_jax.problems.tables import read_problems, write_problems

LUHN = Path(__file__).parent.parent / "docs/examples/luhn.py"
DAYS = b"""
import calendar
from vsa_jax import rule

@rule(phrasings=["Days in month {x} of {y}?", "In {y}, month {x} lasts?"], x=(1, 12), y=(1, 3))
def days(x, y):
    return calendar.monthrange(y, x)[1]
"""


def passes_luhn(number):
    doubled = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]
    return sum(doubled[int(d)] if n % 2 else int(d) for n, d in enumerate(number[::-1])) % 10 == 0


@pytest.fixture(scope="module")
def luhn_run(tmp_path_factory):
    folder, run = tmp_path_factory.mktemp("wide"), tmp_path_factory.mktemp("luhn")
    tiny.save_model(folder, hidden_size=128, num_hidden_layers=2, initializer_range=0.03)
    sizes = {"train_size": 3000, "validation_size": 40, "test_size": 16, "exemplar_pool": 4}
    flags = {"rules": LUHN, "hold_out": ",".join(RULES), "dtype": "float32"}
    with pytest.MonkeyPatch.context() as patch:
        # A random model knows no English, so spend its examples on numbers.
        patch.setattr(chat_data, "PLAIN_SHARE", 0.95)
        patch.setitem(chat_data.NEAR_MISS_SHARE, "train", 0.02)
        dump.dump(dump.Options(str(run), str(folder), **flags, **sizes))
    encoder.train(encoder.Options(run=str(run), members=1, epochs=16, steps=20, dtype="float32"))
    return run


def test_the_documented_rule_is_learned(luhn_run, tmp_path):
    rng = Random(1)
    numbers = [str(rng.randrange(10**5, 10**7)) for _ in range(32)]
    questions = [f"What is the Luhn check digit of {number}?" for number in numbers]
    replies = NeurosymbolicLM.load(luhn_run, dtype="float32").generate(questions, max_new_tokens=3)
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
    benchmark.benchmark(
        benchmark.Options(str(luhn_run), str(tmp_path / "own.csv"), out=out, **flags)
    )
    figures = json.loads(out.read_text())["methods"]["ns"]["unlabelled"]
    assert (figures["n"], figures["score"]) == (sum(right), 100)


def test_the_docs_show_the_file_that_is_tested():
    assert LUHN.read_text() in (LUHN.parent.parent / "own.md").read_text()


def test_code_from_elsewhere_runs_only_with_consent(luhn_run, tmp_path):
    export.export(export.Options(tmp_path / "shared", str(luhn_run)))
    with pytest.raises(UserError, match="--trust-rules"):
        NeurosymbolicLM.load(tmp_path / "shared")
    trusted = NeurosymbolicLM.load(tmp_path / "shared", trust_rules=True, dtype="float32")
    assert trusted.read("What is the Luhn check digit of 48271?").rule == "luhn"

    edited, mark = shutil.copytree(luhn_run, tmp_path / "edited"), tmp_path / "ran"
    (edited / "rules.py").write_text(f"open({str(mark)!r}, 'w')")
    for command in (
        lambda: NeurosymbolicLM.load(edited),
        lambda: encoder.train(encoder.Options(run=str(edited))),
        lambda: benchmark.benchmark(benchmark.Options(str(edited))),
    ):
        with pytest.raises(UserError, match="--trust-rules"):
            command()
    with pytest.raises(UserError, match="edited after the run"):
        NeurosymbolicLM.load(edited, trust_rules=True)
    assert not mark.exists()


@pytest.mark.parametrize(
    ("function", "solution", "reason", "warns"),
    [
        (lambda x, y: np.int64(x - y), -1, "is above", False),
        (lambda x, y: None, None, "has no answer", False),
        (lambda x, y: x // 0, None, "raised ZeroDivisionError", True),
        (lambda x, y: exit(3), None, "raised SystemExit", True),
        (lambda x, y: x / y, None, "returned a float", True),
        (lambda x, y: x < y, None, "returned a bool", True),
        (lambda x, y: 10**5000, None, "over 24 digits", True),
    ],
)
def test_a_rule_that_misbehaves_shuts_the_gate(capsys, function, solution, reason, warns):
    own = rule(name="mine", phrasings=["{x} @ {y}"], x=(0, 9), y=(0, 9))(function)
    book = Codebook.create(["mine"])
    reader = Reader(book, LinearEncoder(jnp.eye(2048), jnp.zeros(2048)), 0, (own,))
    vectors = np.asarray(book.encode([Problem("mine", 2, 3), Problem("mine", 2, 10)]))
    inside, outside = decide(reader, list(vectors[:, None]), 0.8)
    assert (inside.fired, inside.solution) == (solution is not None, solution)
    assert reason in inside.reason
    assert (outside.fired, outside.reason) == (False, "mine(2, 10) takes 0 to 9 there")
    assert ("warning" in capsys.readouterr().err) == warns


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("import calendar", "import calender", "line 2: ModuleNotFoundError"),
        ("def days(x, y):", "def days(x, y)", "SyntaxError.*line 6"),
        ("def days(x, y)", "def gcd(x, y)", "line 5.*built-in"),
        ("def days(x, y)", "def days(x)", r"must take \(x, y\)"),
        ("of {y}?", "of it?", r"must hold \{x\} and \{y\}"),
        ("of {y}?", "of {{y}|it}?", r"must hold \{x\} and \{y\}"),
        ("of {y}?", "of {y?", "braces"),
        ("(1, 12)", "(12, 1)", r"x must be \(lowest, highest\)"),
        ("(1, 3)", "(1, 10**12)", "up to 12 digits"),
        ("@rule", "rule", "declares no rule"),
    ],
)
def test_a_bad_declaration_names_its_line_and_cause(old, new, message):
    with pytest.raises(UserError, match=message):
        load_rules(DAYS.replace(old.encode(), new.encode()), Path("mine.py"))


@pytest.mark.parametrize("recipe", ["paper", "chat"])
def test_a_rule_with_few_problems_fills_its_splits(recipe, tmp_path):
    load_rules(DAYS, Path("days.py"))
    splits = build_splits(DataSettings(recipe, 1200, 30, 600, 10, (), 0, ("days",)))
    own = [e for e in splits["train"] if e.rule == "days" and e.solution is not None]
    assert len({example.problem for example in own}) > 24
    assert {e.solution for e in own if e.problem.x == 2} == {28}
    for example in own if recipe == "chat" else ():
        typed = [int(example.question[start:end]) for start, end in example.spans]
        assert tuple(typed) == example.problem.operands
    write_problems(tmp_path / "days.csv", own)
    assert [e.problem for e in read_problems(tmp_path / "days.csv", ["days"])] == [
        e.problem for e in own
    ]


def test_a_rule_that_never_answers_is_refused():
    load_rules(DAYS.replace(b"calendar.monthrange", b"monthrange"), Path("days.py"))
    with pytest.raises(UserError, match=r"answered none.*NameError"):
        build_splits(DataSettings("chat", 40, 40, 40, 10, (), 0, ("days",)))
