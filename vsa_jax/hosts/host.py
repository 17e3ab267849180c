"""The interface of a host: a frozen model that a block can sit in.

A host runs prompts once, which gives a `Prefill`. From that it writes replies,
or scores given ones. Either way it calls an `Edit` on the input of each layer that the edit names.
The layer numbered `depth` stands for the last layer's output, which no KV cache holds.
Step 0 of a reply is the prompt's last token, run again, so a prefill serves any number of edits.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int

from vsa_jax.block.states import Edit, Window
from vsa_jax.errors import UserError
from vsa_jax.text.packing import Tokens

Logits = Float[np.ndarray, " vocabulary"]


class Feed(NamedTuple):
    """A reply's tokens from a step on. They replace any that were run from there before."""

    step: int
    tokens: Sequence[int]


class Replies(Protocol):
    """A running batch. The caller numbers its rows, and an edit is told those numbers."""

    def join(self, prefill: Any, rows: Mapping[int, int]) -> None:
        """Add each row, as a reply to the prompt of that index in this host's prefill."""

    def leave(self, row: int) -> None: ...

    def width(self, rows: int) -> int:
        """The most tokens a row that are worth a pass, when there are so many rows."""

    def step(
        self, feeds: Mapping[int, Feed], edit: Edit
    ) -> dict[int, Float[np.ndarray, "_ vocabulary"]]:
        """Run the tokens of every row, and give the logits after each."""


class Forced(Protocol):
    def judge(self, edit: Edit) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        """Each reply's cross entropy, and whether greedy decoding would give that reply.

        `jax.grad` can differentiate the first in whatever the edit depends on.
        """


class Prefill(Protocol):
    def states(self, layer: int, row: int) -> Window:
        """The layer's input at each token of the prompt, if that layer was kept."""

    def force(self, replies: Sequence[Tokens], layer: int = 0) -> Forced:
        """Prepare to score these replies, under edits at `layer` or above."""

    def wait(self) -> None:
        """Return once the work is done, for those who time it."""


class Host(Protocol):
    @property
    def dtype(self) -> str: ...

    @property
    def depth(self) -> int: ...

    @property
    def max_positions(self) -> int: ...

    @property
    def mesh(self) -> Mesh:
        """The JAX devices that the arrays of an edit belong on."""

    @property
    def rope_frequencies(self) -> Sequence[float]:
        """To compare with those of the model that filled a cache. Empty without RoPE."""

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

    def logits(self, states: Float[Array, "token width"]) -> Float[Array, "token vocabulary"]:
        """From the last layer's output. `jax.grad` can differentiate it."""

    def token_directions(self, tokens: Sequence[int]) -> Float[np.ndarray, "token width"]:
        """The direction in the last layer's output that raises each token's logit."""


def require_room(max_positions: int, tokens: int, what: str = "This") -> None:
    if tokens > max_positions:
        raise UserError(
            f"{what} needs {tokens} tokens, and the model holds {max_positions}. "
            "Shorten the conversation, or allow fewer new tokens."
        )


@jax.jit
def judge_logits(
    logits: Float[Array, "token vocabulary"],
    targets: Int[Array | np.ndarray, " token"],
    owners: Bool[Array | np.ndarray, "row token"],
) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
    """`Forced.judge`, from the logits at every token and the row that owns each."""
    losses = -jax.nn.log_softmax(logits)[jnp.arange(len(logits)), targets]
    wrong = logits.argmax(-1) != targets
    return jnp.where(owners, losses, 0).sum(1), ~(owners & wrong).any(1)
