"""Grouped-query attention over the two layouts of the KV cache.

Prompts are cached as a tree, in which a shared prefix stands once. Generation gives each
row its own copy, which is then extended in place.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from vsa_jax.text.packing import next_power_of_two

# Neighbours in the tree see nearly the same slots, so each group gathers its keys once.
GROUP = 32
FEWEST_KEYS = 128
# On a CPU, XLA repacks a product's right operand, so with so few queries the keys go on the left.
FEW_QUERIES = 16


class KeyValues(NamedTuple):
    """`slot head channel` for a tree, and `row head slot channel` for rows."""

    keys: Float[Array, "*cache channel"]
    values: Float[Array, "*cache channel"]


class TreePlacement(NamedTuple):
    """New tokens that join a tree, from the slot `first` on."""

    rotation: Float[Array, "token 2 pair"]
    slots: Int[Array, "group key"]
    visible: Bool[Array, "group query key"]
    first: Int[Array, ""]

    def remember(self, cache: KeyValues, new: KeyValues) -> tuple[KeyValues, KeyValues]:
        """The cache with the new tokens in it, and the part that each group attends to."""
        store, pairs = jax.lax.dynamic_update_slice_in_dim, zip(cache, new, strict=True)
        cache = KeyValues(*(store(old, added, self.first, 0) for old, added in pairs))
        return cache, gather(cache, self.slots)


class RowPlacement(NamedTuple):
    """As many new tokens for each row, from that row's slot in `firsts` on."""

    rotation: Float[Array, "token 2 pair"]
    firsts: Int[Array, " row"]
    visible: Bool[Array, "row query slot"]

    def remember(self, cache: KeyValues, new: KeyValues) -> tuple[KeyValues, KeyValues]:
        def store(old: Array, added: Array) -> Array:
            by_row = added.reshape(len(old), -1, *added.shape[1:]).swapaxes(1, 2)
            update = partial(jax.lax.dynamic_update_slice_in_dim, axis=1)
            return jax.vmap(update)(old, by_row, self.firsts)

        cache = KeyValues(*map(store, cache, new))
        return cache, cache


Placement = TreePlacement | RowPlacement


def grouped(
    visible: Bool[np.ndarray, "token slot"],
) -> tuple[Int[np.ndarray, "group key"], Bool[np.ndarray, "group query key"]]:
    """The slots that each group of tokens can see at all, and its mask over just those."""
    groups = visible.reshape(-1, GROUP, visible.shape[1])
    seen = np.asarray(groups.any(1))
    keys = max(FEWEST_KEYS, next_power_of_two(int(seen.sum(1).max())))
    slots = np.zeros((len(groups), keys), np.int32)
    masks = np.zeros((len(groups), GROUP, keys), bool)
    for index, found in enumerate(map(np.flatnonzero, seen)):
        slots[index, : len(found)], masks[index, :, : len(found)] = found, groups[index][:, found]
    return slots, masks


@jax.jit
def gather(tree: KeyValues, slots: Int[Array, "group key"]) -> KeyValues:
    heads = jnp.arange(tree.keys.shape[1])[:, None]
    return KeyValues(*(part.at[slots[:, None], heads].get(mode="clip") for part in tree))


@partial(jax.jit, static_argnames=("slots", "axis"))
def resized(cache: KeyValues, slots: int, axis: int) -> KeyValues:
    """Cut, or padded with zeros."""
    room = [(0, slots - size if n == axis else 0, 0) for n, size in enumerate(cache.keys.shape)]
    return KeyValues(*(jax.lax.pad(part, 0.0, room) for part in cache))


def _scores(
    queries: Float[Array, "group head query channel"], keys: Float[Array, "group head key channel"]
) -> Float[Array, "group head query key"]:
    if queries.shape[2] > FEW_QUERIES or jax.default_backend() != "cpu":
        return queries @ keys.mT
    barrier = jax.lax.optimization_barrier  # or XLA would swap the operands back
    return barrier(keys @ barrier(queries.mT)).mT


def attend(
    queries: Float[Array, "token head channel"],
    seen: KeyValues,
    visible: Bool[Array, "group query key"],
) -> Float[Array, "token width"]:
    """Heads that share a key head form one product with it, so that no key is repeated."""
    (groups, per_group, keys), (tokens, _, channels) = visible.shape, queries.shape
    key_heads = seen.keys.shape[1]
    by_key_head = queries.reshape(groups, per_group, key_heads, -1, channels).swapaxes(1, 2)
    flat = by_key_head.reshape(groups, key_heads, -1, channels) * channels**-0.5
    scores = _scores(flat, seen.keys)
    masked = jnp.where(
        visible[:, None, :, None], scores.reshape(*by_key_head.shape[:-1], keys), -1e30
    )
    weights = jax.nn.softmax(masked.reshape(scores.shape))
    mixed = jnp.einsum("ghqk,ghkc->ghqc", weights, seen.values)
    return mixed.reshape(by_key_head.shape).swapaxes(1, 2).reshape(tokens, -1)
