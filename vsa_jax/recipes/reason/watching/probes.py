"""Trains the watcher's probes."""

from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from vsa_jax.block.network import Dropout
from vsa_jax.block.probe import Probe
from vsa_jax.block.states import Statistics
from vsa_jax.recipes.new_weights import new_dense
from vsa_jax.runtime.console import track

HIDDEN_WIDTH = 96
DROPOUT = 0.2
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.1


def new_probe(statistics: Statistics, outputs: int, key: PRNGKeyArray) -> Probe:
    first = new_dense(key, len(statistics.mean), HIDDEN_WIDTH)
    # Few tokens show anything, so it starts out that way.
    last = {"last": jnp.zeros((HIDDEN_WIDTH, outputs)), "bias": jnp.full(outputs, -4.0)}
    return Probe(statistics, {"first": first["kernel"], "offset": first["bias"], **last})


def train_probe(
    probe: Probe,
    loss: Callable[[Probe, PyTree, Dropout], Float[Array, ""]],
    batches: Iterable[PyTree],
    steps: int,
    key: PRNGKeyArray,
) -> Probe:
    schedule = optax.cosine_decay_schedule(LEARNING_RATE, steps)
    optimiser = optax.adamw(schedule, weight_decay=WEIGHT_DECAY)

    @jax.jit
    def update(probe: Probe, state: PyTree, batch: PyTree, step: int) -> tuple[Probe, PyTree]:
        shape = probe.statistics.mean.shape
        kept = jax.random.bernoulli(jax.random.fold_in(key, step), 1 - DROPOUT, shape)
        slope = jax.grad(loss)(probe, batch, lambda inputs: inputs * kept / (1 - DROPOUT)).weights
        updates, state = optimiser.update(slope, state, probe.weights)
        return probe._replace(weights=optax.apply_updates(probe.weights, updates)), state

    state = optimiser.init(probe.weights)
    for step, batch in track(enumerate(batches), "Training a probe", steps):
        probe, state = jax.block_until_ready(update(probe, state, batch, step))
    return jax.tree.map(np.asarray, probe)
