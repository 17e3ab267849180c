"""Fits the `reason` watcher: its two probes, and then its transcriber."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray, PyTree

from vsa_jax.block.expression_reader import ExpressionReader, Passage
from vsa_jax.block.network import Dropout
from vsa_jax.block.probe import Probe
from vsa_jax.block.reader import Cue
from vsa_jax.block.states import Statistics, Window, pad_windows
from vsa_jax.block.watcher import CUE_LOGITS, OBJECTIONS, WINDOW, ExpressionWatcher
from vsa_jax.recipes.ensemble import shares
from vsa_jax.recipes.reason.data.requests import objection_to
from vsa_jax.recipes.reason.fit import Labels, label_turn, train_transcribers
from vsa_jax.recipes.reason.watching.labels import Marked, mark
from vsa_jax.recipes.reason.watching.probes import new_probe, train_probe
from vsa_jax.recipes.recipe import Figures, Start, Training
from vsa_jax.symbolic.vocabulary import SYMBOLS
from vsa_jax.tables.examples import Example, Sum

PROBE_EPOCHS = 4
CUE_BATCH = 512
REPLIES_A_SHUFFLE = 200
OBJECTOR_BATCH = 32
PROMPT_MULTIPLE = 64
STATISTICS_SAMPLE = 200
# For each sum, so many of the other tokens that the cue finds likeliest.
DECOYS = 0.8
# Most windows are cut soon before their sum, which saves time. This share is left whole.
WHOLE_WINDOWS = 0.15
MOST_CONTEXT = 24
DECOY_TOKENS = range(12, 56)
# The members run in the middle of a reply, where time counts.
MOST_MEMBERS = 2


class Crop(NamedTuple):
    """A window of a reply, at whose end a sum's result is due, or none is."""

    row: int
    start: int
    stop: int
    due: Sum | None


@dataclass(frozen=True)
class Replies:
    """The worked replies of a split."""

    training: Training
    split: str
    layer: int
    marks: dict[int, Marked]

    @classmethod
    def of(cls, training: Training, split: str, layer: int) -> "Replies":
        marks = {
            row: mark(example, training.cache.token_labels(split, row)[:, 0])
            for row, example in enumerate(training.run.examples(split))
            if example.is_worked
        }
        return cls(training, split, layer, marks)

    def states(self, row: int) -> Window:
        return self.training.cache.turn(self.split, self.layer, row)

    def window(self, crop: Crop) -> Window:
        return self.states(crop.row)[crop.start : crop.stop]

    def others(self, cue: Probe) -> list[tuple[float, int, int]]:
        """The cue's logit, the row and the token, wherever no result is due. Likeliest first."""
        found = []
        for row, marked in self.marks.items():
            logits = cue.logits(self.states(row))[:, 0]
            tokens = np.flatnonzero(marked.known & ~marked.cues[:, 0]).tolist()
            found += [(float(logits[token]), row, token) for token in tokens]
        return sorted(found, reverse=True)


def fit_watcher(
    training: Training, reader: ExpressionReader, progress: Path, threshold: float
) -> tuple[ExpressionWatcher, Figures]:
    replies = Replies.of(training, "train", reader.layer)
    statistics = Statistics.of([*map(replies.states, list(replies.marks)[:STATISTICS_SAMPLE])])
    rng, keys = np.random.default_rng(abs(training.seed)), jax.random.key(training.seed)
    cue = _fit_cue(replies, new_probe(statistics, len(Cue._fields), keys), rng, keys)
    objector = _fit_objector(replies, new_probe(statistics, len(OBJECTIONS), keys), rng, keys)

    decoys = replies.others(cue)[: int(DECOYS * sum(len(m.sums) for m in replies.marks.values()))]
    crops = [crop for _ in range(training.epochs) for crop in _crops(replies, decoys, rng)]
    source, start = reader, Start(reader)
    if training.start and isinstance(watcher := training.start.watcher, ExpressionWatcher):
        source, start = watcher.reader, training.start
    members = min(training.members, source.encoder.size, MOST_MEMBERS)
    encoder = train_transcribers(
        replace(training, epochs=1, members=members, start=replace(start, reader=source)),
        progress,
        [_labels(replies, crop) for crop in crops],
        lambda index: replies.window(crops[index]),
        SYMBOLS,
        reader.encoder.frames,
        statistics,
        echoes=True,
    )
    fitted = ExpressionWatcher(cue, objector, replace(reader, encoder=encoder, symbols=SYMBOLS))
    return fitted, _validate(Replies.of(training, "validation", reader.layer), fitted, threshold)


def _fit_cue(replies: Replies, probe: Probe, rng: np.random.Generator, key: PRNGKeyArray) -> Probe:
    def batches() -> Iterator[PyTree]:
        order = np.concatenate([rng.permutation(list(replies.marks)) for _ in range(PROBE_EPOCHS)])
        for rows in np.array_split(order, -(-len(order) // REPLIES_A_SHUFFLE)):
            parts = [(replies.states(row), *replies.marks[row][:2]) for row in rows.tolist()]
            states, cues, known = map(np.concatenate, zip(*parts, strict=True))
            tokens = rng.permutation(np.flatnonzero(known))
            for chosen in np.resize(tokens, (-(-len(tokens) // CUE_BATCH), CUE_BATCH)):
                yield states[chosen], cues[chosen]

    def loss(probe: Probe, batch: PyTree, dropout: Dropout) -> Float[Array, ""]:
        return optax.sigmoid_binary_cross_entropy(probe.logits(batch[0], dropout), batch[1]).mean()

    tokens = sum(len(marked.known) for marked in replies.marks.values())
    return train_probe(probe, loss, batches(), 1 + PROBE_EPOCHS * tokens // CUE_BATCH, key)


def _fit_objector(
    replies: Replies, probe: Probe, rng: np.random.Generator, key: PRNGKeyArray
) -> Probe:
    """One token that objects is enough, as it is in use."""
    training, lengths = replies.training, replies.training.cache.turn_lengths(replies.split)
    verdicts = {
        row: [verdict == name for name in OBJECTIONS]
        for row, example in enumerate(training.run.examples(replies.split))
        if (verdict := objection_to(example)) is not None and lengths[row] <= PROMPT_MULTIPLE
    }
    steps = 1 + PROBE_EPOCHS * len(verdicts) // OBJECTOR_BATCH
    batches = (
        (
            *pad_windows([*map(replies.states, rows)], OBJECTOR_BATCH, PROMPT_MULTIPLE),
            np.array([verdicts[row] for row in rows]),
        )
        for rows in rng.choice(list(verdicts), (steps, OBJECTOR_BATCH)).tolist()
    )

    def loss(probe: Probe, batch: PyTree, dropout: Dropout) -> Float[Array, ""]:
        states, lengths, wanted = batch
        real = (jnp.arange(states.shape[1]) < lengths[:, None])[..., None]
        highest = jax.nn.logsumexp(probe.logits(states, dropout), 1, where=real)
        return optax.sigmoid_binary_cross_entropy(highest, wanted).mean()

    return train_probe(probe, loss, batches, steps, key)


def _crops(
    replies: Replies, decoys: Sequence[tuple[float, int, int]], rng: np.random.Generator
) -> Iterator[Crop]:
    def start_for(token: int, short: int) -> int:
        return max(0, token + 1 - WINDOW, 0 if rng.random() < WHOLE_WINDOWS else short)

    for row, marked in replies.marks.items():
        ends = replies.training.cache.token_labels(replies.split, row)[:, 0]
        for token, due in marked.sums.items():
            first = int(np.searchsorted(ends, due.start, side="right"))
            start = start_for(token, first - 1 - int(rng.integers(MOST_CONTEXT)))
            # An expression whose start has left the window must be declined.
            yield Crop(row, start, token + 1, due if start < first else None)
    for _, row, token in decoys:
        yield Crop(row, start_for(token, token - int(rng.choice(DECOY_TOKENS))), token + 1, None)


def _labels(replies: Replies, crop: Crop) -> Labels:
    tokens = replies.training.cache.token_labels(replies.split, crop.row)[crop.start : crop.stop]
    symbols, anchors = (crop.due.symbols, crop.due.anchors) if crop.due else (None, ())
    return label_turn(Example("", symbols=symbols, anchors=anchors, role="assistant"), tokens)


def _validate(replies: Replies, watcher: ExpressionWatcher, threshold: float) -> Figures:
    """`false_fires` are for each hundred sums."""

    def read(places: Sequence[tuple[int, int]]) -> list[tuple[str, ...] | None]:
        found = []
        for row, token in places:
            window = replies.window(Crop(row, max(0, token + 1 - WINDOW), token + 1, None))
            (cue,) = watcher.cues(window[-1:])
            (reading,) = watcher.reader.transcribe([Passage("assistant", window)])
            found.append(reading.symbols if cue.number and reading.similarity > threshold else None)
        return found

    sums = {(row, t): s.symbols for row, m in replies.marks.items() for t, s in m.sums.items()}
    pairs = list(zip(read(list(sums)), sums.values(), strict=True))
    cued = [other[1:] for other in replies.others(watcher.cue) if other[0] > CUE_LOGITS.number]
    solved = [ours == true for ours, true in pairs]
    figures = shares({"solved": solved, "wrong_fires": [a != b for a, b in pairs if a]})
    return figures | {"false_fires": 100 * sum(map(bool, read(cued))) / max(1, len(sums))}
