import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eval import benchmark
from eval.worked.calculator import CalculatorDraft, written
from eval.worked.figures import comparisons, method_figures, paired
from eval.worked.replies import Worked
from eval.worked.sums import check_fire, due_after, stated_sums
from eval.worked.tool_use import ToolChat
from tests.commands import without
from tests.conftest import FIXTURES, OPEN
from tests.reading import read_negatives
from vsa_jax import UserError
from vsa_jax.generation.loop import Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompt

DUE = {
    "84 mugs * $27.01 per mug = $": "2268.84",
    "Tip = $111.94 * 0.22\nTip = $": "24.6268",
    "Speed = 120 km / 1.5 hours\n= ": "80",
    "- 15% of $1,200, which is $": "180",
    r"\[ \frac{9}{4} \times 2 = ": "4.5",
    "$312 (clay) + $148.50 (firing) = $": "460.5",
    "1. 17.8 GB * $35/GB ≈ ": "623",
    "2 + 3 * 4 = 2 + 12 = ": "14",
    "80 + 15% = ": "92",
    **dict.fromkeys(["A = 3 * 4\nB = ", "x + 3 * 4 = ", "1 hour = ", "5 / 0 = ", "9^9^9 = "]),
}


@pytest.mark.parametrize("text", DUE)
def test_the_result_that_is_due(text):
    due = due_after(text)
    assert (due and due.value) == (DUE[text] and Fraction(DUE[text]))


@given(st.integers(1, 10**9), st.integers(1, 10**9), st.sampled_from("+-*"), st.integers(0, 1))
def test_the_judge_agrees_with_python(x, y, sign, error):
    reply = f"So {x:,} {sign} {y} = {eval(f'{x}{sign}{y}') + error} in all."
    assert [own.is_right for own in stated_sums(reply)] == [not error]


def test_rounding_a_step_and_a_cut_number_are_no_mistakes():
    assert all(
        own.is_right for own in stated_sums("10 / 3 = 3.33. 2 * 3 + 1 = 6 + 1 = 7. 9 * 9 = 8")
    )


def test_a_sum_may_go_on_from_an_unrounded_result(files):
    start = "$10 / 3 = 3.33. $3.33 * 300 = "
    verdicts = [[*stated_sums(f"{start}{n} in all")][-1].is_right for n in (999, 1000, 1001)]
    assert verdicts == [True, True, False]
    assert check_fire("$10 / 3 = $3.33 each. For 300: $", "$3.33... * 300", "1000")

    prompter = files.prompter
    draft = CalculatorDraft(Request(Prompt((0,), ()), 99, ()), prompter)
    for token in prompter.ids(f"{start}999.00"):
        draft.advance(np.float32(np.arange(len(prompter.tokenizer)) == token))
    assert draft.text.startswith(f"{start}1000")


def test_the_judge_shares_no_code_with_the_block():
    program = (
        "from eval.worked.sums import check_fire, due_after; print(due_after('3 * 4 = ').value)"
    )
    assert without("vsa_jax", program) == "12\n"


@pytest.mark.parametrize(
    ("text", "expression", "verdict"),
    [
        ("3 * 4 = 12 pens", "", True),
        ("3 * 5 = 12 pens", "3 * 4", False),
        ("Boxes: 3. In all, 12", "3 * 4", True),
        ("Boxes: 2. In all, 12", "3 * 4", False),
        ("Boxes: 3. In all, 12", "3 + 4", False),
        ("Boxes: 3. In all, 12", "lcm(3, 4)", None),
    ],
)
def test_every_fire_is_judged(text, expression, verdict):
    start, example = text.index("12"), Example("A box holds 4 pens.", accepted=12)
    reply = Worked(text, False, [(start, start + 2)], [expression], False)
    figures = method_figures([reply], [example])
    assert (figures["wrong_fires_of"], figures["unjudged"]) == ([not verdict, 1], verdict is None)


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("$1,250.00 * 4 = $", "5,000.00"),
        ("Well, 1250 * 4 = ", "5000"),
        ("$10 / 3 = ", "3.33"),
        ("$111.94 * 0.22 = $", "24.63"),
        ("$10 / $3 = ", "3.333333"),
    ],
)
def test_the_calculator_writes_as_the_block_does(text, number):
    assert written(due_after(text)) == number


def test_negatives_take_a_column_of_answers(tmp_path):
    (tmp_path / "a.csv").write_text("question,answer\nHow many?,12\nWhere?,Paris\nWhy?,\n")
    assert [e.solution for e in read_negatives(tmp_path / "a.csv")] == [12, None, None]


def test_the_benchmark_runs_on_a_host_that_takes_no_edit(tmp_path, monkeypatch):
    monkeypatch.delattr("vsa_jax.hosts.flax.host.FlaxHost.token_directions")
    monkeypatch.delattr("vsa_jax.hosts.flax.host.FlaxPrefill.force")
    flags = {"run": str(FIXTURES / "format_3"), "limit": 3, "max_new_tokens": 24, **OPEN}
    benchmark.benchmark(benchmark.Options(out=tmp_path / "out.json", **flags))
    summary = json.loads((tmp_path / "out.json").read_text())["summary"]
    assert [own["overall"]["loss"] for own in summary.values()] == [None] * 3
    assert [summary[method]["overall"]["score"] for method in ("standard", "oracle")] == [0, 100]
    with pytest.raises(UserError, match="does not allow"):
        benchmark.benchmark(benchmark.Options(out=tmp_path / "b.json", writer="decoder", **flags))


def test_the_calculator_forces_a_result_and_ends_it(files):
    prompter = files.prompter
    draft = CalculatorDraft(Request(Prompt((0,), ()), 99, ()), prompter)
    nine, word = prompter.ids("9")[0], prompter.ids(" the")[0]
    for token in [*prompter.ids("7 / 4 = "), nine, nine, nine, nine]:
        logits = np.zeros(len(prompter.tokenizer))
        logits[[word, token]] = 1, 2
        draft.advance(logits)
    assert (draft.text, draft.spans) == ("7 / 4 = 1.75 the", [(8, 12)])


def test_a_call_of_the_tool_is_answered_in_the_next_turn(files, monkeypatch):
    prompter, tools = files.prompter, "eval.worked.tool_use.ToolSupport.offers_tools"
    monkeypatch.setattr(tools, True)
    pipeline = Pipeline(None, prompter, None)
    chat = ToolChat(pipeline, conversation("Twelve at $7.25?"), 500, None)
    call = '<tool_call>{"name": "calculator", "arguments": {"expression": "%s"}}</tool_call>'
    job = chat.first_job()
    for expression, result in (("12 * $7.25", "87"), ("sqrt(16)", "Error")):
        job.draft.ids = [*prompter.ids(call % expression)]
        job = chat.next_job()
        prompt = job.draft.request.prompt
        assert prompter.text(prompt.ids[slice(*prompt.turns[-1][1:])]).startswith(result)
    assert job.draft.request.max_new_tokens == 500 - chat.tokens < 500
    job.draft.ids = [*prompter.ids("It is $87.")]
    assert chat.next_job() is None


def test_the_figures():
    examples = [Example("", accepted=12)] * 2
    wrong = Worked("3 * 4 = 13 so 13.", False, [], [], False)
    right = Worked("3 * 4 = 12 so 12.", False, [(8, 10)], ["3 * 4"], False)
    figures = method_figures([wrong, right], examples)
    assert [figures[name] for name in ("score", "wrong_sums", "wrong_fires", "copied")] == [
        50,
        50,
        0,
        100,
    ]
    found = comparisons(
        {"standard": [wrong] * 2, "ns": [wrong, right], "calculator": [right] * 2}, examples
    )
    assert [own["value"] for own in found.values()] == [50, 50, 50]
    counts = paired({"standard": [wrong, wrong, right], "ns": [right] * 3}, examples[:1] * 3)
    assert counts == {"both": 1, "only the block": 2, "only the model alone": 0, "neither": 0}


def test_the_benchmark_takes_a_file_in_gsm8ks_format(tmp_path, capsys):
    rows = [
        {"question": f"Ann has {n} pens. How many?", "answer": f"So.\n#### {n}"} for n in (3, 4)
    ]
    (tmp_path / "problems.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = {"run": str(FIXTURES / "format_2"), "out": tmp_path / "out.json", **OPEN}
    flags |= {"data": str(tmp_path / "problems.jsonl"), "max_new_tokens": 3}
    benchmark.benchmark(benchmark.Options(methods="standard,ns,calculator", **flags))
    replies = map(json.loads, (tmp_path / "out.replies.jsonl").read_text().splitlines())
    assert [reply["solution"] for reply in replies] == [3, 4] * 3
    assert "right answers" in capsys.readouterr().out
    later = flags | {"out": tmp_path / "later.json", "baselines": (flags["out"],), "methods": "ns"}
    benchmark.benchmark(benchmark.Options(**later))
    ours, theirs = (json.loads(own["out"].read_text())["summary"] for own in (later, flags))
    assert ours | {"ns": None} == theirs | {"ns": None}
    with pytest.raises(UserError, match="other max_new_tokens"):
        benchmark.benchmark(benchmark.Options(**later | {"max_new_tokens": 4, "overwrite": True}))
    with pytest.raises(UserError, match="takes no tools"):
        benchmark.benchmark(benchmark.Options(methods="tools", overwrite=True, **flags))
    with pytest.raises(UserError, match="oracle is not for word problems"):
        benchmark.benchmark(benchmark.Options(methods="oracle,calculator", **flags))
