import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsa_jax.algebra import Codebook, bind, bundle, cleanup, power, similarity, unbind, unitary
from vsa_jax.algebra.sequences import SequenceCode
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Problem

LONG = Codebook.create(tuple(BUILT_IN_RULES), places=12)
operands = st.integers(-(10**12) + 1, 10**12 - 1)


@pytest.mark.parametrize("size", [3, 8, 17])
def test_binding_is_circular_convolution(size):
    x, y = np.random.default_rng(size).normal(size=(2, 5, size))
    formula = [sum(x[:, j] * y[:, (i - j) % size] for j in range(size)) for i in range(size)]
    np.testing.assert_allclose(bind(jnp.array(x), jnp.array(y)).T, formula, atol=1e-5)


@pytest.mark.parametrize("size", [2048, 2047])
def test_unitary_roles_unbind_exactly(size):
    role, filler = unitary(jax.random.key(0), (2, size))
    assert similarity(unbind(bind(role, filler), role), filler) > 0.9999


def test_a_power_is_repeated_binding():
    x = unitary(jax.random.key(1), (256,))
    expected = jnp.eye(256)[0]
    for result in power(x, jnp.arange(10)):
        np.testing.assert_allclose(result, expected, atol=1e-5)
        expected = bind(expected, x)


def test_cleanup_finds_each_filler_of_a_bundle():
    roles, symbols = unitary(jax.random.key(2), (2, 10, 2048))
    record = bundle(*bind(roles[:3], symbols[jnp.array([8, 4, 2])]))
    assert cleanup(unbind(record, roles[:3]), symbols).tolist() == [8, 4, 2]


def test_a_problem_vector_is_equation_3():
    book = Codebook.create()
    base = book.bases

    def number(*digits):
        places = (power(base["place"], n) for n in (3, 2, 1))
        return sum(bind(p, power(base["digit"], d)) for p, d in zip(places, digits, strict=True))

    expected = bind(base["operand_0"], number(8, 4, 2)) + bind(base["operand_1"], number(9, 1, 0))
    expected += bind(base["problem_type"], base["rule_modulo"])
    np.testing.assert_allclose(book.encode([Problem("modulo", 842, 910)])[0], expected, atol=1e-5)


def test_a_query_is_unbinding_then_similarity():
    vector, base = jax.random.normal(jax.random.key(3), (2048,)), LONG.bases
    hundreds = unbind(unbind(vector, base["operand_1"]), power(base["place"], 3))
    expected = similarity(hundreds, power(base["digit"], jnp.arange(10)))
    np.testing.assert_allclose(LONG.query(vector).digits[1, 2], expected, atol=1e-4)


@given(st.sampled_from(list(BUILT_IN_RULES)), operands, operands)
def test_problems_survive_the_round_trip_with_no_crosstalk(rule, x, y):
    vectors = LONG.encode([Problem(rule, x, y)])
    assert LONG.decode(vectors) == [Problem(rule, x, y)]
    assert LONG.query_without_crosstalk(vectors).rules.max() == pytest.approx(1, abs=1e-3)


def test_a_new_rule_or_place_moves_no_other_symbol():
    small = Codebook.create(("gcd",), places=3)
    np.testing.assert_allclose(small.atoms().digits, LONG.atoms().digits[:, :, :3], atol=1e-6)
    np.testing.assert_array_equal(small.bases["rule_gcd"], LONG.bases["rule_gcd"])
    assert similarity(Codebook.create(seed=1).bases["digit"], small.bases["digit"]) < 0.1


def test_an_operand_that_does_not_fit_is_refused():
    with pytest.raises(ValueError, match="3 places"):
        Codebook.create().encode([Problem("gcd", 1000, 1)])


def test_products_ask_for_full_precision():
    vector = jnp.ones(2048)
    for program in (
        jax.make_jaxpr(cleanup)(vector, vector[None]),
        jax.make_jaxpr(LONG.query)(vector),
    ):
        assert (
            str(program).count("precision=(Precision.HIGHEST")
            == str(program).count("dot_general")
            > 0
        )


@given(st.lists(st.integers(0, 6), min_size=1, max_size=5))
def test_a_sequence_is_the_sum_of_its_bound_pairs_and_reads_back_with_no_crosstalk(symbols):
    code = SequenceCode.create(positions=5, symbols=7)
    weights = jnp.zeros((5, 7)).at[np.arange(len(symbols)), np.array(symbols)].set(1)
    generator = code.generator()
    pairs = [bind(power(generator, 7 * p), power(generator, s)) for p, s in enumerate(symbols)]
    np.testing.assert_allclose(code.bundle(weights), sum(pairs), atol=1e-4)
    np.testing.assert_allclose(code.query(sum(pairs)), weights, atol=1e-4)
