"""Keeps passages' states on disk: a round of lessons has 2.5 GB of them."""

from collections.abc import Iterable
from typing import IO

import numpy as np

from vsa_jax.block.states import Window
from vsa_jax.recipes.pointing.passages import Labels, Passage


class Shelf:
    """Over an empty scratch file. It is read, not mapped, so that no page stays in the process."""

    def __init__(self, file: IO[bytes], passages: Iterable[Passage]) -> None:
        self.file, self.edges = file, [0]
        self.labels: list[Labels] = []
        for states, labels in passages:
            file.write(states.astype(np.float16).tobytes())
            self.edges.append(file.tell())
            self.labels.append(labels)

    def states(self, row: int) -> Window:
        start, stop = self.edges[row : row + 2]
        self.file.seek(start)
        states = np.frombuffer(self.file.read(stop - start), np.float16)
        return states.reshape(len(self.labels[row].tags), -1)
