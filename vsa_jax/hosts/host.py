"""The interface of a host: a frozen model that a block can sit in.

A host runs prompts once, which gives a `Prefill` with one layer's states. From that it steps
replies, and gives their logits. At each step it shows an `Edit` the input of the layer that the
edit names. A block that steers only looks at those states, so such a host may pass them as NumPy,
and ignore what comes back. `training.py` has what a host adds to let an edit change them.
Step 0 of a reply is the prompt's last token, run again, so a prefill serves any number of replies.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from jaxtyping import Float

from vsa_jax.block.states import Edit, Window
from vsa_jax.errors import UserError
from vsa_jax.text.packing import Tokens

Logits = Float[np.ndarray, " vocabulary"]
# A pass with guesses takes longer than one without, so a match of one token does not pay.
SHORTEST_MATCH = 2


class Feed(NamedTuple):
    """A reply's tokens from a step on. They replace any that were run from there before."""

    step: int
    tokens: Sequence[int]


class Replies(Protocol):
    """A running batch. The caller numbers its rows, and an edit is told those numbers."""

    shortest_match: int
    """Guesses are worth a pass once so many tokens repeat earlier ones, or half as many are due."""

    def join(self, prefill: Any, rows: Mapping[int, int]) -> None:
        """Add each row, as a reply to the prompt of that index in this host's prefill."""

    def leave(self, row: int) -> None: ...

    def width(self, rows: int) -> int:
        """The most tokens a row that are worth a pass, when there are so many rows."""

    def step(
        self, feeds: Mapping[int, Feed], edit: Edit
    ) -> dict[int, Float[np.ndarray, "_ vocabulary"]]:
        """Run the tokens of every row, and give the logits after each."""


class Prefill(Protocol):
    def states(self, layer: int, row: int) -> Window:
        """The layer's input at each token of the prompt, if that layer was kept."""

    def wait(self) -> None:
        """Return once the work is done, for those who time it."""


class Host(Protocol):
    @property
    def dtype(self) -> str: ...

    @property
    def depth(self) -> int: ...

    @property
    def max_positions(self) -> int: ...

    def prefill(
        self,
        prompts: Sequence[Tokens],
        keep: Collection[int] = (),
        stop: int | None = None,
        earlier: Any = None,
    ) -> Prefill:
        """Run the prompts, keeping the inputs of the layers in `keep`.

        With `stop`, no layer from there on is run, and the prefill serves for its states alone.
        A host may take a prefix from an `earlier` prefill.
        """

    def replies(self) -> Replies:
        """An empty batch."""


def takes_edits(host: Host) -> bool:
    """Whether it is a `TrainingHost`."""
    return hasattr(host, "token_directions")


def require_edits(host: Host, what: str) -> Any:
    """The host, as a `TrainingHost`."""
    if not takes_edits(host):
        raise UserError(
            f"{what} changes the model's states, which this backend does not allow. "
            "Use the model's safetensors, with the jax or the torch backend."
        )
    return host


def require_room(max_positions: int, tokens: int, what: str = "This") -> None:
    if tokens > max_positions:
        raise UserError(
            f"{what} needs {tokens} tokens, and the model holds {max_positions}. "
            "Shorten the conversation, or allow fewer new tokens."
        )
