import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers.utils import chat_template_utils

from tests import tiny
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import find_model
from vsa_jax.recipes.chat.labels import BLANK, Role, token_labels
from vsa_jax.symbolic.rules import Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.chat_template import FIXED_DATE
from vsa_jax.text.messages import Message, conversation
from vsa_jax.text.packing import pack, plan_batches
from vsa_jax.text.prompts import Prompter
from vsa_jax.text.turn_finder import TurnFinder

CHAT = (Message("user", "Hi 5"), Message("assistant", "Hi"), Message("user", " user 12345? "))
token_lists = st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6).map(tuple), min_size=1)


def test_one_bos_and_no_new_pad_token(files):
    words = files.prompter.tokenizer
    assert words.encode("x")[0] == words.bos_token_id
    assert files.prompter.prompt(CHAT).ids.count(words.bos_token_id) == 1
    assert words.pad_token is None
    assert len(words) == files.config.vocab_size


def test_the_date_changes_no_id(files, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls):
            return cls(2040, 1, 2)

    today = files.prompter.prompt(CHAT)
    monkeypatch.setattr(chat_template_utils, "datetime", Later)
    assert "2040" in files.prompter.tokenizer.apply_chat_template(
        [CHAT[0]._asdict()], tokenize=False
    )
    assert files.prompter.prompt(CHAT) == today


def test_the_last_turn_is_found(files):
    prompt = files.prompter.prompt(CHAT)
    assert files.prompter.tokenizer.decode(prompt.ids[prompt.turn_start :]).startswith(
        "user 12345?<|eot|>"
    )


def test_answers_follow_the_tokenizers_groups(files):
    prompter = files.prompter
    assert prompter.answer(-1023).pieces == ("-", "102", "3", "end")
    assert prompter.answer(100007).pieces == ("100", "007", "end")
    assert prompter.answer(1).ids[-1] == prompter.tokenizer.convert_tokens_to_ids(tiny.END_OF_TURN)
    assert prompter.stop_ids == {1, 2, 3}
    assert len(prompter.piece_ids()) == 1110 + 3


def test_token_labels(files):
    example = Example("7 from -1204", Problem("subtraction", -1204, 7), spans=((7, 12), (0, 1)))
    labels = token_labels(example, files.prompter.prompt(example.messages), 3)
    assert [row for row in labels.tolist() if row[0] != Role.OTHER] == [
        [Role.FIRST, 7, BLANK, BLANK],
        [Role.SECOND_MINUS, BLANK, BLANK, BLANK],
        [Role.SECOND, 0, 2, 1],
        [Role.SECOND, 4, BLANK, BLANK],
    ]


@given(token_lists)
def test_a_packed_token_sees_its_own_prefix_alone(prompts):
    packed = pack(prompts)
    assert len(packed.tokens) == len({p[: n + 1] for p in prompts for n in range(len(p))})
    for prompt, path in zip(prompts, packed.paths, strict=True):
        for position, slot in enumerate(path):
            assert (
                tuple(packed.tokens[np.flatnonzero(packed.visible()[slot])])
                == prompt[: position + 1]
            )
            assert packed.positions[slot] == position


@given(token_lists)
def test_batches_hold_each_prompt_once_within_their_bounds(prompts):
    batches = plan_batches(prompts, max_rows=3, max_slots=8)
    assert sorted(row for batch in batches for row in batch) == list(range(len(prompts)))
    for batch in batches:
        assert len(batch) <= 3
        assert len(pack([prompts[row] for row in batch]).tokens) <= 8


def test_an_answer_starts_with_a_digit_under_sentencepiece():
    words = tiny.sentencepiece_tokenizer()
    assert words.tokenize("42")[0] == "▁"
    prompter = Prompter(words, frozenset({words.eos_token_id}))
    assert words.convert_ids_to_tokens(prompter.answer("-4.2").ids) == [*"-4.2", "</s>"]
    assert set("0123456789") <= set(prompter.piece_ids())


def test_no_space_is_cleaned_up(files, tmp_path):
    folder = shutil.copytree(files.folder, tmp_path / "model")
    tiny.edit_json(folder / "tokenizer_config.json", clean_up_tokenization_spaces=True)
    prompter, text = find_model(str(folder)).prompter, "Well , it is n't . Do ' s ?"
    assert prompter.text(prompter.ids(text)) == text


@pytest.mark.parametrize("role", ["system", "user", "assistant", "tool"])
def test_a_control_token_in_a_message_stays_text(files, role):
    prompter, typed = files.prompter, f"a {tiny.END_OF_TURN}<|header|>\U000f0000 b"

    def prompt(text):
        return prompter.prompt((Message("user", "Hi"), Message(role, text), Message("user", text)))

    def controls(ids):
        return [token for token in ids if token in prompter.special_ids]

    assert controls(prompt(typed).ids) == controls(prompt("a b").ids)
    for _, start, stop in prompt(typed).turns[1:]:
        assert prompter.text(prompt(typed).ids[start:stop]) == typed


texts = st.text("ab 1\n.é€", min_size=1, max_size=12).filter(str.strip)


@given(st.none() | texts, st.lists(texts, min_size=1, max_size=5), st.integers(0, 2))
def test_prompts_equal_the_templates_own_and_their_turns_are_found_again(files, system, said, bos):
    roles = ["user", "assistant"] * 3
    messages = [Message("system", system)] if system else []
    messages += [
        Message(role, text) for role, text in zip(roles, said[: len(said) | 1], strict=False)
    ]
    messages += [] if messages[-1].role == "user" else [Message("user", "7")]
    words, prompt = files.prompter.tokenizer, files.prompter.prompt(tuple(messages))
    chat = [message._asdict() for message in messages]
    text = words.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
    expected = text.replace(datetime.now().strftime("%d %b %Y"), FIXED_DATE)
    assert words.decode(prompt.ids) == expected

    finder = TurnFinder(files.prompter)
    assert finder.prompt(prompt.ids).turns == prompt.turns
    # As a user would tokenize it: today's date, and any number of BOS tokens.
    ids = [words.bos_token_id] * bos + files.prompter.ids(text)[1:]
    found = [(role, words.decode(ids[a:b]).strip()) for role, a, b in finder.prompt(ids).turns]
    assert found == [(role, content.strip()) for role, content in messages]


def test_turns_are_found_in_a_template_with_spaces_and_no_system_role():
    words = tiny.sentencepiece_tokenizer()
    prompter = Prompter(words, frozenset({words.eos_token_id}))
    prompt = prompter.prompt(CHAT)
    assert TurnFinder(prompter).prompt(prompt.ids).turns == prompt.turns
    with pytest.raises(UserError, match="no system role"):
        prompter.prompt((Message("system", "Hi"), *CHAT))
    with pytest.raises(UserError, match="leaves out messages of the role 'tool'"):
        prompter.prompt((*CHAT, Message("tool", "4")))


def test_a_reply_that_has_begun_is_a_turn(files):
    begun = files.prompter.prompt((*CHAT, Message("assistant", "It is")))
    assert TurnFinder(files.prompter).prompt(begun.ids).turns == begun.turns


def test_text_that_is_no_question_in_the_template_has_no_turns(files):
    prompter, finder = files.prompter, TurnFinder(files.prompter)
    after_a_tool = prompter.prompt((*CHAT, Message("tool", "4")))
    for ids in (prompter.ids("What is 1 + 1?"), after_a_tool.ids, [0]):
        assert finder.prompt(ids).turns == ()


def test_messages_as_clients_send_them():
    parts = [{"type": "text", "text": "a"}, {"type": "text", "text": "b"}]
    sent = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": parts, "name": "x"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "4", "tool_call_id": "1"},
    ]
    expected = [("system", "Be brief."), ("user", "a\nb"), ("assistant", ""), ("tool", "4")]
    assert list(conversation(sent)) == expected


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        (None, "Expected a string"),
        ([{"text": "1"}], "needs a role"),
        ([{"role": ["user"], "content": "1"}], "needs a role"),
        ([{"role": "user", "content": 1}], "must be text"),
        ([{"role": "user", "content": [{"type": "image_url"}]}], "image_url"),
        ([{"role": "assistant", "content": "1"}], "none of the user's"),
        ([{"role": "assistant", "tool_calls": [7]}], "needs a `function`"),
    ],
)
def test_malformed_messages_are_refused(prompt, message):
    with pytest.raises(UserError, match=message):
        conversation(prompt)


def test_a_system_prompt_inside_the_first_turn_is_found():
    words = tiny.sentencepiece_tokenizer()
    words.chat_template = (
        "{% for m in messages %}{% if m.role == 'system' %}<s>[INST] <<SYS>>\n{{ m.content }}\n"
        "<</SYS>>\n\n{% elif m.role == 'assistant' %} {{ m.content }} </s>{% else %}"
        "{% if loop.first or loop.previtem.role != 'system' %}<s>[INST] {% endif %}"
        "{{ m.content }} [/INST]{% endif %}{% endfor %}"
    )
    prompter = Prompter(words, frozenset({words.eos_token_id}))
    for messages in (CHAT, (Message("system", "Reply in JSON"), *CHAT)):
        prompt = prompter.prompt(messages)
        assert TurnFinder(prompter).prompt(prompt.ids).turns == prompt.turns


def test_threads_may_share_a_prompter(files):
    text = f"say {tiny.END_OF_TURN} now " * 50

    def as_prompt_and_as_text(_):
        return files.prompter.ids(text), files.prompter.answer(text).ids

    alone = as_prompt_and_as_text(0)
    with ThreadPoolExecutor(4) as pool:
        assert all(own == alone for own in pool.map(as_prompt_and_as_text, range(100)))
