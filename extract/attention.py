"""Attention over a pack of prompts, which skips the keys that a block of queries cannot see."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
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


_attention = partial(torch.nn.functional.scaled_dot_product_attention, enable_gqa=True)


def _capped_attention(
    cap: float,
    query: Float[Tensor, "1 head query channel"],
    key: Float[Tensor, "1 key_head key channel"],
    value: Float[Tensor, "1 key_head key channel"],
    visible: Bool[Tensor, "query key"],
    scale: float | None,
) -> Float[Tensor, "1 head query channel"]:
    """Gemma 2 squashes its scores, which torch's own attention cannot."""
    key, value = (
        part.repeat_interleave(query.shape[1] // key.shape[1], 1) for part in (key, value)
    )
    scores = cap * torch.tanh(query @ key.mT * (scale or query.shape[-1] ** -0.5) / cap)
    return scores.masked_fill(~visible, -torch.inf).softmax(-1) @ value


def packed_attention(
    module: torch.nn.Module,
    query: Float[Tensor, "1 head slot channel"],
    key: Float[Tensor, "1 key_head slot channel"],
    value: Float[Tensor, "1 key_head slot channel"],
    attention_mask: object,
    scaling: float | None = None,
    sliding_window: int | None = None,
    softcap: float | None = None,
    **unused: object,
) -> tuple[Float[Tensor, "1 slot head channel"], None]:
    blocks = _blocks.get()
    # In bfloat16, oneDNN would build a kernel for every number of keys.
    queries = query.float().split([len(block.visible) for block in blocks], dim=2)
    key, value = key.float(), value.float()
    attend = partial(_capped_attention, softcap) if softcap else _attention
    outputs = [
        attend(rows, key[:, :, b.keys], value[:, :, b.keys], b.mask(sliding_window), scale=scaling)
        for rows, b in zip(queries, blocks, strict=True)
    ]
    return torch.cat(outputs, dim=2).transpose(1, 2).contiguous().to(query.dtype), None


AttentionInterface.register(PACKED_ATTENTION, packed_attention)
