"""The layers that NumPy runs and JAX trains, against torch's."""

import jax
import jax.numpy as jnp
import numpy as np
import torch

from vsa_jax.block import network
from vsa_jax.block.transcriber import transcribe
from vsa_jax.recipes.new_weights import new_two_way_gru
from vsa_jax.recipes.reason.new_member import new_member
from vsa_jax.runtime.arrays import map_tree

RNG = np.random.default_rng(0)


def normal(*shape):
    return RNG.normal(size=shape).astype(np.float32)


def test_the_gru_is_torchs_and_padding_reaches_no_real_token():
    weights = map_tree(lambda a: normal(*a.shape), new_two_way_gru(jax.random.key(0), 3, 4))
    gru, inputs = torch.nn.GRU(3, 4, bidirectional=True).requires_grad_(False), normal(1, 6, 3)
    signs = np.repeat(np.float32([1, -1, 1]), 4)  # torch's update gate keeps, and ours replaces
    for way, suffix in enumerate(("l0", "l0_reverse")):
        kernel, bias = (np.split(weights["inputs"][n], 2, -1)[way] for n in ("kernel", "bias"))
        own = {"weight_ih": kernel, "bias_ih": bias, "weight_hh": weights["kernel"][way]}
        for name, array in (own | {"bias_hh": 0 * bias}).items():
            getattr(gru, f"{name}_{suffix}").copy_(torch.tensor((array * signs).T))
    ours = network.two_way_gru(weights, inputs, np.arange(6)[None] < 4)
    np.testing.assert_allclose(ours[0, :4], gru(torch.tensor(inputs[0, :4]))[0], atol=1e-5)


def test_the_other_layers_are_torchs():
    inputs, scale, bias = 3 * normal(2, 5, 8), normal(8), normal(8)
    theirs, functions = torch.tensor(inputs), torch.nn.functional
    normed = functions.layer_norm(theirs, [8], torch.tensor(scale), torch.tensor(bias), 1e-6)
    for ours, expected in (
        (network.layer_norm({"scale": scale, "bias": bias}, inputs), normed),
        (network.gelu(inputs), functions.gelu(theirs, approximate="tanh")),
        (network.log_sigmoid(inputs), functions.logsigmoid(theirs)),
        (network.log_softmax(inputs), theirs.log_softmax(-1)),
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-5)


def test_an_ensemble_in_numpy_equals_each_member_in_jax():
    members = [new_member(jax.random.key(n), 7, 5, 2, echoes=True) for n in range(2)]
    inputs = normal(3, 12, 7), np.array([12, 4, 9]), np.array([0, 2, 1])
    together = transcribe(jax.tree.map(lambda *a: np.stack(a), *members), *inputs, 2, True)
    assert {part.dtype for part in together} == {np.dtype("float32")}
    alone = jax.jit(transcribe, static_argnums=(4, 5))
    for index, member in enumerate(members):
        for ours, theirs in zip(
            together, alone(member, *map(jnp.asarray, inputs), 2, True), strict=True
        ):
            np.testing.assert_allclose(ours[index], theirs, atol=1e-3)


def test_the_grus_gradient_is_the_slope_of_its_numpy_form():
    weights = map_tree(lambda a: normal(*a.shape), new_two_way_gru(jax.random.key(0), 3, 4))
    real, worth = np.arange(6) < np.array([[4], [6]]), normal(2, 6, 8)

    def total(given):
        return (network.two_way_gru(*given, real) * worth).sum()

    leaves, structure = jax.tree.flatten((weights, normal(2, 6, 3)))
    gradients = jax.tree.leaves(jax.jit(jax.grad(total))(structure.unflatten(leaves)))
    for index, gradient in enumerate(gradients):
        change, moved = 1e-6 * RNG.normal(size=gradient.shape), [*map(np.float64, leaves)]
        before = total(structure.unflatten(moved))
        moved[index] = moved[index] + change
        rise = total(structure.unflatten(moved)) - before
        np.testing.assert_allclose(np.sum(np.asarray(gradient) * change), rise, rtol=2e-3)
