"""Fits the `chat` reader: its ensemble learns each token's tags, and the turn's rule."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray, PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.states import View
from vsa_jax.recipes.chat.examples import PLACES
from vsa_jax.recipes.chat.labels import UNLABELLED
from vsa_jax.recipes.chat.reader import MAX_TURN_TOKENS, TurnEncoder, TurnReader, log_no_objection
from vsa_jax.recipes.chat.tagger import Member, Tags
from vsa_jax.recipes.ensemble import (
    Ensemble,
    Inputs,
    Lengths,
    Samples,
    shares,
    training_rows,
    validation_windows,
)
from vsa_jax.recipes.recipe import Figures, Training
from vsa_jax.tables.examples import Example


class Labels(NamedTuple):
    tokens: Int[Array, "row token label"]
    classes: Int[Array, " row"]


def turn_class(example: Example, rules: Sequence[str]) -> int:
    """The index into `Tags.rules`."""
    if not (example.problem and example.spans):
        return 2 * len(rules)
    index = rules.index(example.problem.rule)
    return index + len(rules) if example.spans[-1] < example.spans[0] else index


def tagging_loss(tags: Tags, labels: Labels) -> Float[Array, ""]:
    cross_entropy = optax.softmax_cross_entropy_with_integer_labels
    known, tokens = labels.tokens != UNLABELLED, jnp.maximum(labels.tokens, 0)
    roles = jnp.sum(cross_entropy(tags.roles, tokens[..., 0]), 1, where=known[..., 0])
    digits = jnp.sum(cross_entropy(tags.digits, tokens[..., 1:]), (1, 2), where=known[..., 1:])
    plain = log_no_objection(tags) - 1e-7
    is_problem = labels.classes < tags.rules.shape[-1] - 1
    veto = -jnp.where(is_problem, plain, jnp.log(-jnp.expm1(plain)))
    return jnp.mean(cross_entropy(tags.rules, labels.classes) + veto + 0.5 * roles + 0.25 * digits)


def fit_reader(
    training: Training, layer: int, progress: Path, threshold: float
) -> tuple[TurnReader, Figures]:
    run, cache = training.run, training.cache
    codebook = Codebook.create(run.settings.data.trained_rules, PLACES, training.seed)
    classes = np.array([turn_class(example, codebook.rules) for example in run.examples("train")])
    group = cache.token_labels("train", 0).shape[1] - 1

    def labels(rows: list[int], tokens: int) -> Labels:
        padded = np.full((len(rows), tokens, 1 + group), UNLABELLED, np.int32)
        for place, row in zip(padded, rows, strict=True):
            own = cache.token_labels("train", row)
            place[: len(own)] = own
        return Labels(jnp.asarray(padded), jnp.asarray(classes[rows]))

    def loss(
        member: PyTree, states: Inputs, lengths: Lengths, labels: Labels, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        network = Member(len(codebook.rules), group, training=True)
        tags: Any = network.apply(member, states, lengths, rngs={"dropout": key})
        return tagging_loss(tags, labels)

    create = Member(len(codebook.rules), group, training=False).init
    rows, samples = training_rows(training, MAX_TURN_TOKENS), Samples.of_turns(training, layer)
    statistics, members = Ensemble(training, rows, samples, create, labels, loss).train(progress)
    mean, deviation = map(jnp.asarray, statistics)
    encoder = TurnEncoder(mean, deviation, {f"member_{n}": m for n, m in enumerate(members)})
    reader = TurnReader(codebook, encoder, layer, training.rules)
    return reader, _validate(training, reader, threshold)


def _validate(training: Training, reader: TurnReader, threshold: float) -> Figures:
    traces = [
        trace
        for windows in validation_windows(training, reader.layer)
        for trace in reader.read([*map(View.of_turn, windows)], threshold)
    ]
    pairs = list(zip(training.run.examples("validation"), traces, strict=True))
    return shares(
        {
            "solved": [t.solution == e.solution for e, t in pairs if e.problem],
            "wrong_fires": [t.solution != e.solution for e, t in pairs if e.problem and t.fired],
            "false_fires": [t.fired for e, t in pairs if not e.problem],
            "score": [t.solution == e.solution for e, t in pairs],
        }
    )
