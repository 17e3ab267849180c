"""The frozen model, as a pytree of weights with a forward pass over any range of layers."""

from collections.abc import Mapping
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int, PyTree

from vsa_jax.block.states import Edit, Indices
from vsa_jax.hosts.flax.attention import KeyValues, Placement, RowPlacement
from vsa_jax.hosts.flax.layer import (
    Layer,
    LayerShape,
    own_layer,
    run_head,
    run_layer,
    run_layer_in_place,
)
from vsa_jax.hosts.flax.products import Quantised, Weight
from vsa_jax.hosts.flax.rope import no_rotation
from vsa_jax.runtime.mesh import by_batch, replicated, to_devices

KVCache = Mapping[int, KeyValues]


class Llama(struct.PyTreeNode):
    embeddings: Weight
    blocks: tuple[PyTree, ...]
    norm: Float[Array, " width"]
    head: Weight | None
    """None if the embeddings are tied to it."""
    rope_frequencies: tuple[float, ...] = struct.field(pytree_node=False)
    shape: LayerShape = struct.field(pytree_node=False)
    max_positions: int = struct.field(pytree_node=False)
    mesh: Mesh = struct.field(pytree_node=False)
    layer: Layer = struct.field(pytree_node=False, default=own_layer)
    without_rope: tuple[int, ...] = struct.field(pytree_node=False, default=())
    """The layers that see no positions."""

    @property
    def depth(self) -> int:
        return len(self.blocks)

    @property
    def dtype(self) -> str:
        return str(jax.tree.leaves(self.embeddings)[0].dtype)

    @property
    def unembeddings(self) -> Weight:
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
        updated, unturned = dict(cache), placement
        if self.without_rope:
            unturned = placement._replace(rotation=no_rotation(placement.rotation))
        for layer in layers:
            own = unturned if layer in self.without_rope else placement
            states, updated[layer] = run(self.blocks[layer], states, own, cache[layer])
        return states, updated

    def finish(
        self,
        states: Float[Array, "token width"],
        layer: int,
        placement: Placement,
        cache: KVCache,
        edit: Edit,
        rows: Indices,
        steps: Indices,
    ) -> tuple[Float[Array, "token vocabulary"], KVCache]:
        """Run from `layer` to the logits, editing on the way."""
        for stop in sorted({*edit, self.depth}):
            states, cache = self.forward(states, placement, cache, range(layer, stop))
            if stop in edit:
                states = edit[stop](states, rows, steps)
            layer = stop
        return self.logits(states), cache

    def empty_cache(self, *axes: int | None) -> KeyValues:
        """With these axes before the channels. None stands for the heads."""
        heads, shape = self.shape.num_key_value_heads, self.shape
        size = (*(axis or heads for axis in axes), shape.hidden_size // shape.num_attention_heads)
        zeros = to_devices(np.zeros(size, np.float32), replicated(self.mesh))
        return KeyValues(zeros, zeros)

    def logits(self, states: Float[Array, "token width"]) -> Float[Array, "token vocabulary"]:
        return run_head(self.shape, self.norm, self.unembeddings, states)


@partial(jax.jit, static_argnames="mesh")
def _look_up(
    mesh: Mesh, table: Weight, tokens: Int[Array | np.ndarray, " token"]
) -> Float[Array, "token width"]:
    rows = table.rows(tokens) if isinstance(table, Quantised) else table[tokens]
    return jax.lax.with_sharding_constraint(rows.astype(jnp.float32), by_batch(mesh))
