"""The decoder as it stands before the cross-entropy fine-tune."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from train.linear_stage import LinearFitter
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.answer_code import piece_codes, solution_vectors
from vsa_jax.block.linear_encoder import LinearEncoder
from vsa_jax.block.reader import Reader
from vsa_jax.block.turn_encoder import rms_normalise
from vsa_jax.block.writer import Decoder
from vsa_jax.llama import Llama
from vsa_jax.mesh import to_host
from vsa_jax.problems.prompts import Prompter

SAMPLE = 2000
# In units of the residual stream's RMS: enough to outweigh the state it is mixed with.
PIECE_STRENGTH = 3.0
PIECE_PENALTY = 1e-2


def initial_decoder(
    fitter: LinearFitter,
    reader: Reader,
    llama: Llama,
    prompter: Prompter,
    layer: int,
    progress: Path,
) -> Decoder:
    states = fitter.cache.last("train", layer, slice(SAMPLE))
    scale = jnp.asarray(np.sqrt(np.mean(states**2)))
    if isinstance(reader.encoder, LinearEncoder):
        fit = fitter.decoder(reader.encoder, reader.layer, layer, progress)
        kernel, bias = fit.kernel / scale, fit.bias / scale
    else:
        kernel, bias = _towards_tokens(reader.codebook, llama, prompter), states.mean(0) / scale
    return Decoder(kernel, bias, jnp.ones_like(bias), scale)


def _towards_tokens(
    codebook: Codebook, llama: Llama, prompter: Prompter
) -> Float[Array, "dim width"]:
    """Map each piece's symbol to the direction that raises its token's logit.

    Group symbols occur in no problem vector, so the encoder's outputs say nothing of them.
    From this start even a group that the fine-tune never meets has a chance.
    """
    pieces = prompter.piece_ids()
    symbols = solution_vectors(codebook, "groups", piece_codes(list(pieces)))
    head = llama.unembeddings
    rows = head[np.array(list(pieces.values()))] - head.mean(0, dtype=jnp.float32)
    directions = PIECE_STRENGTH * rms_normalise(jnp.asarray(to_host(rows * llama.norm)))
    gram = jnp.matmul(symbols, symbols.T, precision=FULL_PRECISION)
    weights = jnp.linalg.solve(gram + PIECE_PENALTY * jnp.eye(len(gram)), directions)
    return jnp.matmul(symbols.T, weights, precision=FULL_PRECISION)
