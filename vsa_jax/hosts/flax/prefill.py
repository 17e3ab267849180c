"""The JAX host's `Prefill`."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax

from vsa_jax.block.states import Window
from vsa_jax.hosts.flax.forcing import Continuation
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.prompt_tree import PromptTree
from vsa_jax.text.packing import Tokens


@dataclass(frozen=True)
class FlaxPrefill:
    llama: Llama
    tree: PromptTree

    def states(self, layer: int, row: int) -> Window:
        return self.tree.states[layer][self.tree.paths[row]]

    def force(self, replies: Sequence[Tokens], layer: int = 0) -> Continuation:
        return Continuation.create(self.llama, self.tree, replies, layer)

    def wait(self) -> None:
        jax.block_until_ready(self.tree.cache)
