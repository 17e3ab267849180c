"""Packs many prompts into one sequence that holds each shared prefix once.

The prompts form a tree. Each token attends to its ancestors alone and keeps its own
position, so its state is the one it would have in its prompt by itself, with no padding.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

Tokens = tuple[int, ...]


@dataclass(frozen=True)
class Pack:
    """The tree in depth-first order, so that a token's descendants follow it without a gap."""

    tokens: Int[np.ndarray, " slot"]
    positions: Int[np.ndarray, " slot"]
    ends: Int[np.ndarray, " slot"]
    """The slot after each token's last descendant."""
    paths: list[list[int]]
    """The slots of each prompt's tokens, in order."""

    def visible(self, chunk: slice = slice(None)) -> Bool[np.ndarray, "token slot"]:
        """Which slots the chunk's tokens attend to, up to the chunk's end."""
        tokens = np.arange(len(self.tokens))[chunk, None]
        slots = np.arange(tokens.max() + 1)
        return (slots <= tokens) & (tokens < self.ends[slots])


def pack(prompts: Sequence[Tokens], multiple: int = 1, done: int = 0) -> Pack:
    """Merge the prompts. Fillers, which see only themselves, round up the slots after `done`."""
    paths: list[list[int]] = [[] for _ in prompts]
    previous, used = 0, 0
    for index in sorted(range(len(prompts)), key=prompts.__getitem__):
        shared = shared_length(prompts[previous], prompts[index]) if used else 0
        new = len(prompts[index]) - shared
        paths[index] = [*paths[previous][:shared], *range(used, used + new)]
        previous, used = index, used + new

    size = done + round_up(used - done, multiple)
    tokens, positions = np.zeros((2, size), np.int32)
    ends = np.arange(size) + 1
    for prompt, path in zip(prompts, paths, strict=True):
        tokens[path], positions[path] = prompt, range(len(path))
        ends[path] = np.maximum(ends[path], path[-1] + 1)
    return Pack(tokens, positions, ends, paths)


def plan_batches(prompts: Sequence[Tokens], max_rows: int, max_slots: int) -> list[list[int]]:
    """Group the prompts' indices, like with like. A prompt over `max_slots` goes alone."""
    batches: list[list[int]] = []
    used = 0
    for index in sorted(range(len(prompts)), key=prompts.__getitem__):
        prompt = prompts[index]
        if batches and len(batches[-1]) < max_rows:
            used += len(prompt) - shared_length(prompts[batches[-1][-1]], prompt)
            if used <= max_slots:
                batches[-1].append(index)
                continue
        batches.append([index])
        used = len(prompt)
    return batches


def shared_length(first: Sequence[object], second: Sequence[object]) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def next_power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()
