"""The model with its block: the steps that `NeurosymbolicLM` and the benchmark share."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from vsa_jax.backend import start_jax, start_llama
from vsa_jax.block.gate import BEYOND_THE_MODEL, Trace, decide
from vsa_jax.block.reader import Reader
from vsa_jax.block.stored import load_reader
from vsa_jax.block.writer import Writer
from vsa_jax.errors import UserError
from vsa_jax.llama import Edit, Llama, Prefill, generate, prefill
from vsa_jax.llama.prompt_tree import require_room
from vsa_jax.options import ModelOptions
from vsa_jax.packing import plan_batches
from vsa_jax.problems.prompts import Prompt, Prompter
from vsa_jax.storage.model_files import reopen_model
from vsa_jax.storage.run import Run

# Bounds a batch's KV cache, whatever the prompts' lengths.
SLOTS_PER_ROW = 40


def plan(prompts: Sequence[Prompt], batch_size: int) -> list[list[int]]:
    return plan_batches([prompt.ids for prompt in prompts], batch_size, batch_size * SLOTS_PER_ROW)


@dataclass(frozen=True)
class Pipeline:
    llama: Llama
    prompter: Prompter
    reader: Reader
    threshold: float

    @classmethod
    def load(cls, run: Run, threshold: float | None, options: ModelOptions) -> "Pipeline":
        """`threshold` defaults to the recipe's."""
        threshold = run.recipe.threshold if threshold is None else threshold
        if not threshold >= 0:
            raise UserError(f"--threshold must be 0 or more, not {threshold}.")
        run.require(run.encoder, "train.encoder")
        start_jax(options)
        reader = load_reader(run, run.load_rules(options.trust_rules))
        files = reopen_model(run.settings.model, options.model)
        return cls(start_llama(files, options), files.prompter, reader, threshold)

    def require_room(
        self, prompts: Sequence[Prompt], questions: Sequence[str], max_new_tokens: int
    ) -> None:
        """Refuse before any work, not when the long one's batch comes up."""
        for prompt, question in zip(prompts, questions, strict=True):
            require_room(self.llama, len(prompt.ids) - 1 + max_new_tokens, repr(question[:60]))

    def prefill(self, prompts: Sequence[Prompt]) -> Prefill:
        return prefill(self.llama, [prompt.ids for prompt in prompts], keep=[self.reader.layer])

    def inspect(self, prompts: Sequence[Prompt]) -> list[Trace]:
        """The traces alone, with no layer run above the read layer."""
        layer, limit = self.reader.layer, self.llama.max_positions
        held = [prompt for prompt in prompts if len(prompt.ids) <= limit]
        ids = [prompt.ids for prompt in held]
        traces = iter(self.read(held, prefill(self.llama, ids, [layer], layer)) if held else ())
        return [next(traces) if len(p.ids) <= limit else BEYOND_THE_MODEL for p in prompts]

    def read(self, prompts: Sequence[Prompt], prefilled: Prefill) -> list[Trace]:
        """Nothing of the prompts is used but where each one's last turn starts."""
        states = prefilled.states[self.reader.layer]
        turns = [
            states[path[prompt.turn_start :]]
            for prompt, path in zip(prompts, prefilled.paths, strict=True)
        ]
        return decide(self.reader, turns, self.threshold)

    def edit(self, writer: Writer, solutions: Sequence[int | None]) -> Edit:
        answers = [None if s is None else self.prompter.answer(s) for s in solutions]
        return writer.edit(self.reader.codebook, answers)

    def reply(
        self,
        prefilled: Prefill,
        edit: Edit,
        max_new_tokens: int,
        on_token: Callable[[list[int]], None] | None = None,
        reasoning: bool = False,
    ) -> list[list[int]]:
        """Each row's greedy tokens, with the stop token if it came."""
        replies: dict[int, list[int]] = defaultdict(list)
        stop_ids = self.prompter.own_stop_ids if reasoning else self.prompter.stop_ids
        for step in generate(self.llama, prefilled, max_new_tokens, stop_ids, edit, reasoning):
            for row, token in step.items():
                replies[row].append(token)
                if on_token:
                    on_token(replies[row])
        return list(replies.values())
