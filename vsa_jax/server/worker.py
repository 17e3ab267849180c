"""The one thread that runs the model. Other threads hand it orders, and it reports back."""

import traceback
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import NamedTuple

from vsa_jax.block.trace import Trace
from vsa_jax.errors import UserError
from vsa_jax.generation.chances import Chance
from vsa_jax.generation.engine import Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.reply import Reply
from vsa_jax.generation.scheduler import Scheduler
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import release_freed_memory
from vsa_jax.server.faults import Fault, internal_fault
from vsa_jax.server.limits import Limits

# Clients that follow one another closely would only take the memory again.
REST_AFTER_SECONDS = 2


class Finished(NamedTuple):
    reply: Reply
    tokens: int
    chances: Sequence[Chance]


Piece = str | Trace | Chance
Event = Piece | Finished | Fault


@dataclass(eq=False)
class Order:
    request: Request
    intervene: bool
    in_reply: bool
    streamed: bool
    tell: Callable[[Event], None]
    """Called from the worker's thread. The last event is `Finished`, or a `Fault`."""
    cancelled: bool = False
    """Any thread may set it. The row is freed before the next pass."""


@dataclass
class _Progress:
    order: Order
    text: str = ""
    chances: int = 0
    traces: int = 0
    """With the two above, what the client has been told."""
    suspect: bool = False
    """It was in a pass that failed."""


class Worker:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self.pipeline, self.limits = pipeline, limits
        self.held = 0
        """The orders that are running or waiting."""
        self._engine = Scheduler(pipeline, limits.batch_size, limits.cache_limit)
        lengths = range(1, min(limits.max_context, pipeline.host.max_positions) + 1)
        slots = self._engine.memory.slots
        self.context = bisect_right(lengths, limits.cache_limit, key=lambda n: slots([n]))
        """The most tokens in a prompt and its reply."""
        if not self.context:
            raise UserError(f"--cache-tokens must be at least {slots([1])}.")
        self._jobs: dict[Job, _Progress] = {}
        self._inbox: SimpleQueue[Sequence[Order] | None] = SimpleQueue()
        self._lock, self._thread = Lock(), Thread(target=self._work, name="model", daemon=True)

    def __enter__(self) -> "Worker":
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._inbox.put(None)
        self._thread.join()

    @property
    def running(self) -> int:
        return len(self._engine.running) + len(self._engine.loading)

    def submit(self, orders: Sequence[Order]) -> None:
        """All of them, or none."""
        with self._lock:
            if self.held + len(orders) > self.limits.places:
                raise Fault(429, "The queue is full. Try again shortly.", code="queue_full")
            self.held += len(orders)
        self._inbox.put(orders)

    def _work(self) -> None:
        while True:
            while not (self._jobs and self._inbox.empty()):
                if (orders := self._next_orders()) is None:
                    return
                for order in orders:
                    self._begin(_Progress(order))
            try:
                self._step()
            except Exception:
                log(traceback.format_exc())
                self._recover()

    def _next_orders(self) -> Sequence[Order] | None:
        try:
            return self._inbox.get(timeout=REST_AFTER_SECONDS)
        except Empty:
            self._engine.memory.rest()
            release_freed_memory()
            return self._inbox.get()

    def _begin(self, progress: _Progress) -> None:
        order = progress.order
        job = Job(Draft(order.request, self.pipeline.prompter), order.intervene, order.in_reply)
        self._jobs[job] = progress
        self._engine.waiting.append(job)

    def _step(self) -> None:
        for job in [job for job, progress in self._jobs.items() if progress.order.cancelled]:
            self._engine.cancel(job)
            self._end(job, None)
        if not self._jobs:
            return
        any_suspect = any(progress.suspect for progress in self._jobs.values())
        self._engine.size = 1 if any_suspect else self.limits.batch_size
        for job in self._engine.step():
            if self._jobs[job].order.streamed:
                self._stream(job)
            if job in self._jobs and job.draft.done:
                self._end(job, Finished(job.reply, len(job.draft.ids), job.draft.chances))

    def _stream(self, job: Job) -> None:
        progress = self._jobs[job]
        if progress.suspect:
            self._stream_again(job)
            return
        self._tell_chances(job)
        for event in job.take_events():
            if isinstance(event, str):
                progress.text += event
            else:
                progress.traces += 1
            progress.order.tell(event)

    def _stream_again(self, job: Job) -> None:
        """Of a reply that was begun again, tell what is new once it is whole."""
        if not job.draft.done:
            return
        progress, reply = self._jobs[job], job.reply
        if not reply.text.startswith(progress.text):
            self._end(job, internal_fault())
            return
        self._tell_chances(job)
        traces = [event for event in job.take_events() if isinstance(event, Trace)]
        for trace in traces[progress.traces :]:
            progress.order.tell(trace)
        progress.order.tell(reply.text[len(progress.text) :])

    def _tell_chances(self, job: Job) -> None:
        progress = self._jobs[job]
        for chance in job.draft.chances[progress.chances :]:
            progress.chances += 1
            progress.order.tell(chance)

    def _end(self, job: Job, last: Finished | Fault | None) -> None:
        order = self._jobs.pop(job).order
        with self._lock:
            self.held -= 1
        if last is not None:
            order.tell(last)

    def _recover(self) -> None:
        """A failed pass leaves the batch in doubt, and does not say whose fault it was.

        Its replies are begun again one at a time, so only one that fails alone is lost.
        """
        waiting = list(self._engine.waiting)
        suspects = [job for job in self._jobs if job not in waiting]
        self._engine = Scheduler(self.pipeline, 1, self.limits.cache_limit)
        for job in suspects:
            if len(suspects) == 1:
                self._end(job, internal_fault())
            else:
                self._jobs[job].suspect = True
                self._begin(self._jobs.pop(job))
        self._engine.waiting += waiting
