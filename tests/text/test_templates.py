"""Thinking and tools, in templates that treat them as today's models' do."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import tiny
from vsa_jax.errors import UserError
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import Message, conversation
from vsa_jax.text.prompts import Prompter, TooLong
from vsa_jax.text.reply_parts import Divider
from vsa_jax.text.tools import ToolSupport
from vsa_jax.text.turn_finder import TurnFinder

# It drops earlier thoughts, takes a switch out of the system prompt, and shows tools and calls.
THINKING = (
    "{{ bos_token }}{% if tools %}Tools: {{ tools | tojson }}{% endif %}{% for m in messages %}"
    "{% set said = m.content.split('</think>')[-1].lstrip('\n') %}"
    "{% if m.role == 'system' %}{% set said = said.replace('/brief', '') or 'Help.' %}{% endif %}"
    "<|header|>{{ m.role }}<|/header|>\n\n{{ said }}{% for call in m.tool_calls or [] %}"
    "{{ call.function.name }}{% for k, v in call.function.arguments.items() %} {{ k }}={{ v }}"
    "{% endfor %}{% endfor %}<|eot|>{% endfor %}<|header|>assistant<|/header|>\n\n"
    "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}"
)
CALL = {"id": "1", "type": "function", "function": {"name": "add", "arguments": '{"a": 2}'}}
CALLED = [
    {"role": "user", "content": "Go"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "four", "tool_call_id": "1"},
    {"role": "tool", "content": "five", "tool_call_id": "1"},
]


def chat(*pairs):
    return [{"role": role, "content": content} for role, content in pairs]


@pytest.fixture(scope="module")
def prompter():
    words = tiny.tokenizer()
    words.chat_template = THINKING
    return Prompter(words, frozenset({3}))


@pytest.mark.parametrize("think", [None, False])
@pytest.mark.parametrize("system", ["/brief", "Be /brief short"])
def test_ids_are_the_templates_own_where_it_rewrites_messages(prompter, system, think):
    thought = "<think>\nhm\n</think>\n\nIt is 4"
    sent = chat(("system", system), ("user", "2+2"), ("assistant", thought), ("user", "times 3"))
    words, prompt = prompter.tokenizer, prompter.prompt(conversation(sent), thinking(think))
    text = words.apply_chat_template(sent, tokenize=False, **thinking(think))
    assert list(prompt.ids) == words(text, add_special_tokens=False)["input_ids"]
    said = [prompter.text(prompt.ids[a:b]) for _, a, b in prompt.turns[-3:]]
    assert said == ["2+2", "It is 4", "times 3"]
    assert TurnFinder(prompter).prompt(prompt.ids).turns[-3:] == prompt.turns[-3:]


def test_a_control_token_that_cannot_be_kept_as_text_is_refused(prompter):
    call = CALL | {"function": {"name": "f", "arguments": {"a": tiny.END_OF_TURN}}}
    for sent, variables in (
        ([CALLED[0], CALLED[1] | {"tool_calls": [call]}, CALLED[2]], {}),
        (CALLED, {"tools": [{"description": tiny.END_OF_TURN}]}),
    ):
        with pytest.raises(UserError, match="control tokens"):
            prompter.prompt(conversation(sent), variables)


def test_calls_reach_a_template_as_mappings_or_else_as_text(prompter, files):
    def shown(own):
        return own.text(own.prompt(ToolSupport(own).fitted(conversation(CALLED))).ids)

    words = tiny.sentencepiece_tokenizer()
    assert "add a=2tool\n\nfourtool\n\nfive" in shown(prompter)
    assert '{"name": "add", "arguments": {"a": 2}}' in shown(files.prompter)
    assert "[INST] four\nfive [/INST]" in shown(Prompter(words, frozenset({2})))
    assert [ToolSupport(own).offers_tools for own in (prompter, files.prompter)] == [True, False]


@pytest.mark.parametrize(
    ("roles", "expected"),
    [
        (["developer"], [("user", "0")]),
        (["user", "system"], [("system", "1"), ("user", "0")]),
        (["system", "user", "system"], [("system", "0\n\n2"), ("user", "1")]),
        (["user", "assistant", "system"], [("user", "0"), ("assistant", "1"), ("user", "2")]),
    ],
)
def test_a_last_system_message_gets_a_reply(roles, expected):
    assert list(conversation(chat(*((r, str(n)) for n, r in enumerate(roles))))) == expected


def test_a_long_chat_is_refused_from_its_start_alone(prompter, monkeypatch):
    encoded, ids = [], prompter.ids
    monkeypatch.setattr(prompter, "ids", lambda text: encoded.append(len(text)) or ids(text))
    for messages in ((Message("user", "hi"),) * 25_000, (Message("user", "hi " * 300_000),)):
        with pytest.raises(TooLong, match="holds 500"):
            prompter.prompt(messages, limit=500)
    assert 0 < sum(encoded) < 10_000
    fitting = (Message("user", "assistant " * 400),)
    assert prompter.prompt(fitting, limit=500) == prompter.prompt(fitting)


ADD = '{"name": "add", "arguments": {"a": 0.10000000000000000001}}'
ADDED = ("tool_calls", '{"a": 0.10000000000000000001}')
REPLIES = {
    " plain <think> words": [("content", " plain <think> words")],
    "<think>\nhm\n</think>\n\nFour.": [("reasoning_content", "hm"), ("content", "Four.")],
    "<think>cut off </th": [("reasoning_content", "cut off </th")],
    f"Wait.\n<tool_call>\n{ADD}\n</tool_call>": [("content", "Wait."), ADDED],
    f"<think></think><tool_call>{ADD}</tool_call>\n<tool_call>{ADD}": [ADDED, ADDED],
    ADD.replace("arguments", "parameters"): [ADDED],
    f"[{ADD}, {ADD}]": [ADDED, ADDED],
}
WORDS = (ADD.replace("add", "other"), f"<tool_call>{ADD[:-3]}", f"{ADD} is how", "[1] a <tool")


@pytest.mark.parametrize(("text", "expected"), [*REPLIES.items(), *((t, None) for t in WORDS)])
def test_a_reply_is_divided(text, expected):
    found = [(kind, text[a:b]) for kind, a, b, _ in Divider({"add"}).parts(text) if b > a]
    assert found == (expected or [("content", text)])
    assert all(json.loads(own) for kind, own in found if kind == "tool_calls")


pieces = st.sampled_from(["<think>", "</think>", "<tool_call>", ADD, "[", "{", "a", " ", "\n", "<"])


@given(st.lists(pieces, max_size=6).map("".join), st.booleans(), st.booleans())
def test_what_is_streamed_is_never_taken_back(text, has_tools, is_thinking):
    divider = Divider({"add"} if has_tools else (), is_thinking)
    final = {kind: text[a:b] for kind, a, b, _ in divider.parts(text)}
    for size in range(len(text) + 1):
        for kind, a, b, _ in divider.parts(text[:size], done=False):
            assert final.get(kind, "").startswith(text[a:b])
