"""Given replies to prompts that have been run, scored in one pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Array, Bool, Float

from vsa_jax.block.states import Edit, Indices, States
from vsa_jax.hosts.flax.attention import Placement, resized
from vsa_jax.hosts.flax.model import KVCache, Llama
from vsa_jax.hosts.flax.prompt_tree import PromptTree, place_in_tree, token_multiple
from vsa_jax.hosts.training import judge_logits
from vsa_jax.text.packing import Tokens, round_up

# Sizes are rounded up so that few shapes are compiled.
TREE_MULTIPLE = 512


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
        placement = place_in_tree(llama, prompts.last_positions[rows] + steps, visible, slots)
        cache = {n: resized(entry, slots + size, 0) for n, entry in prompts.cache.items()}
        states, _ = llama.forward(llama.embed(inputs), placement, cache, range(layer))
        upper = {n: entry for n, entry in cache.items() if n >= layer}
        real = np.arange(size) < len(entries)
        return cls(llama, states, layer, placement, upper, rows, steps, targets, real)

    def logits(self, edit: Edit) -> Float[Array, "token vocabulary"]:
        """Differentiable in the edit. Nothing below `layer` or in the prompts is run again."""
        start = self.states, self.layer, self.placement, self.cache
        return self.llama.finish(*start, edit, self.rows, self.steps)[0]

    def judge(self, edit: Edit) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        owners = (np.arange(self.rows.max() + 1)[:, None] == self.rows) & self.real
        return judge_logits(self.logits(edit), self.targets, owners)
