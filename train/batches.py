"""The order in which the fine-tune meets its examples."""

import zlib
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from jaxtyping import Int

from vsa_jax.errors import UserError
from vsa_jax.tables.examples import Example
from vsa_jax.text.packing import Tokens
from vsa_jax.text.prompts import Answer, Prompter

# So many examples in a row share a prefix, which is then computed once for all of them.
SHARED_RUN = 8


class Answerable:
    """The rows of a split that hold a problem with an answer. The examples stay on disk."""

    def __init__(self, examples: Sequence[Example], prompter: Prompter) -> None:
        self.examples, self.prompter = examples, prompter
        found = (
            (row, zlib.crc32(repr(example.context).encode()))
            for row, example in enumerate(examples)
            if (example.problem or example.symbols) and example.solution is not None
        )
        self.rows, self.prefixes = np.fromiter(found, (np.int64, 2)).T
        if not len(self.rows):
            raise UserError("A split holds no problem with an answer. Extract a larger one.")

    def __len__(self) -> int:
        return len(self.rows)

    def in_order(self, size: int, limit: int) -> list[Int[np.ndarray, " row"]]:
        return _chunks(self._by_prefix(np.arange(len(self))[:limit]), size)

    def shuffled(self, size: int, seed: int) -> Iterator[Int[np.ndarray, " row"]]:
        """Batches, epoch after epoch."""
        rng = np.random.default_rng(abs(seed))
        while True:
            order = rng.permutation(len(self))
            order = order[np.argsort(self.prefixes[order], kind="stable")]
            families = np.split(self.rows[order], np.flatnonzero(np.diff(self.prefixes[order])) + 1)
            runs = [run for family in families for run in _runs(family)]
            yield from _chunks(np.concatenate([runs[n] for n in rng.permutation(len(runs))]), size)

    def encode(self, rows: Iterable[int]) -> tuple[list[Tokens], list[Answer]]:
        examples = [self.examples[row] for row in rows]
        return (
            [self.prompter.prompt(example.messages).ids for example in examples],
            [self.prompter.answer(e.solution) for e in examples if e.solution is not None],
        )

    def _by_prefix(self, indices: Int[np.ndarray, " row"]) -> Int[np.ndarray, " row"]:
        return self.rows[indices[np.argsort(self.prefixes[indices], kind="stable")]]


def _runs(rows: Int[np.ndarray, " row"]) -> list[Int[np.ndarray, " _"]]:
    return np.array_split(rows, max(1, round(len(rows) / SHARED_RUN)))


def _chunks(rows: Int[np.ndarray, " row"], size: int) -> list[Int[np.ndarray, " _"]]:
    return [rows[start : start + size] for start in range(0, len(rows), size)]
