"""Named symbols, and problems as vectors (the paper's equation 3).

    vector = sum(operand_i * place^(p + 1) * digit^d) + problem_type * rule

where `*` binds. A negative operand adds `operand_i * minus`.
"""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct
from jaxtyping import Array, Float

from vsa_jax.algebra.hrr import FULL_PRECISION, bind, power, unitary
from vsa_jax.symbolic.rules import PAPER_RULES, Problem

DIMENSION = 2048
BASE_NAMES = (
    *("digit", "place", "minus", "operand_0", "operand_1", "problem_type"),
    *("end", "space", "point", "group_0", "group_1", "group_2"),
)


class Slots(NamedTuple):
    """A weight, or a similarity, for each symbol in each slot of a problem."""

    digits: Float[Array, "*batch operand place digit"]
    """Place 0 is the ones."""
    minus: Float[Array, "*batch operand"]
    rules: Float[Array, "*batch rule"]

    def flat(self) -> Float[Array, "*batch atom"]:
        digits = self.digits.reshape(*self.minus.shape[:-1], -1)
        return jnp.concatenate([digits, self.minus, self.rules], -1)

    def first_rows(self, count: int) -> "Slots":
        """Cut on the host, as a cut on the device would compile for each count."""
        return jax.tree.map(lambda part: np.asarray(part)[:count], self)

    def cleaned(self) -> "Slots":
        """Weight 1 on the most similar symbol of each slot."""
        return Slots(
            jax.nn.one_hot(self.digits.argmax(-1), 10),
            (self.minus > 0.5).astype(jnp.float32),
            jax.nn.one_hot(self.rules.argmax(-1), self.rules.shape[-1]),
        )


class Codebook(struct.PyTreeNode):
    """Unitary base vectors, from which every other symbol is made by binding.

    >>> codebook = Codebook.create()
    >>> codebook.decode(codebook.encode([Problem("modulo", 842, 910)]))
    [Problem(rule='modulo', x=842, y=910)]
    """

    bases: dict[str, Float[Array, " dim"]]
    rules: tuple[str, ...] = struct.field(pytree_node=False)
    places: int = struct.field(pytree_node=False)

    @classmethod
    def create(
        cls,
        rules: Sequence[str] = PAPER_RULES,
        places: int = 3,
        seed: int = 0,
        dimension: int = DIMENSION,
    ) -> "Codebook":
        """Each symbol comes from the seed and its own name, so a new one moves no other."""
        key = jax.random.key(seed)
        bases = {
            name: unitary(jax.random.fold_in(key, zlib.crc32(name.encode())), (dimension,))
            for name in (*BASE_NAMES, *(f"rule_{rule}" for rule in rules))
        }
        return cls(bases, tuple(rules), places)

    @property
    def dimension(self) -> int:
        return len(self.bases["digit"])

    def encode(self, problems: Sequence[Problem]) -> Float[Array, "problem dim"]:
        return self.bundle(self.slots(problems))

    def decode(self, vectors: Float[Array, "problem dim"]) -> list[Problem]:
        return self.problems(self.query(vectors))

    @jax.jit
    def atoms(self) -> Slots:
        """The bound vector of each symbol in each slot, along a leading axis of size dim."""
        bases = self.bases
        operands = jnp.stack([bases["operand_0"], bases["operand_1"]])
        places = bind(operands[:, None], power(bases["place"], jnp.arange(self.places) + 1))
        digits = bind(places[:, :, None], power(bases["digit"], jnp.arange(10)))
        rules = jnp.stack([bases[f"rule_{rule}"] for rule in self.rules])
        parts = digits, bind(operands, bases["minus"]), bind(bases["problem_type"], rules)
        return Slots(*(jnp.moveaxis(part, -1, 0) for part in parts))

    @jax.jit
    def bundle(self, weights: Slots) -> Float[Array, "*batch dim"]:
        return jnp.matmul(weights.flat(), self.atoms().flat().T, precision=FULL_PRECISION)

    @jax.jit
    def query(self, vectors: Float[Array, "*batch dim"]) -> Slots:
        """Unbind each slot's role and compare with each symbol (equation 6).

        That equals one dot product with the role and symbol bound together.
        """
        atoms = self.atoms()
        return Slots(*(jnp.tensordot(vectors, a, 1, precision=FULL_PRECISION) for a in atoms))

    @jax.jit
    def query_without_crosstalk(self, vectors: Float[Array, "*batch dim"]) -> Slots:
        """Query again with the decoded problem taken out, and add it back.

        24 bundled digits blur each similarity by about 0.1, too much to measure confidence.
        """
        decoded = self.query(vectors).cleaned()
        rest = self.query(vectors - self.bundle(decoded))
        return Slots(*map(jnp.add, decoded, rest))

    def slots(self, problems: Sequence[Problem]) -> Slots:
        """Operands reach the device as digits, since its integers would wrap."""
        digits = np.zeros((len(problems), 2, self.places), np.int32)
        for row, problem in zip(digits, problems, strict=True):
            if problem.rule not in self.rules:
                raise ValueError(f"The codebook has no rule {problem.rule!r}.")
            if max(abs(problem.x), abs(problem.y)) >= 10**self.places:
                raise ValueError(f"{problem} does not fit the codebook's {self.places} places.")
            row[:] = [
                [abs(operand) // 10**place % 10 for place in range(self.places)]
                for operand in (problem.x, problem.y)
            ]
        rules = np.array([self.rules.index(problem.rule) for problem in problems])
        minus = np.array([(problem.x < 0, problem.y < 0) for problem in problems], np.float32)
        return Slots(
            jax.nn.one_hot(digits, 10), jnp.asarray(minus), jax.nn.one_hot(rules, len(self.rules))
        )

    def problems(self, similarities: Slots) -> list[Problem]:
        """Clean up each slot, and gather the digits into exact integers."""
        digits, minus, rules = map(np.asarray, similarities)
        problems = []
        for row, signs, rule in zip(digits.argmax(-1), minus > 0.5, rules.argmax(-1), strict=True):
            x, y = (
                (-1 if negative else 1) * int("".join(map(str, operand[::-1])))
                for operand, negative in zip(row, signs, strict=True)
            )
            problems.append(Problem(self.rules[rule], x, y))
        return problems
