import ctypes

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from vsa_jax.hosts.flax import kernel, products
from vsa_jax.runtime.hardware import cpu_features

SHAPES = [(1, 4, 64), (2, 100, 960), (7, 1000, 2560), (33, 132, 128)]


@pytest.mark.parametrize("instructions", kernel.INSTRUCTIONS)
def test_the_kernel_gives_numpys_integers(instructions):
    if instructions not in cpu_features() or jax.default_backend() != "cpu":
        pytest.skip(f"needs a CPU with {instructions}")
    product, rng = kernel.load(instructions), np.random.default_rng(0)
    for tokens, rows, inner in SHAPES:
        inputs, weight = (rng.integers(-127, 128, (n, inner), np.int8) for n in (tokens, rows))
        # The largest sums, where 16 bits would saturate first.
        inputs[0], weight[0], weight[-1] = -127, -127, 127
        expected = inputs.astype(np.int64) @ weight.astype(np.int64).T
        np.testing.assert_array_equal(product(jnp.asarray(inputs), jnp.asarray(weight)), expected)


@pytest.mark.parametrize(("rows", "inner"), [(6, 64), (8, 96)])
def test_a_shape_that_it_cannot_tile_is_left_to_xla(rows, inner):
    assert kernel.product_for(rows, inner) is None


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_without_a_compiler_the_product_is_the_same(compiler, tmp_path, monkeypatch, capsys):
    rng = np.random.default_rng(1)
    inputs, weight = (jnp.asarray(rng.normal(size=(rows, 128))) for rows in (3, 8))
    weight = products.quantise(weight)
    usual = products.project(inputs, weight)
    monkeypatch.setenv("VSA_JAX_CACHE", str(tmp_path))
    monkeypatch.setenv("CXX", compiler)
    monkeypatch.setattr(kernel, "load", kernel.load.__wrapped__)
    monkeypatch.setattr(kernel, "cpu_features", lambda: {"avx2"})
    np.testing.assert_array_equal(products.project(inputs, weight), usual)
    assert compiler in capsys.readouterr().err


def test_a_kernel_cut_in_half_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("VSA_JAX_CACHE", str(tmp_path))
    monkeypatch.setattr(kernel, "SOURCE", tmp_path / "small.cc")
    kernel.SOURCE.write_text('extern "C" int seven() { return 7; }')
    path = kernel._built(kernel.FLAGS)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert ctypes.CDLL(str(kernel._built(kernel.FLAGS))).seven() == 7
