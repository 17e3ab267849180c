"""What the layers of `block/network.py` need in training: first weights, and dropout."""

from itertools import count

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray, PyTree

from vsa_jax.block.network import Dropout


def new_dense(key: PRNGKeyArray, inputs: int, outputs: int) -> PyTree:
    kernel = jax.nn.initializers.lecun_normal()(key, (inputs, outputs))
    return {"kernel": kernel, "bias": jnp.zeros(outputs)}


def new_layer_norm(width: int) -> PyTree:
    return {"scale": jnp.ones(width), "bias": jnp.zeros(width)}


def new_two_way_gru(key: PRNGKeyArray, inputs: int, width: int) -> PyTree:
    """Its outputs are twice as wide."""
    first, second = jax.random.split(key)
    kernel = jax.nn.initializers.lecun_normal(batch_axis=0)(second, (2, width, 3 * width))
    return {"inputs": new_dense(first, inputs, 6 * width), "kernel": kernel}


def dropping(key: PRNGKeyArray, rate: float) -> Dropout:
    """One mask for all of a row's tokens: on a CPU, drawing more costs as much as the rest."""
    calls = count()

    def dropout(inputs: Array) -> Array:
        shape = (*inputs.shape[:-2], 1, inputs.shape[-1])
        kept = jax.random.bernoulli(jax.random.fold_in(key, next(calls)), 1 - rate, shape)
        return inputs * jax.lax.optimization_barrier(kept / (1 - rate))  # divides the mask alone

    return dropout
