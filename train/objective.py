"""The cross entropy of the answers through the frozen model, for anything that changes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
from jaxtyping import Array, Bool, Float, PyTree

from train.adapters import Lora
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.states import Edit
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.training import Forced, TrainingHost
from vsa_jax.text.packing import Tokens
from vsa_jax.text.prompts import Answer


@dataclass(frozen=True)
class Batch:
    prompts: Sequence[Tokens]
    answers: Sequence[Answer]
    frozen: Forced | None
    """The part of the forward pass that no parameter touches."""


@dataclass(frozen=True)
class Objective:
    host: TrainingHost
    intervene: Callable[[PyTree, Sequence[Answer]], tuple[TrainingHost, Edit]]
    first_layer: int | None
    """The lowest edited layer, or None if the parameters change the prompts' states too."""

    @classmethod
    def for_writer(cls, host: TrainingHost, codebook: Codebook, first_layer: int) -> "Objective":
        """The writer is given true solutions: a misread one would teach it to write noise."""
        return cls(
            host, lambda writer, answers: (host, writer.edit(codebook, answers)), first_layer
        )

    @classmethod
    def for_lora(cls, host: FlaxHost, start: Lora) -> "Objective":
        first_layer = min(start.edit(), default=None)
        return cls(host, lambda lora, answers: (lora.adapt(host), lora.edit()), first_layer)

    def batch(self, prompts: Sequence[Tokens], answers: Sequence[Answer]) -> Batch:
        if self.first_layer is None:
            return Batch(prompts, answers, None)
        return Batch(prompts, answers, _forced(self.host, prompts, answers, self.first_layer))

    def judge(
        self, parameters: PyTree, batch: Batch
    ) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        """The cross entropy of each whole answer and its end, and whether it would be given."""
        host, edit = self.intervene(parameters, batch.answers)
        return (batch.frozen or _forced(host, batch.prompts, batch.answers, 0)).judge(edit)

    def gradient(self, parameters: PyTree, batch: Batch) -> tuple[Float[Array, ""], PyTree]:
        """The batch's mean loss, and its gradient."""
        return jax.value_and_grad(lambda trained: self.judge(trained, batch)[0].mean())(parameters)


def _forced(
    host: TrainingHost, prompts: Sequence[Tokens], answers: Sequence[Answer], layer: int
) -> Forced:
    return host.prefill(prompts).force([answer.ids for answer in answers], layer)
