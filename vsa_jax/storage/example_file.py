"""A split's examples on disk, parsed when asked for, so that a large split takes no memory."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import overload

import numpy as np

from vsa_jax.errors import UserError
from vsa_jax.tables.examples import Example


class ExampleFile(Sequence[Example]):
    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            lengths = np.fromiter(map(len, file), np.int64)
        self.starts = lengths.cumsum() - lengths

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[Example]:
        with self.path.open("rb") as file:
            yield from map(self._parse, file)

    @overload
    def __getitem__(self, rows: int) -> Example: ...

    @overload
    def __getitem__(self, rows: slice) -> list[Example]: ...

    def __getitem__(self, rows: int | slice) -> Example | list[Example]:
        if isinstance(rows, slice):
            return [self[row] for row in range(len(self))[rows]]
        with self.path.open("rb") as file:
            file.seek(self.starts[rows])
            return self._parse(file.readline())

    def _parse(self, line: bytes) -> Example:
        try:
            return Example.from_json(json.loads(line))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{self.path} is damaged: {error!r}") from error
