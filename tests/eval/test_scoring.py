import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from eval import figures
from eval.outcome import Outcome
from eval.scoring import extract_answer, is_close, is_exact, wilson_interval
from vsa_jax.block.trace import Trace
from vsa_jax.symbolic.rules import Problem
from vsa_jax.tables.examples import Example


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("816.", "816"),
        ("1,023", "1023"),
        ("-3", "-3"),
        ("**816**", "816"),
        (r"\boxed{816} (mod 1000)", "816"),
        ("816 (mod 1000)", "816"),
        ("5-3 = 2", "2"),
        ("The answer is 12, since 84 = 7 * 12 and 36 = 12 * 3.", "12"),
        ("The answer is 45 * 2 = 90", "90"),
        ("2.5", "2.5"),
        ("The answer is -$12.", "-12"),
        (r"\boxed{\text{816}} after 3 steps", "816"),
        (r"\boxed{7{,}200}", "7200"),
        (r"6\,400", "6400"),
        ("6\u2009400", "6400"),
        (r"\boxed{-\$1,200.50} for 3", "-1200.50"),
        (r"\boxed{x = 816 \text{ apples}} after 3 steps", "816"),
        (r"\boxed{25\%} of 80", "25"),
        (r"The answer is \(816\) after 3 steps", "816"),
        ("I cannot say.", None),
    ],
)
def test_lenient_extraction(reply, answer):
    assert extract_answer(reply) == answer


@given(st.integers(-(10**24), 10**24), st.sampled_from(["{}", "7 + 1 = {:,}.", "**{}** in all 3"]))
def test_any_integer_is_extracted(number, form):
    assert extract_answer(form.format(number)) == str(number)
    assert is_exact(form.format(number), number) == (form == "{}")


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (7, 20), (200, 200)])
def test_intervals_match_scipys(hits, count):
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    interval = wilson_interval([n < hits for n in range(count)])
    assert interval == pytest.approx([100 * bound for bound in expected], abs=1e-4)


def test_gate_figures():
    def outcome(example, confidence):
        fired = confidence > 0.8
        trace = Trace(fired, "", "addition", (2, 3), confidence=confidence)
        return Outcome(example, trace, fired, "5" if fired else None, candidate="5")

    right, misread = (Example("", Problem("addition", 2, y)) for y in (3, 4))
    problems = [outcome(right, 0.97), outcome(right, 0.65), outcome(misread, 0.82)]
    misses = [
        outcome(Example("", family="units", accepted=5), 0.9),
        outcome(Example("", family="yes_no"), 0.9),
        outcome(Example("", family="yes_no"), 0.2),
    ]
    gate = figures.gate(problems, {"set": misses})
    assert (gate["problems"]["fired"], gate["problems"]["wrong"]) == (2, 1)
    kinds = gate["negatives"]["set"]["by_kind"]
    assert {k: (v["fired"], v["wrong"]) for k, v in kinds.items()} == {
        "units": (1, 0),
        "yes_no": (1, 1),
    }
    curve = {point["threshold"]: point for point in gate["curve"]}
    assert (curve[0.6]["coverage"], curve[0.6]["error"]) == pytest.approx((100, 100 / 3))
    assert (curve[0.9]["coverage"], curve[0.9]["error"]) == pytest.approx((100 / 3, 0))
    assert curve[0.1]["wrong_on_negatives"]["set"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("reply", "solution", "exact", "close"),
    [
        ("58.50", "58.5", True, True),
        ("58.00", 58, True, True),
        ("33.33", "33.333333", False, True),
        ("33.3", "33.333333", False, False),
        ("33.34", "33.333333", False, False),
        ("58.004", 58, False, False),
        ("058", 58, False, True),
    ],
)
def test_decimals_are_compared_by_value(reply, solution, exact, close):
    assert (is_exact(reply, solution), is_close(reply, solution)) == (exact, close)
