"""An engine for many clients: no prompt holds up a reply for long, and memory is bounded."""

from collections.abc import Sequence

from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Batch
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.memory import open_memory
from vsa_jax.text.packing import Tokens

# Prompts run in multiples of this many tokens, between the passes of the running replies.
PIECE = 32
# A prompt's token costs no more than a reply's, so this bounds a pause, counted in passes.
TOKENS_PER_ROW = 12
MOST_TOKENS = 256


class Scheduler(Engine):
    def __init__(self, pipeline: Pipeline, size: int, limit: int) -> None:
        super().__init__(pipeline, size)
        self.limit, self.memory = (
            limit,
            open_memory(pipeline.host, pipeline.block.reader.layer, limit),
        )
        self.loading: list[Job] = []
        """They have a row and room in the cache, and their prompts are being run."""
        self._batch, self._is_oldests_turn = Batch(self.memory), False

    @property
    def is_busy(self) -> bool:
        return bool(self.loading) or super().is_busy

    def cancel(self, job: Job) -> None:
        if job in self.loading:
            self.loading.remove(job)
            self.memory.release(job)
        super().cancel(job)

    def _refill(self) -> None:
        while self.waiting and self._fits([*self.running.values(), *self.loading, self.waiting[0]]):
            self.loading.append(self.waiting.popleft())
        if not self.loading:
            return
        # By turns, so that neither a short prompt nor a long one waits for all of the other kind.
        self._is_oldests_turn = not self._is_oldests_turn
        known = {job: self.memory.known(_ids(job)) for job in self.loading}
        left = {job: len(_ids(job)) - known[job] for job in self.loading}
        order = list(left) if self._is_oldests_turn else sorted(left, key=left.__getitem__)
        share = max(PIECE, TOKENS_PER_ROW * len(self.running)) if self.running else MOST_TOKENS
        budget, groups = min(share, MOST_TOKENS), dict[Tokens, list[Job]]()
        while order and left[order[0]] <= budget:
            budget -= left[job := order.pop(0)]
            groups.setdefault(_ids(job)[: known[job] // PIECE * PIECE], []).append(job)
        for jobs in groups.values():
            self._start(jobs)
        if order and budget >= PIECE:
            job = order[0]
            length = self.memory.known(_ids(job)) + budget // PIECE * PIECE
            self.memory.hold(job, _ids(job)[:length])

    def _fits(self, jobs: Sequence[Job]) -> bool:
        """One alone always does: it is for the caller to refuse what is too long."""
        lengths = [len(_ids(job)) + job.draft.request.max_new_tokens for job in jobs]
        return len(jobs) == 1 or (
            len(jobs) <= self.size and self.memory.slots(lengths) <= self.limit
        )

    def _start(self, jobs: Sequence[Job]) -> None:
        prefill = self.memory.prefill([_ids(job) for job in jobs])
        for job in jobs:
            self.loading.remove(job)
            self.memory.release(job)
        self._join(jobs, prefill)


def _ids(job: Job) -> Tokens:
    return job.draft.request.prompt.ids
