import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.hosts.running import HOSTS, greedy, opened
from vsa_jax.algebra import Codebook
from vsa_jax.recipes.answer_code import piece_codes, solution_vectors
from vsa_jax.recipes.chat.labels import BLANK, Role
from vsa_jax.recipes.chat.reader import gather_slots
from vsa_jax.recipes.chat.tagger import Tags
from vsa_jax.recipes.decoder import Decoder, Writer, write
from vsa_jax.recipes.gate import decide
from vsa_jax.symbolic.rules import RULES, Problem

BOOK = Codebook.create()
RNG = np.random.default_rng(0)


def normal(*shape):
    return jnp.asarray(RNG.normal(size=shape), jnp.float32)


DECODER = Decoder(normal(2048, 64), normal(64), normal(64), jnp.array(2.0))


def test_the_write_step_is_pure_under_jit_and_grad():
    states, solutions, active = normal(3, 64), normal(3, 2048) / 45, np.array([True, False, True])
    decoded = 2 * (np.asarray(solutions) @ np.asarray(DECODER.kernel) + DECODER.bias)
    result = write(DECODER, states, solutions, active)
    np.testing.assert_allclose(result[active], (0.5 * decoded + 0.5 * states)[active], atol=1e-5)
    np.testing.assert_array_equal(result[1], states[1])
    with jax.disable_jit():
        np.testing.assert_allclose(write(DECODER, states, solutions, active), result, atol=1e-5)
    assert not jax.make_jaxpr(write)(DECODER, states, solutions, active).effects

    gradient = jax.jit(jax.grad(lambda d: write(d, states, solutions, active).sum()))(DECODER)
    np.testing.assert_allclose(gradient.kernel[:, 0], solutions[active].sum(0), atol=1e-6)


def test_rms_mixing_follows_its_formula():
    states, solutions = normal(2, 64), normal(2, 2048) / 45
    total = states + 2 * (np.asarray(solutions) @ np.asarray(DECODER.kernel) + DECODER.bias)
    expected = 2 * DECODER.gains * total / np.sqrt((total**2).mean(-1, keepdims=True))
    result = write(DECODER, states, solutions, np.ones(2, bool), "rms")
    np.testing.assert_allclose(result, expected, atol=1e-4)


def test_each_row_decides_for_itself():
    problems = [Problem("gcd", 84, 36), Problem("gcd", 84, 36), Problem("modulo", 7, 0)]
    vectors = np.asarray(BOOK.encode(problems)) * np.array([[1], [0.6], [1]], np.float32)
    clear, faint, by_zero = decide(BOOK, RULES, BOOK.query(jnp.asarray(vectors)), 0.8)
    assert (clear.fired, clear.rule, clear.operands, clear.solution) == (True, "gcd", (84, 36), 12)
    assert (faint.fired, faint.solution) == (False, None)
    assert (by_zero.fired, by_zero.solution) == (False, None)
    assert "no exact integer answer" in by_zero.reason
    assert decide(BOOK, RULES, BOOK.query(jnp.asarray(vectors)), 0.4)[1].fired


def test_group_symbols_are_distinct_where_bundled_digits_overlap():
    codes = piece_codes(["123", "124", "023", "23", "0", "000", "-", ".", "end"])
    groups, digits = (solution_vectors(BOOK, code, codes) for code in ("groups", "digits"))
    np.testing.assert_allclose(groups @ groups.T, np.eye(9), atol=0.12)
    assert digits[0] @ digits[1] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize("backend", HOSTS)
def test_cached_edits_equal_an_uncached_pass_and_leave_other_rows_alone(files, backend):
    host, prompts = opened(files, backend), [(0, 9, 8, 7), (0, 9, 8, 7), (0, 9, 5)]
    answers = [files.prompter.answer(-1023456), None, None]
    edit = Writer({2: DECODER}, "groups", 0.5, single_edit=False).edit(BOOK, answers)
    edited, plain = (np.array(greedy(host, prompts, 8, edit=chosen)) for chosen in (edit, {}))
    np.testing.assert_array_equal(edited[1:], plain[1:])
    assert edited[0, 0] != plain[0, 0]

    # The whole sequence in one pass, with the edit from the last prompt token on.
    sequence = (*prompts[0], *edited[0].tolist())
    whole = opened(files, "jax").prefill([sequence[:1]]).force([sequence[1:]])

    def shifted(states, rows, steps):
        return edit[2](states, rows, steps - 3)

    logits = whole.logits({2: shifted})[whole.real]
    np.testing.assert_array_equal(logits.argmax(-1)[3:], edited[0])


def test_filler_tokens_leave_gradients_finite(files):
    host, answer = opened(files, "jax"), files.prompter.answer(7)
    forced = host.prefill([(0, 9)]).force([answer.ids], layer=2)
    assert not forced.real.all()
    gradient = jax.grad(lambda w: forced.logits(w.edit(BOOK, [answer])).sum())(
        Writer({2: DECODER}, "digits", 0.5, single_edit=False)
    )
    assert np.isfinite(gradient.decoders[2].kernel).all()
    assert gradient.decoders[2].kernel.any()


def certain_tags(first, second, group, swapped):
    """What a perfect tagger would say of two numbers, cut into tokens of `group` digits."""
    roles, digits = [], []
    for order, number in enumerate((first, second)):
        roles.append(Role.FIRST_MINUS + order if number < 0 else Role.OTHER)
        digits.append([BLANK] * 3)
        text = str(abs(number))
        for start in range(0, len(text), group):
            roles.append(Role.FIRST + order)
            digits.append([*map(int, text[start : start + group][::-1]), BLANK, BLANK][:3])
    padding = 32 - len(roles)
    labels = (roles + [Role.FIRST] * padding, digits + [[9] * 3] * padding, int(swapped))
    role, digit, rule = (
        40 * jax.nn.one_hot(np.array([[label]]), size)
        for label, size in zip(labels, (len(Role), BLANK + 1, 3), strict=True)
    )
    return Tags(role, digit, jnp.full((1, 1, 32), -40.0), rule), jnp.array([len(roles)])


numbers = st.integers(-(10**14), 10**14)
gather = jax.jit(gather_slots, static_argnums=2)


@given(numbers, numbers, st.sampled_from([1, 3]), st.booleans())
def test_tags_gather_into_the_operands_or_shut_the_gate(first, second, group, swapped):
    slots = gather(*certain_tags(first, second, group, swapped), 12, np.array([False]))
    if max(abs(first), abs(second)) >= 10**12:
        assert slots.digits.max(-1).min() < 1e-6
    else:
        operands = (second, first) if swapped else (first, second)
        assert Codebook({}, ("subtraction",), 12).problems(slots) == [
            Problem("subtraction", *operands)
        ]
        assert min(slots.rules.max(), slots.digits.max(-1).min()) > 0.999
