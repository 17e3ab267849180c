"""The rows for generation. Both sides write a fixed number of tokens, past any end of turn."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from transformers import PreTrainedModel

from eval.speed.bench import BATCH, Bench, distinct_tokens, flops
from eval.speed.prefixes import extended, shared_past
from eval.speed.timing import Race, Work
from vsa_jax import Block
from vsa_jax.block.states import Edit
from vsa_jax.errors import UserError
from vsa_jax.generation.loop import Request
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.symbolic.rules import Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import Prompt

# A few-shot answer and its end take five at most.
BATCH_TOKENS = 8
ONE_TOKENS = 32


class Questions:
    def __init__(self, bench: Bench, examples: Sequence[Example], tokens: int) -> None:
        self.bench, self.examples, self.tokens = bench, examples, tokens
        self.prompts: list[Prompt] = [bench.pipeline.prompter.prompt(e.messages) for e in examples]
        self.ids = [prompt.ids for prompt in self.prompts]

    def ours(self, pipeline: Pipeline, with_block: bool) -> list[list[int]]:
        """With the block, every row is read and solved, and pays for a write, whatever its gate."""
        edit: Edit = {}
        if with_block:
            prefill = pipeline.prefill(self.prompts)
            pipeline.read(self.prompts, prefill)
            edit = pipeline.edit([example.solution for example in self.examples])
        else:
            prefill = pipeline.host.prefill(self.ids)
        requests = [Request(prompt, self.tokens, stop_ids=()) for prompt in self.prompts]
        return [draft.ids for draft in pipeline.reply(prefill, requests, edit)]

    @torch.inference_mode()
    def baseline(self, model: PreTrainedModel) -> list[list[int]]:
        inputs: dict[str, Any] = self.bench.padded(self.ids)
        if len(self.ids) > 1:
            past, rests = shared_past(model, self.ids)
            new = extended(past, rests)
            # `generate` wants ids for the cached tokens too, and reads none of them.
            ids = torch.nn.functional.pad(new["input_ids"], (past.cache.get_seq_length(), 0))
            inputs = {"input_ids": ids, "attention_mask": past.mask, "past_key_values": past.cache}
        written = model.generate(
            **inputs, max_new_tokens=self.tokens, do_sample=False, eos_token_id=None, pad_token_id=0
        )
        return written[:, -self.tokens :].tolist()

    def race(self, description: str, baselines: dict[str, Work], close: bool = False) -> Race:
        bench, llama = self.bench, self.bench.llama
        written = len(self.examples) * self.tokens
        return Race(
            f"{description}, {self.tokens} tokens",
            partial(self.ours, bench.pipeline, True),
            baselines,
            flops(bench.files, distinct_tokens(self.ids) + written, llama.depth, written),
            close=close,
        )

    def against_torch(self, description: str) -> Race:
        sample = Questions(self.bench, self.examples[::8], self.tokens)
        if sample.ours(self.bench.exact, False) != sample.baseline(self.bench.stock("float32")):
            raise UserError("Our tokens and the baseline's differ, so none is timed.")
        return self.race(description, self.bench.with_stock(self.baseline))


def _benchmark_batch(bench: Bench) -> Questions:
    examples = bench.splits["test"]
    batches = plan([bench.pipeline.prompter.prompt(e.messages) for e in examples], BATCH)
    return Questions(bench, [examples[row] for row in batches[len(batches) // 2]], BATCH_TOKENS)


def _one_question(bench: Bench) -> Questions:
    problem = Problem("product", 48271, 99173)
    return Questions(bench, [Example(problem.question, problem)], ONE_TOKENS)


def generate_batch(bench: Bench) -> Race:
    questions = _benchmark_batch(bench)
    return questions.against_torch(f"{len(questions.ids)} few-shot prompts")


def generate_one(bench: Bench) -> Race:
    return _one_question(bench).against_torch("one question")


def attach_overhead(bench: Bench) -> Race:
    """transformers' own `generate`, with the block attached and without."""
    questions, model = _one_question(bench), bench.stock(bench.dtype)
    block = Block.load(bench.run.name, trust_rules=True)
    tokenizer = bench.pipeline.prompter.tokenizer

    def attached() -> None:
        with block.attach(model, tokenizer):
            questions.baseline(model)

    race = questions.race("one question", {bench.dtype: partial(questions.baseline, model)}, True)
    return replace(race, ours=attached)


def block_overhead(bench: Bench) -> Race:
    questions = _benchmark_batch(bench)
    without: dict[str, Work] = {bench.llama.dtype: partial(questions.ours, bench.pipeline, False)}
    return questions.race(f"{len(questions.ids)} few-shot prompts", without, close=True)
