"""Two ways to fit a linear map: closed-form ridge, and the paper's Adam on the RMSE."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from vsa_jax.block.linear_encoder import Affine
from vsa_jax.console import track

# For standardised inputs, per example.
PENALTIES = tuple(10 ** (exponent / 2) for exponent in range(-12, 3))
ADAM_BATCH = 512
ADAM_LEARNING_RATE = 1e-3

Pairs = tuple[Float[Array, "row input"], Float[Array, "row output"]]


def rmse(fit: Affine, pairs: Pairs) -> Float[Array, ""]:
    inputs, targets = pairs
    return jnp.sqrt(jnp.mean((fit(inputs) - targets) ** 2))


def _moments(inputs: Float[Array, "row input"]) -> tuple[Array, Array]:
    deviation = inputs.std(0)
    # A constant input, such as the last token at layer 0, must not be blown up into noise.
    varies = deviation > 1e-5 * jnp.abs(inputs).max(0)
    return inputs.mean(0), jnp.where(varies, deviation, jnp.inf)


def _on_raw_inputs(fit: Affine, mean: Array, deviation: Array) -> Affine:
    kernel = fit.kernel / deviation[:, None]
    return Affine(kernel, fit.bias - (mean[:, None] * kernel).sum(0))


@jax.jit
def _ridge(train: Pairs, validation: Pairs) -> Affine:
    inputs, targets = (part.astype(jnp.float64) for part in train)
    mean, deviation = _moments(inputs)
    inputs, offset = (inputs - mean) / deviation, targets.mean(0)
    spectrum, axes = jnp.linalg.eigh(inputs.T @ inputs / len(inputs))
    cross = axes.T @ (inputs.T @ (targets - offset) / len(inputs))

    def solve(penalty: Array) -> Affine:
        kernel = axes @ (cross / (spectrum + penalty)[:, None])
        return _on_raw_inputs(Affine(kernel, offset), mean, deviation)

    penalties = jnp.array(PENALTIES)
    errors = jax.lax.map(lambda penalty: rmse(solve(penalty), validation), penalties)
    return jax.tree.map(lambda array: array.astype(jnp.float32), solve(penalties[errors.argmin()]))


def fit_ridge(train: Pairs, validation: Pairs) -> Affine:
    """Least squares, with the penalty that is best on validation."""
    # The digits sit in directions of very low variance, which float32 would lose.
    with jax.enable_x64():
        return _ridge(train, validation)


def fit_adam(train: Pairs, epochs: int, seed: int) -> Affine:
    inputs, targets = train
    mean, deviation = _moments(inputs)
    pairs = (inputs - mean) / deviation, targets
    fit = Affine(jnp.zeros((inputs.shape[1], targets.shape[1])), targets.mean(0))
    state = fit, optax.adam(ADAM_LEARNING_RATE).init(fit)
    for key in track(jax.random.split(jax.random.key(seed), epochs), "Adam epochs", epochs):
        state = jax.block_until_ready(_adam_epoch(state, pairs, key))
    return _on_raw_inputs(state[0], mean, deviation)


AdamState = tuple[Affine, optax.OptState]


@jax.jit
def _adam_epoch(state: AdamState, pairs: Pairs, key: PRNGKeyArray) -> AdamState:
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
