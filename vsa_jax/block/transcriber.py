"""The network of the `reason` reader: from each token's state to a few symbols, or none."""

from typing import NamedTuple

from jaxtyping import Float, Int

from vsa_jax.block.network import (
    Dropout,
    dense,
    gelu,
    layer_norm,
    log_sigmoid,
    no_dropout,
    two_way_gru,
)
from vsa_jax.runtime.arrays import AnyArray, Tree, namespace

ROLES = ("user", "system", "assistant")
LAYERS = 2
BLANK = 0
ECHOES = 10
# So that these few inputs weigh as much as the many channels.
ECHO_GAIN = 10


class Transcript(NamedTuple):
    """Logits."""

    frames: Float[AnyArray, "*batch token frame blank_or_symbol"]
    objections: Float[AnyArray, "*batch token"]
    """That this token makes the message something other than what the symbols say."""
    digits: Float[AnyArray, "*batch token"]
    """That this token holds a digit."""

    def log_no_objection(self) -> Float[AnyArray, "..."]:
        return log_sigmoid(-self.objections).sum(-1)


def echoes_of_the_end(
    states: Float[AnyArray, "row token width"], lengths: Int[AnyArray, " row"]
) -> Float[AnyArray, "row token echo"]:
    """How like the window's last tokens the tokens up to each place are.

    They show that the label in "Tip = 3 * 4, Tip = " is repeated, whatever its words.
    """
    xp = namespace(states)
    units = states / (xp.linalg.norm(states, axis=-1, keepdims=True) + 1e-6)
    last = xp.maximum(lengths[:, None] - 1 - xp.arange(ECHOES), 0)
    cosines = units @ units[xp.arange(len(units))[:, None], last].swapaxes(1, 2)
    padded = xp.pad(cosines, ((0, 0), (ECHOES, 0), (0, 0)))
    shifted = [padded[:, ECHOES - n :, n][:, : units.shape[1]] for n in range(ECHOES)]
    return ECHO_GAIN * xp.stack(shifted, -1)


def transcribe(
    member: Tree,
    states: Float[AnyArray, "row token width"],
    lengths: Int[AnyArray, " row"],
    roles: Int[AnyArray, " row"],
    frames: int,
    echoes: bool = False,
    dropout: Dropout = no_dropout,
) -> Transcript:
    """From standardised states. `member` may be several, stacked along a first axis."""
    xp, weights = namespace(states), member["params"]
    real = xp.arange(states.shape[1]) < lengths[:, None]
    inputs = dropout(states)
    if echoes:
        inputs = xp.concatenate([inputs, echoes_of_the_end(states, lengths)], -1)
    tokens = layer_norm(weights["norm"], dense(weights["tokens"], inputs))
    tokens = gelu(tokens + xp.take(weights["roles"]["embedding"], roles, -2)[..., None, :])
    # The model's states know only what came before; a symbol also depends on what follows.
    context = two_way_gru(weights["context_0"], tokens, real)
    for layer in range(1, LAYERS):
        context = context + two_way_gru(weights[f"context_{layer}"], dropout(context), real)
    hidden = gelu(dense(weights["hidden"], dropout(xp.concatenate([tokens, context], -1))))

    logits = dense(weights["frames"], hidden).reshape(*hidden.shape[:-1], frames, -1)
    blank = (xp.arange(logits.shape[-1]) == BLANK).astype(logits.dtype)
    # Most frames are blank and few tokens object, so they start out that way.
    return Transcript(
        xp.where(real[..., None, None], logits + 6 * blank, 1e4 * blank),
        xp.where(real, dense(weights["objections"], hidden)[..., 0] - 4, -1e4),
        xp.where(real, dense(weights["digits"], tokens)[..., 0], -1e4),
    )
