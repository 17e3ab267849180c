"""Fits a pointing reader to lessons that the model has seen."""

from collections.abc import Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from vsa_jax.block import pointer as network
from vsa_jax.block.pointer import LAYERS, ROLES, UNTAGGED, Pointer
from vsa_jax.block.states import Statistics
from vsa_jax.recipes.ensemble import Budget, Ensemble, Inputs, Lengths, Samples, shares
from vsa_jax.recipes.new_weights import dropping, new_dense, new_layer_norm, new_two_way_gru
from vsa_jax.recipes.pointing.passages import Labels, Passage, Vocabulary
from vsa_jax.recipes.pointing.shelf import Shelf

TOKEN_WIDTH = 128
RECURRENT_WIDTH = 72
HIDDEN_WIDTH = 192
TAGGING_WIDTH = 96
DROPOUT = 0.1
TOKEN_MULTIPLE = 8
# A reader that goes on from another ends as a blend of the two, which forgets less.
SHARE_OF_THE_START = 0.3
SHARED_LAYERS = ("tokens", "norm", "roles", "hidden", *(f"context_{n}" for n in range(LAYERS)))


def new_member(key: PRNGKeyArray, width: int, vocabulary: Vocabulary) -> PyTree:
    keys, context = iter(jax.random.split(key, 8 + LAYERS)), 2 * RECURRENT_WIDTH
    classes = len(vocabulary.classes)
    weights = {
        "tokens": new_dense(next(keys), width, TOKEN_WIDTH),
        "norm": new_layer_norm(TOKEN_WIDTH),
        "roles": 0.3 * jax.random.normal(next(keys), (len(ROLES), TOKEN_WIDTH)),
        "hidden": new_dense(next(keys), TOKEN_WIDTH + context, HIDDEN_WIDTH),
        "classes": new_dense(next(keys), HIDDEN_WIDTH, classes),
        "given": 0.3 * jax.random.normal(next(keys), (classes, TAGGING_WIDTH)),
        "tagging": new_dense(next(keys), HIDDEN_WIDTH, TAGGING_WIDTH),
        "tags": new_dense(next(keys), TAGGING_WIDTH, 1 + len(vocabulary.tags)),
        "cue": new_dense(next(keys), TOKEN_WIDTH, 1),
    }
    for layer in range(LAYERS):
        inputs = context if layer else TOKEN_WIDTH
        weights[f"context_{layer}"] = new_two_way_gru(next(keys), inputs, RECURRENT_WIDTH)
    return weights


def loss(
    member: PyTree, states: Inputs, lengths: Lengths, labels: Labels, key: PRNGKeyArray
) -> Float[Array, ""]:
    """Tags are learnt where the class is known, and has operands."""
    dropout, places = dropping(key, DROPOUT), jnp.arange(states.shape[1])
    real, classes = places < lengths[:, None], labels.allowed.argmax(-1)
    tokens = network.embed(member, dropout(states), labels.roles)
    hidden = network.contextualise(member, tokens, real, dropout)
    chances = jax.nn.log_softmax(network.class_logits(member, hidden, real))
    naming = -jax.nn.logsumexp(chances, -1, where=labels.allowed)

    logits = network.tag_logits(member, hidden, classes)
    tagging = optax.softmax_cross_entropy(logits, jax.nn.one_hot(labels.tags, logits.shape[-1]))
    has_operands = (labels.tags != UNTAGGED).any(-1, keepdims=True)
    is_due = has_operands & (places == lengths[:, None] - 1)
    cueing = optax.sigmoid_binary_cross_entropy(network.cue_logits(member, tokens), is_due)
    in_reply = (labels.roles == ROLES.index("reply"))[:, None]
    by_token = 0.5 * tagging * has_operands + cueing * in_reply
    return jnp.mean(naming + jnp.sum(by_token, -1, where=real))


def fit_pointer(
    shelf: Shelf,
    vocabulary: Vocabulary,
    budget: Budget,
    progress: Path,
    start: Pointer | None = None,
) -> Pointer:
    """With a `start`, it begins as that does, but for the outputs if its classes are others."""

    def create(key: PRNGKeyArray, states: Inputs, lengths: Lengths) -> PyTree:
        return new_member(key, states.shape[-1], vocabulary)

    def labels(rows: list[int], tokens: int) -> Labels:
        roles, allowed, tags = zip(*(shelf.labels[row] for row in rows), strict=True)
        padded = np.full((len(rows), tokens), UNTAGGED, np.int32)
        for place, own in zip(padded, tags, strict=True):
            place[: len(own)] = own
        return Labels(np.stack(roles), np.stack(allowed), padded)

    is_alike = start and (*start.classes, *start.tags) == (*vocabulary.classes, *vocabulary.tags)

    def warm(index: int, fresh: PyTree, statistics: Statistics) -> PyTree:
        assert start
        shared = {name: start.members[name] for name in (fresh if is_alike else SHARED_LAYERS)}
        return fresh | jax.tree.map(lambda stack: stack[index % len(stack)], shared)

    samples = Samples(shelf.states, [len(own.tags) for own in shelf.labels])
    rows = np.random.default_rng(0).permutation(len(shelf.labels))
    ensemble = Ensemble(
        budget, rows, samples, create, labels, loss, TOKEN_MULTIPLE, warm if start else None
    )
    statistics, members = ensemble.train(progress, start.statistics if start else None)
    if is_alike:
        members = [
            optax.incremental_update(warm(index, own, statistics), own, SHARE_OF_THE_START)
            for index, own in enumerate(members)
        ]
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *members)
    return Pointer(statistics, stacked, vocabulary.classes, vocabulary.tags)


def validate(pointer: Pointer, passages: Sequence[Passage]) -> dict[str, float]:
    """By role, the percentage whose class and tags are all right, with no threshold or audit."""
    outcomes: dict[str, list[bool]] = {}
    for index, role in enumerate(ROLES):
        own = [passage for passage in passages if passage.labels.roles == index]
        pointings = pointer.point([passage.states for passage in own], role)
        for (_, (_, allowed, tags)), pointing in zip(own, pointings, strict=True):
            wanted = [pointer.tags[tag - 1] if tag else None for tag in tags.tolist()]
            is_named = allowed[list(pointer.classes).index(pointing.name)]
            is_right = is_named and (not any(wanted) or pointing.tags == wanted)
            outcomes.setdefault(role, []).append(bool(is_right))
    return shares(outcomes)
