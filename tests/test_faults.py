"""Inputs that once gave a wrong number, or were declined, on the real model."""

from fractions import Fraction
from random import Random

import pytest

from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import plan
from vsa_jax.text.raw import RawPrompter

pytestmark = [pytest.mark.hub, pytest.mark.usefixtures("_optimised")]

# Each with its right value. None means that no one number is right.
QUESTIONS = {
    "The price is £186 including 20% VAT. What's the price before VAT?": "155",
    "After a 25% discount I paid $67.50. What was the original price?": "90",
    "What's $4.50 plus 75 cents?": "5.25",
    "How many 250 ml glasses can I fill from 3 litres?": "12",
    "What is 3/15 plus 30 days?": None,
    "Add 25 bps to 4.5%": "4.75%",
    "What is 6% annual interest on $5,000 for one month?": "25",
    "In Python, what is 7 ^ 2?": "5",
    "I need to seat 130 guests at tables of 8. How many tables do I need?": "17",
    "Truncate 5.678 to 2 decimal places": "5.67",
    "Round up 1210 to the nearest hundred": "1300",
    "Round down 12.678 to 2 decimal places": "12.67",
    "Which is bigger, 8.12 or 8.7?": "8.7",
    "Total these:\n- Rent: 950\n- Food: 312.40\n- Travel: 88": "1350.4",
    "Add these up:\n1. Desk 240\n2. Lamp 35.50\n3. Chair 119": "394.5",
    "What's the total?\nInvoice 20417, 3 March 2025\nPaper 12.50\nInk 41.20\nStamps 9.80": "63.5",
    "Sum the cost column:\n| item | cost |\n|---|---|\n| a | 14 |\n| b | 27 |\n| c | 9 |": "50",
    "Sum the cost column:\nitem,qty,cost\nnuts,2,14\nbolts,5,27\npins,1,9": "50",
}
# These are asked bare, and as "What is ...?".
EXPRESSIONS = {
    "119 without 19% VAT": "100",
    "3 kg + 250 g": "3.25 kg",
    "90 minutes + 2 hours": "210 minutes",
    "2 kg / 250 g": "8",
    "$20 + €15": None,
    "15.03 + 20 days": None,
    "sin(30) + cos(60) in degrees": "1",
    "10-15% of 200": None,
    "2-3 hours times $40": None,
    "1-1/2 times 4": "6",
    "8 × 10^6 divided by 4 × 10^2": "20000",
    "4k7 + 300": "5000",
    "1.5 cr / 12": "1250000",
    "5‰ of 4000": "20",
    "log₃81 + 1": "5",
    "e^(iπ)+1": "0",
    **dict.fromkeys(["€1.500 + €250", "512B * 8", "300K - 273", "48/4(2+1)", "1/2π"]),
    "400m times 8 laps": "3200 m",
    "negative 12 squared": None,
    "80 * (1 + 25%)": "100",
    "1,25,000 + 75,000": "200000",
    "1.250,50 + 100": "1350.5",
    "CHF 1'250.50 + CHF 320": "1570.5",
    "20% of 45 grand": "9000",
    "4.2×10⁻³ * 1000": "4.2",
    "2 and 3/4 times 8": "22",
    "１２３＋４５６": "579",  # noqa: RUF001
    "log(81, 3)": "4",
    "arcsin(0.5)": "0.523599",
    "round(1234, -2)": "1200",
    "sum of 1 to 100": "5050",
    "median of 212, 187, 240": "212",
    "sum of 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14": "105",
}
APP = "You are Pip, the assistant of Acme Books. Today is 4 May 2026. Use Markdown."
# The turns alternate, and end with the user's. A first turn too many is the system's.
CONVERSATIONS = {
    ("840 / 4", "210", "no, divide by 6"): "140",
    ("10% off 240", "216", "actually make it 25% off"): "180",
    ("840 / 4", "210", "5 * 6", "30", "Now multiply the first result by 2"): "420",
    ("100 / 3", "33.333333", "times 3"): "100",
    ("100 / 3", "100 / 3 ≈ 33.333333", "times 3"): "100",
    ("100 / 7", "14.285714", "divide that by 3", "4.761905", "times 21"): "100",
    ("sqrt(2)", "1.414214", "square that"): "2",
    ("100 / 3 to 2 decimal places", "33.33", "times 3"): "99.99",
    ("Pick a number.", "33.333333", "times 3"): "99.999999",
    ("Always round to 2 decimal places", "4817 / 23"): "209.43",
    (APP, "What's 1299.99 + 458.35 + 77.10?"): "1835.44",
}
RIGHT = (
    QUESTIONS
    | EXPRESSIONS
    | {f"What is {text}?": value for text, value in EXPRESSIONS.items()}
    | CONVERSATIONS
)
MAY_BE_DECLINED = (
    *("annual interest", "In Python", "130 guests", "sin(30)", "4k7", "log₃", "e^(i", "400m"),
    *("no, divide", "actually make", "the first result", "1-1/2 times"),
)
MUST_BE_ANSWERED = [
    case
    for case, right in RIGHT.items()
    if right and not any(part in str(case) for part in MAY_BE_DECLINED)
]

# How a reply has begun, and what the block writes there.
BEGUN = {
    "1.5 TB minus 600 GB equals ": None,
    "2 years plus 6 months is ": None,
    "1.5 m + 40 cm = ": None,
    "10 to 15% of 200 is ": None,
    "Total weight = 3 kg + 2 kg = ": "5",
    "20.833333 × 12 = ": "250",
    "Pay = $18.4814 * 125 = $": "2310.18",
    "1,186.05 + 2,372.05 = ": "3,558.10",
}
PLAIN = {"348 * 267 =": "92916", "-40 + 15 =": "-25", "25% of 640 is": "160"}
PLAIN |= {"9999 - 1234 = ": "8765", "sqrt(1764) = ": "42"}


def chat(case):
    turns = (case,) if isinstance(case, str) else case
    roles = ["system"] * (len(turns) % 2 == 0) + ["user", "assistant"] * len(turns)
    return [{"role": role, "content": text} for role, text in zip(roles, turns, strict=False)]


def amount(text):
    """Its number and its unit, whatever its currency sign and its marks."""
    number, _, unit = text.removeprefix("CHF ").lstrip("$£€").partition(" ")
    if "," in number[-3:]:
        number = number.replace(".", "").replace(",", ".")
    return Fraction(number.strip("%").replace(",", "").replace("'", "")), unit, "%" in number


@pytest.fixture(scope="module")
def traces(packaged_lm):
    pipeline, cases = packaged_lm._pipeline, list(RIGHT)
    prompts, found = [packaged_lm._prompt(chat(case)) for case in cases], {}
    for batch in plan(prompts, 32):
        read = pipeline.block.observe(pipeline.inspect([prompts[n] for n in batch]))
        found |= {cases[n]: trace for n, trace in zip(batch, read, strict=True)}
    return found


@pytest.mark.parametrize("case", RIGHT, ids=ascii)
def test_it_is_right_or_declined(traces, case):
    trace, right = traces[case], RIGHT[case]
    assert not trace.fired or (right and amount(trace.answer) == amount(right)), trace.equation


@pytest.mark.parametrize("case", MUST_BE_ANSWERED, ids=ascii)
def test_it_is_answered(traces, case):
    assert traces[case].fired, traces[case].reason


def test_the_trace_says_what_the_audit_missed_and_without_it_the_reading_stands(packaged_lm):
    pipeline = packaged_lm._pipeline
    views = pipeline.inspect([packaged_lm._prompt("What is $20 + €15?")])
    reader = pipeline.block.reader
    (audited,), (bare,) = (reader.read(views, 0.4, audit) for audit in (True, False))
    assert (audited.reason, bare.answer) == ("the units $ and € were not read", "35")
    views = pipeline.inspect([packaged_lm._prompt("4817 / 23")])
    assert reader.read(views, 0.4, places=2)[0].answer == "209.43"


def test_inside_a_reply(packaged_lm):
    cases = [[*chat("Work it out."), {"role": "assistant", "content": text}] for text in BEGUN]
    replies = packaged_lm.generate(cases, max_new_tokens=9)
    written = [next((t.answer for t in reply.traces if t.start == 0), None) for reply in replies]
    assert dict(zip(BEGUN, written, strict=True)) == BEGUN


def written_after(lm, texts):
    pipeline = lm._pipeline
    raw = RawPrompter(pipeline.prompter)
    requests = [pipeline.request(raw.prompt(raw.ids(text)), 7) for text in texts]
    jobs = [Job(Draft(request, pipeline.prompter)) for request in requests]
    list(Engine(pipeline, len(jobs)).run(jobs))
    return [next((trace.answer for trace in job.reply.traces), None) for job in jobs]


def test_a_plain_prompt_keeps_its_first_token(packaged_lm):
    assert dict(zip(PLAIN, written_after(packaged_lm, PLAIN), strict=True)) == PLAIN


def test_a_plain_prompt_may_open_with_a_minus(packaged_lm):
    rng = Random(0)
    cases = [(-rng.randint(2, 999), rng.choice("+-*"), rng.randint(2, 99)) for _ in range(20)]
    written = written_after(packaged_lm, [f"{x} {sign} {y} =" for x, sign, y in cases])
    true = [str({"+": x + y, "-": x - y, "*": x * y}[sign]) for x, sign, y in cases]
    assert all(ours in (None, own) for ours, own in zip(written, true, strict=True))
    assert written.count(None) <= 2
