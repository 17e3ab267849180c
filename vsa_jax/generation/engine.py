"""Runs requests with the block in place. They join and leave one running batch."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from vsa_jax.block.steering import STILL_A_NUMBER
from vsa_jax.block.trace import SWITCHED_OFF, Trace, shut
from vsa_jax.block.watch import Fire, Watch, placed
from vsa_jax.generation.loop import Batch, Draft
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.generation.reply import Reply
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.host import Prefill

# Several prompts run faster together, so in a large batch they wait for this share of it.
SHARE_TO_REFILL = 1 / 8
# A larger prefill is not worth its memory, once its replies have begun.
MOST_KEPT_TOKENS = 4096
NO_PLACE = "the reply must be JSON of a form that the bare answer does not have"


@dataclass(eq=False)
class Job:
    draft: Draft
    intervene: bool = True
    in_reply: bool = True
    given: Trace | None = None
    """Its answer is written, in place of whatever the block would read."""
    show_work: bool | None = None
    """By default, as the pipeline says."""
    trace: Trace = SWITCHED_OFF
    fires: list[Fire] = field(default_factory=list)
    _told: int = 0

    @property
    def reply(self) -> Reply:
        draft, inside = self.draft, [] if self.trace.fired else self.fires
        starts = [draft.offset(fire.step) for fire in inside]
        return Reply(
            draft.text, self.trace, not draft.stopped, (*placed(inside, starts, draft.text),)
        )

    def take_events(self) -> Iterator[str | Trace]:
        """What has become final since the last call. A trace comes just before its number."""
        draft = self.draft
        for fire in self.fires[self._told :]:
            if self.trace.fired:
                yield fire.trace
            else:
                start = draft.offset(fire.step)
                if piece := draft.take_text(start):
                    yield piece
                # Only what follows the number shows that the model has not carried it on.
                if not draft.done and draft.text[start + len(fire.written) :] in STILL_A_NUMBER:
                    return
                yield from placed([fire], [start], draft.text)
            self._told += 1
        if piece := draft.take_text():
            yield piece


class Engine:
    def __init__(self, pipeline: Pipeline, size: int, guessing: bool = True) -> None:
        self.pipeline, self.size = pipeline, size
        self.waiting: deque[Job] = deque()
        self.running: dict[int, Job] = {}
        self._batch = Batch(pipeline.host, guessing)
        self._watch = Watch(pipeline.block, pipeline.prompter)
        self._rows = count()

    @property
    def is_busy(self) -> bool:
        return bool(self.waiting or self.running)

    def run(self, jobs: Sequence[Job]) -> Iterator[Job]:
        """Yield each job as it ends."""
        self.waiting += sorted(jobs, key=lambda job: job.draft.request.prompt.ids)
        while self.is_busy:
            yield from (job for job in self.step() if job.draft.done)

    def step(self) -> list[Job]:
        """One pass of the model. Returns the jobs that it advanced."""
        self._refill()
        if self.running:
            self._batch.step(self._watch.edit, self._watch.expected, self._watch.steer)
        advanced = dict(self.running)
        for row, job in advanced.items():
            job.fires = [f for f in self._watch.fires(row) if f.step < len(job.draft.ids)]
            if job.draft.done:
                self._forget(row)
        return list(advanced.values())

    def cancel(self, job: Job) -> None:
        if job in self.waiting:
            self.waiting.remove(job)
        for row in [row for row, own in self.running.items() if own is job]:
            self._batch.leave(row)
            self._forget(row)

    def _forget(self, row: int) -> None:
        self._watch.close(row)
        del self.running[row]

    def _refill(self) -> None:
        pipeline, free = self.pipeline, self.size - len(self.running)
        if not self.waiting or free < max(1, min(self.size * SHARE_TO_REFILL, len(self.waiting))):
            return
        jobs = [self.waiting.popleft() for _ in range(min(free, len(self.waiting)))]
        for indices in plan([job.draft.request.prompt for job in jobs], len(jobs)):
            prompts = [jobs[index].draft.request.prompt for index in indices]
            prefill = pipeline.prefill(prompts)
            if sum(len(prompt.ids) for prompt in prompts) <= MOST_KEPT_TOKENS:
                pipeline.recent[:] = [prefill]
            self._join([jobs[index] for index in indices], prefill)

    def _join(self, jobs: Sequence[Job], prefill: Prefill) -> None:
        joining = {next(self._rows): job for job in jobs}
        self.running |= joining
        self._observe(joining, prefill)
        self._batch.join(prefill, {row: job.draft for row, job in joining.items()})

    def _observe(self, jobs: dict[int, Job], prefill: Prefill) -> None:
        prompts = [job.draft.request.prompt for job in jobs.values()]
        views = dict(zip(jobs, self.pipeline.views(prompts, prefill), strict=True))
        read = [views[row] for row, job in jobs.items() if job.intervene and not job.given]
        traces = iter(self.pipeline.block.observe(read))
        for (row, job), prompt in zip(jobs.items(), prompts, strict=True):
            if job.intervene:
                job.trace = self._fitted(job.given or next(traces), job)
                if job.trace.fired:  # a trained decoder would not hold against a penalty
                    job.draft.sampler = Sampler()
                allows = job.draft.allows
                self._watch.open(row, prompt.ids, views[row], job.trace, job.in_reply, allows)

    def _fitted(self, trace: Trace, job: Job) -> Trace:
        show_work = self.pipeline.show_work if job.show_work is None else job.show_work
        for own in [replace(trace, shows_work=True)] * (show_work and not job.given) + [trace]:
            if not own.reply or job.draft.allows(self.pipeline.prompter.answer(own.reply).ids):
                return own
        return shut(trace, NO_PLACE)
