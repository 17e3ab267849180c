"""A host with a block in it: the steps that `NeurosymbolicLM` and the benchmark share."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.states import Edit, View
from vsa_jax.block.trace import Trace
from vsa_jax.generation.loop import Draft, Request, decode
from vsa_jax.generation.plain_starts import with_readable_starts
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.host import Host, Prefill, require_edits, require_room
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_for_replies, reopen_files
from vsa_jax.opening import choose_threshold, load_block, uses_decoder
from vsa_jax.storage.run import Run
from vsa_jax.text.packing import plan_batches
from vsa_jax.text.prompts import Prompt, Prompter

# Bounds a batch's KV cache, whatever the prompts' lengths.
SLOTS_PER_ROW = 40


def plan(prompts: Sequence[Prompt], batch_size: int) -> list[list[int]]:
    return plan_batches([prompt.ids for prompt in prompts], batch_size, batch_size * SLOTS_PER_ROW)


@dataclass(frozen=True)
class Pipeline:
    host: Host
    prompter: Prompter
    block: TrainedBlock
    show_work: bool = False
    """Whether a whole-turn reply gives the reading before the answer, where a job does not say."""
    recent: list[Prefill] = field(default_factory=list, init=False, repr=False)
    """The last prefill, if it was kept: the next prompt will often start as it did."""

    @classmethod
    def load(
        cls, run: Run, variant: str, threshold: float | None, options: ModelOptions
    ) -> "Pipeline":
        # Whatever can be refused is, before the model is loaded.
        threshold = choose_threshold(run, threshold)
        uses_decoder(run, variant, options.writer)
        run.load_rules(options.trust_rules)
        files = reopen_files(run, options)
        host = open_for_replies(run, files, options)
        how = options.trust_rules, options.writer, not options.no_audit
        block = load_block(run, variant, threshold, *how)
        if block.writer:
            require_edits(host, f"The trained decoder of {run.name}")
        return cls(host, files.prompter, block)

    def require_room(self, prompt: Prompt, question: str, max_new_tokens: int) -> None:
        tokens = len(prompt.ids) - 1 + max_new_tokens
        require_room(self.host.max_positions, tokens, repr(question[:60]))

    def request(
        self,
        prompt: Prompt,
        max_new_tokens: int,
        sampler: Sampler | None = None,
        stop: Sequence[str] = (),
    ) -> Request:
        """A reply that also ends where the model's turn does."""
        stop = (*stop, *self.prompter.stop_strings)
        return Request(prompt, max_new_tokens, self.prompter.stop_ids, stop, sampler or Sampler())

    def prefill(self, prompts: Sequence[Prompt]) -> Prefill:
        ids, earlier = [prompt.ids for prompt in prompts], next(iter(self.recent), None)
        return self.host.prefill(ids, [self.block.reader.layer], earlier=earlier)

    def views(self, prompts: Sequence[Prompt], prefill: Prefill) -> list[View]:
        layer, pieces = self.block.reader.layer, self.prompter.pieces
        states = [prefill.states(layer, n) for n in range(len(prompts))]
        if self.block.watcher:
            states = with_readable_starts(states, prompts, self.host, self.prompter, layer)
        return [View(own, p.turns, pieces(p.ids)) for own, p in zip(states, prompts, strict=True)]

    def read(self, prompts: Sequence[Prompt], prefill: Prefill) -> list[Trace]:
        return self.block.observe(self.views(prompts, prefill))

    def inspect(self, prompts: Sequence[Prompt]) -> list[View | None]:
        """The views alone, with no layer run above the read layer. None for a prompt too long."""
        layer, limit = self.block.reader.layer, self.host.max_positions
        held = [prompt for prompt in prompts if len(prompt.ids) <= limit]
        ids = [prompt.ids for prompt in held]
        views = iter(self.views(held, self.host.prefill(ids, [layer], layer)) if held else ())
        return [next(views) if len(prompt.ids) <= limit else None for prompt in prompts]

    def edit(self, solutions: Sequence[int | str | None]) -> Edit:
        """The trained decoder's edit that writes each row's solution."""
        assert self.block.writer, "a block that steers edits no state"
        plans = [() if s is None else self.prompter.answer(s).pieces for s in solutions]
        return self.block.writer.writing(
            self.block.reader.codebook, lambda row, step: next(iter(plans[row][step:]), None)
        )

    def reply(self, prefill: Prefill, requests: Sequence[Request], edit: Edit) -> list[Draft]:
        """Run the loop to its end, under a fixed edit."""
        drafts = [Draft(request, self.prompter) for request in requests]
        decode(self.host, prefill, drafts, edit)
        return drafts
