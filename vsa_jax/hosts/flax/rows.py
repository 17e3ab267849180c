"""Replies that are being written: a KV cache with a row for each, which rows join and leave."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from vsa_jax.block.states import FILLER, Edit
from vsa_jax.hosts.flax.attention import KeyValues, RowPlacement, gather, resized
from vsa_jax.hosts.flax.model import KVCache, Llama
from vsa_jax.hosts.flax.rope import rotation_at
from vsa_jax.hosts.host import SHORTEST_MATCH, Feed
from vsa_jax.runtime.mesh import DATA, by_batch, to_devices, to_host
from vsa_jax.text.packing import next_power_of_two, round_up

# Sizes are rounded up so that few shapes are compiled.
FEWEST_SLOTS = 128
ROW_MULTIPLE = 16
FEWEST_GUESSED = 8
# A pass over more tokens than this takes time in proportion, so guessing would gain nothing.
MOST_GUESSED = 32
MOST_GUESSING_ROWS = 2


class RowCache:
    shortest_match = SHORTEST_MATCH

    def __init__(self, llama: Llama, is_padded: bool = True) -> None:
        self.llama, self.is_padded = llama, is_padded
        """Spare rows save compiling. For long rows they are not worth their memory."""
        self.cache: KVCache = {}
        self.size = self.capacity = 0
        self.places: dict[int, int] = {}
        """Each reply's row of the cache."""
        self.starts: dict[int, int] = {}
        """The position of each reply's step 0, which is also its slot."""

    def width(self, rows: int) -> int:
        return guessing_width(rows)

    def join(self, prefill: Any, rows: Mapping[int, int]) -> None:
        paths = {row: prefill.tree.paths[index] for row, index in rows.items()}
        size = max(self.size, self.size_for(len(self.places) + len(paths)))
        self._reshape(size, max(self.capacity, capacity_for(max(map(len, paths.values())))))
        free = sorted(set(range(size)) - set(self.places.values()))
        for place, (row, path) in zip(free, paths.items(), strict=False):
            slots = np.zeros((1, self.capacity), np.int32)
            slots[0, : len(path)] = path
            self.cache = {
                layer: _insert(self.cache[layer], tree, slots, place)
                for layer, tree in prefill.tree.cache.items()
            }
            # Processes on CPUs deadlock if many programs that talk to each other are queued.
            jax.block_until_ready(self.cache)
            self.places[row], self.starts[row] = place, len(path) - 1

    def leave(self, row: int) -> None:
        del self.places[row], self.starts[row]

    def as_tree(self, row: int, length: int) -> KVCache:
        """A copy of the row's first slots, laid out as a prompt's."""
        place, slots = self.places[row], capacity_for(length)
        return {layer: _extracted(entry, place, slots) for layer, entry in self.cache.items()}

    def step(
        self, feeds: Mapping[int, Feed], edit: Edit
    ) -> dict[int, Float[np.ndarray, "_ vocabulary"]]:
        llama, size = self.llama, self.size_for(len(feeds))
        width = max(len(feed.tokens) for feed in feeds.values())
        if width > 1:
            width = max(FEWEST_GUESSED // size, next_power_of_two(width))
        needed = max(self.starts[row] + feed.step for row, feed in feeds.items()) + width
        self._reshape(size, capacity_for(needed))

        tokens, rows, steps = np.full((3, size, width), [[[0]], [[FILLER]], [[FILLER]]], np.int32)
        firsts = np.zeros(size, np.int32)
        for row, (step, fed) in feeds.items():
            own = self.places[row], slice(len(fed))
            tokens[own], rows[own], steps[own] = fed, row, range(step, step + len(fed))
            firsts[own[0]] = self.starts[row] + step
        positions = firsts[:, None] + np.arange(width)
        rotation = rotation_at(positions.ravel(), llama.rope_frequencies)
        visible = np.arange(self.capacity) <= positions[..., None]
        placement = RowPlacement(*map(self._split, (rotation, firsts, visible)))
        states = llama.embed(tokens.ravel())
        logits, self.cache = llama.finish(
            states, 0, placement, self.cache, edit, rows.ravel(), steps.ravel()
        )
        by_place = to_host(logits).reshape(size, width, -1)
        return {row: by_place[self.places[row], : len(feeds[row].tokens)] for row in feeds}

    def _reshape(self, size: int, capacity: int) -> None:
        """A layer at a time, so that the cache never stands in memory twice."""
        if (size, capacity) == (self.size, self.capacity):
            return
        kept = self._split(np.resize([*self.places.values()] or [0], size).astype(np.int32))
        old, self.cache = dict(self.cache), {}
        for layer in range(self.llama.depth):
            entry = old.pop(layer, None) or self.llama.empty_cache(1, None, 1)
            self.cache[layer] = _rearranged(self.llama.mesh, entry, kept, capacity)
        self.places = {row: place for place, row in enumerate(self.places)}
        self.size, self.capacity = size, capacity

    def size_for(self, count: int) -> int:
        # On a CPU, XLA multiplies two rows of bfloat16 far faster than one.
        fewest = 2 if self.llama.dtype == "bfloat16" else 1
        size = min(next_power_of_two(max(fewest, count)), round_up(count, ROW_MULTIPLE))
        return round_up(size if self.is_padded else max(fewest, count), self.llama.mesh.shape[DATA])

    def _split(self, array: np.ndarray) -> Array:
        return to_devices(array, by_batch(self.llama.mesh))


def guessing_width(rows: int) -> int:
    return MOST_GUESSED // rows if rows <= MOST_GUESSING_ROWS else 1


def capacity_for(slots: int) -> int:
    return round_up(slots, max(FEWEST_SLOTS, next_power_of_two(slots) // 4))


@partial(jax.jit, static_argnames=("mesh", "capacity"))
def _rearranged(
    mesh: jax.sharding.Mesh, cache: KeyValues, kept: Int[Array, " row"], capacity: int
) -> KeyValues:
    rows = KeyValues(*(jnp.take(part, kept, axis=0, mode="clip") for part in cache))
    return jax.lax.with_sharding_constraint(resized(rows, capacity, 2), by_batch(mesh))


@partial(jax.jit, static_argnames="slots")
def _extracted(cache: KeyValues, place: Int[Array, ""] | int, slots: int) -> KeyValues:
    return resized(KeyValues(*(part[place].swapaxes(0, 1) for part in cache)), slots, 0)


@partial(jax.jit, donate_argnames="cache")
def _insert(
    cache: KeyValues,
    tree: KeyValues,
    slots: Int[Array | np.ndarray, "1 slot"],
    place: Int[Array, ""] | int,
) -> KeyValues:
    pairs = zip(cache, gather(tree, jnp.asarray(slots)), strict=True)
    return KeyValues(*(jax.lax.dynamic_update_slice_in_dim(*pair, place, 0) for pair in pairs))
