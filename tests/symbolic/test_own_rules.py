import shutil
from pathlib import Path

import numpy as np
import pytest

from eval import benchmark
from tests.conftest import FIXTURES, LUHN, OPEN, data_settings
from tests.reading import read_problems
from train import encoder
from vsa_jax import NeurosymbolicLM, UserError, rule
from vsa_jax.algebra import Codebook
from vsa_jax.cli import export
from vsa_jax.recipes.gate import decide
from vsa_jax.recipes.splits import build_splits
from vsa_jax.symbolic.own_rules import load_rules
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Problem
from vsa_jax.tables.problems import write_problems

DAYS = b"""
import calendar
from vsa_jax import rule

@rule(phrasings=["Days in month {x} of {y}?", "In {y}, month {x} lasts?"], x=(1, 12), y=(1, 3))
def days(x, y):
    return calendar.monthrange(y, x)[1]
"""


def test_the_docs_show_the_file_that_is_tested():
    assert LUHN.read_text() in (LUHN.parent.parent / "own.md").read_text()


def test_code_from_elsewhere_runs_only_with_consent(tmp_path):
    luhn_run = FIXTURES / "format_2"
    export.export(export.Options(tmp_path / "shared", str(luhn_run)))
    with pytest.raises(UserError, match="--trust-rules"):
        NeurosymbolicLM.load(tmp_path / "shared")
    trusted = NeurosymbolicLM.load(tmp_path / "shared", **OPEN)
    assert trusted.read("48271").similarities.keys() == {*BUILT_IN_RULES, "luhn"}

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
        (lambda x, y: np.array(2.5), None, "returned a ndarray", True),
        (lambda x, y: x < y, None, "returned a bool", True),
        (lambda x, y: 10**5000, None, "over 24 digits", True),
    ],
)
def test_a_rule_that_misbehaves_shuts_the_gate(capsys, function, solution, reason, warns):
    own = rule(name="mine", phrasings=["{x} @ {y}"], x=(0, 9), y=(0, 9))(function)
    book = Codebook.create(["mine"])
    vectors = book.encode([Problem("mine", 2, 3), Problem("mine", 2, 10)])
    inside, outside = decide(book, {"mine": own}, book.query(vectors), 0.8)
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
    splits = build_splits(data_settings(recipe, 1200, 30, 600, 10, (), 0, ("days",)))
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
        build_splits(data_settings("chat", 40, 40, 40, 10, (), 0, ("days",)))
