"""Attention over a pack of prompts, which skips the keys that a block of queries cannot see."""

from typing import NamedTuple

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from transformers import AttentionInterface

PACKED_ATTENTION = "vsa_jax_packed"
# A GPU prefers few large launches.
QUERIES_PER_BLOCK = {"cpu": 64, "cuda": 1024}


class Block(NamedTuple):
    keys: Int[Tensor, " key"]
    visible: Bool[Tensor, "query key"]


def visible_blocks(visible: Bool[Tensor, "slot slot"]) -> list[Block]:
    blocks = []
    for rows in visible.split(QUERIES_PER_BLOCK[visible.device.type]):
        keys = rows.any(0).nonzero()[:, 0]
        blocks.append(Block(keys, rows[:, keys]))
    return blocks


def packed_attention(
    module: torch.nn.Module,
    query: Float[Tensor, "1 head slot channel"],
    key: Float[Tensor, "1 key_head slot channel"],
    value: Float[Tensor, "1 key_head slot channel"],
    attention_mask: list[Block],
    **unused: object,
) -> tuple[Float[Tensor, "1 slot head channel"], None]:
    # In bfloat16, oneDNN would build a kernel for every number of keys.
    queries = query.float().split([len(block.visible) for block in attention_mask], dim=2)
    key, value = key.float(), value.float()
    outputs = [
        torch.nn.functional.scaled_dot_product_attention(
            rows, key[:, :, block.keys], value[:, :, block.keys], block.visible, enable_gqa=True
        ).transpose(1, 2)
        for rows, block in zip(queries, attention_mask, strict=True)
    ]
    return torch.cat(outputs, dim=1).to(query.dtype), None


AttentionInterface.register(PACKED_ATTENTION, packed_attention)
