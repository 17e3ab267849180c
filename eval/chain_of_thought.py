"""The chain-of-thought baseline (section 5.5): no worked examples, and reasoning in the open."""

import re
from collections.abc import Sequence
from dataclasses import replace

from eval.outcome import Outcome, Stopwatch
from vsa_jax.block.gate import SWITCHED_OFF
from vsa_jax.llama import Continuation, prefill
from vsa_jax.mesh import to_host
from vsa_jax.pipeline import Pipeline
from vsa_jax.problems.examples import Example, Message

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
    llama, prompter, watch = pipeline.llama, pipeline.prompter, Stopwatch()
    prompts = [prompter.prompt(example.messages).ids for example in examples]
    with watch.timing("replies"):
        prefilled = prefill(llama, prompts)
        replies = pipeline.reply(prefilled, {}, max_new_tokens, reasoning=True)

    texts = [prompter.text(ids) for ids in replies]
    reasoned = [
        (*prompt, *prompter.ids(before_the_answer(text)))
        for prompt, text in zip(prompts, texts, strict=True)
    ]
    answers = [prompter.answer(e.solution).ids[:-1] for e in examples if e.solution is not None]
    losses: list[float] = []
    for start in range(0, len(examples), LOSS_BATCH):
        rows = slice(start, start + LOSS_BATCH)
        forced = Continuation.create(llama, prefill(llama, reasoned[rows]), answers[rows])
        losses += to_host(forced.judge(llama, {})[0]).tolist()
    return [
        Outcome(
            example,
            SWITCHED_OFF,
            fired=False,
            reply=text,
            cut_off=ids[-1] not in prompter.own_stop_ids,
            loss=loss,
            tokens=len(ids),
            seconds=watch["replies"] / len(examples),
        )
        for example, text, ids, loss in zip(examples, texts, replies, losses, strict=True)
    ]
