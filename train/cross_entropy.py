"""Fine-tunes parameters by cross entropy, through the frozen model (section 4.4)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax.sharding import Mesh
from jaxtyping import PyTree

from train.batches import Answerable
from train.objective import Objective
from vsa_jax.runtime.console import log, track
from vsa_jax.runtime.mesh import replicated, to_devices, to_host
from vsa_jax.storage.run import Run
from vsa_jax.storage.snapshot import Snapshot
from vsa_jax.text.prompts import Prompter

VALIDATION_EXAMPLES = 256
# Fixed, since each validation batch keeps a KV cache: smaller ones would need more memory.
VALIDATION_BATCH = 16

Update = Callable[[PyTree, optax.OptState, PyTree], tuple[PyTree, optax.OptState]]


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


class Tuned(NamedTuple):
    parameters: PyTree
    """The best on validation; after a whole full epoch, the last."""
    curve: list[dict[str, float]]
    diverged_at: int | None
    """The step at which the loss stopped being finite."""


def make_optimiser(schedule: Schedule, mesh: Mesh) -> tuple[optax.MultiSteps, Update]:
    # A short memory for the gradient's size, which falls a thousandfold within 100 steps.
    adam = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule.learning_rate, b2=0.95))
    optimiser = optax.MultiSteps(adam, schedule.accumulate)

    @partial(jax.jit, out_shardings=replicated(mesh))
    def update(parameters: PyTree, state: PyTree, gradient: PyTree) -> tuple[PyTree, PyTree]:
        updates, state = optimiser.update(gradient, state)
        return optax.apply_updates(parameters, updates), state

    return optimiser, update


class FineTuner:
    def __init__(self, objective: Objective, run: Run, prompter: Prompter) -> None:
        self.objective = objective
        self.train = Answerable(run.examples("train"), prompter)
        validation = Answerable(run.examples("validation"), prompter)
        held_out = validation.in_order(VALIDATION_BATCH, VALIDATION_EXAMPLES)
        self.checks = [
            objective.batch(*validation.encode(rows))
            for rows in track(held_out, "Preparing", len(held_out))
        ]

    def tune(self, start: PyTree, schedule: Schedule, seed: int, snapshot: Snapshot) -> Tuned:
        objective, mesh, steps = self.objective, self.objective.host.mesh, schedule.steps
        if schedule.full_epoch:
            steps = math.ceil(len(self.train) / (schedule.batch_size * schedule.accumulate))
        optimiser, update = make_optimiser(schedule, mesh)
        parameters, state, best = jax.tree.map(
            lambda leaf: to_devices(np.asarray(leaf), replicated(mesh)),
            snapshot.resume((start, optimiser.init(start), start)),
        )
        curve = snapshot.notes.setdefault("curve", [])
        if not curve:
            curve.append(self._validate(parameters, 0))
        if not math.isfinite(curve[0]["validation_loss"]):
            return Tuned(best, [], 0)

        batches = self.train.shuffled(schedule.batch_size, seed)
        work = ((step, list(islice(batches, schedule.accumulate))) for step in count(1))
        for step, group in snapshot.remaining(work, steps, "Fine-tuning"):
            if _has_converged(curve, schedule):
                break
            for rows in group:
                batch = objective.batch(*self.train.encode(rows))
                loss, gradient = objective.gradient(parameters, batch)
                if not np.isfinite(to_host(loss)):
                    return Tuned(best, curve, step)
                parameters, state = update(parameters, state, gradient)
            if step % schedule.validate_every == 0 or step == steps:
                point = self._validate(parameters, step)
                if not math.isfinite(point["validation_loss"]):
                    return Tuned(best, curve, step)
                if point["validation_loss"] < lowest_loss(curve):
                    best = parameters
                curve.append(point)
            snapshot.advance((parameters, state, best))
        snapshot.save((parameters, state, best))
        return Tuned(parameters if schedule.full_epoch else best, curve, None)

    def _validate(self, parameters: PyTree, step: int) -> dict[str, float]:
        judged = [tuple(map(to_host, self.objective.judge(parameters, b))) for b in self.checks]
        loss, right = (float(np.concatenate(part).mean()) for part in zip(*judged, strict=True))
        log(f"Fine-tune step {step}: validation loss {loss:.4f}, {right:.1%} right")
        return {"step": step, "validation_loss": loss, "validation_score": 100 * right}


def lowest_loss(curve: list[dict[str, float]]) -> float:
    return min(point["validation_loss"] for point in curve)


def _has_converged(curve: list[dict[str, float]], schedule: Schedule) -> bool:
    losses = [point["validation_loss"] for point in curve]
    stale = len(losses) - 1 - int(np.argmin(losses))
    done = losses[-1] < schedule.target_loss or stale >= schedule.patience
    return done and len(losses) > 1 and not schedule.full_epoch
