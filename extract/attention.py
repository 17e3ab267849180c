"""Attention over a pack of prompts, which skips the keys that a block of queries cannot see."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from transformers import AttentionInterface

PACKED_ATTENTION = "vsa_jax_packed"
# A GPU prefers few large launches.
QUERIES_PER_BLOCK = {"cpu": 64, "cuda": 1024}


class Queries(NamedTuple):
    """A block of queries, and the keys that any of them sees."""

    keys: Int[Tensor, " key"]
    visible: Bool[Tensor, "query key"]
    distances: Int[Tensor, "query key"]

    def mask(self, sliding_window: int | None) -> Bool[Tensor, "query key"]:
        return self.visible & (self.distances < sliding_window) if sliding_window else self.visible


# Families differ in what they do to a mask on its way down, so ours goes around them.
_blocks: ContextVar[list[Queries]] = ContextVar("blocks")


@contextmanager
def packed_as(
    visible: Bool[Tensor, "slot slot"], positions: Int[Tensor, " slot"]
) -> Iterator[None]:
    blocks, size = [], QUERIES_PER_BLOCK[visible.device.type]
    for rows, places in zip(visible.split(size), positions.split(size), strict=True):
        keys = rows.any(0).nonzero()[:, 0]
        blocks.append(Queries(keys, rows[:, keys], places[:, None] - positions[keys]))
    token = _blocks.set(blocks)
    try:
        yield
    finally:
        _blocks.reset(token)


def packed_attention(
    module: torch.nn.Module,
    query: Float[Tensor, "1 head slot channel"],
    key: Float[Tensor, "1 key_head slot channel"],
    value: Float[Tensor, "1 key_head slot channel"],
    attention_mask: object,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **unused: object,
) -> tuple[Float[Tensor, "1 slot head channel"], None]:
    blocks = _blocks.get()
    # In bfloat16, oneDNN would build a kernel for every number of keys.
    queries = query.float().split([len(block.visible) for block in blocks], dim=2)
    key, value = key.float(), value.float()
    outputs = [
        torch.nn.functional.scaled_dot_product_attention(
            rows,
            key[:, :, block.keys],
            value[:, :, block.keys],
            block.mask(sliding_window),
            scale=scaling,
            enable_gqa=True,
        ).transpose(1, 2)
        for rows, block in zip(queries, blocks, strict=True)
    ]
    return torch.cat(outputs, dim=1).to(query.dtype), None


AttentionInterface.register(PACKED_ATTENTION, packed_attention)
