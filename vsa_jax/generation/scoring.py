"""The likelihood of given replies, with the block acting as it would while they were written."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from vsa_jax.block.states import FILLER, Edit, Indices, States
from vsa_jax.block.watch import Watch
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.hosts.host import require_room
from vsa_jax.runtime.mesh import to_host
from vsa_jax.text.prompts import Prompt

# Each scored token takes a row of logits.
MOST_SCORED_TOKENS = 1024


class Score(NamedTuple):
    log_likelihood: float
    greedy: bool
    """Whether greedy decoding would write the reply."""


def score(
    pipeline: Pipeline,
    prompts: Sequence[Prompt],
    replies: Sequence[Sequence[int]],
    intervene: bool = True,
    in_reply: bool = True,
    batch_size: int = 16,
) -> list[Score]:
    """Every reply needs at least one token."""
    for prompt, reply in zip(prompts, replies, strict=True):
        require_room(pipeline.host.max_positions, len(prompt.ids) - 1 + len(reply))
    scores: dict[int, Score] = {}
    for batch in _batches(prompts, replies, batch_size):
        asked, given = [prompts[n] for n in batch], [tuple(replies[n]) for n in batch]
        prefill = pipeline.prefill(asked)
        watch = Watch(pipeline.block, pipeline.prompter.answer)
        if intervene:
            views = pipeline.views(asked, prefill)
            for row, trace in enumerate(pipeline.block.observe(views)):
                watch.open(row, views[row], trace, in_reply)
        edit = _without_padding(watch.edit, [len(reply) for reply in given])
        losses, greedy = map(to_host, prefill.force(given).judge(edit))
        scores |= {n: Score(-float(losses[row]), bool(greedy[row])) for row, n in enumerate(batch)}
    return [scores[n] for n in range(len(prompts))]


def _batches(
    prompts: Sequence[Prompt], replies: Sequence[Sequence[int]], size: int
) -> Iterator[Sequence[int]]:
    for group in plan(prompts, size):
        rows = max(1, MOST_SCORED_TOKENS // max(len(replies[n]) for n in group))
        yield from (group[start : start + rows] for start in range(0, len(group), rows))


def _without_padding(edit: Edit, lengths: Sequence[int]) -> Edit:
    """Hosts pad with steps past a reply's end, or with repeats, which a watch takes as real."""

    def apply(layer: int, states: States, rows: Indices, steps: Indices) -> States:
        _, firsts = np.unique(np.stack([rows, steps]), axis=1, return_index=True)
        real = np.isin(np.arange(len(rows)), firsts) & (steps < np.array(lengths)[rows])
        return edit[layer](states, np.where(real, rows, FILLER), np.where(real, steps, FILLER))

    return {layer: partial(apply, layer) for layer in edit}
