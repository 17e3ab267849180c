"""A batch of prompts, run once into a KV cache in which common prefixes stand once."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from jaxtyping import Array, Bool, Float, Int

from vsa_jax.hosts.flax.attention import GROUP, TreePlacement, grouped
from vsa_jax.hosts.flax.model import KVCache, Llama
from vsa_jax.hosts.flax.rope import rotation_at
from vsa_jax.hosts.host import require_room
from vsa_jax.runtime.mesh import DATA, by_batch, to_devices, to_host
from vsa_jax.text.packing import Tokens, pack

# Bounds the attention scores of a long prompt.
GROUPS_PER_CHUNK = 48


@dataclass(frozen=True)
class PromptTree:
    cache: KVCache
    states: dict[int, Float[np.ndarray, "slot width"]]
    """The inputs of the layers that were asked for."""
    paths: list[list[int]]
    """The slots of each prompt's tokens."""
    last_tokens: Int[np.ndarray, " row"]
    slots: int

    @property
    def last_positions(self) -> Int[np.ndarray, " row"]:
        return np.array([len(path) - 1 for path in self.paths])


def token_multiple(llama: Llama) -> int:
    """Token counts are rounded up to this, so that every device gets whole groups."""
    return GROUP * llama.mesh.shape[DATA]


def place_in_tree(
    llama: Llama, positions: Int[np.ndarray, " token"], visible: Bool[np.ndarray, "token slot"]
) -> TreePlacement:
    parts = rotation_at(positions, llama.rope_frequencies), *grouped(visible)
    return TreePlacement(*(to_devices(part, by_batch(llama.mesh)) for part in parts))


def run_prompts(
    llama: Llama, prompts: Sequence[Tokens], keep: Collection[int] = (), stop: int | None = None
) -> PromptTree:
    """Run the prompts up to layer `stop`, keeping the inputs of the layers in `keep`."""
    require_room(llama.max_positions, max(map(len, prompts)))
    packed = pack(prompts, token_multiple(llama))
    slots, chunk_size = len(packed.tokens), GROUPS_PER_CHUNK * token_multiple(llama)
    boundaries = sorted({0, *keep, llama.depth if stop is None else stop})
    cache: KVCache = {}
    kept: dict[int, list[Float[Array, "token width"]]] = {layer: [] for layer in boundaries}
    # A token's ancestors come before it, so a chunk needs no later slot.
    for start in range(0, slots, chunk_size):
        chunk = slice(start, start + chunk_size)
        placement = place_in_tree(llama, packed.positions[chunk], packed.visible(chunk))
        states = llama.embed(packed.tokens[chunk])
        kept[0].append(states)
        for low, high in pairwise(boundaries):
            states, cache = llama.forward(states, placement, cache, range(low, high))
            kept[high].append(states)
    return PromptTree(
        cache,
        {layer: np.concatenate([*map(to_host, kept[layer])]) for layer in keep},
        packed.paths,
        np.array([prompt[-1] for prompt in prompts]),
        slots,
    )
