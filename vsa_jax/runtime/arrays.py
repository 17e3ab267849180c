"""Arrays that may be NumPy's or JAX's, and trees of them. This imports no JAX."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib.util import find_spec
from threading import Lock
from typing import Any, TypeAlias

import numpy as np
from threadpoolctl import ThreadpoolController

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
        self.lock, self.users, self.limit = Lock(), 0, ExitStack()

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.limit.enter_context(_blas().limit(limits=1))
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    self.limit.close()


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneThread()
"""After a product, BLAS's other threads spin for a while, on the cores that the model needs."""
