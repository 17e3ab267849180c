"""The packaged block on the real model, through the public interface."""

import json

import pytest
import torch
from transformers import AutoTokenizer, LlamaForCausalLM

from vsa_jax import NeurosymbolicLM, Reply, Trace, UserError, ask
from vsa_jax.storage.model_files import reopen_model
from vsa_jax.storage.run import Run

pytestmark = [pytest.mark.hub, pytest.mark.usefixtures("_optimised")]

DECLINED = ["Is 7 a factor of 91?", "What is 7 divided by 2?", "Who wrote Hamlet?"]


@pytest.fixture(scope="module")
def lm(_optimised):
    return NeurosymbolicLM.load(dtype="float32")


@pytest.fixture
def run_ask(lm, monkeypatch, capsys):
    monkeypatch.setattr(NeurosymbolicLM, "load", lambda *args, **kwargs: lm)

    def run(**options):
        ask.ask(ask.Options(**{"max_new_tokens": 12} | options))
        return capsys.readouterr()

    return run


def test_it_is_small_and_says_how_it_was_made():
    run = Run("pretrained")
    assert sum(path.stat().st_size for path in run.folder.rglob("*") if path.is_file()) <= 10**7
    assert len(run.settings.model.revision) == 40
    assert "--recipe chat" in run.settings.command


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


def test_a_conversation_streams_the_answer_to_its_last_turn(lm):
    turns = ["You are a pirate.", "What is 12 plus 30?", "42", "What is the GCD of 1071 and 462?"]
    roles = ["system", "user", "assistant", "user"]
    messages, pieces = [{"role": r, "content": t} for r, t in zip(roles, turns, strict=True)], []
    assert lm.generate(messages, on_text=pieces.append).text == "21"
    assert pieces == ["2", "1"]


def test_a_shut_gate_gives_the_base_models_tokens_beside_rows_that_fire(lm):
    replies = lm.generate(["What is 932 times 152?", *DECLINED], max_new_tokens=10)
    assert [reply.trace.fired for reply in replies] == [True, False, False, False]

    folder = reopen_model(Run("pretrained").settings.model).folder
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = LlamaForCausalLM.from_pretrained(folder, dtype=torch.float32)
    for question, reply in zip(DECLINED, replies[1:], strict=True):
        chat = [{"role": "user", "content": question}]
        ids = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        base = model.generate(ids, max_new_tokens=10, do_sample=False)[0, ids.shape[1] :]
        assert reply.text == tokenizer.decode(base, skip_special_tokens=True)


@pytest.mark.parametrize(
    "question",
    [
        "",
        "1234567890123 + 1",
        "What is 5 mod 0?",
        "2 * 3 * 4",
        "word " * 200 + "2+2",
        "word " * 9000,
    ],
    ids=lambda text: f"{text[:16]}:{len(text)}",
)
def test_turns_past_its_limits_are_declined(lm, question):
    assert not lm.read(question).fired


@pytest.mark.parametrize("prompt", [None, [{"role": "assistant", "content": "1"}], [{"text": "1"}]])
def test_malformed_prompts_are_refused(lm, prompt):
    with pytest.raises(UserError):
        lm.generate(prompt)


def test_ask_keeps_the_files_order_and_says_where_replies_come_from(run_ask, tmp_path):
    (tmp_path / "q.txt").write_text("Who wrote Hamlet?\n\n17 % 5\n")
    output = run_ask(file=tmp_path / "q.txt", json=True)
    guess, computed = map(json.loads, output.out.splitlines())
    assert (guess["question"], guess["fired"], guess["solution"]) == (
        "Who wrote Hamlet?",
        False,
        None,
    )
    assert (computed["text"], computed["rule"], computed["operands"]) == ("2", "modulo", [17, 5])
    for phrase in ("SmolLM2-360M", "not computed: the model alone", "computed: modulo(17, 5) = 2"):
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
