"""The text of each token, decoded only if it is asked for."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream


class Pieces(Sequence[str]):
    """Joined, they are the text. A character that is split over tokens goes to the last."""

    def __init__(self, tokenizer: Tokenizer, ids: Sequence[int]) -> None:
        self._tokenizer, self._ids = tokenizer, ids

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, index: Any) -> Any:
        return self._decoded[index]

    @cached_property
    def _decoded(self) -> list[str]:
        stream = DecodeStream(skip_special_tokens=False)
        return [stream.step(self._tokenizer, token) or "" for token in self._ids]
