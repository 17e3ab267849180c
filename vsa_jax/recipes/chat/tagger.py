"""The network inside the turn encoder: it tags each token, and classifies the whole turn."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from vsa_jax.recipes.chat.labels import BLANK, Role

TOKEN_WIDTH = 128
RECURRENT_WIDTH = 64
HIDDEN_WIDTH = 192
DROPOUT = 0.15
# Stored checkpoints have these keys, which were Flax's automatic ones.
STORED_NAMES = {
    "tokens": "Dense_0",
    "norm": "LayerNorm_0",
    "forward": "GRUCell_0",
    "backward": "GRUCell_1",
    "hidden": "Dense_1",
    "digits": "Dense_2",
    "roles": "Dense_3",
    "objections": "Dense_4",
    "rules": "Dense_5",
    "turn": "Dense_6",
}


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
    group: int
    """The most digits that a token holds."""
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

        def dense(name: str, features: int) -> nn.Dense:
            return nn.Dense(features, name=STORED_NAMES[name])

        def recurrent(name: str) -> nn.RNN:
            return nn.RNN(nn.GRUCell(RECURRENT_WIDTH, name=STORED_NAMES[name]))

        tokens = dense("tokens", TOKEN_WIDTH)(dropout(states))
        tokens = nn.gelu(nn.LayerNorm(name=STORED_NAMES["norm"])(tokens))
        # The model's states know only what came before; a role also depends on what follows.
        both_ways = nn.Bidirectional(recurrent("forward"), recurrent("backward"))
        context: Any = both_ways(tokens, seq_lengths=lengths)
        hidden = dense("hidden", HIDDEN_WIDTH)(dropout(jnp.concatenate([tokens, context], -1)))
        hidden = nn.gelu(hidden)

        real = jnp.arange(states.shape[1]) < lengths[:, None]
        pooled = jnp.max(hidden, axis=1, where=real[..., None], initial=-1.0)
        digits = dense("digits", self.group * (BLANK + 1))(tokens)
        return Tags(
            roles=dense("roles", len(Role))(hidden),
            digits=digits.reshape(*real.shape, self.group, BLANK + 1),
            # Few tokens object, so they start out quiet.
            objections=jnp.where(real, dense("objections", 1)(hidden)[..., 0] - 4, -1e4),
            rules=dense("rules", 2 * self.rules + 1)(nn.gelu(dense("turn", HIDDEN_WIDTH)(pooled))),
        )
