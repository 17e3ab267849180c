"""The models and the prompts that the rows share, each loaded when first needed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

import jax
import torch
from transformers import PreTrainedModel

from eval.speed.timing import Work
from extract.states import load_extractor
from train.adapters import require_flax
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.files import reopen_model
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.weights import load_llama
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.torch.model import choose_hardware, load_model
from vsa_jax.recipes import RECIPES
from vsa_jax.recipes.splits import build_splits
from vsa_jax.runtime.hardware import cpu_has_bfloat16
from vsa_jax.storage.run import DEFAULT_VARIANT, Run
from vsa_jax.tables.examples import Example
from vsa_jax.text.packing import Tokens, pack

BATCH = 32


class Bench:
    def __init__(self, run: Run, options: ModelOptions, train_size: int) -> None:
        self.run, self.pipeline = run, Pipeline.load(run, DEFAULT_VARIANT, None, options)
        self.llama, self.block = require_flax(self.pipeline.host).llama, self.pipeline.block
        self.files, self.train_size = reopen_model(run.settings.model, options.model), train_size
        self.device, self.dtype = choose_hardware(options.device, options.dtype, 0)
        self.extractor = cache(partial(load_extractor, self.files, self.device))
        """Our torch model, by dtype."""
        self.stock = cache(partial(load_model, self.files, self.device))
        """transformers' own, by dtype."""

    @cached_property
    def exact(self) -> Pipeline:
        llama = self.llama
        exact = llama if llama.dtype == "float32" else load_llama(self.files, mesh=llama.mesh)
        return replace(self.pipeline, host=FlaxHost(exact))

    @cached_property
    def splits(self) -> dict[str, list[Example]]:
        """The `paper` recipe's few-shot prompts, with the default exemplar pool."""
        return build_splits(replace(RECIPES["paper"].data_settings(), train_size=self.train_size))

    @cached_property
    def training_prompts(self) -> list[Tokens]:
        return [self.pipeline.prompter.prompt(e.messages).ids for e in self.splits["train"]]

    @property
    def torch_dtypes(self) -> list[str]:
        """Emulated bfloat16 is too slow to be worth a trial."""
        return (
            ["float32", "bfloat16"] if self.device != "cpu" or cpu_has_bfloat16() else ["float32"]
        )

    def with_stock(self, work: Callable[[PreTrainedModel], object]) -> dict[str, Work]:
        return {dtype: partial(work, self.stock(dtype)) for dtype in self.torch_dtypes}

    def padded(self, sequences: Sequence[Tokens]) -> dict[str, torch.Tensor]:
        """A stock model's inputs, padded on the left."""
        longest = max(map(len, sequences))
        ids = torch.tensor(
            [[-1] * (longest - len(s)) + [*s] for s in sequences], device=self.device
        )
        return {"input_ids": ids.clamp(min=0), "attention_mask": (ids >= 0).long()}


def with_positions(inputs: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return inputs | {"position_ids": (inputs["attention_mask"].cumsum(1) - 1).clamp(min=0)}


def flops(llama: Llama, tokens: int, layers: int, logits: int = 0) -> float:
    per_layer = sum(weight.size for weight in jax.tree.leaves(llama.blocks[0]))
    return 2.0 * (tokens * layers * per_layer + logits * llama.embeddings.size)


def distinct_tokens(prompts: Sequence[Tokens]) -> int:
    return len(pack(prompts).tokens)
