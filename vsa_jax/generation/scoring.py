"""The likelihood of given replies, with the block acting as it would while they were written."""

from collections.abc import Sequence
from typing import NamedTuple

from vsa_jax.block.network import log_softmax
from vsa_jax.block.watch import Watch
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.hosts.host import Feed, require_room
from vsa_jax.text.prompts import Prompt

# Each token of a pass takes a row of logits.
TOKENS_A_PASS = 256


class Score(NamedTuple):
    log_likelihood: float
    """Minus infinity if the block would steer to another token."""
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
    for batch in plan(prompts, min(batch_size, TOKENS_A_PASS)):
        asked, given = [prompts[n] for n in batch], [replies[n] for n in batch]
        scores.update(zip(batch, _score(pipeline, asked, given, intervene, in_reply), strict=True))
    return [scores[n] for n in range(len(prompts))]


def _score(
    pipeline: Pipeline,
    prompts: Sequence[Prompt],
    replies: Sequence[Sequence[int]],
    intervene: bool,
    in_reply: bool,
) -> list[Score]:
    prefill, watch = pipeline.prefill(prompts), Watch(pipeline.block, pipeline.prompter)
    if intervene:
        views = pipeline.views(prompts, prefill)
        for row, trace in enumerate(pipeline.block.observe(views)):
            watch.open(row, prompts[row].ids, views[row], trace, in_reply)
    inputs = {row: [prompts[row].ids[-1], *reply[:-1]] for row, reply in enumerate(replies)}
    running, scores, start = pipeline.host.replies(), [Score(0.0, True)] * len(replies), 0
    running.join(prefill, {row: row for row in inputs})
    while inputs:
        stop = start + TOKENS_A_PASS // len(inputs)
        feeds = {row: Feed(start, tokens[start:stop]) for row, tokens in inputs.items()}
        for row, each in running.step(feeds, watch.edit).items():
            for step, logits in enumerate(each, start):
                steer, token = watch.steer(row, replies[row][:step]), replies[row][step]
                chances = log_softmax(steer.applied(logits) if steer else logits)
                total, greedy = scores[row]
                is_likeliest = int(chances.argmax()) == token
                scores[row] = Score(total + float(chances[token]), greedy and is_likeliest)
            if len(inputs[row]) <= stop:
                running.leave(row)
                del inputs[row]
        start = stop
    return scores
