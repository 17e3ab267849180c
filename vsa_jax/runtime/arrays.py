"""Arrays that may be NumPy's or JAX's, and trees of them. This imports no JAX."""

from collections.abc import Callable, Mapping
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from vsa_jax.errors import UserError

AnyArray: TypeAlias = Any
"""For jaxtyping's shapes, as in `Float[AnyArray, "row width"]`. Its own `Array` imports JAX."""
Tree: TypeAlias = Any
"""Nested dicts of arrays."""


def namespace(array: AnyArray) -> Any:
    """`numpy` or `jax.numpy`."""
    return array.__array_namespace__()


def as_numpy(array: AnyArray) -> np.ndarray:
    if isinstance(array, np.ndarray):
        return array
    from vsa_jax.runtime.mesh import to_host

    return to_host(array)


def map_tree(function: Callable[[Any], Any], tree: Tree) -> Tree:
    if isinstance(tree, Mapping):
        return {name: map_tree(function, branch) for name, branch in tree.items()}
    return function(tree)


def in_half_precision(weights: Tree) -> Tree:
    """Weights in standardised units lose nothing that matters in float16, at half the size."""
    return map_tree(lambda array: np.asarray(array, np.float16), weights)


def require_jax(what: str) -> None:
    if not find_spec("jax"):
        raise UserError(f"{what} needs JAX, which the slim install lacks. Install all of vsa-jax.")


class _OneThread:
    """The limit is the whole process's, so the first to come sets it, and the last lifts it."""

    def __init__(self) -> None:
        self.lock, self.users = Lock(), 0
        self.lowered: list[tuple[LibController, int]] = []

    def __enter__(self) -> None:
        # This runs at every token, for which threadpoolctl's own `limit` is too slow.
        with self.lock:
            if not self.users:
                self.lowered = [(own, n) for own in _blas() if (n := own.num_threads) != 1]
                for library, _ in self.lowered:
                    library.set_num_threads(1)
            self.users += 1

    def __exit__(self, *error: object) -> None:
        with self.lock:
            self.users -= 1
            for library, threads in () if self.users else self.lowered:
                library.set_num_threads(threads)


@cache
def _blas() -> list[LibController]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


ONE_BLAS_THREAD = _OneThread()
"""After a product, BLAS's other threads spin for a while, on the cores that the model needs."""
