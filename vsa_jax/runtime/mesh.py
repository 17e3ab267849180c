"""The device mesh: batches are split along `data`, and weights along `model`."""

import re

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jaxtyping import Array, PyTree

from vsa_jax.errors import UserError

DATA, MODEL = "data", "model"


def parse_mesh(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9][0-9]{0,3})x([1-9][0-9]{0,3})", text)
    if not match:
        raise UserError(f"--mesh {text!r} is not of the form DATAxMODEL, such as 2x4.")
    return int(match[1]), int(match[2])


def make_mesh(text: str | None = None) -> Mesh:
    """From `DATAxMODEL`. By default one device; with several processes, all, a row for each."""
    devices, processes = jax.devices(), jax.process_count()
    data, model = (processes, jax.local_device_count()) if processes > 1 else (1, 1)
    if text is not None:
        data, model = parse_mesh(text)
    if data * model > len(devices) or (processes > 1 and data * model < len(devices)):
        raise UserError(f"--mesh {text} names {data * model} devices, and JAX has {len(devices)}.")
    return Mesh(np.reshape(devices[: data * model], (data, model)), (DATA, MODEL))


def by_batch(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, jax.P(DATA))


def replicated(mesh: Mesh) -> NamedSharding:
    return NamedSharding(mesh, jax.P())


def split_weight(mesh: Mesh, shape: tuple[int, ...], axis: int | None) -> NamedSharding:
    """Split along `axis`. A weight that does not divide evenly stays whole."""
    if axis is None or shape[axis] % mesh.shape[MODEL]:
        return replicated(mesh)
    return NamedSharding(mesh, jax.P(*[None] * axis, MODEL))


def to_devices(array: np.ndarray, sharding: NamedSharding) -> Array:
    """Every process holds the whole array, and hands its own devices their parts."""
    return jax.make_array_from_callback(array.shape, sharding, array.__getitem__)


def on_device(arrays: PyTree) -> PyTree:
    return jax.tree.map(jax.device_put, arrays)


def to_host(array: Array) -> np.ndarray:
    """The whole array. Every process must ask for it."""
    if array.is_fully_addressable or array.is_fully_replicated:
        return np.asarray(array)
    return np.asarray(multihost_utils.process_allgather(array, tiled=True))
