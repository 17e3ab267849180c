"""The interface of the read and solve steps. Each recipe has a reader of its own."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from jaxtyping import PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.states import View
from vsa_jax.block.trace import Trace


@runtime_checkable
class Reader(Protocol):
    @property
    def layer(self) -> int:
        """The layer whose input states it reads."""

    @property
    def codebook(self) -> Codebook:
        """Its rules, and the symbols that answers are written in."""

    def read(self, views: Sequence[View], threshold: float) -> list[Trace]:
        """Encode each prompt as a VSA vector, and solve what is read back if it is clear enough."""

    def stored(self) -> tuple[PyTree, dict[str, Any]]:
        """The arrays and the JSON from which its recipe opens it again."""
