"""The labels of the `reason` recipe's data."""

from random import Random

import pytest

from vsa_jax.recipes.reason.data import draw_examples, label_problem, training_templates
from vsa_jax.recipes.reason.data.labels import read_off
from vsa_jax.recipes.reason.data.phrase import Phrase, typed
from vsa_jax.recipes.reason.data.phrasebook import ARROW, QUESTION_FILES, templates
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Problem
from vsa_jax.symbolic.vocabulary import SYMBOLS
from vsa_jax.tables.examples import Example


@pytest.fixture(scope="module")
def examples() -> list[Example]:
    return draw_examples("train", 2000, Random(0))


def test_anchors_point_at_their_digits_in_order(examples: list[Example]) -> None:
    for example in examples:
        pairs = zip(example.symbols or (), example.anchors, strict=True)
        anchored = [(at, symbol) for symbol, at in pairs if at >= 0]
        assert anchored == sorted(set(anchored))
        assert all(example.question[at] == symbol for at, symbol in anchored)
        assert example.question == example.question.strip()
        assert set(example.symbols or ()) <= set(SYMBOLS)


def test_symbols_give_the_accepted_reply(examples: list[Example]) -> None:
    for example in examples:
        if example.symbols and example.accepted is not None and "last" not in example.symbols:
            assert calculate(example.symbols).text == str(example.solution)


def test_a_seed_gives_the_same_examples() -> None:
    first, second = (draw_examples("validation", 200, Random(1)) for _ in range(2))
    assert first == second


def test_a_test_split_holds_answers_and_no_held_out_rule() -> None:
    for example in draw_examples("test", 400, Random(2), hold_out=("gcd",)):
        assert example.role == "user"
        assert example.accepted is not None
        assert "gcd" not in (example.symbols or ())


def test_held_out_templates_do_not_train() -> None:
    held_out = [line for lines in templates(QUESTION_FILES, True).values() for line in lines]
    trained = [line for lines in templates(QUESTION_FILES, False).values() for line in lines]
    assert held_out
    assert not set(held_out) & set(trained)
    assert {line.rsplit(ARROW, 1)[0] for line in trained} <= set(training_templates())


@pytest.mark.parametrize(("gap", "second"), [("", "/"), (" ", "frac")])
def test_a_slash_after_a_tight_division_starts_no_fraction(gap: str, second: str) -> None:
    phrase = typed("7.5") + Phrase(f"{gap}/{gap}", "/") + typed("3") + Phrase("/", "/") + typed("4")
    assert read_off(phrase).symbols == ("7", ".", "5", "/", "3", second, "4")


@pytest.mark.parametrize(
    ("question", "problem", "spans", "symbols"),
    [
        ("Take 5 from 12", Problem("subtraction", 12, 5), ((12, 14), (5, 6)), "5 swap - 1 2"),
        ("12/4", Problem("quotient", 12, 4), ((0, 2), (3, 4)), "1 2 frac 4"),
        ("7^2 mod 5", Problem("square_mod", 7, 5), ((0, 1), (8, 9)), "7 ^ 2 mod 5"),
    ],
)
def test_a_problem_is_labelled(
    question: str, problem: Problem, spans: tuple[tuple[int, int], ...], symbols: str
) -> None:
    assert label_problem(Example(question, problem, spans=spans)).symbols == tuple(symbols.split())
