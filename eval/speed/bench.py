"""The models and the prompts that the rows share, each loaded when first needed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any

import torch
from transformers import PreTrainedModel

from eval.speed.timing import Work
from extract.states import load_extractor
from train.adapters import require_flax
from vsa_jax.block.core import TrainedBlock
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.files import ModelFiles, reopen_model
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.weights import layer_shape, load_llama, projection_shapes
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.torch.model import choose_hardware, load_model
from vsa_jax.recipes import RECIPES
from vsa_jax.recipes.decoder import Writer
from vsa_jax.recipes.splits import build_splits
from vsa_jax.runtime.hardware import cpu_has_bfloat16
from vsa_jax.storage.run import DEFAULT_VARIANT, Run
from vsa_jax.tables.examples import Example
from vsa_jax.text.packing import Tokens, pack

BATCH = 32


class Bench:
    def __init__(self, run: Run, options: ModelOptions, train_size: int) -> None:
        self.run, self.options, self.train_size = run, options, train_size
        self.files = reopen_model(run.settings.model, options.model)
        dtype = "auto" if options.dtype == "int8" else options.dtype
        self.device, self.dtype = choose_hardware(options.device, dtype, 0)
        self.extractor = cache(partial(load_extractor, self.files, self.device))
        """Our torch model, by dtype."""
        self.stock = cache(partial(load_model, self.files, self.device))
        """transformers' own, by dtype."""

    @cached_property
    def fastest(self) -> Pipeline:
        """As `ask` would load it."""
        return Pipeline.load(self.run, DEFAULT_VARIANT, None, self.options)

    @cached_property
    def pipeline(self) -> Pipeline:
        """In floating point, as torch is, and with the decoder that the rows time."""
        floats: Any = self.dtype
        return Pipeline.load(
            self.run, DEFAULT_VARIANT, None, replace(self.options, dtype=floats, writer="decoder")
        )

    @property
    def llama(self) -> Llama:
        return require_flax(self.pipeline.host).llama

    @property
    def block(self) -> TrainedBlock:
        return self.pipeline.block

    @property
    def writer(self) -> Writer:
        assert isinstance(self.block.writer, Writer)
        return self.block.writer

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


def flops(files: ModelFiles, tokens: int, layers: int, logits: int = 0) -> float:
    per_layer = sum(map(math.prod, projection_shapes(layer_shape(files.fields)).values()))
    head = files.config.vocab_size * files.config.hidden_size
    return 2.0 * (tokens * layers * per_layer + logits * head)


def distinct_tokens(prompts: Sequence[Tokens]) -> int:
    return len(pack(prompts).tokens)
