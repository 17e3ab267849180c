"""Solution vectors: the part of the answer that the next token spells, as a VSA vector."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import bind, power
from vsa_jax.text.prompts import END, GROUP_DIGITS

AnswerCode = Literal["digits", "groups"]
# A codebook from before format 3 lacks the point.
MARKS = {END: "end", "-": "minus", ".": "point", ",": "comma"}
ABSENT = -1


def piece_codes(pieces: Sequence[str]) -> Int[np.ndarray, "piece code"]:
    """A row for each piece: its digits from the right, then its mark."""
    codes = np.full((len(pieces), GROUP_DIGITS + 1), ABSENT, np.int32)
    for code, piece in zip(codes, pieces, strict=True):
        if piece in MARKS:
            code[-1] = list(MARKS).index(piece)
        else:
            code[: len(piece)] = [int(digit) for digit in reversed(piece)]
    return codes


@partial(jax.jit, static_argnames="code")
def solution_vectors(
    codebook: Codebook, code: AnswerCode, codes: Int[np.ndarray | Array, "piece code"]
) -> Float[Array, "piece dim"]:
    """`digits` bundles a group's digits, as the paper does; `groups` binds them into one symbol.

    A linear decoder cannot pick one of 1,000 tokens from a sum of three digits, but can from
    symbols that are nearly orthogonal.
    """
    bases, digits, mark = codebook.bases, codes[:, :-1], codes[:, -1]
    if code == "digits":
        places = bind(bases["operand_0"], power(bases["place"], jnp.arange(GROUP_DIGITS) + 1))
        terms = bind(places, power(bases["digit"], digits))
        number = jnp.sum(terms, axis=1, where=(digits != ABSENT)[..., None])
    else:
        number = bases["operand_0"]
        for place in range(GROUP_DIGITS):
            number = bind(number, power(bases[f"group_{place}"], digits[:, place] - ABSENT))
    if "point" in bases:  # a bound pair is as good as a new symbol, and every codebook has one
        bases = bases | {"comma": bind(bases["point"], bases["minus"])}
    marks = jnp.stack([bases[name] for name in MARKS.values() if name in bases])
    return jnp.where((mark == ABSENT)[:, None], number, marks[mark])


def can_spell(codebook: Codebook, piece: str) -> bool:
    return piece not in (".", ",") or "point" in codebook.bases
