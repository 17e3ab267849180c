import jax.numpy as jnp
import numpy as np
import pytest
from transformers import LlamaConfig

from tests.hosts.running import opened
from vsa_jax import UserError
from vsa_jax.hosts.config import LLAMA_DEFAULTS
from vsa_jax.hosts.flax import products
from vsa_jax.hosts.host import Feed
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host

PROMPT = tuple(range(300, 320))


def last_logits(host):
    replies = host.replies()
    replies.join(host.prefill([PROMPT]), {0: 0})
    return replies.step({0: Feed(0, PROMPT[-1:])}, {})[0][0]


@pytest.mark.parametrize("vnni", [False, True])
@pytest.mark.parametrize(("tokens", "inner"), [(1, 2560), (2, 96), (5, 960), (130, 48)])
def test_every_form_of_the_product_gives_numpys_integers(tokens, inner, vnni, monkeypatch):
    monkeypatch.setattr(products, "cpu_has_vnni", lambda: vnni)
    monkeypatch.setattr(products, "product_for", lambda rows, inner: None)
    rng = np.random.default_rng(tokens)
    inputs, weight = (rng.normal(size=(rows, inner)).astype(np.float32) for rows in (tokens, 24))
    inputs[:, 3] *= 50  # as a LLaMA's outlier channels are
    (left, scales), right = products.quantise(inputs), products.quantise(weight)
    sums = np.asarray(left, np.int64) @ np.asarray(right.values, np.int64).T
    ours = products.project(jnp.asarray(inputs), right)
    np.testing.assert_allclose(ours, sums * scales[:, None] * right.scales, rtol=1e-5)
    assert np.linalg.norm(ours - inputs @ weight.T) < 0.03 * np.linalg.norm(ours)


def test_it_is_close_to_float32_is_converted_once_and_mends_its_cache(
    files, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("VSA_JAX_CACHE", str(tmp_path))
    first, exact = (last_logits(opened(files, "jax", dtype)) for dtype in ("int8", "float32"))
    assert np.corrcoef(first, exact)[0, 1] > 0.99
    assert "Converting" in capsys.readouterr().err
    np.testing.assert_array_equal(last_logits(opened(files, "jax", "int8")), first)
    assert "Converting" not in capsys.readouterr().err
    next(tmp_path.rglob("embeddings.values.npy")).write_bytes(b"cut")
    np.testing.assert_array_equal(last_logits(opened(files, "jax", "int8")), first)
    with next(tmp_path.rglob("head.values.npy")).open("r+b") as file:
        file.seek(4096)
        file.write(bytes(4096))
    np.testing.assert_array_equal(last_logits(opened(files, "jax", "int8")), first)
    assert capsys.readouterr().err.count("damaged") == 2


@pytest.mark.parametrize(("backend", "training"), [("torch", False), ("jax", True)])
def test_it_is_refused_where_it_cannot_run(files, backend, training):
    with pytest.raises(UserError, match="int8"):
        open_host(files, ModelOptions(backend=backend, dtype="int8"), training)


def test_our_defaults_are_those_of_transformers():
    assert {name: getattr(LlamaConfig(), name) for name in LLAMA_DEFAULTS} == LLAMA_DEFAULTS
