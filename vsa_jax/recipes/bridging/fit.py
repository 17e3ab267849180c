"""Fits a bridge by regression, with each error weighed by how much of it the readers would see."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from vsa_jax.block.bridge import KINDS, LOOKS_BACK, Bridge, Cuts, Parts, carry, parts_of
from vsa_jax.block.states import Statistics
from vsa_jax.recipes.bridging.pairs import UNPAIRED, Seen, pair
from vsa_jax.recipes.new_weights import new_dense
from vsa_jax.runtime.console import track
from vsa_jax.storage.progress import load_progress, save_progress

WIDTH = 384
PARTS_AT_ONCE = 512
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.1
# On standardised states. It is about what a model's 4-bit weights add.
NOISE = 0.2
# The share of the loss that weighs all channels alike.
PLAIN_SHARE = 0.1
STATISTICS_SAMPLE = 1000

Matrix = Float[np.ndarray, "other_width _"]


class Passage(NamedTuple):
    ours: Seen
    theirs: Seen
    parts: Parts
    partners: Int[np.ndarray, " part"]

    @classmethod
    def of(cls, ours: Seen, theirs: Seen, cuts: Cuts) -> "Passage":
        parts = [parts_of(piece, cuts) for piece in ours.pieces]
        return cls(ours, theirs, Parts.of(parts, ours.role), pair(parts, theirs))


def fit_bridge(
    passages: Sequence[Passage],
    cuts: Cuts,
    layer: int,
    first_layers: Sequence[Matrix],
    epochs: int,
    progress: Path,
) -> tuple[Bridge, float]:
    """Also gives the share of the variance that it explained in the last epoch."""
    sample = passages[:: 1 + len(passages) // STATISTICS_SAMPLE]
    ours = Statistics.of([own.ours.states.astype(np.float32) for own in sample])
    theirs = Statistics.of([own.theirs.states.astype(np.float32) for own in sample])
    saved = load_progress(progress) if progress.exists() else {}
    basis, back = (saved["basis"], saved["back"]) if saved else _basis(sample, theirs, first_layers)
    steps = -(-sum(len(own.partners) for own in passages) // PARTS_AT_ONCE)
    schedule = optax.warmup_cosine_decay_schedule(
        0, LEARNING_RATE, 1 + epochs * steps // 30, 2 + epochs * steps
    )
    optimiser = optax.adamw(schedule, b2=0.98, weight_decay=WEIGHT_DECAY)
    weights = _new_weights(jax.random.key(0), len(ours.mean), basis.shape[1])
    state, layout = jax.tree.flatten((weights, optimiser.init(weights)))
    targets = [theirs.standardise(own.theirs.states.astype(np.float32)) @ basis for own in passages]

    @partial(jax.jit, donate_argnums=0)
    def step(state: list[Array], batch: PyTree) -> tuple[list[Array], Float[Array, ""]]:
        weights, moments = jax.tree.unflatten(layout, state)
        states, noise, parts, wanted, paired = batch

        def loss(weights: PyTree) -> Float[Array, ""]:
            inputs = ours.standardise(states.astype(jnp.float32)) + noise
            return (paired * ((carry(weights, inputs, parts) - wanted) ** 2).sum(-1)).mean()

        error, gradients = jax.value_and_grad(loss)(weights)
        updates, moments = optimiser.update(gradients, moments, weights)
        return jax.tree.leaves((optax.apply_updates(weights, updates), moments)), error

    done, errors = 0, np.ones(1)
    if saved:
        done, errors = int(saved["epochs"]), saved["errors"]
        state = [saved[str(n)] for n in range(len(state))]
    for epoch in track(range(done, epochs), "Fitting the bridge", epochs - done):
        found = []
        for batch in _batches(passages, targets, steps, np.random.default_rng(epoch)):
            state, error = step(state, batch)
            found.append(float(error))
        errors, arrays = np.array(found), {str(n): np.asarray(own) for n, own in enumerate(state)}
        arrays |= {"basis": basis, "back": back}
        save_progress(progress, arrays | {"epochs": np.array(epoch + 1), "errors": errors})
    weights = jax.tree.map(np.asarray, jax.tree.unflatten(layout, state)[0])
    weights["states"] = {name: array @ back for name, array in weights["states"].items()}
    return Bridge(layer, ours, weights, theirs, cuts), 1 - float(errors.mean()) / basis.shape[1]


def _basis(
    sample: Sequence[Passage], statistics: Statistics, first_layers: Sequence[Matrix]
) -> tuple[Matrix, Float[np.ndarray, "_ other_width"]]:
    """To the main directions of the weighed states, at a mean variance of 1; and back."""
    states = np.concatenate([own.theirs.states for own in sample]).astype(np.float32)
    states, width = statistics.standardise(states), states.shape[1]
    seen = np.mean([own @ own.T / (own * own).sum() for own in first_layers], 0)
    weighing = np.linalg.cholesky((1 - PLAIN_SHARE) * seen + PLAIN_SHARE * np.eye(width) / width)
    weighed = states @ weighing.astype(np.float32)
    variances, directions = (own[..., -WIDTH:] for own in np.linalg.eigh(weighed.T @ weighed))
    basis = (weighing @ directions / np.sqrt(variances.mean() / len(states))).astype(np.float32)
    return basis, np.linalg.lstsq(states @ basis, states, rcond=1e-4)[0]


def _new_weights(key: PRNGKeyArray, inputs: int, outputs: int) -> PyTree:
    """Every residual layer starts at nothing."""
    keys, width = iter(jax.random.split(key, 3 + len(LOOKS_BACK))), min(WIDTH, 2 * outputs)
    weights = {
        "tokens": new_dense(next(keys), inputs, width),
        "kinds": 0.5 * jax.random.normal(next(keys), (KINDS, width)),
        "states": jax.tree.map(lambda own: own / 4, new_dense(next(keys), width, outputs)),
    }
    for layer, steps in enumerate(LOOKS_BACK):
        weights[f"up_{layer}"] = new_dense(next(keys), (1 + len(steps)) * width, width)
        weights[f"down_{layer}"] = {"kernel": jnp.zeros((width, width)), "bias": jnp.zeros(width)}
    return weights


def _batches(
    passages: Sequence[Passage],
    targets: Sequence[Float[np.ndarray, "_ direction"]],
    steps: int,
    rng: np.random.Generator,
) -> Iterator[PyTree]:
    """The passages end to end, cut into one shape."""
    # Drawing noise anew would take as long as the step.
    shape = 4 * PARTS_AT_ONCE, passages[0].ours.states.shape[1]
    noise = NOISE * rng.standard_normal(shape, np.float32)
    order = iter(np.tile(rng.permutation(len(passages)), 1 + PARTS_AT_ONCE // len(passages) + 1))
    waiting: list[Sequence[np.ndarray]] = []
    for _ in range(steps):
        while sum(len(own[0]) for own in waiting) < PARTS_AT_ONCE:
            ours, _, (tokens, kinds, places), partners = passages[index := next(order)]
            wanted = targets[index][partners]
            waiting.append((ours.states[tokens], kinds, places, wanted, partners != UNPAIRED))
        columns = [np.concatenate(own) for own in zip(*waiting, strict=True)]
        waiting = [[own[PARTS_AT_ONCE:] for own in columns]]
        states, kinds, places, wanted, paired = (own[:PARTS_AT_ONCE] for own in columns)
        parts = Parts(np.arange(PARTS_AT_ONCE), kinds, places)
        yield states, noise[rng.integers(len(noise), size=len(states))], parts, wanted, paired
