"""The texts that a watcher learns from: a run's worked replies, and prompts with no template."""

from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from vsa_jax.block.states import Window
from vsa_jax.recipes.reason.data.labels import label_tokens
from vsa_jax.recipes.reason.data.workings import draw_plain_prompts
from vsa_jax.recipes.reason.watching.labels import Marked, mark
from vsa_jax.recipes.recipe import RunPlain, Training

PLAIN_PROMPTS_A_REPLY = 1.5


class Reply(NamedTuple):
    states: Callable[[], Window]
    tokens: Int[np.ndarray, "token 2"]
    """As `label_tokens` gives them."""
    marked: Marked
    is_plain: bool = False


def worked_replies(training: Training, split: str, layer: int) -> Iterator[Reply]:
    cache = training.cache
    for row, example in enumerate(training.run.examples(split)):
        if example.is_worked:
            tokens = cache.token_labels(split, row)
            yield Reply(partial(cache.turn, split, layer, row), tokens, mark(example, tokens[:, 0]))


def plain_prompts(training: Training, run_plain: RunPlain) -> Iterator[Reply]:
    """The states early in such a prompt are unlike any in a chat, and so unlike the cached ones."""
    size = int(PLAIN_PROMPTS_A_REPLY * training.run.settings.data.worked_size)
    examples = draw_plain_prompts(size, Random(f"{training.seed}/plain"))
    seen = run_plain([example.question for example in examples])
    for example, (states, offsets) in zip(examples, seen, strict=True):
        tokens = label_tokens(example.question, offsets)
        yield Reply(states.view, tokens, mark(example, tokens[:, 0]), is_plain=True)
