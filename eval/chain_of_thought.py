"""The chain-of-thought baseline (section 5.5): no worked examples, and reasoning in the open."""

import re
from collections.abc import Sequence
from dataclasses import replace

from eval.outcome import Outcome, Stopwatch
from vsa_jax.block.trace import SWITCHED_OFF
from vsa_jax.generation.loop import Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.runtime.mesh import to_host
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Message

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
    host, prompter, watch = pipeline.host, pipeline.prompter, Stopwatch()
    prompts = [prompter.prompt(example.messages) for example in examples]
    # Reasoning runs over several lines, even where a line break would end a turn.
    requests = [Request(prompt, max_new_tokens, prompter.stop_ids) for prompt in prompts]
    with watch.timing("replies"):
        drafts = pipeline.reply(host.prefill([p.ids for p in prompts]), requests, {})

    reasoned = [(*d.request.prompt.ids, *prompter.ids(before_the_answer(d.text))) for d in drafts]
    answers = [prompter.answer(e.solution).ids[:-1] for e in examples if e.solution is not None]
    losses: list[float] = []
    firsts_right: list[bool] = []
    for start in range(0, len(examples), LOSS_BATCH):
        rows = slice(start, start + LOSS_BATCH)
        prefill, firsts = host.prefill(reasoned[rows]), [answer[:1] for answer in answers[rows]]
        losses += to_host(prefill.force(answers[rows]).judge({})[0]).tolist()
        firsts_right += to_host(prefill.force(firsts).judge({})[1]).tolist()
    return [
        Outcome(
            example,
            SWITCHED_OFF,
            fired=False,
            reply=draft.text,
            cut_off=not draft.stopped,
            loss=loss,
            first_token_right=first_right,
            tokens=len(draft.ids),
            seconds=watch["replies"] / len(examples),
        )
        for example, draft, loss, first_right in zip(
            examples, drafts, losses, firsts_right, strict=True
        )
    ]
