"""Replies to prompts that have been run: scored in one pass, or written a token at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from vsa_jax.block.states import Edit, Indices, States
from vsa_jax.hosts.flax.attention import KeyValues, Placement, RowPlacement, gather
from vsa_jax.hosts.flax.model import KVCache, Llama
from vsa_jax.hosts.flax.prompt_tree import PromptTree, place_in_tree, token_multiple
from vsa_jax.hosts.flax.rope import rotation_at
from vsa_jax.hosts.host import Logits, judge_logits
from vsa_jax.runtime.mesh import DATA, by_batch, replicated, to_devices, to_host
from vsa_jax.text.packing import Tokens, next_power_of_two, round_up

# Sizes are rounded up so that few shapes are compiled.
TREE_MULTIPLE = 512
ROW_MULTIPLE = 64


@dataclass(frozen=True)
class Continuation:
    """Given replies laid end to end for teacher forcing, and run as far as `layer`."""

    llama: Llama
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
        cls, llama: Llama, prompts: PromptTree, replies: Sequence[Tokens], layer: int = 0
    ) -> "Continuation":
        entries = [
            (row, step, reply[step - 1] if step else prompts.last_tokens[row], reply[step])
            for row, reply in enumerate(replies)
            for step in range(len(reply))
        ]
        size = round_up(len(entries), token_multiple(llama))
        rows, steps, inputs, targets = np.pad(entries, ((0, size - len(entries)), (0, 0))).T
        slots = round_up(prompts.slots, TREE_MULTIPLE)
        before = np.zeros((len(replies), slots), bool)
        for row, path in zip(before, prompts.paths, strict=True):
            row[path[:-1]] = True
        visible = np.hstack([before[rows], np.tril(rows[:, None] == rows)])
        placement = place_in_tree(llama, prompts.last_positions[rows] + steps, visible)
        cache = {n: _grown(entry, slots, 0) for n, entry in prompts.cache.items()}
        states, _ = llama.forward(llama.embed(inputs), placement, cache, range(layer))
        upper = {n: entry for n, entry in cache.items() if n >= layer}
        real = np.arange(size) < len(entries)
        return cls(llama, states, layer, placement, upper, rows, steps, targets, real)

    def logits(self, edit: Edit) -> Float[Array, "token vocabulary"]:
        """Differentiable in the edit. Nothing below `layer` or in the prompts is run again."""
        start = self.states, self.layer, self.placement, self.cache
        return _finish(self.llama, *start, edit, self.rows, self.steps)[0]

    def judge(self, edit: Edit) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        owners = (np.arange(self.rows.max() + 1)[:, None] == self.rows) & self.real
        return judge_logits(self.logits(edit), self.targets, owners)


class RowCache:
    """A KV cache for each reply, which grows in place.

    Unless it may shrink, a row that has ended keeps its place, so that no row's arithmetic
    depends on what another writes.
    """

    def __init__(self, llama: Llama, prompts: PromptTree, shrink: bool) -> None:
        self.llama, self.shrink, self.steps = llama, shrink, 0
        count = len(prompts.paths)
        self.rows = np.arange(_batch_rows(llama, count)) % count
        self.positions = prompts.last_positions[self.rows]
        # The prompts end in the same slot, so that each step writes one slice.
        self.first_slot = int(self.positions.max())
        self.capacity = _capacity(self.first_slot + 1)
        sources = np.zeros((len(self.rows), self.capacity), np.int32)
        for source, row, position in zip(sources, self.rows, self.positions, strict=True):
            source[self.first_slot - position : self.first_slot] = prompts.paths[row][:-1]
        slots = self._split(sources)
        self.cache: KVCache = {layer: gather(tree, slots) for layer, tree in prompts.cache.items()}

    def step(self, tokens: Mapping[int, int], edit: Edit) -> dict[int, Logits]:
        llama, slot = self.llama, self.first_slot + self.steps
        if self.shrink and (size := _batch_rows(llama, len(tokens))) < len(self.rows):
            kept = np.resize([self._place(row) for row in tokens], size)
            self.rows, self.positions = self.rows[kept], self.positions[kept]
            take = partial(jnp.take, indices=self._split(kept), axis=0)
            self.cache = jax.tree.map(take, self.cache)
        if slot == self.capacity:
            self.capacity = _capacity(slot + 1)
            self.cache = {n: _grown(entry, self.capacity, 2) for n, entry in self.cache.items()}
        slots, starts = np.arange(self.capacity), (self.first_slot - self.positions)[:, None, None]
        placement = RowPlacement(
            self._split(rotation_at(self.positions + self.steps, llama.rope_frequencies)),
            to_devices(np.array(slot, np.int32), replicated(llama.mesh)),
            self._split((slots >= starts) & (slots <= slot)),
        )
        states = llama.embed(np.array([tokens.get(row, 0) for row in self.rows.tolist()], np.int32))
        steps = np.full_like(self.rows, self.steps)
        logits, self.cache = _finish(
            llama, states, 0, placement, self.cache, edit, self.rows, steps
        )
        self.steps += 1
        on_host = to_host(logits)
        return {row: on_host[self._place(row)] for row in tokens}

    def _place(self, row: int) -> int:
        return int(np.argmax(self.rows == row))

    def _split(self, array: np.ndarray) -> Array:
        return to_devices(array, by_batch(self.llama.mesh))


def _batch_rows(llama: Llama, count: int) -> int:
    # On a CPU, XLA multiplies two rows of bfloat16 twice as fast as one.
    fewest = 2 if llama.dtype == "bfloat16" else 1
    return round_up(max(fewest, next_power_of_two(count)), llama.mesh.shape[DATA])


def _capacity(slots: int) -> int:
    return round_up(slots, max(ROW_MULTIPLE, next_power_of_two(slots) // 8))


@partial(jax.jit, static_argnames=("slots", "axis"))
def _grown(cache: KeyValues, slots: int, axis: int) -> KeyValues:
    room = [(0, slots - size if n == axis else 0) for n, size in enumerate(cache.keys.shape)]
    return KeyValues(*(jnp.pad(part, room) for part in cache))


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
