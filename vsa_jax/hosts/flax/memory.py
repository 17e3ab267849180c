"""The JAX host's `Memory`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from jaxtyping import Float

from vsa_jax.block.states import Edit, Indices, States
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.prefill import FlaxPrefill
from vsa_jax.hosts.flax.prompt_tree import PromptTree, run_prompts, token_multiple
from vsa_jax.hosts.flax.rows import MOST_GUESSED, RowCache, capacity_for, guessing_width
from vsa_jax.hosts.host import SHORTEST_MATCH, Feed
from vsa_jax.hosts.memory import IDLE_SHARE
from vsa_jax.runtime.mesh import to_host
from vsa_jax.text.packing import Tokens, next_power_of_two, shared_length

# Rows up to this length share a cache, and so a pass. Longer ones share with those of like length.
SHORT = 1024


@dataclass
class _Row:
    tokens: list[int]
    states: list[Float[np.ndarray, " width"]]
    start: int
    shelf: int
    is_edited: bool = False
    """If so, its cache after the prompt is not the base model's."""


class FlaxMemory:
    """Every row of a `RowCache` is as long as its longest, so rows are shelved by length."""

    shortest_match = SHORTEST_MATCH

    def __init__(self, llama: Llama, layer: int, limit: int) -> None:
        self.llama, self.layer, self.limit = llama, layer, limit
        self.piece = token_multiple(llama)
        self.shelves: dict[int, RowCache] = {}
        self.idle: list[PromptTree] = []
        """The longest unused first."""
        self.held: dict[Hashable, PromptTree] = {}
        self._rows: dict[int, _Row] = {}

    def slots(self, lengths: Sequence[int]) -> int:
        """The worst of all the numbers of rows that may have outgrown the short shelf."""
        needs = [length + MOST_GUESSED for length in lengths]
        most, short, long = capacity_for(max(needs)), self._shelf(SHORT), self._shelf(2 * SHORT)
        tops = sorted((min(_top(need), most) for need in needs if need > SHORT), reverse=True)
        return max(
            total * long.size_for(1)
            + (short.size_for(len(needs) - count) * min(SHORT, most) if count < len(needs) else 0)
            for count, total in enumerate(accumulate(tops, initial=0))
        )

    def known(self, tokens: Tokens) -> int:
        return self._longest(tokens)[0]

    def hold(self, owner: Hashable, tokens: Tokens) -> None:
        self.held[owner] = self._run([tokens])
        self._trim()

    def release(self, owner: Hashable) -> None:
        if tree := self.held.pop(owner, None):
            self._keep(tree)

    def prefill(self, prompts: Sequence[Tokens]) -> FlaxPrefill:
        self._keep(tree := self._run(prompts))
        return FlaxPrefill(self.llama, tree)

    def replies(self) -> "FlaxMemory":
        return self

    def rest(self) -> None:
        """A shelf goes with its last row."""

    def width(self, rows: int) -> int:
        return guessing_width(rows)

    def join(self, prefill: Any, rows: Mapping[int, int]) -> None:
        tree, shelved = prefill.tree, dict[int, dict[int, int]]()
        for row, index in rows.items():
            path = tree.paths[index]
            top, states = _top(len(path) + MOST_GUESSED), list(prefill.states(self.layer, index))
            self._rows[row] = _Row(tree.tokens[path].tolist(), states, len(path) - 1, top)
            shelved.setdefault(top, {})[row] = index
        for top, own in shelved.items():
            self.shelves.setdefault(top, self._shelf(top)).join(prefill, own)
        self._trim()

    def leave(self, row: int) -> None:
        own = self._rows[row]
        self._keep(self._taken_out(row, own.start if own.is_edited else len(own.tokens)))
        del self._rows[row]

    def step(
        self, feeds: Mapping[int, Feed], edit: Edit
    ) -> dict[int, Float[np.ndarray, "_ vocabulary"]]:
        for row, feed in feeds.items():
            own = self._rows[row]
            if (top := _top(own.start + feed.step + MOST_GUESSED)) > own.shelf:
                moved = FlaxPrefill(self.llama, self._taken_out(row, len(own.tokens)))
                self.shelves.setdefault(top, self._shelf(top)).join(moved, {row: 0})
                own.shelf, self.shelves[top].starts[row] = top, own.start
            own.tokens[own.start + feed.step :] = feed.tokens
            own.is_edited |= bool(set(edit) - {self.layer, self.llama.depth})

        def record(states: States, rows: Indices, steps: Indices) -> States:
            edited = edit[self.layer](states, rows, steps) if self.layer in edit else states
            for row, step, state in zip(
                rows.tolist(), steps.tolist(), to_host(states), strict=True
            ):
                if own := self._rows.get(row):
                    own.states[own.start + step :] = [state.copy()]
                    own.is_edited |= edited is not states
            return edited

        logits: dict[int, Float[np.ndarray, "_ vocabulary"]] = {}
        for shelf in self.shelves.values():
            fed = {row: feeds[row] for row in shelf.places}
            logits |= shelf.step(fed, {**edit, self.layer: record})
        self._trim()
        return logits

    def _shelf(self, top: int) -> RowCache:
        return RowCache(self.llama, is_padded=top == SHORT)

    def _taken_out(self, row: int, length: int) -> PromptTree:
        """The row leaves its shelf. So many of its tokens are given as a prompt that was run."""
        own, length = self._rows[row], max(length, 1)
        shelf, tokens = self.shelves[own.shelf], tuple(own.tokens[:length])
        cache = shelf.as_tree(row, length)
        shelf.leave(row)
        if not shelf.places:
            del self.shelves[own.shelf]
        states = {self.layer: np.stack(own.states[:length])}
        return PromptTree(cache, states, [list(range(length))], np.array(tokens), length, tokens)

    def _longest(self, tokens: Tokens) -> tuple[int, PromptTree | None]:
        trees = (*self.held.values(), *reversed(self.idle))
        shared = ((shared_length(tokens, tree.first_prompt), tree) for tree in trees)
        return max(shared, key=lambda pair: pair[0], default=(0, None))

    def _run(self, prompts: Sequence[Tokens]) -> PromptTree:
        return run_prompts(self.llama, prompts, [self.layer], None, self._longest(min(prompts))[1])

    def _keep(self, tree: PromptTree) -> None:
        """In the place of any that it goes on from."""
        tokens = tree.first_prompt
        self.idle = [t for t in self.idle if tokens[: len(t.first_prompt)] != t.first_prompt]
        self.idle.append(tree)
        self._trim()

    def _trim(self) -> None:
        used = sum(shelf.size * shelf.capacity for shelf in self.shelves.values())
        free = self.limit - used - sum(tree.capacity for tree in self.held.values())
        while self.idle:
            # The latest may be a long chat, whose next turn is worth more than the share.
            room = free if len(self.idle) == 1 else min(free, self.limit * IDLE_SHARE)
            if sum(tree.capacity for tree in self.idle) <= room:
                break
            del self.idle[0]


def _top(slots: int) -> int:
    """The length of the shelf for a row that needs so many slots."""
    return max(SHORT, next_power_of_two(slots))
