"""The pointing reader's network: it names a passage's class, and tags its operands' tokens."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from vsa_jax.block.network import (
    Dropout,
    Tokens,
    dense,
    gelu,
    layer_norm,
    log_softmax,
    no_dropout,
    two_way_gru,
)
from vsa_jax.block.states import Statistics, Window, pad_windows
from vsa_jax.runtime.arrays import ONE_BLAS_THREAD, AnyArray, Tree, namespace
from vsa_jax.runtime.eight_bits import in_eight_bits

ROLES = ("question", "instruction", "reply")
LAYERS = 2
UNTAGGED = 0
# Of a longer passage, so many tokens are read at each end. What is between must be one operand.
EDGE_TOKENS = 96
PASSAGES_AT_ONCE = 32
MOST_CLASSES, LEAST_RIVAL = 3, 0.05


def embed(weights: Tree, states: Tokens, roles: Int[AnyArray, " row"]) -> Tokens:
    role = namespace(states).take(weights["roles"], roles, -2)[..., None, :]
    return gelu(layer_norm(weights["norm"], dense(weights["tokens"], states)) + role)


def contextualise(
    weights: Tree, tokens: Tokens, real: Bool[AnyArray, "row token"], dropout: Dropout = no_dropout
) -> Tokens:
    context = two_way_gru(weights["context_0"], tokens, real)
    for layer in range(1, LAYERS):
        context = context + two_way_gru(weights[f"context_{layer}"], dropout(context), real)
    both = namespace(tokens).concatenate([tokens, context], -1)
    return gelu(dense(weights["hidden"], dropout(both)))


def class_logits(
    weights: Tree, hidden: Tokens, real: Bool[AnyArray, "row token"]
) -> Float[AnyArray, "... row classes"]:
    """Pooled by the maximum, so that one word can change the class of a long message."""
    pooled = namespace(hidden).where(real[..., None], hidden, -1).max(-2, keepdims=True)
    return dense(weights["classes"], pooled)[..., 0, :]


def tag_logits(weights: Tree, hidden: Tokens, classes: Int[AnyArray, " row"]) -> Tokens:
    """Given the class, as the same number is another operand of another skill."""
    given = namespace(hidden).take(weights["given"], classes, -2)[..., None, :]
    return dense(weights["tags"], gelu(dense(weights["tagging"], hidden) + given))


def cue_logits(weights: Tree, tokens: Tokens) -> Float[AnyArray, "... row token"]:
    """That a result is due in a reply. It sees one state, so it is cheap enough for each."""
    return dense(weights["cue"], tokens)[..., 0] - 4


def edges(length: int) -> Int[np.ndarray, " token"]:
    """The tokens of a passage that are read."""
    tokens = np.arange(length)
    return tokens[(tokens < EDGE_TOKENS) | (tokens >= length - EDGE_TOKENS)]


Tag = str | None
"""The operand that a token belongs to."""


class Pointing(NamedTuple):
    chances: dict[str, float]
    """Of each class."""
    name: str
    """The class that the tags are for: the likeliest, unless this is a rival."""
    choices: Sequence[Tag]
    tag_chances: Float[np.ndarray, "token choice"]
    rivals: Sequence["Pointing"] = ()
    """For a question: what the next likeliest classes would point at."""

    @property
    def tags(self) -> list[Tag]:
        return [self.choices[best] for best in self.tag_chances.argmax(-1)]


@dataclass(frozen=True)
class Pointer:
    """An ensemble. Its chances are the members' mean, so doubt and disagreement lower them."""

    statistics: Statistics
    members: Tree
    classes: Mapping[str, Collection[str]]
    """Each with its operands."""
    tags: Sequence[str]

    def point(self, windows: Sequence[Window], role: str) -> list[Pointing]:
        order = sorted(range(len(windows)), key=lambda row: len(windows[row]))
        found: dict[int, Pointing] = {}
        with ONE_BLAS_THREAD:
            for start in range(0, len(order), PASSAGES_AT_ONCE):
                rows = order[start : start + PASSAGES_AT_ONCE]
                found |= zip(rows, self._point([windows[row] for row in rows], role), strict=True)
        return [found[row] for row in range(len(windows))]

    def cues(self, states: Window) -> Float[np.ndarray, " token"]:
        roles = np.array([ROLES.index("reply")])
        with ONE_BLAS_THREAD:
            tokens = embed(self.members, self.statistics.standardise(states)[None], roles)
            return cue_logits(self.members, tokens).mean(0)[0]

    def _point(self, windows: Sequence[Window], role: str) -> list[Pointing]:
        states, lengths = pad_windows([w[edges(len(w))] for w in windows], len(windows), 1)
        real, roles = np.arange(states.shape[1]) < lengths[:, None], [ROLES.index(role)]
        tokens = embed(self.members, self.statistics.standardise(states), np.array(roles))
        hidden = contextualise(self.members, tokens, real)
        chances = np.exp(log_softmax(class_logits(self.members, hidden, real))).mean(0)
        found: list[list[Pointing]] = [[] for _ in windows]
        for rank, classes in enumerate(np.argsort(-chances, -1, "stable").T[:MOST_CLASSES]):
            is_likely = (chances[range(len(windows)), classes] > LEAST_RIVAL) & (role == "question")
            if not (rows := np.flatnonzero(is_likely | (rank == 0)).tolist()):
                break
            tags = np.exp(log_softmax(tag_logits(self.members, hidden, classes))).mean(0)
            for row in rows:
                own = chances[row], classes[row], tags[row, : lengths[row]], len(windows[row])
                found[row].append(self._pointing(*own))
        return [best._replace(rivals=rivals) for best, *rivals in found]

    def _pointing(
        self,
        chances: Float[np.ndarray, " classes"],
        index: int,
        tags: Float[np.ndarray, "_ tag"],
        length: int,
    ) -> Pointing:
        names = list(self.classes)
        operands = self.classes[names[index]]
        tags = tags[:, [UNTAGGED, *(1 + self.tags.index(tag) for tag in operands)]]
        if skipped := length - len(tags):
            before, after = tags[EDGE_TOKENS - 1 : EDGE_TOKENS + 1].argmax(-1)
            between = np.eye(tags.shape[1])[before] * (before == after != UNTAGGED)
            tags = np.insert(tags, [EDGE_TOKENS] * skipped, between, 0)
        by_name = dict(zip(names, chances.tolist(), strict=True))
        return Pointing(by_name, names[index], (None, *operands), tags)

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        arrays = {"members": in_eight_bits(self.members), "statistics": self.statistics._asdict()}
        classes = {name: list(operands) for name, operands in self.classes.items()}
        return arrays, {"classes": list(classes.items()), "tags": list(self.tags)}

    @classmethod
    def open(cls, arrays: Tree, record: Mapping[str, Any]) -> "Pointer":
        statistics, members = Statistics(**arrays["statistics"]), arrays["members"]
        return cls(statistics, members, dict(record["classes"]), record["tags"])
