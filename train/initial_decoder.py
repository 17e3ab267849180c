"""The decoder as it stands before the cross-entropy fine-tune."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from train.stage import Workspace
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.reader import Reader
from vsa_jax.block.states import rms_normalise
from vsa_jax.recipes.answer_code import can_spell, piece_codes, solution_vectors
from vsa_jax.recipes.decoder import Decoder
from vsa_jax.recipes.recipe import Training

CACHED_SAMPLE = 2000
FRESH_SAMPLE = 16
# In units of the residual stream's RMS: enough to outweigh the state it is mixed with.
PIECE_STRENGTH = 3.0
PIECE_PENALTY = 1e-2


def initial_decoder(
    workspace: Workspace, training: Training, reader: Reader, layer: int, progress: Path
) -> Decoder:
    fit = workspace.recipe.fitted_decoder(training, reader, layer, progress)
    if fit:
        states = workspace.cache.last("train", layer, slice(CACHED_SAMPLE))
    else:
        states = _last_states(workspace, layer)
    scale = jnp.asarray(np.sqrt(np.mean(states**2)))
    if fit:
        kernel, bias = fit.kernel / scale, fit.bias / scale
    else:
        kernel, bias = _towards_tokens(workspace, reader.codebook), states.mean(0) / scale
    return Decoder(kernel, bias, jnp.ones_like(bias), scale)


def _last_states(workspace: Workspace, layer: int) -> Float[np.ndarray, "row width"]:
    """Of a few prompts, run afresh, so that the write layer need not be cached."""
    examples = workspace.run.examples("train")[:FRESH_SAMPLE]
    prompts = [workspace.files.prompter.prompt(example.messages).ids for example in examples]
    prefill = workspace.host.prefill(prompts, [layer], layer)
    return np.stack([prefill.states(layer, row)[-1] for row in range(len(prompts))])


def _towards_tokens(workspace: Workspace, codebook: Codebook) -> Float[Array, "dim width"]:
    """Map each piece's symbol to the direction that raises its token's logit.

    Group symbols occur in no problem vector, so the encoder's outputs say nothing of them.
    From this start even a group that the fine-tune never meets has a chance.
    """
    tokens = workspace.files.prompter.piece_ids()
    pieces = [piece for piece in tokens if can_spell(codebook, piece)]
    symbols = solution_vectors(codebook, "groups", piece_codes(pieces))
    return kernel_for(symbols, token_directions(workspace, [tokens[piece] for piece in pieces]))


def token_directions(workspace: Workspace, tokens: list[int]) -> Float[Array, "piece width"]:
    return PIECE_STRENGTH * rms_normalise(jnp.asarray(workspace.host.token_directions(tokens)))


def kernel_for(
    symbols: Float[Array, "piece dim"], outputs: Float[Array, "piece width"]
) -> Float[Array, "dim width"]:
    """The smallest linear map that takes each symbol to its output."""
    gram = jnp.matmul(symbols, symbols.T, precision=FULL_PRECISION)
    weights = jnp.linalg.solve(gram + PIECE_PENALTY * jnp.eye(len(gram)), outputs)
    return jnp.matmul(symbols.T, weights, precision=FULL_PRECISION)
