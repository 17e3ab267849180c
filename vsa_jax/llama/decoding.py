"""Prefill, teacher forcing and greedy generation over a batch of prompts.

The batch shares one KV cache, in which common prefixes stand once; a mask tells each row
which slots are its own. Step 0 of a reply is the prompt's last token, run again in a slot
of its own, so that it can be edited while the prefill stays reusable.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from vsa_jax.errors import UserError
from vsa_jax.llama.model import KVCache, Llama
from vsa_jax.llama.port import Placement
from vsa_jax.packing import Tokens, next_power_of_two, pack, round_up

# Sizes are rounded up so that few shapes are compiled.
SLOT_MULTIPLE = 256
TOKEN_MULTIPLE = 64

Indices = Int[np.ndarray, " token"]
States = Float[Array, "token width"]
Edit = Mapping[int, Callable[[States, Indices, Indices], States]]
"""By layer, a pure function of its input states and each token's row and step."""


@dataclass(frozen=True)
class Prefill:
    cache: KVCache
    states: dict[int, Float[np.ndarray, "slot width"]]
    """The inputs of the layers that were asked for."""
    paths: list[list[int]]
    """The slots of each prompt's tokens."""
    last_tokens: Int[np.ndarray, " row"]
    slots: int

    def visible(self, capacity: int) -> Bool[np.ndarray, "row slot"]:
        visible = np.zeros((len(self.paths), capacity), bool)
        for row, path in zip(visible, self.paths, strict=True):
            row[path[:-1]] = True
        return visible

    @property
    def last_positions(self) -> Int[np.ndarray, " row"]:
        return np.array([len(path) - 1 for path in self.paths])


def require_room(llama: Llama, tokens: int) -> None:
    if tokens > llama.max_positions:
        raise UserError(
            f"This needs {tokens} tokens, and the model holds {llama.max_positions}. "
            "Shorten the conversation, or lower --max-new-tokens."
        )


def prefill(
    llama: Llama, prompts: Sequence[Tokens], keep: Collection[int] = (), stop: int | None = None
) -> Prefill:
    """Run the prompts up to layer `stop`, keeping the inputs of the layers in `keep`."""
    require_room(llama, max(map(len, prompts)))
    packed = pack(prompts, TOKEN_MULTIPLE)
    slots = len(packed.tokens)
    boundaries = sorted({0, *keep, llama.depth if stop is None else stop})
    cache: KVCache = {}
    kept: dict[int, list[States]] = {layer: [] for layer in boundaries}
    # A token's ancestors come before it, so a chunk needs no later slot.
    for start in range(0, slots, SLOT_MULTIPLE):
        chunk = slice(start, start + SLOT_MULTIPLE)
        visible = np.zeros((len(packed.tokens[chunk]), chunk.stop), bool)
        visible[:, :slots] = packed.visible[chunk, : chunk.stop]
        placement = _placement(packed.positions[chunk], visible, start)
        states = llama.embed(packed.tokens[chunk])
        kept[0].append(states)
        for low, high in pairwise(boundaries):
            states, cache = llama.forward(states, placement, cache, range(low, high))
            kept[high].append(states)
    return Prefill(
        cache,
        {layer: np.concatenate(kept[layer]) for layer in keep},
        packed.paths,
        np.array([prompt[-1] for prompt in prompts]),
        slots,
    )


@dataclass(frozen=True)
class Continuation:
    """Given replies laid end to end for teacher forcing, and run as far as `layer`."""

    states: States
    layer: int
    placement: Placement
    cache: KVCache
    rows: Indices
    steps: Indices
    targets: Indices
    real: Bool[np.ndarray, " token"]
    """False for the fillers that round the length up."""

    @classmethod
    def create(
        cls, llama: Llama, prompts: Prefill, replies: Sequence[Tokens], layer: int = 0
    ) -> "Continuation":
        entries = [
            (row, step, reply[step - 1] if step else prompts.last_tokens[row], reply[step])
            for row, reply in enumerate(replies)
            for step in range(len(reply))
        ]
        size = round_up(len(entries), TOKEN_MULTIPLE)
        rows, steps, inputs, targets = np.pad(entries, ((0, size - len(entries)), (0, 0))).T
        visible = prompts.visible(round_up(prompts.slots + size, SLOT_MULTIPLE))[rows]
        own = np.tril(rows[:, None] == rows)
        visible[:, prompts.slots : prompts.slots + size] = own
        placement = _placement(prompts.last_positions[rows] + steps, visible, prompts.slots)
        states, _ = llama.forward(llama.embed(inputs), placement, prompts.cache, range(layer))
        upper = {n: entry for n, entry in prompts.cache.items() if n >= layer}
        real = np.arange(size) < len(entries)
        return cls(states, layer, placement, upper, rows, steps, targets, real)

    def logits(self, llama: Llama, edit: Edit) -> Float[Array, "token vocabulary"]:
        """Differentiable in the edit. Nothing below `layer` or in the prompts is run again."""
        return _finish(
            llama, self.states, self.layer, self.placement, self.cache, edit, self.rows, self.steps
        )[0]


def generate(
    llama: Llama, prompts: Prefill, max_new_tokens: int, stop_ids: Collection[int], edit: Edit
) -> Iterator[dict[int, int]]:
    """Greedy decoding. Each step yields the new token of every row that had not yet stopped.

    Stopped rows keep their slots, so no row's arithmetic depends on what another writes.
    """
    count = len(prompts.paths)
    require_room(llama, int(prompts.last_positions.max()) + max_new_tokens)
    rows = np.arange(next_power_of_two(count)) % count
    tokens, positions = prompts.last_tokens[rows], prompts.last_positions[rows]
    visible, cache = prompts.visible(prompts.slots)[rows], prompts.cache
    running = list(range(count))
    for step in range(max_new_tokens):
        first_slot = prompts.slots + step * len(rows)
        room = round_up(first_slot + len(rows), SLOT_MULTIPLE) - visible.shape[1]
        visible = np.pad(visible, ((0, 0), (0, room)))
        visible[:, first_slot : first_slot + len(rows)] = np.eye(len(rows), dtype=bool)
        placement = _placement(positions + step, visible, first_slot)
        steps = np.full_like(rows, step)
        logits, cache = _finish(llama, llama.embed(tokens), 0, placement, cache, edit, rows, steps)
        tokens = np.asarray(logits).argmax(-1)
        yield {row: int(tokens[row]) for row in running}
        running = [row for row in running if tokens[row] not in stop_ids]
        if not running:
            return


def _placement(
    positions: Indices, visible: Bool[np.ndarray, "token slot"], first_slot: int
) -> Placement:
    return Placement(jnp.asarray(positions), jnp.asarray(visible), jnp.asarray(first_slot))


def _finish(
    llama: Llama,
    states: States,
    layer: int,
    placement: Placement,
    cache: KVCache,
    edit: Edit,
    rows: Indices,
    steps: Indices,
) -> tuple[Float[Array, "token vocabulary"], KVCache]:
    """Run from `layer` to the logits, editing on the way."""
    for low, high in pairwise(sorted({layer, *edit, llama.depth})):
        if low in edit:
            states = edit[low](states, rows, steps)
        states, cache = llama.forward(states, placement, cache, range(low, high))
    return llama.logits(states), cache
