"""Passes states and gradients between a torch model and a decoder that is trained in JAX."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import torch
from jaxtyping import Array
from torch import Tensor

from vsa_jax.hosts.torch.edits import to_torch
from vsa_jax.hosts.torch.model import to_numpy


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
