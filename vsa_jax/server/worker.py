"""The one thread that runs the model. Other threads hand it orders, and it reports back."""

import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Lock, Thread
from typing import NamedTuple

from vsa_jax.block.trace import Trace
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.reply import Reply
from vsa_jax.runtime.console import log
from vsa_jax.server.faults import Fault, internal_fault
from vsa_jax.server.limits import Limits


class Finished(NamedTuple):
    reply: Reply
    tokens: int


Event = str | Trace | Finished | Fault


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
    traces: int = 0
    """With `text`, what the client has been told."""
    suspect: bool = False
    """It was in a pass that failed."""


class Worker:
    def __init__(self, pipeline: Pipeline, limits: Limits) -> None:
        self.pipeline, self.limits = pipeline, limits
        self.held = 0
        """The orders that are running or waiting."""
        self._engine = Engine(pipeline, limits.batch_size)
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
        return len(self._engine.running)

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
                if (orders := self._inbox.get()) is None:
                    return
                for order in orders:
                    self._begin(_Progress(order))
            try:
                self._step()
            except Exception:
                log(traceback.format_exc())
                self._recover()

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
                self._end(job, Finished(job.reply, len(job.draft.ids)))

    def _stream(self, job: Job) -> None:
        progress = self._jobs[job]
        if progress.suspect:
            self._stream_again(job)
            return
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
        traces = [event for event in job.take_events() if isinstance(event, Trace)]
        for trace in traces[progress.traces :]:
            progress.order.tell(trace)
        progress.order.tell(reply.text[len(progress.text) :])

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
        self._engine = Engine(self.pipeline, 1)
        self.pipeline.recent.clear()
        for job in suspects:
            if len(suspects) == 1:
                self._end(job, internal_fault())
            else:
                self._jobs[job].suspect = True
                self._begin(self._jobs.pop(job))
        self._engine.waiting += waiting
