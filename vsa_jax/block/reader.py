"""The interfaces of the read and solve steps: for a whole turn, and inside a reply."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from jaxtyping import Float

from vsa_jax.block.states import View, Window
from vsa_jax.block.trace import Trace
from vsa_jax.runtime.arrays import Tree


@runtime_checkable
class Reader(Protocol):
    @property
    def layer(self) -> int:
        """The layer whose input states it reads."""

    @property
    def rule_names(self) -> tuple[str, ...]:
        """Those that it was trained on."""

    @property
    def codebook(self) -> Any:
        """The `Codebook` of the symbols that a trained decoder writes from. It needs JAX."""

    def read(self, views: Sequence[View], threshold: float, audit: bool = True) -> list[Trace]:
        """Solve what is read from each prompt, if it is clear enough.

        With `audit`, a reader that has one lets the text veto what it read.
        """

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        """The arrays and the JSON from which it is opened again."""


@runtime_checkable
class QuestionReader(Protocol):
    """What a watcher asks, when the number that is due is the answer to the question."""

    def read(
        self, views: Sequence[View], threshold: float, audit: bool = True, places: int | None = None
    ) -> list[Trace]: ...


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
class ReplyReader(Protocol):
    """A watcher at work on one reply, with what the prompt tells it."""

    def read(
        self, states: Sequence[Float[np.ndarray, " width"]], cue: Cue, pieces: Sequence[str]
    ) -> Trace:
        """The number that is due next, if one is.

        `states` run from `View.reply_start` to the latest token. `pieces` has those tokens' text.
        """


@runtime_checkable
class Watcher(Protocol):
    """Reads the same layer as the block's reader."""

    def cues(self, states: Window) -> list[Cue]:
        """Cheap enough for every token."""

    def start(self, view: View, reader: Any, threshold: float, audit: bool) -> ReplyReader: ...

    def stored(self) -> tuple[Tree, dict[str, Any]]: ...
