"""Small networks that judge one state at a time, cheaply enough for every token."""

from collections.abc import Callable, Iterable

import jax
import jax.numpy as jnp
from flax import struct
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from vsa_jax.block.states import Statistics
from vsa_jax.runtime.console import track

HIDDEN_WIDTH = 96
DROPOUT = 0.2
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.1


class Probe(struct.PyTreeNode):
    statistics: Statistics
    weights: dict[str, Float[Array, "..."]]

    @classmethod
    def create(cls, statistics: Statistics, outputs: int, key: PRNGKeyArray) -> "Probe":
        first = jax.nn.initializers.lecun_normal()(key, (len(statistics.mean), HIDDEN_WIDTH))
        # Few tokens show anything, so it starts out that way.
        last = {"last": jnp.zeros((HIDDEN_WIDTH, outputs)), "bias": jnp.full(outputs, -4.0)}
        return cls(statistics, {"first": first, "offset": jnp.zeros(HIDDEN_WIDTH), **last})

    @jax.jit
    def logits(
        self, states: Float[Array, "*batch width"], key: PRNGKeyArray | None = None
    ) -> Float[Array, "*batch output"]:
        """With a key, some channels are dropped, as in training."""
        inputs, weights = self.statistics.standardise(states), self.weights
        if key is not None:
            inputs *= jax.random.bernoulli(key, 1 - DROPOUT, inputs.shape[-1:]) / (1 - DROPOUT)
        hidden = jax.nn.gelu(inputs @ weights["first"] + weights["offset"])
        return hidden @ weights["last"] + weights["bias"]

    def trained(
        self,
        loss: Callable[["Probe", PyTree, PRNGKeyArray], Float[Array, ""]],
        batches: Iterable[PyTree],
        steps: int,
        key: PRNGKeyArray,
    ) -> "Probe":
        import optax  # takes a while, and a reply does without it

        schedule = optax.cosine_decay_schedule(LEARNING_RATE, steps)
        optimiser = optax.adamw(schedule, weight_decay=WEIGHT_DECAY)

        @jax.jit
        def update(probe: Probe, state: PyTree, batch: PyTree, step: int) -> tuple[Probe, PyTree]:
            slope = jax.grad(loss)(probe, batch, jax.random.fold_in(key, step)).weights
            updates, state = optimiser.update(slope, state, probe.weights)
            return probe.replace(weights=optax.apply_updates(probe.weights, updates)), state

        probe, state = self, optimiser.init(self.weights)
        for step, batch in track(enumerate(batches), "Training a probe", steps):
            probe, state = jax.block_until_ready(update(probe, state, batch, step))
        return probe
