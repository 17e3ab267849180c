"""What a host adds for training, and for a trained decoder: edits, and gradients through them.

Such a host calls an `Edit` on the input of each layer that the edit names, and goes on with the
states that come back. The layer numbered `depth` stands for the last layer's output.
"""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int

from vsa_jax.block.states import Edit
from vsa_jax.hosts.host import Host, Prefill
from vsa_jax.text.packing import Tokens


class Forced(Protocol):
    def judge(self, edit: Edit) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        """Each reply's cross entropy, and whether greedy decoding would give that reply.

        `jax.grad` can differentiate the first in whatever the edit depends on.
        """


class TrainingPrefill(Prefill, Protocol):
    def force(self, replies: Sequence[Tokens], layer: int = 0) -> Forced:
        """Prepare to score these replies, under edits at `layer` or above."""


class TrainingHost(Host, Protocol):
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
    ) -> TrainingPrefill: ...

    def token_directions(self, tokens: Sequence[int]) -> Float[np.ndarray, "token width"]:
        """The direction in the last layer's output that raises each token's logit."""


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
