"""Each method's worked replies."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from eval.journal import Journal
from eval.worked.calculator import CalculatorDraft
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.runtime.console import log, track
from vsa_jax.runtime.hardware import release_freed_memory
from vsa_jax.tables.examples import Example

# An interrupted benchmark loses at most so many batches' worth of replies.
BATCHES_A_SAVE = 5


class Worked(NamedTuple):
    text: str
    cut_off: bool
    spans: Sequence[Sequence[int]]
    """Where each number stands that the block or the calculator wrote."""
    expressions: Sequence[str | None]
    whole_turn: bool


class Worker(NamedTuple):
    pipeline: Pipeline
    journal: Journal
    batch_size: int

    def replies(
        self, method: str, name: str, examples: Sequence[Example], max_new_tokens: int
    ) -> list[Worked]:
        pipeline, requests, found = self.pipeline, [], []
        for example in examples:
            prompt = pipeline.prompter.prompt(example.messages)
            pipeline.require_room(prompt, example.question, max_new_tokens)
            requests.append(pipeline.request(prompt, max_new_tokens))
        for start in range(0, len(requests), size := self.batch_size * BATCHES_A_SAVE):
            log(f"{method} on {name}: {start} of {len(requests)} are done.")
            work = partial(self._run, method, requests[start : start + size])
            found += self.journal.once(f"{method} {name} {start}", work)
        return [Worked(*fields) for fields in found]

    def _run(self, method: str, requests: Sequence[Request]) -> list[Any]:
        release_freed_memory()
        draft = CalculatorDraft if method == "calculator" else Draft
        jobs = [Job(draft(r, self.pipeline.prompter), intervene=method == "ns") for r in requests]
        for _ in track(Engine(self.pipeline, self.batch_size).run(jobs), "Working", len(jobs)):
            pass
        return [_worked(job) for job in jobs]


def _worked(job: Job) -> Worked:
    reply = job.reply
    spans = [(trace.start or 0, trace.end or 0) for trace in reply.traces]
    expressions = [trace.expression for trace in reply.traces]
    if isinstance(job.draft, CalculatorDraft):
        spans = [span for span in job.draft.spans if span[1] <= len(reply.text)]
        expressions = [*job.draft.expressions[: len(spans)]]
    return Worked(reply.text, reply.cut_off, spans, expressions, reply.trace.fired)
