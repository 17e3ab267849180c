"""A recurrent layer's loop in JAX. Its gradient keeps three arrays a token, and redoes the rest.

JAX's own keeps every intermediate, and on a CPU moving those takes as long as all the products.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Cell = Callable[[Array, Array, Array, Array], Array]
"""The next state, from a state, its product with the kernel, and a token's drive and mask."""
Kernel = Float[Array, "*network width drive"]
ByToken = Float[Array, "token *network row _"]
Kept = tuple[Kernel, ByToken, ByToken, ByToken, ByToken]


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def recur(cell: Cell, kernel: Kernel, drives: ByToken, masks: ByToken) -> ByToken:
    """The state after each token, from a start of zeros."""
    return _forward(cell, kernel, drives, masks)[0]


def _forward(cell: Cell, kernel: Kernel, drives: ByToken, masks: ByToken) -> tuple[ByToken, Kept]:
    def step(state: Array, token: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array, Array]]:
        own = state @ kernel
        new = cell(state, own, *token)
        return new, (new, state, own)

    empty = jnp.zeros((*drives.shape[1:-1], kernel.shape[-2]), drives.dtype)
    states, earlier, products = jax.lax.scan(step, empty, (drives, masks))[1]
    return states, (kernel, earlier, products, drives, masks)


def _backward(cell: Cell, kept: Kept, slopes: ByToken) -> tuple[Kernel, ByToken, None]:
    kernel, *by_token = kept
    back = jax.lax.optimization_barrier(kernel.mT)  # or XLA would transpose it at each token

    def step(sums: tuple[Array, Array], token: list[Array]) -> tuple[tuple[Array, Array], Array]:
        (from_later, of_kernel), (slope, state, own, drive, mask) = sums, token
        pull_back = jax.vjp(cell, state, own, drive, mask)[1]
        of_state, of_own, of_drive, _ = pull_back(from_later + slope)
        return (of_state + of_own @ back, of_kernel + state.mT @ of_own), of_drive

    start = jnp.zeros_like(slopes[0]), jnp.zeros_like(kernel)
    (_, of_kernel), of_drives = jax.lax.scan(step, start, [slopes, *by_token], reverse=True)
    return of_kernel, of_drives, None


recur.defvjp(_forward, _backward)
