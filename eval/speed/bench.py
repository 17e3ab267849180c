"""The models and the prompts that the rows share, each loaded when first needed."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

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
from vsa_jax.hosts.llamacpp.names import names_gguf
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.torch.model import choose_hardware, load_model
from vsa_jax.recipes import RECIPES
from vsa_jax.recipes.decoder import Writer
from vsa_jax.recipes.splits import build_splits
from vsa_jax.runtime.hardware import cpu_has_bfloat16, physical_cores
from vsa_jax.storage.run import DEFAULT_VARIANT, Run
from vsa_jax.tables.examples import Example
from vsa_jax.text.packing import Tokens, pack

if TYPE_CHECKING:
    from vsa_jax.hosts.llamacpp.file import GgufFile

BATCH = 32


class Bench:
    def __init__(self, run: Run, options: ModelOptions, train_size: int) -> None:
        self.run, self.train_size = run, train_size
        self.options = replace(options, gpu_layers=None, threads=None)
        dtype = "auto" if options.dtype == "int8" else options.dtype
        self.device, self.dtype = choose_hardware(options.device, dtype, 0)
        self.threads = options.threads or physical_cores()
        usual = 0 if options.device == "cpu" else -1
        self.gpu_layers = usual if options.gpu_layers is None else options.gpu_layers
        self.extractor = cache(lambda dtype: load_extractor(self.files, self.device, dtype))
        """Our torch model, by dtype."""
        self.stock = cache(lambda dtype: load_model(self.files, self.device, dtype))
        """transformers' own, by dtype."""

    @cached_property
    def files(self) -> ModelFiles:
        return reopen_model(self.run.settings.model, self.options.model)

    @cached_property
    def gguf(self) -> "GgufFile":
        """The one that --model names, or else the model in Q8_0."""
        from vsa_jax.hosts.llamacpp.file import GgufFile

        if (name := self.options.model) and names_gguf(name):
            return GgufFile(name)
        from eval.speed.gguf_file import gguf_file

        return GgufFile(str(gguf_file(self.files)))

    def on_gguf(self) -> Pipeline:
        """A new one each time, which remembers no prompt."""
        options = replace(self.options, model=str(self.gguf.path), backend="auto", dtype="auto")
        options = replace(options, gpu_layers=self.gpu_layers, threads=self.threads)
        return Pipeline.load(self.run, DEFAULT_VARIANT, None, options)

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
