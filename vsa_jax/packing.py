"""Many prompts as one sequence, in which every shared prefix stands once.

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
    tokens: Int[np.ndarray, " slot"]
    positions: Int[np.ndarray, " slot"]
    visible: Bool[np.ndarray, "slot slot"]
    paths: list[list[int]]
    """The slots of each prompt's tokens, in order."""


def pack(prompts: Sequence[Tokens], multiple: int = 1) -> Pack:
    """Merge the prompts. Fillers, which see only themselves, round the length up."""
    slots: dict[tuple[int, int], int] = {}
    paths = []
    for prompt in prompts:
        path = [-1]
        for token in prompt:
            path.append(slots.setdefault((path[-1], token), len(slots)))
        paths.append(path[1:])

    size = round_up(len(slots), multiple)
    tokens, positions = np.zeros((2, size), np.int32)
    visible = np.eye(size, dtype=bool)
    for (parent, token), slot in slots.items():
        tokens[slot] = token
        if parent >= 0:
            positions[slot] = positions[parent] + 1
            visible[slot] |= visible[parent]
    return Pack(tokens, positions, visible, paths)


def plan_batches(prompts: Sequence[Tokens], max_rows: int, max_slots: int) -> list[list[int]]:
    """Group the prompts' indices, like with like. A prompt over `max_slots` goes alone."""
    batches: list[list[int]] = []
    used = 0
    for index in sorted(range(len(prompts)), key=prompts.__getitem__):
        prompt = prompts[index]
        if batches and len(batches[-1]) < max_rows:
            used += len(prompt) - _shared_length(prompts[batches[-1][-1]], prompt)
            if used <= max_slots:
                batches[-1].append(index)
                continue
        batches.append([index])
        used = len(prompt)
    return batches


def _shared_length(first: Tokens, second: Tokens) -> int:
    differences = (n for n, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differences, min(len(first), len(second)))


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def next_power_of_two(size: int) -> int:
    return 1 << (size - 1).bit_length()
