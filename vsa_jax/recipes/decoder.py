"""The write step: decode the solution vector, and mix it into the residual stream."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Bool, Float

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.states import FILLER, Edit, Indices, States, rms_normalise
from vsa_jax.recipes.answer_code import AnswerCode, can_spell, piece_codes, solution_vectors
from vsa_jax.text.prompts import END, Answer

Mix = float | Literal["rms"]


class Affine(struct.PyTreeNode):
    kernel: Float[Array, "input output"]
    bias: Float[Array, " output"]

    def __call__(self, inputs: Float[Array, "*batch input"]) -> Float[Array, "*batch output"]:
        return jnp.matmul(inputs, self.kernel, precision=FULL_PRECISION) + self.bias


class Decoder(NamedTuple):
    """A linear map in units of the residual stream's RMS, so one learning rate suits any model."""

    kernel: Float[Array, "dim width"]
    bias: Float[Array, " width"]
    gains: Float[Array, " width"]
    """Used by RMS-norm mixing alone."""
    scale: Float[Array, ""]


@partial(jax.jit, static_argnames="mix")
def write(
    decoder: Decoder,
    states: Float[Array, "token width"],
    solutions: Float[Array, "token dim"],
    active: Bool[np.ndarray | Array, " token"],
    mix: Mix = 0.5,
) -> Float[Array, "token width"]:
    """`mix * decoded + (1 - mix) * state` where active; elsewhere the state, bit for bit."""
    scale = jax.lax.stop_gradient(decoder.scale)
    decoded = scale * (
        jnp.matmul(solutions, decoder.kernel, precision=FULL_PRECISION) + decoder.bias
    )
    if isinstance(mix, str):
        mixed = scale * decoder.gains * rms_normalise(states + decoded)
    else:
        mixed = mix * decoded + (1 - mix) * states
    return jnp.where(active[:, None], mixed, states)


class Writer(struct.PyTreeNode):
    decoders: dict[int, Decoder]
    """By write layer."""
    code: AnswerCode = struct.field(pytree_node=False)
    mix: Mix = struct.field(pytree_node=False)
    single_edit: bool = struct.field(pytree_node=False)
    """Edit the prompt's last token alone, as the paper does."""

    def kept_to(self, pieces: Sequence[str], codebook: Codebook) -> "Writer":
        """It writes these pieces as before. Adam fills every other direction too, which only
        makes a kernel too large to store in low rank."""
        codes = piece_codes([piece for piece in pieces if can_spell(codebook, piece)])
        basis = np.linalg.qr(np.asarray(solution_vectors(codebook, self.code, codes)).T).Q
        decoders = {
            layer: own._replace(kernel=jnp.asarray(basis @ (basis.T @ np.asarray(own.kernel))))
            for layer, own in self.decoders.items()
        }
        return self.replace(decoders=decoders)

    def edit(self, codebook: Codebook, answers: Sequence[Answer | None]) -> Edit:
        """Write each row's answer, a piece at each position. Rows with None are left alone."""
        plans = [answer.pieces if answer else () for answer in answers]
        return self.writing(codebook, lambda row, step: next(iter(plans[row][step:]), None))

    def writing(self, codebook: Codebook, piece_at: Callable[[int, int], str | None]) -> Edit:
        """Write whatever piece is due at each row and step."""

        def due_at(row: int, step: int) -> str | None:
            is_edited = step == 0 if self.single_edit else step > FILLER
            return piece_at(row, step) if is_edited else None

        def apply(decoder: Decoder, states: States, rows: Indices, steps: Indices) -> States:
            due = list(map(due_at, rows.tolist(), steps.tolist()))
            if not any(due):
                return states
            codes = piece_codes([piece or END for piece in due])
            solutions = solution_vectors(codebook, self.code, codes)
            return write(decoder, states, solutions, np.array([*map(bool, due)]), self.mix)

        return {layer: partial(apply, decoder) for layer, decoder in self.decoders.items()}
