"""A small network that judges one state at a time, cheaply enough for every token."""

from typing import NamedTuple

from jaxtyping import Float

from vsa_jax.block.network import Dropout, gelu, no_dropout
from vsa_jax.block.states import Statistics
from vsa_jax.runtime.arrays import AnyArray, Tree


class Probe(NamedTuple):
    statistics: Statistics
    weights: Tree

    def logits(
        self, states: Float[AnyArray, "*batch width"], dropout: Dropout = no_dropout
    ) -> Float[AnyArray, "*batch output"]:
        inputs, weights = dropout(self.statistics.standardise(states)), self.weights
        hidden = gelu(inputs @ weights["first"] + weights["offset"])
        return hidden @ weights["last"] + weights["bias"]
