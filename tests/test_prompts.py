from datetime import datetime

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from transformers.utils import chat_template_utils

from tests import tiny
from vsa_jax.packing import pack, plan_batches
from vsa_jax.problems.examples import Example, Message
from vsa_jax.problems.rules import Problem
from vsa_jax.problems.token_labels import BLANK, Role, token_labels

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
    assert len(prompter.piece_ids()) == 1110 + 2


def test_token_labels(files):
    example = Example("7 from -1204", Problem("subtraction", -1204, 7), spans=((7, 12), (0, 1)))
    labels = token_labels(example, files.prompter.prompt(example.messages))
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
