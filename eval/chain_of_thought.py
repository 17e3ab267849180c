"""The chain-of-thought baseline (section 5.5): no worked examples, and reasoning in the open."""

import re
from collections.abc import Sequence
from dataclasses import replace

from eval.outcome import Outcome, Stopwatch
from vsa_jax.block.trace import SWITCHED_OFF
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.scoring import score
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Message
from vsa_jax.text.prompts import Prompt

MARKER = "Final Answer:"
SYSTEM_PROMPT = Message(
    "system",
    "You are a math solver. Always explain your reasoning step by step. "
    f'End with "{MARKER}" and the number.',
)
# Reasoning shares no prefix, so the loss takes few rows at a time.
LOSS_BATCH = 4


def asked_to_reason(example: Example) -> Example:
    return replace(example, context=(SYSTEM_PROMPT,))


def before_the_answer(reply: str) -> str:
    """The model's own reasoning, up to where its final answer is due.

    >>> before_the_answer("3 + 4 = 7. **Final answer:** 7")
    '3 + 4 = 7.\\nFinal Answer: '
    """
    markers = list(re.finditer(re.escape(MARKER), reply, re.IGNORECASE))
    reasoning = reply[: markers[-1].start()] if markers else reply
    return reasoning.rstrip("*# \n") + f"\n{MARKER} "


def reason(pipeline: Pipeline, examples: Sequence[Example], max_new_tokens: int) -> list[Outcome]:
    prompter, watch = pipeline.prompter, Stopwatch()
    prompts = [prompter.prompt(example.messages) for example in examples]
    # Reasoning runs over several lines, even where a line break would end a turn.
    requests = [Request(prompt, max_new_tokens, prompter.stop_ids) for prompt in prompts]
    drafts = [Draft(request, prompter) for request in requests]
    with watch.timing("replies"):
        list(Engine(pipeline, len(drafts)).run([Job(d, intervene=False) for d in drafts]))

    reasoned = [(*d.request.prompt.ids, *prompter.ids(before_the_answer(d.text))) for d in drafts]
    answers = [prompter.answer(e.solution).ids[:-1] for e in examples if e.solution is not None]
    after = [Prompt(ids, ()) for ids in reasoned]
    wholes, firsts = (
        score(pipeline, after, replies, intervene=False, batch_size=LOSS_BATCH)
        for replies in (answers, [answer[:1] for answer in answers])
    )
    return [
        Outcome(
            example,
            SWITCHED_OFF,
            fired=False,
            reply=draft.text,
            cut_off=not draft.stopped,
            loss=-whole.log_likelihood,
            first_token_right=first.greedy,
            tokens=len(draft.ids),
            seconds=watch["replies"] / len(examples),
        )
        for example, draft, whole, first in zip(examples, drafts, wholes, firsts, strict=True)
    ]
