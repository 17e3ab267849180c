"""Keeps passages' states on disk: a round of lessons has 1.4 GB of them."""

from collections.abc import Iterable, Sequence
from typing import IO, Any

import numpy as np

from vsa_jax.recipes.pointing.fit import Labels, Passage


class Shelf(Sequence[Passage]):
    """Over an empty scratch file. It is read, not mapped, so that no page stays in the process."""

    def __init__(self, file: IO[bytes], passages: Iterable[Passage]) -> None:
        self.file = file
        self.places: list[tuple[int, int, Labels]] = []
        for states, labels in passages:
            start = file.tell()
            self.places.append((start, file.write(states.astype(np.float16).tobytes()), labels))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: Any) -> Passage:  # type: ignore[override]
        start, size, labels = self.places[row]
        self.file.seek(start)
        states = np.frombuffer(self.file.read(size), np.float16)
        return Passage(states.reshape(len(labels.tags), -1), labels)
