"""The frozen model, as a pytree of weights with a forward pass over any range of layers."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float, Int, PyTree

from vsa_jax.llama.port import BlockShape, KeyValues, Placement, run_block, run_head

KVCache = Mapping[int, KeyValues]


class Llama(struct.PyTreeNode):
    embeddings: Float[Array, "vocabulary width"]
    blocks: tuple[PyTree, ...]
    norm: Float[Array, " width"]
    head: Float[Array, "vocabulary width"]
    rope_frequencies: Float[Array, " pair"]
    shape: BlockShape = struct.field(pytree_node=False)
    max_positions: int = struct.field(pytree_node=False)

    @property
    def depth(self) -> int:
        return len(self.blocks)

    def embed(self, tokens: Int[np.ndarray | Array, " token"]) -> Float[Array, "token width"]:
        return self.embeddings[tokens].astype(jnp.float32)

    def forward(
        self,
        states: Float[Array, "token width"],
        placement: Placement,
        cache: KVCache,
        layers: range,
    ) -> tuple[Float[Array, "token width"], KVCache]:
        """Run the blocks in `layers`. They share one compiled program; `cache` is not changed."""
        shape = self.shape
        channels = shape.hidden_size // shape.num_attention_heads
        nothing = jnp.zeros((0, shape.num_key_value_heads, channels))
        updated = dict(cache)
        for layer in layers:
            past = cache.get(layer, KeyValues(nothing, nothing))
            states, updated[layer] = run_block(
                shape, self.blocks[layer], self.rope_frequencies, states, placement, past
            )
        return states, updated

    def logits(self, states: Float[Array, "token width"]) -> Float[Array, "token vocabulary"]:
        return run_head(self.shape, self.norm, self.head, states)
