"""A model in 8 bits. It is converted once, and from then on mapped from the user's cache."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import jax
import numpy as np
from flax.traverse_util import unflatten_dict
from jax.sharding import Mesh
from jaxtyping import Shaped

from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.flax.layer import FUSED
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.products import Quantised, quantise
from vsa_jax.hosts.flax.weights import (
    NORMS,
    assemble,
    layer_shape,
    projection_shapes,
    stored_tensor,
)
from vsa_jax.runtime.console import log, track
from vsa_jax.runtime.hardware import user_cache
from vsa_jax.runtime.mesh import replicated
from vsa_jax.storage.files import (
    CHECKSUMS,
    digest,
    file_checksum,
    read_json,
    staged,
    write_checksums,
)
from vsa_jax.storage.lock import locked

# Raise it when `quantise` or the files change.
VERSION = 2
# Bounds the memory of the conversion.
ROWS_AT_ONCE = 1024

Array = Shaped[np.ndarray, "..."]


def load_int8(files: ModelFiles, mesh: Mesh) -> Llama:
    arrays = _cached(files)
    placed = jax.device_put(arrays, replicated(mesh), may_alias=True)
    tree = jax.tree.map(
        lambda part: Quantised(**part) if isinstance(part, dict) else part,
        unflatten_dict(placed, sep="."),
        is_leaf=lambda part: isinstance(part, dict) and "scales" in part,
    )
    blocks = [tree[str(layer)] for layer in range(files.config.num_hidden_layers)]
    return assemble(files.fields, mesh, tree["embeddings"], blocks, tree["norm"], tree.get("head"))


def _cached(files: ModelFiles) -> dict[str, Array]:
    shards = [(str(p.resolve()), p.stat().st_size, p.stat().st_mtime_ns) for p in files.shards()]
    folder = user_cache() / "int8" / digest([VERSION, shards, files.fields])
    if arrays := _mapped(folder):
        return arrays
    try:
        with locked(folder.with_suffix(".lock"), files.name, wait=True):
            if not _mapped(folder):
                why = "as the copy there is damaged" if folder.exists() else "once"
                log(f"Converting {files.name} to int8, {why}, into {folder}.")
                _save(folder, _converted(files))
    except OSError as error:
        log(f"warning: the int8 weights cannot be kept, so each start converts them: {error}")
    return _mapped(folder) or dict(_converted(files))


def _mapped(folder: Path) -> dict[str, Array] | None:
    """None if the folder is missing or damaged. NumPy aligns its files, so JAX copies none."""
    with suppress(Exception):
        stored = {
            folder / name: crc for name, crc in read_json(folder / CHECKSUMS)["crc32"].items()
        }
        if all(file_checksum(path) == crc for path, crc in stored.items()):
            return {path.stem: np.load(path, mmap_mode="r") for path in stored}
    return None


def _save(folder: Path, arrays: Iterator[tuple[str, Array]]) -> None:
    with staged(folder) as unfinished:
        unfinished.mkdir()
        for name, array in arrays:
            np.save(unfinished / f"{name}.npy", array)
        write_checksums(unfinished)


def _converted(files: ModelFiles) -> Iterator[tuple[str, Array]]:
    config, shapes = files.config, projection_shapes(layer_shape(files.fields))
    width, table = config.hidden_size, (config.vocab_size, config.hidden_size)
    groups: dict[str, list[str]] = {}
    for projection in shapes:
        module, name = projection.split(".")
        fused = any(name in names for names in FUSED)
        groups.setdefault(f"{module}.fused" if fused else projection, []).append(projection)

    with files.open_tensors() as tensors:

        def gains(module: str) -> Array:
            return stored_tensor(files, tensors, module, (width,))[:].astype(np.float32)

        def matrix(name: str, modules: dict[str, tuple[int, int]]) -> Iterator[tuple[str, Array]]:
            parts = [
                quantise(stored_tensor(files, tensors, module, size)[start:stop])
                for module, size in modules.items()
                for start in range(0, size[0], ROWS_AT_ONCE)
                for stop in [min(start + ROWS_AT_ONCE, size[0])]
            ]
            for field, arrays in zip(Quantised._fields, zip(*parts, strict=True), strict=True):
                yield f"{name}.{field}", np.concatenate(arrays)

        yield "norm", gains("model.norm")
        yield from matrix("embeddings", {"model.embed_tokens": table})
        if not config.tie_word_embeddings:
            yield from matrix("head", {"lm_head": table})
        for layer in track(range(config.num_hidden_layers), "Converting", config.num_hidden_layers):
            prefix = f"model.layers.{layer}"
            yield from ((f"{layer}.{name}.weight", gains(f"{prefix}.{name}")) for name in NORMS)
            for name, members in groups.items():
                modules = {f"{prefix}.{member}": shapes[member] for member in members}
                yield from matrix(f"{layer}.{name}.weight", modules)
