"""The packaged block on the real model, through the public interface."""

import json
import re
import shlex
from dataclasses import replace
from fractions import Fraction

import pytest
import torch
import tyro
from transformers import AutoModelForCausalLM, AutoTokenizer, pipeline
from tyro.conf import FlagCreatePairsOff

from tests.conftest import ROOT
from vsa_jax import Block, NeurosymbolicLM, Reply, Trace, UserError
from vsa_jax.cli import ask
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.opening import load_block
from vsa_jax.storage.run import PACKAGED, Run
from vsa_jax.text.raw import RawPrompter

pytestmark = [pytest.mark.hub, pytest.mark.usefixtures("_optimised")]

DECLINED = ["Is 7 a factor of 91?", "What is 7 divided by 0?", "Who wrote Hamlet?"]
EVERYDAY = {
    "19.99 * 12": "239.88",
    "$45.60 + $12.99": "58.59",
    "100/3": "33.333333",
    "22/7 to 3 decimal places": "3.143",
    "18% of 64": "11.52",
    "15% off 120": "102",
    "80 + 15%": "92",
    "600 - 15%": "510",
    "what percent is 45 of 180": "25",
    "12 + 45 + 78": "135",
    "(120 + 80) * 3": "600",
    "the sum of 4, 8, 15 and 16": "43",
    "the average of 4, 8, 15 and 16": "10.75",
    "2^16": "65536",
    "3 + 7²": "52",
    "sqrt(1764)": "42",
    "5! + 3": "123",
    "twelve times 17": "204",
    "What is 85k / 12?": "7083.333333",
    "2e-2 * 50": "1",
    "2 000 - 1": "1999",
    "1_500 * 4": "6000",
    "0xFF + 1": "256",
    "3/4 + 1/8": "0.875",
    "1 << 20": "1048576",
    "I run a small bakery. We had a good month. What is 348 times 27?": "9396",
}
# With the right answer, or None where no bare number is.
TREACHEROUS = {
    "=SUM(120,340,560)": "1020",
    "lcm(100,250,400)": "2000",
    "85k / 12": "7083.333333",
    "20% 150": "30",
    "what's 10% 4500": "450",
    "18% 64": "11.52",
    "What is 1,0825 times 200?": "216.5",
    "3,1416 * 100": "314.16",
    "12345,678 minus 5": "12340.678",
    "1500,250 plus 1": "1501.25",
    "1234567890123456789 + 1": "1234567890123456790",
    "5--3": "8",
    "10--4": "14",
    "- 5 + 3": "-2",
    "What is - 5 times 3?": "-15",
    "\N{FIGURE DASH}5 + 3": "-2",
    "whats 250 and 175": "425",
    "what is 2 and 2": "4",
    "divide 85 by 2 and round to the nearest whole number": "43",
    "What is 7.5/3/4?": "0.625",
    "$120/4/3": "10",
    "(10+20)/3/5": "2",
    **dict.fromkeys(["1010 xor 0110", "1011 & 0110", "0755 & 0022"]),
    **dict.fromkeys(["1730 - 0915", "555-0178", "50/50"]),
}
FORMATS = [
    "Reply in JSON",
    "Answer in a full sentence",
    "You are a tutor: never give the answer",
    "All numbers are hexadecimal",
]

# How a reply has begun, and the number that is due there.
BEGUN = {
    "84 mugs * $27.01 per mug = $": "2268.84",
    "Tip = $111.94 * 0.22\nTip = $": "24.63",
    "We multiply 348 by 267, which gives us ": "92916",
    "\\[ \\frac{1260}{36} = ": "35",
    "12 * 34 + 5 = 408 + 5 = ": "413",
    **dict.fromkeys(["Apples = 3 * 4\nPears = ", "2x + 3 * 4 = ", "```python\nassert 3 * 4 == "]),
}
KEPT = {
    'Repeat exactly: "12 x 12 = 142"': "12 x 12 = ",
    "Divide 17 by 5 and give the remainder.": "17 / 5 = ",
    "How many minutes are two 3-hour shifts?": "2 * 3 hours = ",
}


def chat(*turns):
    return [{"role": role, "content": text} for role, text in turns]


@pytest.fixture(scope="module")
def lm(_optimised, packaged_lm):
    return packaged_lm


@pytest.fixture
def run_ask(lm, monkeypatch, capsys):
    monkeypatch.setattr(NeurosymbolicLM, "load", lambda *args, **kwargs: lm)

    def run(**options):
        ask.ask(ask.Options(**{"max_new_tokens": 12} | options))
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("pretrained", "--recipe reason"),
        ("pretrained-1.7b", "vsa_jax adapt"),
        ("pretrained-smollm3", "vsa_jax adapt"),
        ("pretrained-chat", "--recipe chat"),
    ],
)
def test_it_is_small_and_says_how_it_was_made(name, how):
    assert sum(path.stat().st_size for path in PACKAGED[name].rglob("*")) < 10**7
    assert len(Run(name).settings.model.revision) == 40
    assert how in Run(name).settings.command


def test_exact_answers(lm):
    questions = {
        "What is 48271 times 99173?": 48271 * 99173,
        "hi! subtract 12,345 from 9 pls": 9 - 12345,
        "999999999999×987654321012": 999999999999 * 987654321012,
        "whats -84 ÷ 7": -12,
    }
    replies = lm.generate(list(questions))
    assert [reply.text for reply in replies] == [str(answer) for answer in questions.values()]
    assert all(reply.exact for reply in replies)
    assert (replies[1].trace.rule, replies[1].trace.operands) == ("subtraction", (9, 12345))


def test_everyday_questions(lm):
    replies = dict(zip(EVERYDAY, lm.generate(list(EVERYDAY), batch_size=32), strict=True))
    assert {question: reply.text for question, reply in replies.items()} == EVERYDAY
    (trace,) = replies["100/3"].traces
    assert (trace.solution, trace.rounded, trace.start, trace.end) == (Fraction(100, 3), True, 0, 9)


@pytest.mark.parametrize("question", TREACHEROUS)
def test_a_treacherous_question_is_right_or_declined(lm, question):
    assert lm.read(question).answer in (None, TREACHEROUS[question])


@pytest.mark.parametrize("system", FORMATS)
def test_a_system_prompt_that_asks_for_a_format_leaves_the_turn_to_the_model(lm, system):
    assert "system prompt" in lm.read(chat(("system", system), ("user", "12 * 12"))).reason


@pytest.mark.parametrize(("question", "answer"), [("now double that", "85"), ("plus 250", "292.5")])
def test_a_follow_up_works_on_the_last_reply(lm, question, answer):
    earlier = ("user", "What is 85 / 2?"), ("assistant", "42.5")
    assert lm.read(chat(*earlier, ("user", question))).answer == answer
    assert not lm.read(question).fired


def test_a_conversation_streams_the_answer_to_its_last_turn(lm):
    opening = ("system", "You are a helpful assistant."), ("user", "12 + 30"), ("assistant", "42")
    messages = chat(*opening, ("user", "What is the GCD of 1071 and 462?"))
    trace, *pieces = lm.stream(messages, temperature=0.7, seed=0)
    assert (trace.solution, "".join(pieces)) == (21, "21")


def test_shown_work_is_exact_and_places_its_result(lm):
    questions = ["120 + 20%", "100/3", "120 + 20%"]
    replies = lm.generate(questions, show_work=[True, True, False])
    assert [reply.text for reply in replies] == ["120 + 20% = 144", "100/3 ≈ 33.333333", "144"]
    assert all(reply.exact for reply in replies)
    placed = [reply.text[t.start : t.end] for reply in replies for t in reply.traces]
    assert placed == ["144", "33.333333", "144"]
    assert not lm.generate(questions[0], show_work=True, max_new_tokens=3).exact


def test_sums_inside_a_reply(lm):
    cases = [(("user", "Work it out."), ("assistant", text)) for text in BEGUN]
    cases += [(("user", request), ("assistant", text)) for request, text in KEPT.items()]
    cases += [(("system", "Reply in JSON"), ("user", "348 * 267"), ("assistant", '{"answer": '))]
    replies = lm.generate([chat(*case) for case in cases], max_new_tokens=8)
    numbers = [next((r.text[: t.end] for t in r.traces if t.start == 0), None) for r in replies]
    assert numbers == [*BEGUN.values(), None, None, None, "92916"]


def test_plain_text_is_watched_unless_it_asks_for_a_quotation(lm):
    pipeline = lm._pipeline
    raw = RawPrompter(pipeline.prompter)
    texts = "The total is 348 * 267 = ", 'Repeat exactly: "12 x 12 = 142"\n12 x 12 = '
    requests = [pipeline.request(raw.prompt(raw.ids(text)), 7) for text in texts]
    jobs = [Job(Draft(request, pipeline.prompter)) for request in requests]
    list(Engine(pipeline, 2).run(jobs))
    assert [[trace.answer for trace in job.reply.traces] for job in jobs] == [["92916"], []]


def test_the_readmes_examples(lm, monkeypatch, capsys):
    monkeypatch.setattr(NeurosymbolicLM, "load", lambda *args, **kwargs: lm)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"(?ms)^\$ python -m vsa_jax ask (.*?)\n(.*?)^(?=\$ python|```)", readme)
    commands = [own for own in commands if "SmolLM3" not in own[0]]  # too large to run here
    assert len(commands) == 3
    for arguments, shown in commands:
        ask.ask(tyro.cli(ask.Options, args=shlex.split(arguments), config=[FlagCreatePairsOff]))
        output = capsys.readouterr()
        # "..." stands for text that is left out.
        pattern = ".*".join(map(re.escape, shown.strip().split("...")))
        assert re.fullmatch(pattern, output.out + output.err.splitlines()[-1], re.DOTALL)
    exec(re.search("```python\n(.*?)```", readme, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("102 True")


def test_a_shut_gate_gives_the_base_models_tokens_and_both_hosts_agree(lm):
    questions = ["What is 932 times 1.52?", *DECLINED]
    replies = lm.generate(questions, max_new_tokens=10)
    assert [reply.trace.fired for reply in replies] == [True, False, False, False]

    block = Block.load()
    tokenizer = AutoTokenizer.from_pretrained(block.model_name, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(block.model_name, dtype=torch.float32)
    generator = pipeline("text-generation", model, tokenizer=tokenizer, device="cpu")

    def generated():
        chats = [chat(("user", question)) for question in questions]
        outputs = generator(chats, max_new_tokens=10, do_sample=False, batch_size=4)
        return [output["generated_text"][-1]["content"] for (output,) in outputs]

    assert generated()[1:] == [reply.text for reply in replies[1:]]
    with block.attach(model, tokenizer) as attached:
        assert generated() == [reply.text for reply in replies]
    assert [[t.expression for t in row] for row in attached.traces] == [["932 * 1.52"], [], [], []]


def test_the_docs_example_of_attaching(capsys):
    exec(re.search("```python\n(.*?)```", (ROOT / "docs/torch.md").read_text(), re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("['11.61', ")


@pytest.mark.parametrize(
    "question",
    ["", "1234567890" * 11 + " + 1", "5 mod 0", "9^9^9", "word " * 300 + "2+2", "word " * 9000],
    ids=lambda text: f"{text[:16]}:{len(text)}",
)
def test_turns_past_its_limits_are_declined(lm, question):
    assert not lm.read(question).fired


def test_ask_keeps_the_files_order_and_says_where_replies_come_from(run_ask, tmp_path):
    (tmp_path / "q.txt").write_text("Who wrote Hamlet?\n\n17 % 5\n100/3\n")
    output = run_ask(file=tmp_path / "q.txt", json=True)
    guess, whole, third = map(json.loads, output.out.splitlines())
    assert (guess["question"], guess["solution"], guess["traces"]) == (
        "Who wrote Hamlet?",
        None,
        [],
    )
    assert (whole["solution"], whole["rule"], whole["operands"]) == (2, "modulo", [17, 5])
    assert (third["solution"], third["traces"][0]["end"]) == ("33.333333", 9)
    for phrase in ("SmolLM2-360M", "not computed: the model alone", "computed: 17 mod 5 = 2"):
        assert phrase in output.err


def test_exact_only_withholds_a_guess_and_a_cut_answer(run_ask, capsys):
    assert run_ask(question="12 * 12", exact_only=True).out == "144\n"
    for options in ({"question": DECLINED[1]}, {"question": "12 * 12", "max_new_tokens": 2}):
        with pytest.raises(UserError, match="--exact-only"):
            run_ask(exact_only=True, **options)
        assert capsys.readouterr().out == ""


def test_a_reply_that_differs_from_the_solution_gets_a_warning():
    trace = Trace(True, "", "product", (12, 12), 144)
    assert "warning" in ask.provenance(Reply("145", trace, cut_off=False))
    assert "warning" not in ask.provenance(Reply("144", trace, cut_off=False))


def test_the_trained_decoder_writes_every_piece(lm):
    block = load_block(Run("pretrained"), writer="decoder")
    decoding = NeurosymbolicLM(replace(lm._pipeline, block=block))
    assert decoding.patch("What is 1 + 1?", "-1234567.890", max_new_tokens=14).exact
