"""The rows for generation. Both sides write a fixed number of tokens, past any end of turn."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from transformers import GenerationConfig, LlamaForCausalLM

from eval.speed.bench import BATCH, Bench, distinct_tokens, flops
from eval.speed.timing import Race, Work
from vsa_jax.block.writer import Writer
from vsa_jax.errors import UserError
from vsa_jax.llama import Edit, generate, prefill
from vsa_jax.pipeline import Pipeline, plan
from vsa_jax.problems.examples import Example
from vsa_jax.problems.prompts import Prompt
from vsa_jax.problems.rules import Problem

# A few-shot answer and its end take five at most.
BATCH_TOKENS = 8
ONE_TOKENS = 32


class Questions:
    def __init__(self, bench: Bench, examples: Sequence[Example], tokens: int) -> None:
        self.bench, self.examples, self.tokens = bench, examples, tokens
        self.prompts: list[Prompt] = [bench.pipeline.prompter.prompt(e.messages) for e in examples]
        self.ids = [prompt.ids for prompt in self.prompts]

    def ours(self, pipeline: Pipeline, writer: Writer | None) -> list[list[int]]:
        """With a writer, every row is read and solved, and pays for a write, whatever its gate."""
        edit: Edit = {}
        if writer:
            prefilled = pipeline.prefill(self.prompts)
            pipeline.read(self.prompts, prefilled)
            edit = pipeline.edit(writer, [example.solution for example in self.examples])
        else:
            prefilled = prefill(pipeline.llama, self.ids)
        steps = generate(pipeline.llama, prefilled, self.tokens, (), edit)
        return np.transpose([list(step.values()) for step in steps]).tolist()

    @torch.inference_mode()
    def baseline(self, model: LlamaForCausalLM) -> list[list[int]]:
        model.generation_config = GenerationConfig(max_new_tokens=self.tokens, pad_token_id=0)
        inputs: dict[str, Any] = self.bench.padded(self.ids)
        written = model.generate(**inputs)
        return written[:, -self.tokens :].tolist()

    def race(self, description: str, baselines: dict[str, Work], close: bool = False) -> Race:
        bench, llama = self.bench, self.bench.pipeline.llama
        written = len(self.examples) * self.tokens
        return Race(
            f"{description}, {self.tokens} tokens",
            partial(self.ours, bench.pipeline, bench.writer),
            baselines,
            flops(llama, distinct_tokens(self.ids) + written, llama.depth, written),
            close=close,
        )

    def against_torch(self, description: str) -> Race:
        sample = Questions(self.bench, self.examples[::8], self.tokens)
        if sample.ours(self.bench.exact, None) != sample.baseline(self.bench.stock("float32")):
            raise UserError("Our tokens and the baseline's differ, so none is timed.")
        return self.race(description, self.bench.with_stock(self.baseline))


def _benchmark_batch(bench: Bench) -> Questions:
    examples = bench.splits["test"]
    batches = plan([bench.pipeline.prompter.prompt(e.messages) for e in examples], BATCH)
    return Questions(bench, [examples[row] for row in batches[len(batches) // 2]], BATCH_TOKENS)


def generate_batch(bench: Bench) -> Race:
    questions = _benchmark_batch(bench)
    return questions.against_torch(f"{len(questions.ids)} few-shot prompts")


def generate_one(bench: Bench) -> Race:
    problem = Problem("product", 48271, 99173)
    questions = Questions(bench, [Example(problem.question, problem)], ONE_TOKENS)
    return questions.against_torch("one question")


def block_overhead(bench: Bench) -> Race:
    questions = _benchmark_batch(bench)
    without: dict[str, Work] = {
        bench.pipeline.llama.dtype: partial(questions.ours, bench.pipeline, None)
    }
    return questions.race(f"{len(questions.ids)} few-shot prompts", without, close=True)
