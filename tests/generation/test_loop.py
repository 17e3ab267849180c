import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForCausalLM

from vsa_jax import NeurosymbolicLM, Trace, UserError
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.text.chat_template import FIXED_CLOCK
from vsa_jax.text.prompts import Prompt

QUESTIONS = ["Hello there", "What is the remainder?", "Tell me a number"]


def spelling(prompter, tokens, stop):
    """The draft of a model that says these tokens, and the pieces that were streamed."""
    draft, pieces = Draft(Request(Prompt((0,), ()), len(tokens), (), stop), prompter), []
    while not draft.done:
        draft.advance(np.arange(len(prompter.tokenizer)) == tokens[len(draft.ids)])
        pieces.append(draft.take_text())
    return draft, pieces


letters = "ab.é€\n"


@given(st.text(letters, min_size=1), st.lists(st.text(letters, min_size=1, max_size=3), max_size=2))
def test_a_stream_adds_up_to_the_text_before_the_first_stop_string(files, text, stop):
    draft, pieces = spelling(files.prompter, files.prompter.ids(text), stop)
    assert "".join(pieces) == draft.text
    assert draft.stopped == any(string in text for string in stop)
    assert text.startswith(draft.text)
    assert not any(string in draft.text for string in stop)
    assert text[len(draft.text) :].startswith(tuple(stop)) or draft.text == text


def test_a_line_break_inside_a_token_stops_a_model_with_no_template(files):
    prompter = files.prompter
    breaks = prompter.tokenizer.vocab["ĊĊ"]
    draft, _ = spelling(prompter, [*prompter.ids("4"), breaks, *prompter.ids("more")], ["\n"])
    assert (draft.text, draft.stopped, len(draft.ids)) == ("4", True, 2)


@pytest.fixture(scope="module", params=["jax", "torch"])
def lm(paper_run, request):
    return NeurosymbolicLM.load(paper_run, dtype="float32", backend=request.param, threshold=9)


def test_each_row_has_its_own_settings_and_replies_as_it_would_alone(lm):
    free = lm.generate(QUESTIONS[2], max_new_tokens=8).text
    settings = {
        "max_new_tokens": [3, 9, 8],
        "temperature": [0, 1.5, 0],
        "top_p": [1, 0.9, 1],
        "seed": [None, 7, None],
        "stop": [[], [], [free[5:8]]],
    }
    together = lm.generate(QUESTIONS, **settings)
    for row, question in enumerate(QUESTIONS):
        alone = lm.generate(question, **{name: each[row] for name, each in settings.items()})
        assert (alone.text, alone.cut_off) == (together[row].text, together[row].cut_off)
    assert (together[2].text, together[2].cut_off) == (free[: free.index(free[5:8])], False)


def test_a_seed_repeats_a_sample_and_no_seed_does_not(lm):
    seeds = [1, 1, 2, None, None]
    replies = lm.generate([QUESTIONS[0]] * 5, max_new_tokens=6, temperature=2.0, seed=seeds)
    assert replies[0].text == replies[1].text
    assert len({reply.text for reply in replies}) == 4


def test_a_last_assistant_message_is_continued_as_transformers_does(lm, files):
    chat = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "The sum is"}]
    reply, words = lm.generate(chat, max_new_tokens=5), files.prompter.tokenizer
    template = FIXED_CLOCK + words.chat_template
    text = words.apply_chat_template(
        chat, chat_template=template, continue_final_message=True, tokenize=False
    )
    ids = torch.tensor([files.prompter.ids(text)])
    model = AutoModelForCausalLM.from_pretrained(files.folder)
    expected = model.generate(ids, max_new_tokens=5, do_sample=False)[0, ids.shape[1] :]
    assert (reply.text, reply.trace.fired) == (files.prompter.text(expected), False)


def test_a_stream_yields_the_trace_and_then_the_text(paper_run):
    lm = NeurosymbolicLM.load(paper_run, dtype="float32", threshold=0)
    question = next(q for q in QUESTIONS if lm.read(q).fired)
    trace, *pieces = lm.stream(question, max_new_tokens=5)
    reply = lm.generate(question, max_new_tokens=5)
    assert isinstance(trace, Trace)
    assert (trace, "".join(pieces)) == (reply.trace, reply.text)


@pytest.mark.parametrize(
    ("prompt", "settings", "message"),
    [
        ("a", {"stop": ""}, "stop must be"),
        ("a", {"max_new_tokens": 1.5}, "whole number"),
        ("a", {"max_new_tokens": 200_000}, "holds 131072"),
        (["a"], {}, "one reply"),
    ],
)
def test_a_bad_request_is_refused_before_the_stream_starts(lm, prompt, settings, message):
    with pytest.raises(UserError, match=message):
        lm.stream(prompt, **settings)


def test_a_list_of_settings_must_fit_the_prompts(lm):
    with pytest.raises(UserError, match="2 values, and there are 3 prompts"):
        lm.generate(QUESTIONS, temperature=[0, 1])


def test_no_guess_from_the_prompt_delays_a_replys_first_token(files):
    draft = Draft(Request(Prompt((7, 8, 9, 10, 7, 8), ()), 5, ()), files.prompter)
    assert draft.feed((), width=4, shortest_match=2).tokens == [8]
    draft.advance(np.arange(20) == 9)
    assert draft.feed((), width=4, shortest_match=2).tokens == [9, 10, 7, 8]
