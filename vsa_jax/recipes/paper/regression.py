"""Two ways to fit a linear map: closed-form ridge, and the paper's Adam on the RMSE.

Both take their data a window at a time, so memory does not grow with the training set.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from vsa_jax.recipes.decoder import Affine
from vsa_jax.storage.snapshot import Snapshot

# For standardised inputs, per example.
PENALTIES = tuple(10 ** (exponent / 2) for exponent in range(-12, 3))
ADAM_BATCH = 512
ADAM_LEARNING_RATE = 1e-3

Pairs = tuple[Float[Array, "row input"], Float[Array, "row output"]]
Window = Callable[[], Pairs]
AdamState = tuple[Affine, optax.OptState]


def rmse(fit: Affine, pairs: Pairs) -> Float[Array, ""]:
    inputs, targets = pairs
    return jnp.sqrt(jnp.mean((fit(inputs) - targets) ** 2))


class Sums(NamedTuple):
    """In float64: the digits sit in directions of very low variance, which float32 would lose."""

    rows: Float[Array, ""]
    inputs: Float[Array, " input"]
    targets: Float[Array, " output"]
    gram: Float[Array, "input input"]
    cross: Float[Array, "input output"]

    def moments(self) -> tuple[Float[Array, " input"], Float[Array, " input"]]:
        mean, square = self.inputs / self.rows, self.gram.diagonal() / self.rows
        # A constant input, such as the last token at layer 0, must not be blown up into noise.
        varies = square - mean**2 > 1e-10 * square
        return mean, jnp.where(varies, jnp.sqrt(jnp.abs(square - mean**2)), jnp.inf)


@jax.jit
def _sums_of(pairs: Pairs) -> Sums:
    inputs, targets = (part.astype(jnp.float64) for part in pairs)
    count = jnp.array(len(inputs), jnp.float64)
    return Sums(count, inputs.sum(0), targets.sum(0), inputs.T @ inputs, inputs.T @ targets)


def _sums(windows: Sequence[Window]) -> Sums:
    total = None
    for window in windows:
        pairs = window()
        with jax.enable_x64():
            sums = _sums_of(pairs)
            total = jax.block_until_ready(jax.tree.map(jnp.add, total, sums) if total else sums)
    assert total is not None
    return total


def _on_raw_inputs(fit: Affine, mean: Array, deviation: Array) -> Affine:
    kernel = fit.kernel / deviation[:, None]
    return Affine(kernel, fit.bias - (mean[:, None] * kernel).sum(0))


@jax.jit
def _ridge(sums: Sums, validation: Pairs) -> Affine:
    (mean, deviation), offset = sums.moments(), sums.targets / sums.rows
    covariance = (sums.gram / sums.rows - jnp.outer(mean, mean)) / jnp.outer(deviation, deviation)
    spectrum, axes = jnp.linalg.eigh(covariance)
    cross = axes.T @ ((sums.cross / sums.rows - jnp.outer(mean, offset)) / deviation[:, None])

    def solve(penalty: Array) -> Affine:
        kernel = axes @ (cross / (spectrum + penalty)[:, None])
        return _on_raw_inputs(Affine(kernel, offset), mean, deviation)

    penalties = jnp.array(PENALTIES)
    errors = jax.lax.map(lambda penalty: rmse(solve(penalty), validation), penalties)
    return jax.tree.map(lambda array: array.astype(jnp.float32), solve(penalties[errors.argmin()]))


def fit_ridge(train: Sequence[Window], validation: Pairs) -> Affine:
    """Least squares, with the penalty that is best on validation."""
    sums = _sums(train)
    with jax.enable_x64():
        return _ridge(sums, validation)


def fit_adam(train: Sequence[Window], epochs: int, seed: int, snapshot: Snapshot) -> Affine:
    """Rows are shuffled within a window, and the windows among themselves."""
    sums = _sums(train)
    with jax.enable_x64():
        parts = *sums.moments(), sums.targets / sums.rows
        mean, deviation, offset = (part.astype(jnp.float32) for part in parts)
    fit = Affine(jnp.zeros((len(mean), len(offset))), offset)
    state = snapshot.resume((fit, optax.adam(ADAM_LEARNING_RATE).init(fit)))
    for epoch in snapshot.remaining(range(epochs), epochs, "Adam epochs"):
        for index in np.random.default_rng([abs(seed), epoch]).permutation(len(train)):
            inputs, targets = train[index]()
            key = jax.random.fold_in(jax.random.key(seed), epoch * len(train) + index)
            pairs = (inputs - mean) / deviation, targets
            state = jax.block_until_ready(_adam_pass(state, pairs, key))
        snapshot.advance(state)
    snapshot.save(state)
    return _on_raw_inputs(state[0], mean, deviation)


@jax.jit
def _adam_pass(state: AdamState, pairs: Pairs, key: PRNGKeyArray) -> AdamState:
    def step(state: AdamState, rows: Array) -> tuple[AdamState, None]:
        fit, moments = state
        gradient = jax.grad(rmse)(fit, (pairs[0][rows], pairs[1][rows]))
        # The root has no slope at a perfect fit, which a constant target gives.
        gradient = jax.tree.map(jnp.nan_to_num, gradient)
        updates, moments = optax.adam(ADAM_LEARNING_RATE).update(gradient, moments)
        return (optax.apply_updates(fit, updates), moments), None

    count = len(pairs[0])
    batch = min(ADAM_BATCH, count)
    order = jax.random.permutation(key, count)[: count - count % batch]
    return jax.lax.scan(step, state, order.reshape(-1, batch))[0]
