"""An engine for many clients: no prompt holds up a reply for long, and memory is bounded."""

from collections.abc import Sequence

from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Batch
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.memory import open_memory
from vsa_jax.text.packing import Tokens

# How much of prompts is run between two passes of the replies, in tokens at a prompt's start.
# Such a token costs no more than a reply's, so this bounds a pause, counted in passes.
LEAST_WORK, WORK_PER_ROW, MOST_WORK = 32, 12, 384
# Attention makes a token about this far into a prompt cost double (the 360M model in llama.cpp).
DOUBLE_COST_AT = 800
# Prompts are run together if their known starts agree, to within this many tokens.
GROUPED_WITHIN = 32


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
        share = max(LEAST_WORK, WORK_PER_ROW * len(self.running)) if self.running else MOST_WORK
        work, piece = float(min(share, MOST_WORK)), self.memory.piece
        groups: dict[Tokens, list[Job]] = {}
        unfinished: tuple[Job, int] | None = None
        for job in order:
            cost = 1 + known[job] / DOUBLE_COST_AT
            tokens = max(int(work / cost), 0 if groups else piece)
            if left[job] > tokens:
                unfinished = job, tokens // piece * piece
                break
            work -= left[job] * cost
            start = _ids(job)[: known[job] // GROUPED_WITHIN * GROUPED_WITHIN]
            groups.setdefault(start, []).append(job)
        for jobs in groups.values():
            self._start(jobs)
        if unfinished and unfinished[1]:
            job, tokens = unfinished
            self.memory.hold(job, _ids(job)[: self.memory.known(_ids(job)) + tokens])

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
