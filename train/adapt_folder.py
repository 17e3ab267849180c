"""An adapted block's folder: the readers of another block, in 8 bits, and a bridge to them."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float

from vsa_jax.block.bridge import Bridge
from vsa_jax.runtime.arrays import Tree, map_tree
from vsa_jax.runtime.eight_bits import in_eight_bits
from vsa_jax.storage.checkpoint import flattened, load_checkpoint, read_checkpoint, write_export
from vsa_jax.storage.run import Run
from vsa_jax.storage.settings import RunSettings

# Smaller arrays are not worth rounding.
LEAST_ROUNDED = 10_000


def _readers(run: Run) -> Iterator[Path]:
    yield from (run.encoder, *[run.watcher] * run.has_watcher)
    yield from sorted(path.parent for path in run.pointers.glob("*/record.json"))


def first_layers(run: Run) -> list[Float[np.ndarray, "width _"]]:
    """For each of a block's networks, what its members multiply a state by."""
    found = []
    for folder in _readers(run):
        arrays = flattened(load_checkpoint(folder)[0])
        width = next(len(own) for name, own in arrays.items() if name.endswith("statistics/mean"))
        kernels = (own for name, own in arrays.items() if name.endswith("tokens/kernel"))
        found += [np.concatenate(list(own), -1)[:width] for own in kernels]
        found += [own for name, own in arrays.items() if name.endswith("cue/first")]
    return found


def _rounded(array: np.ndarray) -> Tree:
    if array.dtype.kind != "f" or array.ndim < 2 or array.size < LEAST_ROUNDED:
        return array
    return map_tree(lambda own: own[0], in_eight_bits(array[None]))


def write_block(folder: Path, settings: RunSettings, source: Run, bridge: Bridge) -> Run:
    (run := Run(folder)).record(settings)
    model = {"model": settings.model.fingerprints}
    for part in _readers(source):
        arrays, record = read_checkpoint(part)
        arrays.pop("writer", None)  # a watcher of format 3 had a decoder of its own
        own = {name: map_tree(_rounded, arrays[name]) for name in set(arrays) - {"codebook"}}
        # Its figures were measured on the other model.
        record = record | model | {"threshold": source.threshold, "layers": {}, "figures": {}}
        write_export(folder / part.relative_to(source.folder), arrays | own, record)
    for code in (*source.folder.glob("rules.py"), *source.pointers.glob("*/*.py")):
        shutil.copy(code, folder / code.relative_to(source.folder))
    arrays, record = bridge.stored()
    origin = {"trained_on": source.settings.model.name}
    write_export(run.bridge, map_tree(_rounded, arrays), record | model | origin)
    return run
