import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval.questions import BUILT_IN
from tests.conftest import data_settings
from tests.reading import read_negatives, read_problems
from vsa_jax.cli.layers import parse_layers
from vsa_jax.errors import UserError
from vsa_jax.recipes.chat.examples import with_spans
from vsa_jax.recipes.splits import build_splits
from vsa_jax.recipes.wording.operands import draw_problem
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.recipes.wording.turns import NEAR_MISS_FILES, QUESTION_FILES, TRAINED, Wording
from vsa_jax.symbolic.rules import BUILT_IN_RULES, PAPER_RULES, Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.templates import expand

PAPER = data_settings("paper", 2000, 80, 200, 160, ("addition", "division"), seed=0)
CHAT = data_settings("chat", 4000, 400, 600, 100, (), seed=0)


@pytest.fixture(scope="module")
def chat():
    return build_splits(CHAT)


@pytest.mark.parametrize(
    ("rule", "x", "y", "solution"),
    [
        ("modulo", 920, 895, 25),
        ("multiplication", 125, 17, 125),
        ("gcd", 84, 36, 12),
        ("lcm", 250, 12, 500),
        ("square_mod", 99999, 1000, 1),
        ("bitwise_and", 12, 10, 8),
        ("bitwise_xor", 12, 10, 6),
        ("bitwise_or", 12, 10, 14),
        ("addition", -5, 3, -2),
        ("division", 7, 2, 3),
        ("subtraction", 5, 9, -4),
        ("difference", 5, 9, 4),
        ("product", 10**12 - 1, 10**12 - 1, 999999999998000000000001),
        ("quotient", -42, 6, -7),
        ("full_lcm", 250, 12, 1500),
        ("quotient", 7, 2, None),
        ("modulo", -7, 2, None),
        *((rule, 7, 0, None) for rule in ("modulo", "square_mod", "division", "quotient")),
    ],
)
def test_rules(rule, x, y, solution):
    assert Problem(rule, x, y).solution == solution


@pytest.mark.parametrize("settings", [PAPER, CHAT])
def test_splits_are_seeded_and_disjoint(settings):
    splits = build_splits(settings)
    assert splits == build_splits(settings) != build_splits(replace(settings, seed=1))
    assert splits["test"] == build_splits(replace(settings, train_size=10))["test"]
    sets = [{e.problem.canonical() for e in split if e.problem} for split in splits.values()]
    assert len(set.union(*sets)) == sum(map(len, sets))


def test_paper_splits():
    splits = build_splits(PAPER)
    assert {name: len(s) for name, s in splits.items()} == {
        "train": 2000,
        "validation": 80,
        "test": 200,
    }
    assert {e.problem.rule for e in splits["test"]} == set(PAPER_RULES)
    assert {e.problem.rule for e in splits["train"] + splits["validation"]} == set(PAPER_RULES[:8])
    pools = {name: {e.context for e in split} for name, split in splits.items()}
    assert len(pools["train"]) == 160
    assert not pools["train"] & (pools["test"] | pools["validation"])
    for example in splits["train"] + splits["test"]:
        assert example.solution is not None
        shapes = [re.sub(r"\d+", "", m.content) for m in example.messages if m.role == "user"]
        assert shapes == [shapes[0]] * 3


def test_a_pool_of_zero_gives_fresh_exemplars():
    train = build_splits(replace(PAPER, exemplar_pool=0))["train"]
    assert len({example.context for example in train}) == len(train)


def test_spans_hold_their_operands(chat):
    problems = [e for split in chat.values() for e in split if e.problem]
    for example in problems:
        typed = [example.question[start:end].replace(",", "") for start, end in example.spans]
        read = [int(re.sub("−|negative ", "-", text)) for text in typed]
        assert read == [example.problem.x, example.problem.y]
    assert any(e.spans[1] < e.spans[0] for e in problems)


def test_a_users_row_gets_spans():
    example = with_spans(Example("Take 1,200 from -5", Problem("subtraction", -5, 1200)))
    assert [example.question[slice(*span)] for span in example.spans] == ["-5", "1,200"]
    assert with_spans(Example("5^2 mod 2", Problem("square_mod", 5, 2))).spans == ((0, 1), (8, 9))


def test_held_out_families_never_train(chat):
    assert {e.family for e in chat["train"] if e.problem} == {TRAINED}
    assert {e.family for e in chat["test"]} == {TRAINED, "everyday", "schoolbook", "hurried"}


def test_lengths_are_drawn_evenly():
    rng = Random(0)
    problems = [draw_problem(rule, 12, rng) for rule in BUILT_IN_RULES for _ in range(400)]
    lengths = Counter(len(str(max(abs(p.x), abs(p.y)))) for p in problems)
    assert all(400 < lengths[length] < 600 for length in range(1, 13))


def test_every_template_expands():
    wording = Wording(Random(0), 12)
    names = (
        *QUESTION_FILES,
        "parts",
        "chatter",
        "edits",
        "held_out_questions",
        "held_out_near_misses",
    )
    for name, lines in read_sections(*names, *NEAR_MISS_FILES).items():
        for line in lines:
            assert line.count("{") == line.count("}"), (name, line)
            assert not set("{}") & set(expand(line, wording.rng, wording.fillers))


def test_built_in_sets_load():
    assert len(read_problems(BUILT_IN["wording"])) >= 500
    assert len(read_negatives(BUILT_IN["near_misses"])) >= 1000
    assert len({example.family for example in read_negatives(BUILT_IN["non_math"])}) == 7


@given(st.lists(st.tuples(st.integers(0, 31), st.integers(0, 31)).map(sorted), min_size=1))
def test_layer_lists(ranges):
    text = ",".join(str(low) if low == high else f"{low}-{high}" for low, high in ranges)
    expected = [n for n in range(32) if any(low <= n <= high for low, high in ranges)]
    assert list(parse_layers(text, 32, "--layers")) == expected


@pytest.mark.parametrize("text", ["", "32", "5-2", "-1", "a", "1,,2", "0-99999999999"])
def test_bad_layer_lists(text):
    with pytest.raises(UserError, match="--layers"):
        parse_layers(text, 32, "--layers")
