"""Trains an ensemble of small networks on the cached states of each turn's tokens."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from vsa_jax.block.states import TOKEN_MULTIPLE, Statistics, Window, pad_windows
from vsa_jax.errors import UserError
from vsa_jax.recipes.recipe import Training
from vsa_jax.runtime.ahead import map_ahead
from vsa_jax.runtime.console import log, track
from vsa_jax.storage.snapshot import Snapshot
from vsa_jax.text.packing import next_power_of_two

BATCH = 64
# Rows are sorted by length within so many batches, which saves most of the padding.
BATCHES_PER_SORT = 128
# Each length is compiled, and long batches are rare.
LENGTHS_PER_DOUBLING = 4
LEARNING_RATE = 3e-3
WARM_LEARNING_RATE = 1.5e-3
WEIGHT_DECAY = 0.05
STATISTICS_SAMPLE = 1000

Learner = tuple[PyTree, PyTree]
"""A member, and its optimiser's state."""
Inputs = Float[Array, "row token width"]
Lengths = Int[Array, " row"]


def training_rows(training: Training, max_tokens: int) -> Int[np.ndarray, " row"]:
    """The rows of the training split that are neither too long nor of a kind left out."""
    kinds, kept = set(), []
    for example in training.run.examples("train"):
        if example.problem is None and example.symbols is None and example.sums is None:
            kinds.add(example.family)
        kept.append(example.sums is None and example.family not in training.without_kinds)
    if unknown := [kind for kind in training.without_kinds if kind not in kinds]:
        known = ", ".join(sorted(kinds))
        raise UserError(f"--without-kinds: {unknown[0]!r} is not one of {known}.")
    fits = training.cache.turn_lengths("train") <= max_tokens
    if too_long := np.sum(np.array(kept) & ~fits):
        log(f"Leaving out {too_long} turns of over {max_tokens} tokens.")
    return np.flatnonzero(np.array(kept) & fits)


def validation_windows(training: Training, layer: int) -> Iterator[list[Window]]:
    rows = range(training.cache.rows("validation"))
    for start in rows[::BATCH]:
        yield [training.cache.turn("validation", layer, row) for row in rows[start : start + BATCH]]


def shares(outcomes: dict[str, list[bool]]) -> dict[str, float]:
    return {name: 100 * sum(hits) / max(1, len(hits)) for name, hits in outcomes.items()}


class Samples(NamedTuple):
    window: Callable[[int], Window]
    lengths: Sequence[int]

    @classmethod
    def of_turns(cls, training: Training, layer: int) -> "Samples":
        """Those of the training split."""
        cache = training.cache
        return cls(partial(cache.turn, "train", layer), cache.turn_lengths("train").tolist())


class Budget(NamedTuple):
    epochs: int
    seed: int
    members: int


@dataclass(frozen=True)
class Ensemble:
    budget: Budget | Training
    rows: Int[np.ndarray, " row"]
    samples: Samples
    """What the rows stand for."""
    create: Callable[[PRNGKeyArray, Inputs, Lengths], PyTree]
    """A new member's parameters."""
    labels: Callable[[list[int], int], PyTree]
    """The labels of these rows, padded to so many tokens."""
    loss: Callable[[PyTree, Inputs, Lengths, PyTree, PRNGKeyArray], Float[Array, ""]]
    token_multiple: int = TOKEN_MULTIPLE
    warm: Callable[[int, PyTree, Statistics], PyTree] | None = None
    """From a member's index and its new parameters to those that it starts with."""

    def train(
        self, progress: Path, statistics: Statistics | None = None
    ) -> tuple[Statistics, list[PyTree]]:
        import optax  # takes a while, and a reader that is only opened does without it

        budget, snapshot = self.budget, Snapshot(progress / "encoder.npz")
        sample = self._windows(self.rows[:STATISTICS_SAMPLE].tolist())
        statistics = statistics or Statistics.of(
            [np.asarray(window, np.float32) for window in sample]
        )
        standardise = jax.jit(Statistics.standardise)

        steps = budget.epochs * math.ceil(len(self.rows) / BATCH)
        rate = WARM_LEARNING_RATE if self.warm else LEARNING_RATE
        schedule = optax.warmup_cosine_decay_schedule(0, rate, steps // 20, steps)
        optimiser = optax.chain(
            optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=WEIGHT_DECAY)
        )

        @jax.jit
        def update(batch: PyTree, learner: Learner, key: PRNGKeyArray) -> tuple[Learner, Array]:
            member, state = learner
            loss, gradient = jax.value_and_grad(self.loss)(member, *batch, key)
            updates, state = optimiser.update(gradient, state, member)
            return (optax.apply_updates(member, updates), state), loss

        def prepare(rows: list[int]) -> PyTree:
            rows = np.resize(rows, BATCH).tolist()
            windows = self._windows(rows)
            coarse = next_power_of_two(max(map(len, windows))) // (2 * LENGTHS_PER_DOUBLING)
            states, lengths = pad_windows(windows, BATCH, max(self.token_multiple, coarse))
            return standardise(statistics, states), lengths, self.labels(rows, states.shape[1])

        def learn(batch: PyTree, learner: Learner, key: PRNGKeyArray) -> Learner:
            learner, loss = update(batch, learner, key)
            # Reading the loss also waits for the update, or batches would queue up in memory.
            if not math.isfinite(loss):
                raise UserError(
                    "The encoder's loss is not finite. No checkpoint changed. Try another --seed."
                )
            return learner

        key, create = jax.random.key(budget.seed), jax.jit(self.create)
        first = pad_windows(sample[:1], 1)
        members = [create(own, *first) for own in jax.random.split(key, budget.members)]
        if self.warm:
            members = [self.warm(n, member, statistics) for n, member in enumerate(members)]
        learners = snapshot.resume([(member, optimiser.init(member)) for member in members])
        batches = map_ahead(prepare, islice(self._order(), snapshot.done, None))
        work = track(batches, "Training the ensemble", steps - snapshot.done)
        # One small recurrent network cannot keep even two cores busy.
        with ThreadPoolExecutor(budget.members) as pool:
            for step, batch in enumerate(work, snapshot.done):
                keys = list(jax.random.split(jax.random.fold_in(key, step), budget.members))
                learners = list(pool.map(partial(learn, batch), learners, keys))
                snapshot.advance(learners)
        snapshot.save(learners)
        return statistics, [member for member, _ in learners]

    def _windows(self, rows: Sequence[int]) -> list[Window]:
        return [*map(self.samples.window, rows)]

    def _order(self) -> Iterator[list[int]]:
        rng, lengths = np.random.default_rng(abs(self.budget.seed)), self.samples.lengths
        for _ in range(self.budget.epochs):
            shuffled, batches = rng.permutation(self.rows).tolist(), []
            for start in range(0, len(shuffled), size := BATCH * BATCHES_PER_SORT):
                rows = sorted(shuffled[start : start + size], key=lengths.__getitem__)
                batches += [rows[first : first + BATCH] for first in range(0, len(rows), BATCH)]
            yield from (batches[index] for index in rng.permutation(len(batches)))
