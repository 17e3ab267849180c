"""The network of the `reason` reader: from each token's state to a few symbols, or none."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

ROLES = ("user", "system", "assistant")
TOKEN_WIDTH = 160
RECURRENT_WIDTH = 96
HIDDEN_WIDTH = 192
LAYERS = 2
DROPOUT = 0.1
# A token yields up to its digits and so many more symbols, as in "$ ( 7 %".
SPARE_FRAMES = 3
BLANK = 0
ECHOES = 10
# So that these few inputs weigh as much as the many channels.
ECHO_GAIN = 10


class Transcript(NamedTuple):
    """Logits."""

    frames: Float[Array, "*member row token frame blank_or_symbol"]
    objections: Float[Array, "*member row token"]
    """That this token makes the message something other than what the symbols say."""
    digits: Float[Array, "*member row token"]
    """That this token holds a digit."""

    def log_no_objection(self) -> Float[Array, "*member row"]:
        return jax.nn.log_sigmoid(-self.objections).sum(-1)


class TwoWayGRU(nn.Module):
    """Both directions in one scan, and the inputs' products outside it.

    Flax's own cell takes six small products a step and direction, which leaves a CPU idle.
    """

    @nn.compact
    def __call__(
        self, inputs: Float[Array, "row token input"], real: Bool[Array, "row token"]
    ) -> Float[Array, "row token output"]:
        def both_ways(forward: Array, backward: Array) -> Array:
            return jnp.stack([forward.swapaxes(0, 1), backward.swapaxes(0, 1)[::-1]], 1)

        drives = jnp.split(nn.Dense(6 * RECURRENT_WIDTH, name="inputs")(inputs), 2, -1)
        start = nn.initializers.lecun_normal(batch_axis=0)
        kernel = self.param("kernel", start, (2, RECURRENT_WIDTH, 3 * RECURRENT_WIDTH))

        def step(state: Array, token: tuple[Array, Array]) -> tuple[Array, Array]:
            drive, is_real = token
            (reset, update, new), own = jnp.split(drive, 3, -1), jnp.split(state @ kernel, 3, -1)
            new = jnp.tanh(new + nn.sigmoid(reset + own[0]) * own[2])
            moved = state + nn.sigmoid(update + own[1]) * (new - state)
            state = jnp.where(is_real[..., None], moved, state)
            return state, state

        empty = jnp.zeros((2, len(inputs), RECURRENT_WIDTH))
        states = jax.lax.scan(step, empty, (both_ways(*drives), both_ways(real, real)))[1]
        return jnp.concatenate([states[:, 0], states[::-1, 1]], -1).swapaxes(0, 1)


def echoes_of_the_end(
    states: Float[Array, "row token width"], lengths: Int[Array, " row"]
) -> Float[Array, "row token echo"]:
    """How like the window's last tokens the tokens up to each place are.

    They show that the label in "Tip = 3 * 4, Tip = " is repeated, whatever its words.
    """
    units = states / (jnp.linalg.norm(states, axis=-1, keepdims=True) + 1e-6)
    last = jnp.maximum(lengths[:, None] - 1 - jnp.arange(ECHOES), 0)
    cosines = units @ jnp.take_along_axis(units, last[..., None], 1).swapaxes(1, 2)
    shifted = (
        jnp.pad(cosines[..., n], ((0, 0), (n, 0)))[:, : units.shape[1]] for n in range(ECHOES)
    )
    return ECHO_GAIN * jnp.stack(list(shifted), -1)


class Transcriber(nn.Module):
    symbols: int
    frames: int
    echoes: bool = False
    training: bool = False

    @nn.compact
    def __call__(
        self,
        states: Float[Array, "row token width"],
        lengths: Int[Array, " row"],
        roles: Int[Array, " row"],
    ) -> Transcript:
        # One mask for all of a row's tokens: on a CPU, drawing more costs as much as the rest.
        dropout = nn.Dropout(DROPOUT, broadcast_dims=(-2,), deterministic=not self.training)
        real = jnp.arange(states.shape[1]) < lengths[:, None]
        inputs = dropout(states)
        if self.echoes:
            inputs = jnp.concatenate([inputs, echoes_of_the_end(states, lengths)], -1)
        tokens = nn.LayerNorm(name="norm")(nn.Dense(TOKEN_WIDTH, name="tokens")(inputs))
        tokens = nn.gelu(tokens + nn.Embed(len(ROLES), TOKEN_WIDTH, name="roles")(roles)[:, None])
        # The model's states know only what came before; a symbol also depends on what follows.
        context = TwoWayGRU(name="context_0")(tokens, real)
        for layer in range(1, LAYERS):
            context += TwoWayGRU(name=f"context_{layer}")(dropout(context), real)
        both = dropout(jnp.concatenate([tokens, context], -1))
        hidden = nn.gelu(nn.Dense(HIDDEN_WIDTH, name="hidden")(both))

        frames = nn.Dense(self.frames * (1 + self.symbols), name="frames")(hidden)
        # Most frames are blank and few tokens object, so they start out that way.
        frames = frames.reshape(*real.shape, self.frames, -1).at[..., BLANK].add(6)
        objections = nn.Dense(1, name="objections")(hidden)[..., 0] - 4
        return Transcript(
            jnp.where(
                real[..., None, None], frames, jnp.zeros(1 + self.symbols).at[BLANK].set(1e4)
            ),
            jnp.where(real, objections, -1e4),
            jnp.where(real, nn.Dense(1, name="digits")(tokens)[..., 0], -1e4),
        )
