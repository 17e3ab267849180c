"""A stock transformers model that runs each prefix of its prompts once, as a skilled user would."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import Any

import numpy as np
import torch
from transformers import DynamicCache, PreTrainedModel

from vsa_jax.hosts.torch.host import Past
from vsa_jax.text.packing import Tokens, shared_length

# Prompts are a family if they share so many more tokens than all do.
FAMILY_TOKENS = 16


def extended(past: Past, rows: Sequence[Tokens]) -> dict[str, Any]:
    """The model's inputs for each row's next tokens, padded on the left."""
    longest = max(map(len, rows))
    ids = np.array([(-1,) * (longest - len(row)) + tuple(row) for row in rows])
    return past.extend(ids.clip(0), ids >= 0)


@torch.no_grad()
def shared_past(model: PreTrainedModel, prompts: Sequence[Tokens]) -> tuple[Past, list[Tokens]]:
    """A KV cache with a row for each prompt, and what is left of each: at least its last token.

    The start of all the prompts is run first, and then the rest of each family's prefix.
    """

    def common(rows: Sequence[int]) -> int:
        return min(shared_length(prompts[rows[0]], prompts[row][:-1]) for row in rows)

    order = sorted(range(len(prompts)), key=prompts.__getitem__)
    start = common(order)
    breaks = [0, *(common(pair) < start + FAMILY_TOKENS for pair in pairwise(order))]
    family_of = dict(zip(order, np.cumsum(breaks).tolist(), strict=True))
    families = [list(rows) for _, rows in groupby(order, family_of.get)]
    ends = [common(rows) for rows in families]

    past = Past(model, DynamicCache(), torch.zeros((1, 0), dtype=torch.long, device=model.device))
    model.model(**extended(past, [prompts[0][:start]]))
    past.select([0] * len(families))
    if max(ends) > start:
        middles = [prompts[rows[0]][start:end] for rows, end in zip(families, ends, strict=True)]
        model.model(**extended(past, middles))
    past.select([family_of[row] for row in range(len(prompts))])
    return past, [prompt[ends[family_of[row]] :] for row, prompt in enumerate(prompts)]
