"""The cross entropy of the answers through the frozen model, for anything that changes it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import jax
from jaxtyping import Array, Bool, Float, PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.llama import Continuation, Edit, Llama, prefill
from vsa_jax.lora import Lora
from vsa_jax.packing import Tokens
from vsa_jax.problems.prompts import Answer


@dataclass(frozen=True)
class Batch:
    prompts: Sequence[Tokens]
    answers: Sequence[Answer]
    frozen: Continuation | None
    """The part of the forward pass that no parameter touches."""


@dataclass(frozen=True)
class Objective:
    llama: Llama
    intervene: Callable[[PyTree, Sequence[Answer]], tuple[Llama, Edit]]
    first_layer: int | None
    """The lowest edited layer, or None if the parameters change the prompts' states too."""

    @classmethod
    def for_writer(cls, llama: Llama, codebook: Codebook, first_layer: int) -> "Objective":
        """The writer is given true solutions: a misread one would teach it to write noise."""
        return cls(
            llama, lambda writer, answers: (llama, writer.edit(codebook, answers)), first_layer
        )

    @classmethod
    def for_lora(cls, llama: Llama, start: Lora) -> "Objective":
        first_layer = min(start.edit(), default=None)
        return cls(llama, lambda lora, answers: (lora.adapt(llama), lora.edit()), first_layer)

    def batch(self, prompts: Sequence[Tokens], answers: Sequence[Answer]) -> Batch:
        if self.first_layer is None:
            return Batch(prompts, answers, None)
        return Batch(prompts, answers, _forced(self.llama, prompts, answers, self.first_layer))

    def judge(
        self, parameters: PyTree, batch: Batch
    ) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        """The cross entropy of each whole answer and its end, and whether it would be given."""
        llama, edit = self.intervene(parameters, batch.answers)
        return (batch.frozen or _forced(llama, batch.prompts, batch.answers, 0)).judge(llama, edit)

    def gradient(self, parameters: PyTree, batch: Batch) -> tuple[Float[Array, ""], PyTree]:
        """The batch's mean loss, and its gradient."""
        return jax.value_and_grad(lambda trained: self.judge(trained, batch)[0].mean())(parameters)


def _forced(
    llama: Llama, prompts: Sequence[Tokens], answers: Sequence[Answer], layer: int
) -> Continuation:
    return Continuation.create(llama, prefill(llama, prompts), [a.ids for a in answers], layer)
