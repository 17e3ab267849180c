"""The network inside the turn encoder: it tags each token, and classifies the whole turn."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vsa_jax.problems.prompts import GROUP_DIGITS
from vsa_jax.problems.token_labels import BLANK, Role

TOKEN_WIDTH = 128
RECURRENT_WIDTH = 64
HIDDEN_WIDTH = 192
DROPOUT = 0.15


class Tags(NamedTuple):
    """Logits from each member of the ensemble."""

    roles: Float[Array, "*member row token role"]
    digits: Float[Array, "*member row token group_place digit_or_blank"]
    objections: Float[Array, "*member row token"]
    """That this token makes the turn something other than a plain problem."""
    rules: Float[Array, "*member row rule_and_order"]
    """Each rule with x first, each rule with y first, and last "none"."""


class Member(nn.Module):
    rules: int
    training: bool

    @nn.compact
    def __call__(
        self, states: Float[Array, "row token width"], lengths: Int[Array, " row"]
    ) -> Tags:
        def dropout(inputs: Array) -> Array:
            # One mask for all of a row's tokens: on a CPU, drawing more costs as much as the rest.
            return nn.Dropout(DROPOUT, broadcast_dims=(-2,), deterministic=not self.training)(
                inputs
            )

        def recurrent() -> nn.RNN:
            return nn.RNN(nn.GRUCell(RECURRENT_WIDTH))

        tokens = nn.gelu(nn.LayerNorm()(nn.Dense(TOKEN_WIDTH)(dropout(states))))
        # The model's states know only what came before; a role also depends on what follows.
        context: Any = nn.Bidirectional(recurrent(), recurrent())(tokens, seq_lengths=lengths)
        hidden = nn.gelu(nn.Dense(HIDDEN_WIDTH)(dropout(jnp.concatenate([tokens, context], -1))))

        real = jnp.arange(states.shape[1]) < lengths[:, None]
        pooled = jnp.max(hidden, axis=1, where=real[..., None], initial=-1.0)
        digits = nn.Dense(GROUP_DIGITS * (BLANK + 1))(tokens)
        return Tags(
            roles=nn.Dense(len(Role))(hidden),
            digits=digits.reshape(*real.shape, GROUP_DIGITS, BLANK + 1),
            # Few tokens object, so they start out quiet.
            objections=jnp.where(real, nn.Dense(1)(hidden)[..., 0] - 4, -1e4),
            rules=nn.Dense(2 * self.rules + 1)(nn.gelu(nn.Dense(HIDDEN_WIDTH)(pooled))),
        )
