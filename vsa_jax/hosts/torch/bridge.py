"""Passes states and gradients between a torch model and the block, which is in JAX."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from jaxtyping import Array, Float, Int
from torch import Tensor

from vsa_jax.block.states import Edit
from vsa_jax.hosts.torch.model import States, to_numpy


def to_torch(array: Float[Array, "*shape"]) -> Float[Tensor, "*shape"]:
    return torch.from_numpy(np.array(array))


def apply_edit(
    edit: Edit,
    layer: int,
    states: States,
    rows: Int[np.ndarray, " row"],
    steps: Int[np.ndarray, "row last"],
) -> States | None:
    """Edit each row's last tokens, which are at these steps. None means that nothing changed."""
    last = steps.shape[1]
    before = jnp.asarray(to_numpy(states[:, -last:]).reshape(steps.size, -1))
    after = edit[layer](before, np.repeat(rows, last), steps.ravel())
    if after is before:
        return None
    return torch.cat([states[:, :-last], to_torch(after).to(states).view(*steps.shape, -1)], 1)


def differentiable(
    function: Callable[[dict[int, Tensor]], Tensor], arrays: Mapping[int, Array]
) -> Array:
    """Call a torch function on JAX arrays, so that `jax.grad` reaches through it. Not under jit."""
    tape: list[Any] = []

    @jax.custom_vjp
    def call(arrays: dict[int, Array]) -> Array:
        with torch.no_grad():
            return jnp.asarray(to_numpy(function({n: to_torch(a) for n, a in arrays.items()})))

    def forward(arrays: dict[int, Array]) -> tuple[Array, None]:
        inputs = {n: to_torch(array).requires_grad_() for n, array in arrays.items()}
        with torch.enable_grad():
            tape[:] = inputs, function(inputs)
        return jnp.asarray(to_numpy(tape[1])), None

    def backward(_: None, cotangent: Array) -> tuple[dict[int, Array]]:
        inputs, output = tape
        gradients = torch.autograd.grad(
            output, list(inputs.values()), to_torch(cotangent).to(output), materialize_grads=True
        )
        return ({n: jnp.asarray(to_numpy(g)) for n, g in zip(inputs, gradients, strict=True)},)

    call.defvjp(forward, backward)
    return call(dict(arrays))
