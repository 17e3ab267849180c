"""Fine-tunes the decoder by cross entropy, through the frozen model (section 4.4)."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.writer import Writer
from vsa_jax.console import log, track
from vsa_jax.errors import UserError
from vsa_jax.llama import Continuation, Llama, prefill
from vsa_jax.problems.examples import Example
from vsa_jax.problems.prompts import Answer, Prompter

# So many examples in a row share a prefix, which is then computed once for all of them.
SHARED_RUN = 4
VALIDATION_EXAMPLES = 256
# Fixed, since each validation batch keeps a KV cache: smaller ones would need more memory.
VALIDATION_BATCH = 16


@dataclass(frozen=True)
class Schedule:
    """The cross-entropy fine-tune."""

    steps: int = 300
    """The most updates; 0 skips the fine-tune."""
    full_epoch: bool = False
    """One pass over the training split with no early stop, as in the paper."""
    batch_size: int = 16
    accumulate: int = 1
    """Batches whose gradients make one update."""
    learning_rate: float = 0.03
    validate_every: int = 20
    patience: int = 3
    """Stop after so many validations without a new best."""
    target_loss: float = 1e-3
    """Stop once the validation loss is this low."""


@dataclass(frozen=True)
class Batch:
    continuation: Continuation
    answers: list[Answer]


@dataclass(frozen=True)
class Objective:
    """The writer is given true solutions: a misread one would teach it to write noise."""

    llama: Llama
    prompter: Prompter
    codebook: Codebook
    first_layer: int

    def batch(self, examples: Sequence[Example]) -> Batch:
        answers = [self.prompter.answer(e.solution) for e in examples if e.solution is not None]
        prefilled = prefill(self.llama, [self.prompter.prompt(e.messages).ids for e in examples])
        replies = [answer.ids for answer in answers]
        return Batch(Continuation.create(self.llama, prefilled, replies, self.first_layer), answers)

    def loss(self, writer: Writer, batch: Batch) -> Float[Array, ""]:
        """The cross entropy of a whole answer and its end, averaged over the batch."""
        forced = batch.continuation
        logits = forced.logits(self.llama, writer.edit(self.codebook, batch.answers))
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, forced.targets)
        return jnp.sum(losses, where=forced.real) / len(batch.answers)


def _chunks(examples: Sequence[Example], size: int) -> list[Sequence[Example]]:
    return [examples[start : start + size] for start in range(0, len(examples), size)]


def _by_prefix(examples: Sequence[Example]) -> list[Example]:
    return sorted(examples, key=lambda example: example.context)


def _batches(examples: Sequence[Example], size: int, rng: Random) -> Iterator[Sequence[Example]]:
    while True:
        runs = _chunks(_by_prefix(rng.sample(examples, len(examples))), SHARED_RUN)
        rng.shuffle(runs)
        yield from _chunks([example for run in runs for example in run], size)


def fine_tune(
    objective: Objective,
    writer: Writer,
    train: Sequence[Example],
    validation: Sequence[Example],
    schedule: Schedule,
    seed: int,
) -> tuple[Writer, list[dict[str, float]]]:
    """The writer that did best on validation (the last, for a full epoch), and the curve."""
    train, validation = (
        [e for e in s if e.problem and e.solution is not None] for s in (train, validation)
    )
    if not train or not validation:
        raise UserError("A split holds no problem with an answer. Extract a larger one.")
    steps = schedule.steps
    if schedule.full_epoch:
        steps = math.ceil(len(train) / (schedule.batch_size * schedule.accumulate))
    held_out = _chunks(_by_prefix(validation[:VALIDATION_EXAMPLES]), VALIDATION_BATCH)
    checks = [objective.batch(chunk) for chunk in track(held_out, "Preparing", len(held_out))]
    curve: list[dict[str, float]] = []

    def validate(step: int) -> float:
        losses = [objective.loss(writer, batch) for batch in checks]
        loss = float(np.average(losses, weights=[len(batch.answers) for batch in checks]))
        if not math.isfinite(loss):
            raise UserError(f"The loss is {loss} at step {step}. Lower --learning-rate.")
        curve.append({"step": step, "validation_loss": loss})
        log(f"Fine-tune step {step}: validation loss {loss:.4f}")
        return loss

    # A short memory for the gradient's size, which falls a thousandfold within 100 steps.
    adam = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule.learning_rate, b2=0.95))
    optimiser = optax.MultiSteps(adam, schedule.accumulate)

    @jax.jit
    def update(
        writer: Writer, state: optax.MultiStepsState, gradient: Writer
    ) -> tuple[Writer, optax.MultiStepsState]:
        updates, state = optimiser.update(gradient, state)
        return optax.apply_updates(writer, updates), state

    state = optimiser.init(writer)
    batches = _batches(train, schedule.batch_size, Random(seed))
    best, best_loss, stale = writer, validate(0), 0
    for step in track(range(1, steps + 1), "Fine-tuning", steps):
        for examples in islice(batches, schedule.accumulate):
            gradient = jax.grad(objective.loss)(writer, objective.batch(examples))
            writer, state = update(writer, state, gradient)
        if step % schedule.validate_every and step < steps:
            continue
        loss = validate(step)
        best, best_loss, stale = (
            (writer, loss, 0) if loss < best_loss else (best, best_loss, stale + 1)
        )
        if not schedule.full_epoch and (loss < schedule.target_loss or stale >= schedule.patience):
            break
    return writer if schedule.full_epoch else best, curve
