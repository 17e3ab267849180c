"""The sizes and the first weights of a transcriber."""

import jax
from jaxtyping import PRNGKeyArray, PyTree

from vsa_jax.block.transcriber import ECHOES, LAYERS, ROLES
from vsa_jax.recipes.new_weights import new_dense, new_layer_norm, new_two_way_gru

TOKEN_WIDTH = 160
RECURRENT_WIDTH = 96
HIDDEN_WIDTH = 192


def new_member(key: PRNGKeyArray, width: int, symbols: int, frames: int, echoes: bool) -> PyTree:
    keys, context = iter(jax.random.split(key, 6 + LAYERS)), 2 * RECURRENT_WIDTH
    roles = jax.random.normal(next(keys), (len(ROLES), TOKEN_WIDTH)) * TOKEN_WIDTH**-0.5
    weights = {
        "tokens": new_dense(next(keys), width + ECHOES * echoes, TOKEN_WIDTH),
        "norm": new_layer_norm(TOKEN_WIDTH),
        "roles": {"embedding": roles},
        "hidden": new_dense(next(keys), TOKEN_WIDTH + context, HIDDEN_WIDTH),
        "frames": new_dense(next(keys), HIDDEN_WIDTH, frames * (1 + symbols)),
        "objections": new_dense(next(keys), HIDDEN_WIDTH, 1),
        "digits": new_dense(next(keys), TOKEN_WIDTH, 1),
    }
    for layer in range(LAYERS):
        inputs = context if layer else TOKEN_WIDTH
        weights[f"context_{layer}"] = new_two_way_gru(next(keys), inputs, RECURRENT_WIDTH)
    return {"params": weights}
