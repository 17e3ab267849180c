"""Replies to prefilled prompts: teacher forcing, and greedy generation.

Step 0 of a reply is the prompt's last token, run again in a slot of its own, so that it
can be edited while the prefill stays reusable.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int

from vsa_jax.llama.attention import KeyValues, Placement, RowPlacement, gather
from vsa_jax.llama.model import KVCache, Llama
from vsa_jax.llama.prompt_tree import Prefill, place_in_tree, require_room, token_multiple
from vsa_jax.llama.rope import rotation_at
from vsa_jax.mesh import DATA, by_batch, replicated, to_devices, to_host
from vsa_jax.packing import Tokens, next_power_of_two, round_up

# Sizes are rounded up so that few shapes are compiled.
TREE_MULTIPLE = 512
ROW_MULTIPLE = 64

Indices = Int[np.ndarray, " token"]
States = Float[Array, "token width"]
Edit = Mapping[int, Callable[[States, Indices, Indices], States]]
"""By layer, a pure function of its input states and each token's row and step."""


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
        return cls(states, layer, placement, upper, rows, steps, targets, real)

    def logits(self, llama: Llama, edit: Edit) -> Float[Array, "token vocabulary"]:
        """Differentiable in the edit. Nothing below `layer` or in the prompts is run again."""
        return _finish(
            llama, self.states, self.layer, self.placement, self.cache, edit, self.rows, self.steps
        )[0]

    def judge(self, llama: Llama, edit: Edit) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        """Each reply's cross entropy, and whether greedy decoding would give that reply."""
        owners = (np.arange(self.rows.max() + 1)[:, None] == self.rows) & self.real
        return _judge(self.logits(llama, edit), self.targets, owners)


@jax.jit
def _judge(
    logits: Float[Array, "token vocabulary"],
    targets: Int[Array | np.ndarray, " token"],
    owners: Bool[Array | np.ndarray, "row token"],
) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
    losses = optax.softmax_cross_entropy_with_integer_labels(logits, targets)
    wrong = logits.argmax(-1) != targets
    return jnp.where(owners, losses, 0).sum(1), ~(owners & wrong).any(1)


def generate(
    llama: Llama,
    prompts: Prefill,
    max_new_tokens: int,
    stop_ids: Collection[int],
    edit: Edit,
    shrink: bool = False,
) -> Iterator[dict[int, int]]:
    """Greedy decoding. Each step yields the new token of every row that had not yet stopped.

    Stopped rows keep their places, so no row's arithmetic depends on what another writes.
    With `shrink` they make way, which suits long replies of uneven length.
    """
    count, longest = len(prompts.paths), int(prompts.last_positions.max())
    require_room(llama, longest + max_new_tokens)
    rows = np.arange(_batch_rows(llama, count)) % count
    tokens, positions = prompts.last_tokens[rows], prompts.last_positions[rows]
    split = partial(to_devices, sharding=by_batch(llama.mesh))

    # The prompts end in the same slot, so that each step writes one slice.
    capacity, starts = _capacity(longest + 1), (longest - positions)[:, None, None]
    sources = np.zeros((len(rows), capacity), np.int32)
    for source, row in zip(sources, rows, strict=True):
        source[longest - prompts.last_positions[row] : longest] = prompts.paths[row][:-1]
    slots = split(sources)
    cache: KVCache = {layer: gather(tree, slots) for layer, tree in prompts.cache.items()}

    running = list(range(count))
    for step, slot in enumerate(range(longest, longest + max_new_tokens)):
        if slot == capacity:
            capacity = _capacity(slot + 1)
            cache = {layer: _grown(entry, capacity, 2) for layer, entry in cache.items()}
        placement = RowPlacement(
            split(rotation_at(positions + step, llama.rope_frequencies)),
            to_devices(np.array(slot, np.int32), replicated(llama.mesh)),
            split((np.arange(capacity) >= starts) & (np.arange(capacity) <= slot)),
        )
        steps = np.full_like(rows, step)
        logits, cache = _finish(llama, llama.embed(tokens), 0, placement, cache, edit, rows, steps)
        tokens = to_host(logits.argmax(-1))
        yield {int(rows[place]): int(tokens[place]) for place in running}
        running = [place for place in running if tokens[place] not in stop_ids]
        if not running:
            return
        if shrink and (size := _batch_rows(llama, len(running))) < len(rows):
            kept, running = np.resize(running, size), list(range(len(running)))
            rows, tokens, positions, starts = (a[kept] for a in (rows, tokens, positions, starts))
            cache = jax.tree.map(partial(jnp.take, indices=split(kept), axis=0), cache)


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
