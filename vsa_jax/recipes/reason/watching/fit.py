"""Fits the `reason` watcher: its two probes, and then its transcriber."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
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
from vsa_jax.recipes.ensemble import Samples, shares
from vsa_jax.recipes.reason.data.requests import objection_to
from vsa_jax.recipes.reason.fit import Labels, label_turn, train_transcribers
from vsa_jax.recipes.reason.watching.probes import new_probe, train_probe
from vsa_jax.recipes.reason.watching.replies import Reply, plain_prompts, worked_replies
from vsa_jax.recipes.recipe import Figures, RunPlain, Start, Training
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

    reply: Reply
    start: int
    stop: int
    due: Sum | None

    def window(self) -> Window:
        return self.reply.states()[self.start : self.stop]

    def labels(self) -> Labels:
        symbols, anchors = (self.due.symbols, self.due.anchors) if self.due else (None, ())
        example = Example("", symbols=symbols, anchors=anchors, role="assistant")
        return label_turn(example, self.reply.tokens[self.start : self.stop])


class Decoy(NamedTuple):
    """A token after which no result is due."""

    logit: float
    reply: Reply
    token: int


def fit_watcher(
    training: Training,
    reader: ExpressionReader,
    run_plain: RunPlain,
    progress: Path,
    threshold: float,
) -> tuple[ExpressionWatcher, Figures]:
    replies = [*worked_replies(training, "train", reader.layer)]
    statistics = Statistics.of([reply.states() for reply in replies[:STATISTICS_SAMPLE]])
    replies += plain_prompts(training, run_plain)
    rng, keys = np.random.default_rng(abs(training.seed)), jax.random.key(training.seed)
    cue = _fit_cue(replies, new_probe(statistics, len(Cue._fields), keys), rng, keys)
    untrained = new_probe(statistics, len(OBJECTIONS), keys)
    objector = _fit_objector(training, reader.layer, untrained, rng, keys)

    sums = sum(len(reply.marked.sums) for reply in replies)
    decoys = _decoys(replies, cue)[: int(DECOYS * sums)]
    crops = [crop for _ in range(training.epochs) for crop in _crops(replies, decoys, rng)]
    source, start = reader, Start(reader)
    if training.start and isinstance(watcher := training.start.watcher, ExpressionWatcher):
        source, start = watcher.reader, training.start
    members = min(training.members, source.encoder.size, MOST_MEMBERS)
    encoder = train_transcribers(
        replace(training, epochs=1, members=members, start=replace(start, reader=source)),
        progress,
        [crop.labels() for crop in crops],
        lambda index: crops[index].window(),
        SYMBOLS,
        reader.encoder.frames,
        statistics,
        echoes=True,
    )
    fitted = ExpressionWatcher(cue, objector, replace(reader, encoder=encoder, symbols=SYMBOLS))
    held_out = [*worked_replies(training, "validation", reader.layer)]
    return fitted, _validate(held_out, fitted, threshold)


def _fit_cue(
    replies: Sequence[Reply], probe: Probe, rng: np.random.Generator, key: PRNGKeyArray
) -> Probe:
    def batches() -> Iterator[PyTree]:
        order = np.concatenate([rng.permutation(len(replies)) for _ in range(PROBE_EPOCHS)])
        for rows in np.array_split(order, -(-len(order) // REPLIES_A_SHUFFLE)):
            parts = [(replies[row].states(), *replies[row].marked[:2]) for row in rows.tolist()]
            states, cues, known = map(np.concatenate, zip(*parts, strict=True))
            tokens = rng.permutation(np.flatnonzero(known))
            for chosen in np.resize(tokens, (-(-len(tokens) // CUE_BATCH), CUE_BATCH)):
                yield states[chosen], cues[chosen]

    def loss(probe: Probe, batch: PyTree, dropout: Dropout) -> Float[Array, ""]:
        return optax.sigmoid_binary_cross_entropy(probe.logits(batch[0], dropout), batch[1]).mean()

    tokens = sum(len(reply.tokens) for reply in replies)
    return train_probe(probe, loss, batches(), 1 + PROBE_EPOCHS * tokens // CUE_BATCH, key)


def _fit_objector(
    training: Training, layer: int, probe: Probe, rng: np.random.Generator, key: PRNGKeyArray
) -> Probe:
    """One token that objects is enough, as it is in use."""
    window, lengths = Samples.of_turns(training, layer)
    verdicts = {
        row: [verdict == name for name in OBJECTIONS]
        for row, example in enumerate(training.run.examples("train"))
        if (verdict := objection_to(example)) is not None and lengths[row] <= PROMPT_MULTIPLE
    }
    steps = 1 + PROBE_EPOCHS * len(verdicts) // OBJECTOR_BATCH
    batches = (
        (
            *pad_windows([*map(window, rows)], OBJECTOR_BATCH, PROMPT_MULTIPLE),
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


def _decoys(replies: Sequence[Reply], cue: Probe) -> list[Decoy]:
    """Those that the cue finds likeliest come first."""
    found = []
    for reply in replies:
        logits, (cues, known, _) = cue.logits(reply.states())[:, 0], reply.marked
        tokens = np.flatnonzero(known & ~cues[:, 0]).tolist()
        found += [Decoy(float(logits[token]), reply, token) for token in tokens]
    return sorted(found, key=lambda decoy: -decoy.logit)


def _crops(
    replies: Sequence[Reply], decoys: Sequence[Decoy], rng: np.random.Generator
) -> Iterator[Crop]:
    def start_for(reply: Reply, token: int, short: int) -> int:
        is_whole = reply.is_plain or rng.random() < WHOLE_WINDOWS
        return max(0, token + 1 - WINDOW, 0 if is_whole else short)

    for reply in replies:
        for token, due in reply.marked.sums.items():
            first = int(np.searchsorted(reply.tokens[:, 0], due.start, side="right"))
            start = start_for(reply, token, first - 1 - int(rng.integers(MOST_CONTEXT)))
            # An expression whose start has left the window must be declined.
            yield Crop(reply, start, token + 1, due if start < max(first, 1) else None)
    for _, reply, token in decoys:
        start = start_for(reply, token, token - int(rng.choice(DECOY_TOKENS)))
        yield Crop(reply, start, token + 1, None)


def _validate(replies: Sequence[Reply], watcher: ExpressionWatcher, threshold: float) -> Figures:
    """`false_fires` are for each hundred sums."""

    def read(reply: Reply, token: int) -> tuple[str, ...] | None:
        window = reply.states()[: token + 1][-WINDOW:]
        (cue,) = watcher.cues(window[-1:])
        (reading,) = watcher.reader.transcribe([Passage("assistant", window)])
        return reading.symbols if cue.number and reading.similarity > threshold else None

    pairs = [(read(r, token), due.symbols) for r in replies for token, due in r.marked.sums.items()]
    cued = [decoy for decoy in _decoys(replies, watcher.cue) if decoy.logit > CUE_LOGITS.number]
    false_fires = sum(bool(read(reply, token)) for _, reply, token in cued)
    solved = [ours == true for ours, true in pairs]
    figures = shares({"solved": solved, "wrong_fires": [a != b for a, b in pairs if a]})
    return figures | {"false_fires": 100 * false_fires / max(1, len(pairs))}
