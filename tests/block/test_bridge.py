from itertools import chain

import jax
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vsa_jax import Trace
from vsa_jax.block.bridge import Bridge, parts_of
from vsa_jax.block.bridged import ALWAYS, behind
from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.reader import Cue
from vsa_jax.block.states import Statistics, View
from vsa_jax.block.watcher import WINDOW
from vsa_jax.recipes.bridging.fit import _new_weights
from vsa_jax.recipes.bridging.pairs import UNPAIRED, Seen, pair
from vsa_jax.text.chat_template import Turn

RNG = np.random.default_rng(0)
PLAIN = Statistics(np.zeros(8, np.float32), np.ones(8, np.float32))


def bridge():
    shapes = jax.eval_shape(lambda: _new_weights(jax.random.key(0), 8, 8))
    weights = jax.tree.map(lambda own: RNG.normal(0, 0.3, own.shape).astype(np.float32), shapes)
    return Bridge(1, PLAIN, weights, PLAIN, {})


class Spy:
    """A reader and a watcher that keep what they are shown."""

    answer, minus = "42", False

    def cues(self, states):
        self.cued = states
        return [Cue(True, False, self.minus, False)]

    def start(self, view, reader, threshold, audit):
        self.view = view
        return self

    def read(self, states, cue, pieces):
        self.states, self.pieces = np.stack(states), pieces
        return Trace(True, "", solution=int(self.answer), written=self.answer)


def watching(pieces, turns):
    crossing, spy = bridge(), Spy()
    block = behind(crossing, TrainedBlock(spy, None, 0.5, spy))
    view = View(RNG.normal(size=(len(pieces), 8)).astype(np.float32), turns, pieces)
    return crossing, spy, view, block.watcher.start(view, block.reader, 0.5, True)


@given(st.text())
def test_parts_join_up_and_hold_one_digit_at_most(piece):
    parts = parts_of(piece, {})
    assert "".join(parts) == piece
    assert all(len(part) == 1 for part in parts if any(map(str.isdecimal, part)))


@given(st.lists(st.text("ab1 \n", min_size=1, max_size=4), min_size=1), st.integers(1, 3))
def test_paired_tokens_end_at_the_same_character(pieces, size):
    text = "x" + "".join(pieces)
    theirs = [text[n : n + size] for n in range(0, len(text), size)]
    parts = [parts_of(piece, {}) for piece in (" x", *pieces)]
    ours, partners = [*chain(*parts)], pair(parts, Seen("user", None, theirs))
    assert partners[-1] == len(theirs) - 1
    for index, partner in enumerate(partners.tolist()):
        if partner != UNPAIRED:
            assert "".join(ours[: index + 1]) == " " + "".join(theirs[: partner + 1])


def test_a_reply_read_token_by_token_is_the_reply_crossed_whole():
    pieces = ["\n", *["120", " +", " ", "7", " =", ".\n\n"] * 30]
    crossing, spy, view, reader = watching(pieces, ())
    whole, parts = crossing.cross(view.states, pieces, "assistant")
    for stop in (1, 2, 20, len(pieces)):
        reader.read(list(view.states[:stop]), ALWAYS, pieces[:stop])
        due = [*chain(*parts[:stop])]
        expected = whole[: len(due)][-WINDOW:]
        np.testing.assert_allclose(spy.states[-WINDOW:], expected, rtol=1e-3, atol=1e-3)
        np.testing.assert_allclose(spy.cued, expected[-1:], rtol=1e-3, atol=1e-3)
        assert spy.pieces[-WINDOW:] == due[-WINDOW:]


def test_the_turns_keep_their_text():
    pieces = ["<s>", "Be", " kind", "<u>", "123", "+", "45", "?\n", "<a>\n", "It", "'s", " "]
    turns = Turn("system", 1, 3), Turn("user", 4, 8), Turn("assistant", 9, 12)
    _, spy, view, reader = watching(pieces, turns)
    reader.read(list(view.states[8:]), ALWAYS, pieces[8:])
    texts = [spy.view.pieces[start:stop] for _, start, stop in spy.view.turns]
    assert texts == [["Be", " kind"], [*"123+45?\n"], ["It", "'", "s", " "]]
    assert len(spy.view.states) == len(spy.view.pieces)


def test_a_negative_result_never_loses_its_sign():
    _, spy, view, reader = watching(["=", " "], ())
    spy.answer = "-42"
    assert not reader.read(list(view.states), ALWAYS, view.pieces).fired
    spy.minus = True
    assert reader.read(list(view.states), ALWAYS, ["=", " -"]).answer == "-42"
