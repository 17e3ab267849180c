"""The interfaces of the read and solve steps: for a whole turn, and inside a reply."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float, PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.states import States, View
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


class Cue(NamedTuple):
    """What one state of a reply shows at a glance."""

    number: bool
    """A computed number may start next."""
    mark: bool
    """The token is a point, a comma or a slash straight after a digit."""
    minus: bool
    """The next number's sign has been written."""
    money: bool
    """So has a currency sign."""


@runtime_checkable
class Setting(Protocol):
    """A watcher, and what the prompt of one reply tells it."""

    def read(self, states: Sequence[Float[np.ndarray, " width"]], cue: Cue) -> Trace:
        """From the reply's states so far, the number that is due next, if one is."""


@runtime_checkable
class Watcher(Protocol):
    """Reads the same layer as the block's reader."""

    def cues(self, states: States) -> list[Cue]:
        """Cheap enough for every token."""

    def start(self, view: View, reader: Any, threshold: float) -> Setting: ...

    def stored(self) -> tuple[PyTree, dict[str, Any]]: ...
