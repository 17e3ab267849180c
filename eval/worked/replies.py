"""Each method's worked replies."""

import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from eval.journal import Journal
from eval.worked.calculator import CalculatorDraft
from eval.worked.tool_use import ToolChat, required_call
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.runtime.console import log, track
from vsa_jax.runtime.hardware import release_freed_memory
from vsa_jax.tables.examples import Example
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.prompts import Prompt

# An interrupted benchmark loses at most so many batches' worth of replies.
BATCHES_A_SAVE = 5


class Worked(NamedTuple):
    text: str
    cut_off: bool
    spans: Sequence[Sequence[int]]
    """Where each number stands that the block or the calculator wrote."""
    expressions: Sequence[str | None]
    whole_turn: bool
    tokens: int = 0
    seconds: float = 0.0
    """Its share of its batch's time."""


class Worker(NamedTuple):
    pipeline: Pipeline
    journal: Journal
    batch_size: int
    think: bool | None = None

    def replies(
        self, method: str, name: str, examples: Sequence[Example], max_new_tokens: int
    ) -> list[Worked]:
        found = []
        for example in examples:
            self.pipeline.require_room(self._prompt(example), example.question, max_new_tokens)
        for start in range(0, len(examples), size := self.batch_size * BATCHES_A_SAVE):
            log(f"{method} on {name}: {start} of {len(examples)} are done.")
            work = partial(self._timed, method, examples[start : start + size], max_new_tokens)
            found += self.journal.once(f"{method} {name} {start}", work)
        return [Worked(*fields) for fields in found]

    def _prompt(self, example: Example) -> Prompt:
        return self.pipeline.prompter.prompt(example.messages, thinking(self.think))

    def _forget_prompts(self) -> None:
        """What is cached changes a reply's rounding, and its time. So every method starts alike."""
        self.pipeline.recent.clear()
        if stores := getattr(self.pipeline.host, "store", None):  # llama.cpp's
            stores.cache_clear()

    def _timed(self, method: str, examples: Sequence[Example], tokens: int) -> list[Worked]:
        self._forget_prompts()
        release_freed_memory()
        run = self._with_tools if method == "tools" else partial(self._in_one_turn, method)
        started, replies = time.perf_counter(), run(examples, tokens)
        seconds = (time.perf_counter() - started) / len(replies)
        return [reply._replace(seconds=seconds) for reply in replies]

    def _in_one_turn(self, method: str, examples: Sequence[Example], tokens: int) -> list[Worked]:
        pipeline, draft = self.pipeline, CalculatorDraft if method == "calculator" else Draft
        requests = (pipeline.request(self._prompt(example), tokens) for example in examples)
        jobs = [Job(draft(r, pipeline.prompter), intervene=method == "ns") for r in requests]
        for _ in track(Engine(pipeline, self.batch_size).run(jobs), "Working", len(jobs)):
            pass
        return [_worked(job) for job in jobs]

    def _with_tools(self, examples: Sequence[Example], tokens: int) -> list[Worked]:
        chats = [ToolChat(self.pipeline, e.messages, tokens, self.think) for e in examples]
        engine, call = Engine(self.pipeline, self.batch_size), required_call(self.pipeline.prompter)
        by_job = {chat.first_job(call): chat for chat in chats}

        def finished() -> Iterator[Job]:
            for job in engine.run([*by_job]):
                if following := by_job[job].next_job():
                    by_job[following] = by_job[job]
                    engine.waiting.appendleft(following)  # while its earlier turns are cached
                else:
                    yield job

        for _ in track(finished(), "Working", len(chats)):
            pass
        return [*map(_transcript, chats)]


def _transcript(chat: ToolChat) -> Worked:
    text = "\n".join(job.draft.text for job in chat.jobs)
    return Worked(text, chat.jobs[-1].reply.cut_off, (), (), False, chat.tokens)


def _worked(job: Job) -> Worked:
    reply = job.reply
    spans = [(trace.start or 0, trace.end or 0) for trace in reply.traces]
    expressions = [trace.expression for trace in reply.traces]
    if isinstance(job.draft, CalculatorDraft):
        spans = [span for span in job.draft.spans if span[1] <= len(reply.text)]
        expressions = [*job.draft.expressions[: len(spans)]]
    return Worked(
        reply.text, reply.cut_off, spans, expressions, reply.trace.fired, len(job.draft.ids)
    )
