"""The paper's encoder: a linear map of the prompt's last token (section 4.3)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jax
from jaxtyping import Array, Float, PyTree

from vsa_jax.algebra.codebook import Codebook, Slots
from vsa_jax.block.states import View, pad_windows
from vsa_jax.block.trace import Trace
from vsa_jax.recipes.decoder import Affine
from vsa_jax.recipes.gate import decide
from vsa_jax.symbolic.rules import Rule
from vsa_jax.text.packing import next_power_of_two


@jax.jit
def _query(codebook: Codebook, encoder: Affine, states: Float[Array, "row 1 width"]) -> Slots:
    return codebook.query(encoder(states[:, 0]))


@dataclass(frozen=True)
class LinearReader:
    codebook: Codebook
    encoder: Affine
    layer: int
    rules: Mapping[str, Rule]

    @property
    def rule_names(self) -> tuple[str, ...]:
        return self.codebook.rules

    def read(self, views: Sequence[View], threshold: float, audit: bool = True) -> list[Trace]:
        """The paper's gate looks at the rule alone."""
        states, _ = pad_windows([v.states[-1:] for v in views], next_power_of_two(len(views)), 1)
        slots = _query(self.codebook, self.encoder, states)
        slots = slots.first_rows(len(views))
        return decide(self.codebook, self.rules, slots, threshold)

    def stored(self) -> tuple[PyTree, dict[str, Any]]:
        return dict(vars(self.encoder)), {}
