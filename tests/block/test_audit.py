"""The audit alone: true readings pass, and those that differ from the text do not."""

import re
from importlib.resources import files
from random import Random

import pytest

from vsa_jax.block.audit import audit, vocabulary
from vsa_jax.recipes.reason.data import cues
from vsa_jax.recipes.reason.data.mixture import draw_examples
from vsa_jax.recipes.reason.data.recorded import find_sums, recorded_replies
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Declined

# A text, a reading, and a part of the reason for the veto.
VETOED = [
    ("348 * 267", "48*267", "348"),
    ("12 + 45 + 78", "12+45", "78"),
    ("What is 12 34 + 5?", "1234+5", "12"),
    ("I have 90 eggs. I sell 3 boxes of 12. How many are left?", "3*12", "90"),
    ("What is 3:45 + 20?", "45+20", "3"),
    ("(3 + 4) * 5", "3+4*5", ")"),
    ("3 + 4 * 5", "(3+4)*5", ")"),
    ("80 * (1 + 25%)", "80*(1+25)%", ")"),
    ("-40 + 15", "40+15", "-"),
    ("40 minus 15", "40--15", "-"),
    ("7 + 5%", "7+5", "%"),
    ("2 + 5²", "2+5", "2"),
    ("y + 3 * 4", "3*4", "+"),
    ("6/2(1+2)", "6/2*(1+2)", "divided"),
    ("3-5 times 4", "3-5*4", "hyphen"),
    ("Total:\n- 14\n- 8", "-14-8", "bullet"),
    ("Subtract 5 from 12", "5-12", "from"),
    ("4 feet + 6 inches", "4+6", "units"),
    ("60 km per hour for 30 minutes, distance in total?", "60*30", "units"),
    ("2 km + 3 km in miles", "2+3", "units"),
    ("7 miles in 20 minutes, how many minutes per mile?", "7/20", "per"),
    ("It takes 2 hours 30 minutes * 3", "30*3", "2"),
    ("3 lakh * 2", "3*2", "lakh"),
    ("We are 9 and they are 4.", "9*4", "nothing"),
    ("These are binary. What is 101 + 11?", "101+11", "binary"),
    ("Round 3.14 up to one decimal place", "3.14 places 1", "up"),
    ("It cost $90 after 10% off. What was the original price?", "90-10%", "original"),
    ("sorry, times 6", "last*6", "sorry"),
    ("cut 900 by a third", "900-1 frac 3", "of the amount"),
    ("cut 450 down by two fifths", "450-2 frac 5", "of the amount"),
    ("50 💶 + 20 💵", "50+20", "💶"),
    ("reduce 90 by 1/3", "90-1 frac 3", "of the amount"),
    ("a third off 96", "1 frac 3 swap -96", "of the amount"),
    ("Add 8 and 4, then knock off a quarter.", "8+4 then -1 frac 4", "of the amount"),
    ("Add 20 square metres and 4 metres.", "20+4", "units"),
    ("A lift takes 600 kg, with crates of 85 kg apiece. How many?", "600*85", "means nothing"),
    ("I walk 14 miles at 3.5 mph. How long?", "14*3.5", "means nothing"),
    ("1500 W times 8 hours in kWh", "1500*8", "units"),
    ("US$40 + A$25", "$40+$25", "units"),
    ("point oh four times 200", "4*200", "point"),
    ("I ran a 5k + a 10k", "5 thousand+10 thousand", "may be a unit"),
    ("2 cubic feet + 3 square feet", "2+3", "units"),
]
PASSED = [
    ("5 + 5 * 5 - 5 / 5 = ", "5+5*5-5/5"),
    ("84 mugs * $27.01 per mug = $", "84*$27.01"),
    ("3 kg + 2 kg = ", "3+2"),
    ("3 apples + 4 pears = ", "3+4"),
    ("$15/hour * 8 hours * 5 days = $", "$15*8*5"),
    ("2. Cost of 3 days = 3 * 8\nCost of 3 days = ", "3*8"),
    (r"$111.94 \times 0.22 = ", "111.94*0.22"),
    (r"\[ \frac{1,260}{36} = ", "((1,260)/(36))"),
    (
        "63 × 30.64 = (60 + 3) × 30.64\n= (60 × 30.64) + (3 × 30.64)\n= 1838.4 + 91.92\n= ",
        "1838.4+91.92",
    ),
    ("- **Change:** 20 - 35 = -", "20-35"),
]


def symbols(text):
    return re.findall(r"[a-z]+|\S", text)


def value(reading):
    try:
        return calculate(reading).value
    except Declined:
        return None


def corrupted(reading, rng):
    """One symbol dropped, doubled, or changed to another of its kind."""
    at = rng.randrange(len(reading))
    others = "0123456789" if reading[at].isdigit() else "+-*/"
    return [
        *reading[:at],
        *rng.choice([[], [reading[at]] * 2, [rng.choice(others)]]),
        *reading[at + 1 :],
    ]


@pytest.fixture(scope="module")
def questions():
    drawn = draw_examples("validation", 700, Random(7))
    return [(e.question, e.symbols) for e in drawn if e.role == "user" and e.accepted is not None]


@pytest.fixture(scope="module")
def sums():
    replies = [record["reply"] for record in recorded_replies()[:100]]
    found = ((reply, own) for reply in replies for own in find_sums(reply) if own.symbols)
    return [(reply[: own.result][-300:], own.symbols) for reply, own in found]


@pytest.mark.parametrize(("text", "reading", "reason"), VETOED)
def test_it_says_what_is_unexplained(text, reading, reason):
    assert reason in (audit(text, symbols(reading)) or "")


@pytest.mark.parametrize(("text", "reading"), PASSED)
def test_harmless_units_and_markup_pass_in_a_reply(text, reading):
    assert audit(text, symbols(reading), in_reply=True) is None


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("5 mg per kg times 70 kg", "5*70"),
        ("5 kg times 12 kg", "5*12"),
        ("At this point 12 * 4", "12*4"),
        ("2 kW times 8 hours in kWh", "2*8"),
        ("3 m times 4 m", "3*4"),
        ("US$40 + $25", "$40+$25"),
        ("5k + 10k", "5 thousand+10 thousand"),
    ],
)
def test_units_that_go_together_pass_in_a_question(text, reading):
    assert audit(text, symbols(reading)) is None


@pytest.mark.parametrize(("cases", "in_reply"), [("questions", False), ("sums", True)])
def test_true_readings_pass_and_corrupted_ones_do_not(request, cases, in_reply):
    cases, rng = request.getfixturevalue(cases), Random(0)
    passed = [audit(text, reading, in_reply) is None for text, reading in cases]
    assert sum(passed) > 0.96 * len(passed) > 100
    changed = [(text, true, corrupted(true, rng)) for text, true in cases for _ in range(2)]
    wrong = [(text, own) for text, true, own in changed if value(own) not in (None, value(true))]
    missed = [audit(text, reading, in_reply) is None for text, reading in wrong]
    assert sum(missed) < 0.03 * len(missed)


def test_odd_text_is_never_an_error():
    rng = Random(0)
    parts = [*"0123456789.,+-*/^%()[]{}$€²½₃‰π√\n\\x e", "1e999", "one", "point", "0x", "٣", "k"]
    for _ in range(500):
        text = "".join(rng.choices(parts, k=rng.randint(0, 12)))
        assert audit(text, symbols("7654321+1234567"), rng.random() < 0.5)
        audit(text, re.findall(r"[0-9.+*/^%()-]", text), rng.random() < 0.5)


def test_the_vocabulary_is_that_of_the_phrasings():
    stored = (files(vocabulary.__package__) / vocabulary.FILE).read_text(encoding="utf-8")
    assert cues.fingerprint() in stored.splitlines(), f"run python -m {cues.__name__}"


@pytest.mark.parametrize("begun", ["(", r"\left(", r"\frac{", r"\dfrac{\$", r"\sqrt{"])
def test_no_result_is_written_into_a_step_that_the_model_has_begun(begun):
    reading = symbols("63 * 30")
    assert audit(r"63 \times 30 = \boxed{", reading, in_reply=True) is None
    assert "step" in audit(rf"63 \times 30 = {begun}", reading, in_reply=True)


def test_times_a_hundred_percent_gives_no_bare_fraction():
    assert audit("(78 / 5863) * 100% = ", symbols("(78/5863)*100"), in_reply=True) is None
    assert audit("(78 / 5863) * 100% = ", symbols("(78/5863)*100%"), in_reply=True)
