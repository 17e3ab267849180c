"""Trains the turn encoder's ensemble on the cached states of each turn's tokens."""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from train.snapshot import Snapshot
from train.stage import Workspace
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.gate import MAX_TURN_TOKENS, Trace, decide
from vsa_jax.block.reader import Reader, Turn, pad_turns
from vsa_jax.block.tagger import Member, Tags
from vsa_jax.block.turn_encoder import TurnEncoder, log_no_objection, rms_normalise
from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.problems.examples import Example
from vsa_jax.problems.prompts import GROUP_DIGITS
from vsa_jax.problems.token_labels import UNLABELLED

BATCH = 64
# Rows are sorted by length within so many batches, which saves most of the padding.
BATCHES_PER_WINDOW = 32
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.05
STATISTICS_SAMPLE = 1000

Learner = tuple[PyTree, optax.OptState]


class Batch(NamedTuple):
    states: Float[Array, "row token width"]
    lengths: Int[Array, " row"]
    token_labels: Int[Array, "row token label"]
    classes: Int[Array, " row"]


def turn_class(example: Example, rules: Sequence[str]) -> int:
    """The index into `Tags.rules`."""
    if not (example.problem and example.spans):
        return 2 * len(rules)
    return rules.index(example.problem.rule) + len(rules) * (example.spans[-1] < example.spans[0])


def tagging_loss(tags: Tags, batch: Batch) -> Float[Array, ""]:
    cross_entropy = optax.softmax_cross_entropy_with_integer_labels
    labels = batch.token_labels
    known, labels = labels != UNLABELLED, jnp.maximum(labels, 0)
    roles = jnp.sum(cross_entropy(tags.roles, labels[..., 0]), 1, where=known[..., 0])
    digits = jnp.sum(cross_entropy(tags.digits, labels[..., 1:]), (1, 2), where=known[..., 1:])
    plain = log_no_objection(tags) - 1e-7
    is_problem = batch.classes < tags.rules.shape[-1] - 1
    veto = -jnp.where(is_problem, plain, jnp.log(-jnp.expm1(plain)))
    return jnp.mean(cross_entropy(tags.rules, batch.classes) + veto + 0.5 * roles + 0.25 * digits)


def _optimiser(steps: int) -> optax.GradientTransformation:
    schedule = optax.warmup_cosine_decay_schedule(0, LEARNING_RATE, steps // 20, steps)
    return optax.chain(
        optax.clip_by_global_norm(1.0), optax.adamw(schedule, weight_decay=WEIGHT_DECAY)
    )


@partial(jax.jit, static_argnames=("rules", "steps"))
def _update(
    batch: Batch, rules: int, steps: int, learner: Learner, key: PRNGKeyArray
) -> tuple[Learner, Float[Array, ""]]:
    def loss(member: PyTree) -> Float[Array, ""]:
        network = Member(rules, training=True)
        tags: Any = network.apply(member, batch.states, batch.lengths, rngs={"dropout": key})
        return tagging_loss(tags, batch)

    member, state = learner
    value, gradient = jax.value_and_grad(loss)(member)
    updates, state = _optimiser(steps).update(gradient, state, member)
    return (optax.apply_updates(member, updates), state), value


def _learn(batch: Batch, rules: int, steps: int, learner: Learner, key: PRNGKeyArray) -> Learner:
    """Waits for the update, or batches would queue up in memory."""
    learner, loss = _update(batch, rules, steps, learner, key)
    if not math.isfinite(loss):
        raise UserError(
            "The encoder's loss is not finite. No checkpoint changed. Try another --seed."
        )
    return learner


class TurnStage:
    def __init__(
        self,
        workspace: Workspace,
        codebook: Codebook,
        epochs: int,
        members: int,
        seed: int,
        without_kinds: Sequence[str],
    ) -> None:
        self.run, self.cache, self.codebook = workspace.run, workspace.cache, codebook
        self.own_rules = workspace.own_rules
        self.epochs, self.members, self.seed = epochs, members, seed
        kinds, classes, kept = set(), [], []
        for example in self.run.examples("train"):
            kinds |= set() if example.problem else {example.family}
            classes.append(turn_class(example, codebook.rules))
            kept.append(example.family not in without_kinds)
        if unknown := [kind for kind in without_kinds if kind not in kinds]:
            known = ", ".join(sorted(kinds))
            raise UserError(f"--without-kinds: {unknown[0]!r} is not one of {known}.")
        self.classes, self.lengths = np.array(classes), self.cache.turn_lengths("train")
        fits = self.lengths <= MAX_TURN_TOKENS
        if not fits.all():
            log(f"Leaving out {np.sum(~fits)} turns of over {MAX_TURN_TOKENS} tokens.")
        self.rows = np.flatnonzero(np.array(kept) & fits)

    def fit(self, layer: int, progress: Path) -> tuple[Reader, dict[str, float]]:
        """The layer's reader, and its figures on validation."""
        encoder = self._train(layer, Snapshot(progress / "encoder.npz"))
        reader = Reader(self.codebook, encoder, layer, self.own_rules)
        return reader, self._validate(reader)

    def _turns(self, split: str, layer: int, rows: Sequence[int]) -> list[Turn]:
        return [self.cache.turn(split, layer, row) for row in rows]

    def _train(self, layer: int, snapshot: Snapshot) -> TurnEncoder:
        turns = self._turns("train", layer, self.rows[:STATISTICS_SAMPLE].tolist())
        sample = rms_normalise(jnp.asarray(np.concatenate(turns)))
        encoder = TurnEncoder(sample.mean(0), sample.std(0) + 1e-4, {})
        standardise = jax.jit(TurnEncoder.standardise)

        rules, key = len(self.codebook.rules), jax.random.key(self.seed)
        steps = self.epochs * math.ceil(len(self.rows) / BATCH)
        create = jax.jit(Member(rules, training=False).init)
        members = [create(k, *pad_turns(turns[:1], 1)) for k in jax.random.split(key, self.members)]
        learners = snapshot.resume([(member, _optimiser(steps).init(member)) for member in members])
        work = snapshot.remaining(enumerate(self._order()), steps, f"Training on layer {layer}")
        # One small recurrent network cannot keep even two cores busy.
        with ThreadPoolExecutor(self.members) as pool:
            for step, rows in work:
                batch = self._batch(layer, rows)
                batch = batch._replace(states=standardise(encoder, batch.states))
                keys = list(jax.random.split(jax.random.fold_in(key, step), self.members))
                learners = list(pool.map(partial(_learn, batch, rules, steps), learners, keys))
                snapshot.advance(learners)
        snapshot.save(learners)
        return encoder.replace(members={f"member_{n}": m for n, (m, _) in enumerate(learners)})

    def _order(self) -> Iterator[list[int]]:
        rng, window = np.random.default_rng(abs(self.seed)), BATCH * BATCHES_PER_WINDOW
        for _ in range(self.epochs):
            shuffled, batches = rng.permutation(self.rows).tolist(), []
            for start in range(0, len(shuffled), window):
                rows = sorted(shuffled[start : start + window], key=self.lengths.__getitem__)
                batches += [rows[first : first + BATCH] for first in range(0, len(rows), BATCH)]
            yield from (batches[index] for index in rng.permutation(len(batches)))

    def _batch(self, layer: int, rows: list[int]) -> Batch:
        rows = np.resize(rows, BATCH).tolist()
        states, lengths = pad_turns(self._turns("train", layer, rows), BATCH)
        labels = np.full((*states.shape[:2], 1 + GROUP_DIGITS), UNLABELLED, np.int32)
        for padded, row in zip(labels, rows, strict=True):
            padded[: self.lengths[row]] = self.cache.token_labels("train", row)
        return Batch(states, lengths, jnp.asarray(labels), jnp.asarray(self.classes[rows]))

    def _validate(self, reader: Reader) -> dict[str, float]:
        examples = self.run.examples("validation")
        traces: list[Trace] = []
        for start in range(0, len(examples), BATCH):
            rows = range(len(examples))[start : start + BATCH]
            turns = self._turns("validation", reader.layer, rows)
            traces += decide(reader, turns, self.run.recipe.threshold)
        pairs = list(zip(examples, traces, strict=True))
        outcomes = {
            "solved": [t.solution == e.solution for e, t in pairs if e.problem],
            "wrong_fires": [t.solution != e.solution for e, t in pairs if e.problem and t.fired],
            "false_fires": [t.fired for e, t in pairs if not e.problem],
            "score": [t.solution == e.solution for e, t in pairs],
        }
        return {name: 100 * sum(hits) / max(1, len(hits)) for name, hits in outcomes.items()}
