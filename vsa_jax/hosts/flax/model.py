"""The frozen model, as a pytree of weights with a forward pass over any range of layers."""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int, PyTree

from vsa_jax.hosts.flax.attention import KeyValues, Placement, RowPlacement
from vsa_jax.hosts.flax.layer import (
    Layer,
    LayerShape,
    own_layer,
    run_head,
    run_layer,
    run_layer_in_place,
)
from vsa_jax.runtime.mesh import by_batch

KVCache = Mapping[int, KeyValues]


class Llama(struct.PyTreeNode):
    embeddings: Float[Array, "vocabulary width"]
    blocks: tuple[PyTree, ...]
    norm: Float[Array, " width"]
    head: Float[Array, "vocabulary width"] | None
    """None if the embeddings are tied to it."""
    rope_frequencies: tuple[float, ...] = struct.field(pytree_node=False)
    shape: LayerShape = struct.field(pytree_node=False)
    max_positions: int = struct.field(pytree_node=False)
    mesh: Mesh = struct.field(pytree_node=False)
    layer: Layer = struct.field(pytree_node=False, default=own_layer)

    @property
    def depth(self) -> int:
        return len(self.blocks)

    @property
    def dtype(self) -> str:
        return str(self.embeddings.dtype)

    @property
    def unembeddings(self) -> Float[Array, "vocabulary width"]:
        return self.embeddings if self.head is None else self.head

    def embed(self, tokens: Int[np.ndarray, " token"]) -> Float[Array, "token width"]:
        return _look_up(self.mesh, self.embeddings, tokens)

    def forward(
        self,
        states: Float[Array, "token width"],
        placement: Placement,
        cache: KVCache,
        layers: range,
    ) -> tuple[Float[Array, "token width"], KVCache]:
        """Run the blocks in `layers`, which share one compiled program.

        A tree's cache is left as it is. A cache of rows is updated in place, which makes the
        one passed in invalid: use the one returned.
        """
        program = run_layer_in_place if isinstance(placement, RowPlacement) else run_layer
        run = partial(program, self.layer, self.shape, self.mesh)
        updated = dict(cache)
        for layer in layers:
            states, updated[layer] = run(self.blocks[layer], states, placement, cache.get(layer))
        return states, updated

    def logits(self, states: Float[Array, "token width"]) -> Float[Array, "token vocabulary"]:
        return run_head(self.shape, self.norm, self.unembeddings, states)


@partial(jax.jit, static_argnames="mesh")
def _look_up(
    mesh: Mesh, table: Float[Array, "vocabulary width"], tokens: Int[Array | np.ndarray, " token"]
) -> Float[Array, "token width"]:
    return jax.lax.with_sharding_constraint(table[tokens].astype(jnp.float32), by_batch(mesh))
