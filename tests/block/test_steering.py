"""The writer that needs no training."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests import tiny
from tests.conftest import FIXTURES, OPEN
from vsa_jax import NeurosymbolicLM, UserError
from vsa_jax.block.steering import endings
from vsa_jax.text.prompts import Prompter

TEXTS = ["3.25 kg", "Tuesday", "-1,204.5", "é€ 日本", "end", f"a {tiny.END_OF_TURN} b\n2"]


@cache
def steering_lm(backend="jax"):
    return NeurosymbolicLM.load(FIXTURES / "format_3", backend=backend, **OPEN)


@given(st.text(st.characters(codec="utf-8", exclude_characters="\N{REPLACEMENT CHARACTER}")))
def test_an_answer_spells_its_text_and_ends_the_turn(files, text):
    prompter = files.prompter
    *ids, end = (answer := prompter.answer(text)).ids
    assert (prompter.text(ids), "".join(answer.pieces[:-1]), end) == (text, text, prompter.end_id)


def test_sentencepiece_puts_no_space_before_an_answer():
    words = tiny.sentencepiece_tokenizer()
    ids = Prompter(words, frozenset({2})).answer("3 kg").ids
    assert words.convert_ids_to_tokens(ids) == ["3", "▁", "k", "g", "</s>"]


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_any_text_is_written_under_any_sampling(backend):
    for text in TEXTS:
        reply = steering_lm(backend).patch("Hi", text, max_new_tokens=32, temperature=50.0, top_k=2)
        assert (reply.text, reply.exact, reply.cut_off) == (text, True, False)


def test_after_a_number_only_what_would_carry_it_on_is_barred(files):
    prompter = files.prompter
    texts = np.array([prompter.text([token]) for token in range(len(prompter.tokenizer))])
    logits = np.random.default_rng(0).normal(size=len(texts) + 3).astype(np.float32)
    digits = {text for text in texts if text.isdigit()}
    for steer, others in zip(endings(prompter)[:2], ({*"+-/^"}, set()), strict=True):
        steered = steer.applied(logits)
        barred = np.isinf(steered)
        assert set(texts[barred[:-3]]) == digits | others
        np.testing.assert_array_equal(steered[~barred], logits[~barred])


def test_latex_cannot_carry_a_number_on_either(files):
    prompter = files.prompter
    barred = {prompter.text([token]) for token in endings(prompter).after_backslash.barred}
    assert "times" in barred
    assert not any(own.startswith(text) for own in ("text", "]", "approx") for text in barred)


def test_a_part_of_a_sum_is_not_carried_on_after_its_unit(files):
    own = endings(files.prompter)
    for text in (" km", " km/h", r" \, \text{km}", r"\text{ dollars}"):
        assert own.after(text) is own.after_unit
        assert own.after(f"{text} \\") is own.after_backslash
    assert [own.after(text) for text in (" km.", " km and", "\n", r" \]", "**")] == [None] * 5


def test_the_decoder_is_used_only_when_it_is_asked_for():
    decoding = NeurosymbolicLM.load(FIXTURES / "format_3", writer="decoder", **OPEN)
    with pytest.raises(UserError, match="plain numbers"):
        decoding.patch("Hi", "Tuesday")
    with pytest.raises(UserError, match="does not steer"):
        NeurosymbolicLM.load(FIXTURES / "format_2", writer="steer", **OPEN)
    with pytest.raises(UserError, match="no writer 'pen'"):
        NeurosymbolicLM.load(FIXTURES / "format_3", writer="pen", **OPEN)
