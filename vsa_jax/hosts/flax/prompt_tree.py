"""A batch of prompts, run once into a KV cache in which common prefixes stand once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Bool, Float, Int

from vsa_jax.hosts.flax.attention import GROUP, TreePlacement, grouped, resized
from vsa_jax.hosts.flax.model import KVCache, Llama
from vsa_jax.hosts.flax.rope import rotation_at
from vsa_jax.hosts.host import require_room
from vsa_jax.runtime.mesh import DATA, by_batch, replicated, to_devices, to_host
from vsa_jax.text.packing import Tokens, next_power_of_two, pack, shared_length

# Prompts of any length run in chunks of these few sizes, so that few shapes are compiled.
CHUNK_GROUPS = (8, 2, 1)
FEWEST_SLOTS = 256


@dataclass(frozen=True)
class PromptTree:
    cache: KVCache
    states: dict[int, Float[np.ndarray, "slot width"]]
    """The inputs of the layers that were asked for."""
    paths: list[list[int]]
    """The slots of each prompt's tokens."""
    tokens: Int[np.ndarray, " slot"]
    slots: int
    first_prompt: Tokens
    """The one that fills the first slots."""

    @property
    def capacity(self) -> int:
        return len(self.cache[0].keys)

    @property
    def last_tokens(self) -> Int[np.ndarray, " row"]:
        return self.tokens[[path[-1] for path in self.paths]]

    @property
    def last_positions(self) -> Int[np.ndarray, " row"]:
        return np.array([len(path) - 1 for path in self.paths])


def token_multiple(llama: Llama) -> int:
    """Token counts are rounded up to this, so that every device gets whole groups."""
    return GROUP * llama.mesh.shape[DATA]


def place_in_tree(
    llama: Llama,
    positions: Int[np.ndarray, " token"],
    visible: Bool[np.ndarray, "token slot"],
    first: int,
) -> TreePlacement:
    parts = rotation_at(positions, llama.rope_frequencies), *grouped(visible)
    rotation, slots, masks = (to_devices(part, by_batch(llama.mesh)) for part in parts)
    start = to_devices(np.array(first, np.int32), replicated(llama.mesh))
    return TreePlacement(rotation, slots, masks, start)


def run_prompts(
    llama: Llama,
    prompts: Sequence[Tokens],
    keep: Collection[int] = (),
    stop: int | None = None,
    earlier: PromptTree | None = None,
) -> PromptTree:
    """Run the prompts up to layer `stop`, keeping the inputs of the layers in `keep`.

    The first prompt's start is taken from `earlier`, as far as the two are the same.
    """
    require_room(llama.max_positions, max(map(len, prompts)))
    first, multiple = min(prompts), token_multiple(llama)
    boundaries = sorted({0, *keep, llama.depth if stop is None else stop})
    done = 0
    if earlier and set(keep) <= set(earlier.states) and len(earlier.cache) >= boundaries[-1]:
        done = shared_length(earlier.first_prompt, first)
    packed = pack(prompts, multiple, done)
    slots = len(packed.tokens)
    capacity = max(FEWEST_SLOTS, next_power_of_two(slots))
    layers = range(boundaries[-1])
    cache: KVCache = dict.fromkeys(layers, llama.empty_cache(capacity, None))
    kept: dict[int, list[Float[np.ndarray, "_ width"]]] = {layer: [] for layer in keep}
    if earlier and done:
        cache = {layer: earlier.cache[layer] for layer in layers}
        if layers and earlier.capacity != capacity:
            cache = {layer: resized(entry, capacity, 0) for layer, entry in cache.items()}
        kept = {layer: [earlier.states[layer][:done]] for layer in keep}
    # A token's ancestors come before it, so a chunk needs no later slot.
    while done < slots:
        size = next(n * multiple for n in CHUNK_GROUPS if n * multiple <= slots - done)
        chunk = slice(done, done + size)
        placement = place_in_tree(llama, packed.positions[chunk], packed.visible(chunk), done)
        states = llama.embed(packed.tokens[chunk])
        for low, high in pairwise([0, *boundaries]):
            states, cache = llama.forward(states, placement, cache, range(low, high))
            if high in kept:
                kept[high].append(to_host(states))
        done += size
    return PromptTree(
        cache,
        {layer: np.concatenate(chunks) for layer, chunks in kept.items()},
        packed.paths,
        packed.tokens,
        slots,
        first,
    )
