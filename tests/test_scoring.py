import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from eval import figures
from eval.outcome import Outcome
from eval.scoring import extract_answer, is_exact, wilson_interval
from vsa_jax.block.gate import Trace
from vsa_jax.problems.examples import Example
from vsa_jax.problems.rules import Problem


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("816.", 816),
        ("1,023", 1023),
        ("-3", -3),
        ("**816**", 816),
        (r"\boxed{816} (mod 1000)", 816),
        ("816 (mod 1000)", 816),
        ("5-3 = 2", 2),
        ("The answer is 12, since 84 = 7 * 12 and 36 = 12 * 3.", 12),
        ("The answer is 45 * 2 = 90", 90),
        ("2.5", None),
        ("I cannot say.", None),
    ],
)
def test_lenient_extraction(reply, answer):
    assert extract_answer(reply) == answer


@given(st.integers(-(10**24), 10**24), st.sampled_from(["{}", "7 + 1 = {:,}.", "**{}** in all 3"]))
def test_any_integer_is_extracted(number, form):
    assert extract_answer(form.format(number)) == number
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
        return Outcome(example, trace, fired, "5" if fired else None)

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
