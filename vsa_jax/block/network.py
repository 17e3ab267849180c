"""Layers that run in NumPy and train in JAX: each uses the array namespace of its input.

Inputs are `row token channel`. The weights may have a first axis of members, and then the outputs
have it too, so that a whole ensemble takes one product a layer.
"""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float

from vsa_jax.runtime.arrays import AnyArray, Tree, namespace

Tokens = Float[AnyArray, "... row token _"]
Dropout = Callable[[AnyArray], AnyArray]


def no_dropout(inputs: AnyArray) -> AnyArray:
    return inputs


def dense(weights: Tree, inputs: Tokens) -> Tokens:
    """`weights` has a `kernel` and a `bias`."""
    *members, rows, tokens, width = inputs.shape
    outputs = inputs.reshape(*members, rows * tokens, width) @ weights["kernel"]
    outputs = outputs + weights["bias"][..., None, :]
    return outputs.reshape(*outputs.shape[:-2], rows, tokens, -1)


def layer_norm(weights: Tree, inputs: Tokens) -> Tokens:
    """`weights` has a `scale` and a `bias`."""
    centred = inputs - inputs.mean(-1, keepdims=True)
    normal = centred / namespace(inputs).sqrt((centred * centred).mean(-1, keepdims=True) + 1e-6)
    return normal * weights["scale"][..., None, None, :] + weights["bias"][..., None, None, :]


def gelu(x: Float[AnyArray, "*shape"]) -> Float[AnyArray, "*shape"]:
    """In its tanh form, which is JAX's default."""
    return 0.5 * x * (1 + namespace(x).tanh(0.7978845608 * x * (1 + 0.044715 * x * x)))


def sigmoid(x: Float[AnyArray, "*shape"]) -> Float[AnyArray, "*shape"]:
    return 0.5 + 0.5 * namespace(x).tanh(0.5 * x)


def log_sigmoid(x: Float[AnyArray, "*shape"]) -> Float[AnyArray, "*shape"]:
    return -namespace(x).logaddexp(0, -x)


def log_softmax(logits: Float[AnyArray, "*shape"]) -> Float[AnyArray, "*shape"]:
    xp, shifted = namespace(logits), logits - logits.max(-1, keepdims=True)
    return shifted - xp.log(xp.exp(shifted).sum(-1, keepdims=True))


def _cut(x: AnyArray, at: int) -> Sequence[AnyArray]:
    """NumPy's split is slow, and so is the gradient of JAX's slices."""
    return (x[..., :at], x[..., at:]) if namespace(x) is np else namespace(x).split(x, [at], -1)


def gru_cell(state: AnyArray, own: AnyArray, drive: AnyArray, is_real: AnyArray) -> AnyArray:
    """`own` is the state's product with the recurrent kernel."""
    width = state.shape[-1]
    (own_gates, own_new), (gates, new) = _cut(own, 2 * width), _cut(drive, 2 * width)
    reset, update = _cut(sigmoid(gates + own_gates), width)
    return state + is_real * update * (namespace(state).tanh(new + reset * own_new) - state)


def _gru_states(kernel: AnyArray, drives: AnyArray, masks: AnyArray) -> AnyArray:
    """The state after each token. Tokens lie along the first axis."""
    if namespace(drives) is not np:
        from vsa_jax.runtime.recurrence import recur

        return recur(gru_cell, kernel, drives, masks)
    state = np.zeros((*drives.shape[1:-1], kernel.shape[-2]), drives.dtype)
    tokens = zip(drives, masks, strict=True)
    return np.stack([state := gru_cell(state, state @ kernel, *token) for token in tokens])


def two_way_gru(weights: Tree, inputs: Tokens, real: Bool[AnyArray, "row token"]) -> Tokens:
    """`weights` has `inputs`, a dense layer, and each direction's recurrent `kernel`.

    Both directions share one scan, and the inputs' products stand outside it.
    """
    xp = namespace(inputs)

    def both_ways(forward: AnyArray, backward: AnyArray) -> AnyArray:
        return xp.stack([xp.moveaxis(forward, -2, 0), xp.moveaxis(backward, -2, 0)[::-1]], -3)

    drives = both_ways(*xp.split(dense(weights["inputs"], inputs), 2, -1))
    mask = real[..., None].astype(drives.dtype)
    states = _gru_states(weights["kernel"], drives, both_ways(mask, mask))
    return xp.moveaxis(
        xp.concatenate([states[..., 0, :, :], states[::-1, ..., 1, :, :]], -1), 0, -2
    )
