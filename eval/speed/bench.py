"""The models and the prompts that the rows share, each loaded when first needed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import jax
import torch
from transformers import LlamaForCausalLM

from eval.speed.timing import Work
from extract.states import choose_hardware, load_model
from vsa_jax.block.stored import load_writer
from vsa_jax.hardware import cpu_has_bfloat16
from vsa_jax.llama import Llama, load_llama
from vsa_jax.options import ModelOptions
from vsa_jax.packing import Tokens, pack
from vsa_jax.pipeline import Pipeline
from vsa_jax.problems.examples import Example
from vsa_jax.problems.splits import DEFAULT_EXEMPLAR_POOL, DataSettings, build_splits
from vsa_jax.recipes import RECIPES
from vsa_jax.storage.model_files import reopen_model
from vsa_jax.storage.run import Run

BATCH = 32


class Bench:
    def __init__(self, run: Run, options: ModelOptions, train_size: int) -> None:
        self.pipeline, self.writer = Pipeline.load(run, None, options), load_writer(run)
        self.files, self.train_size = reopen_model(run.settings.model, options.model), train_size
        self.device, self.dtype = choose_hardware(options.device, options.dtype, 0)
        self.extractor = cache(partial(load_model, self.files, self.device))
        """Our torch model, by dtype."""
        self.stock = cache(self._stock)
        """transformers' own, by dtype."""

    @cached_property
    def exact(self) -> Pipeline:
        llama = self.pipeline.llama
        exact = llama if llama.dtype == "float32" else load_llama(self.files, mesh=llama.mesh)
        return replace(self.pipeline, llama=exact)

    @cached_property
    def splits(self) -> dict[str, list[Example]]:
        """The `paper` recipe's few-shot prompts, with the default exemplar pool."""
        paper = RECIPES["paper"]
        sizes = self.train_size, paper.validation_size, paper.test_size
        return build_splits(DataSettings("paper", *sizes, DEFAULT_EXEMPLAR_POOL, paper.hold_out, 0))

    @cached_property
    def training_prompts(self) -> list[Tokens]:
        return [self.pipeline.prompter.prompt(e.messages).ids for e in self.splits["train"]]

    @property
    def torch_dtypes(self) -> list[str]:
        """Emulated bfloat16 is too slow to be worth a trial."""
        return (
            ["float32", "bfloat16"] if self.device != "cpu" or cpu_has_bfloat16() else ["float32"]
        )

    def with_stock(self, work: Callable[[LlamaForCausalLM], object]) -> dict[str, Work]:
        return {dtype: partial(work, self.stock(dtype)) for dtype in self.torch_dtypes}

    def padded(self, sequences: Sequence[Tokens]) -> dict[str, torch.Tensor]:
        """A stock model's inputs, padded on the left."""
        longest = max(map(len, sequences))
        ids = torch.tensor(
            [[-1] * (longest - len(s)) + [*s] for s in sequences], device=self.device
        )
        return {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}

    def _stock(self, dtype: str) -> LlamaForCausalLM:
        model = LlamaForCausalLM.from_pretrained(
            self.files.folder, config=self.files.config, dtype=dtype, use_safetensors=True
        )
        return model.to(self.device).eval().requires_grad_(False)


def with_positions(inputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return inputs | {"position_ids": (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)}


def flops(llama: Llama, tokens: int, layers: int, logits: int = 0) -> float:
    per_layer = sum(weight.size for weight in jax.tree.leaves(llama.blocks[0]))
    return 2.0 * (tokens * layers * per_layer + logits * llama.embeddings.size)


def distinct_tokens(prompts: Sequence[Tokens]) -> int:
    return len(pack(prompts).tokens)
