"""Fits the `reason` reader. Its labels give the symbols' order, and the places of digits alone."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray, PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.sequences import SequenceCode
from vsa_jax.block.expression_encoder import ExpressionEncoder
from vsa_jax.block.expression_reader import (
    MAX_TURN_TOKENS,
    ExpressionReader,
    Passage,
    StoredCodebook,
)
from vsa_jax.block.states import Statistics, Window
from vsa_jax.block.transcriber import BLANK, ROLES, Transcript, transcribe
from vsa_jax.recipes.ensemble import (
    Ensemble,
    Inputs,
    Lengths,
    Samples,
    shares,
    training_rows,
    validation_windows,
)
from vsa_jax.recipes.new_weights import dropping
from vsa_jax.recipes.reason.new_member import new_member
from vsa_jax.recipes.reason.warm_start import carried_over
from vsa_jax.recipes.recipe import Figures, Training
from vsa_jax.symbolic.vocabulary import OWN_RULE, SYMBOLS
from vsa_jax.tables.examples import Example

POSITIONS = 160
DROPOUT = 0.1
# A token yields up to its digits and so many more symbols, as in "$ ( 7 %".
SPARE_FRAMES = 3
ANYWHERE = -1
IMPOSSIBLE = -1e9
# Bounds the frames of a tokenizer that has a few very long number tokens.
MOST_DIGITS_A_TOKEN = 4
# Most turns are short, so finer steps save a fifth of the padding.
TOKEN_MULTIPLE = 8
# A turn has few more symbols than tokens. One with more is not learnt from.
SPARE_SYMBOLS = 8
MOST_SYMBOLS = 80


class Labels(NamedTuple):
    symbols: Int[Array | np.ndarray, "*row symbol"]
    anchors: Int[Array | np.ndarray, "*row symbol"]
    """The token that must yield each symbol, or ANYWHERE."""
    counts: Int[Array | np.ndarray, "*row"]
    declined: Bool[Array | np.ndarray, "*row"]
    digits: Bool[Array | np.ndarray, "*row token"]
    roles: Int[Array | np.ndarray, "*row"]


def log_likelihood(
    frames: Float[Array, "token frame blank_or_symbol"],
    symbols: Int[Array, " symbol"],
    anchors: Int[Array, " symbol"],
    count: Int[Array, ""],
) -> Float[Array, ""]:
    """The log probability that the frames yield the first `count` symbols, in any alignment.

    It is CTC's forward pass, except that repeats are not merged, and a symbol with an anchor
    must come from that token.
    """
    log_chances, tokens = jax.nn.log_softmax(frames), jnp.arange(len(frames))[:, None, None]
    allowed = (anchors == ANYWHERE) | (anchors == tokens)
    # A product picks the symbols out: the gradient of a gather is slow on a CPU.
    picked = log_chances @ jax.nn.one_hot(symbols, frames.shape[-1]).T
    spoken = jnp.where(allowed, picked, IMPOSSIBLE).reshape(-1, len(symbols))

    def advance(done: Array, frame: tuple[Array, Array]) -> tuple[Array, None]:
        blank, symbol = frame
        one_more = jnp.pad(done[:-1] + symbol, (1, 0), constant_values=IMPOSSIBLE)
        return jnp.logaddexp(done + blank, one_more), None

    start = jnp.full(len(symbols) + 1, IMPOSSIBLE).at[0].set(0)
    return jax.lax.scan(advance, start, (log_chances[..., BLANK].ravel(), spoken))[0][count]


def transcription_loss(transcript: Transcript, labels: Labels) -> Float[Array, ""]:
    likelihood = jax.vmap(log_likelihood)(transcript.frames, *map(jnp.asarray, labels[:3]))
    learnable = ~labels.declined & (likelihood > IMPOSSIBLE / 2)
    plain = transcript.log_no_objection() - 1e-7
    veto = -jnp.where(labels.declined, jnp.log(-jnp.expm1(plain)), plain)
    digits = optax.sigmoid_binary_cross_entropy(transcript.digits, labels.digits).sum(-1)
    return jnp.mean(veto - jnp.where(learnable, likelihood, 0) + 0.1 * digits)


def label_turn(
    example: Example, tokens: Int[np.ndarray, "token 2"], vocabulary: Sequence[str] = SYMBOLS
) -> Labels:
    symbols = [1 + vocabulary.index(symbol) for symbol in example.symbols or ()]
    characters = np.array(example.anchors, int)
    anchors = np.searchsorted(tokens[:, 0], characters, side="right")
    return Labels(
        np.array(symbols, int),
        np.where(characters == ANYWHERE, ANYWHERE, anchors),
        np.array(len(symbols)),
        np.array(example.symbols is None),
        tokens[:, 1] > 0,
        np.array(ROLES.index(example.role)),
    )


def _stacked(rows: Sequence[Labels], tokens: int) -> Labels:
    def padded(arrays: Sequence[Any], size: int) -> np.ndarray:
        stack = np.zeros((len(arrays), size), arrays[0].dtype)
        for place, array in zip(stack, arrays, strict=True):
            place[: len(array)] = array[:size]
        return stack

    symbols, anchors, counts, declined, digits, roles = zip(*rows, strict=True)
    room = min(tokens + SPARE_SYMBOLS, MOST_SYMBOLS)
    return Labels(
        padded(symbols, room),
        padded(anchors, room),
        np.array(counts),
        np.array(declined),
        padded(digits, tokens),
        np.array(roles),
    )


def fit_reader(
    training: Training, layer: int, progress: Path, threshold: float
) -> tuple[ExpressionReader, Figures]:
    data, cache = training.run.settings.data, training.cache
    symbols = (*SYMBOLS, *(OWN_RULE + name for name in data.own_rules))
    rows, examples = (
        training_rows(training, MAX_TURN_TOKENS).tolist(),
        training.run.examples("train"),
    )
    labels, most_digits = [], 1
    for row in rows:
        tokens = cache.token_labels("train", row)
        labels.append(label_turn(examples[row], tokens, symbols))
        most_digits = max(most_digits, int(tokens[:, 1].max()))
    frames = min(most_digits, MOST_DIGITS_A_TOKEN) + SPARE_FRAMES

    def window(index: int) -> Window:
        return cache.turn("train", layer, rows[index])

    encoder = train_transcribers(training, progress, labels, window, symbols, frames)
    new = Codebook.create(data.trained_rules, seed=training.seed)
    # A start's decoders write in its symbols.
    bases = new.bases | (training.start.reader.codebook.bases if training.start else {})
    codebook = StoredCodebook(bases, new.rules, new.places)
    reader = ExpressionReader(codebook, encoder, symbols, layer, training.rules)
    return reader, _validate(training, reader, threshold)


def train_transcribers(
    training: Training,
    progress: Path,
    labels: Sequence[Labels],
    window: Callable[[int], Window],
    symbols: Sequence[str],
    frames: int,
    statistics: Statistics | None = None,
    echoes: bool = False,
) -> ExpressionEncoder:
    """`window` gives the states that each of the labels belongs to."""

    def create(key: PRNGKeyArray, states: Inputs, lengths: Lengths) -> PyTree:
        return new_member(key, states.shape[-1], len(symbols), frames, echoes)

    def loss(
        member: PyTree, states: Inputs, lengths: Lengths, labels: Labels, key: PRNGKeyArray
    ) -> Float[Array, ""]:
        inputs = states, lengths, labels.roles, frames, echoes
        transcript = transcribe(member, *inputs, dropping(key, DROPOUT))
        return transcription_loss(transcript, labels)

    def batch(rows: list[int], tokens: int) -> Labels:
        return _stacked([labels[row] for row in rows], tokens)

    lengths = [len(row.digits) for row in labels]
    fits = [
        len(row.symbols) <= min(len(row.digits) + SPARE_SYMBOLS, MOST_SYMBOLS) for row in labels
    ]
    warm = partial(carried_over, training.start, symbols=symbols) if training.start else None
    samples = Samples(window, lengths)
    ensemble = Ensemble(
        training, np.flatnonzero(fits), samples, create, batch, loss, TOKEN_MULTIPLE, warm
    )
    statistics, members = ensemble.train(progress, statistics)
    code = SequenceCode.create(POSITIONS, 1 + len(symbols), training.seed)
    stacked = jax.tree.map(lambda *arrays: np.stack(arrays), *members)
    return ExpressionEncoder(statistics, stacked, frames, echoes, POSITIONS, np.asarray(code.turns))


def _validate(training: Training, reader: ExpressionReader, threshold: float) -> Figures:
    """By symbols, which is stricter than by value: two spellings may mean the same."""
    windows = (window for batch in validation_windows(training, reader.layer) for window in batch)
    turns = zip(training.run.examples("validation"), windows, strict=True)
    examples, passages = zip(
        *((e, Passage(e.role, w)) for e, w in turns if e.sums is None), strict=True
    )
    readings = reader.transcribe(passages)
    read = [reading.symbols if reading.similarity > threshold else None for reading in readings]
    pairs = list(zip((example.symbols for example in examples), read, strict=True))
    return shares(
        {
            "solved": [ours == true for true, ours in pairs if true is not None],
            "wrong_fires": [ours != true for true, ours in pairs if None not in (true, ours)],
            "false_fires": [ours is not None for true, ours in pairs if true is None],
            "score": [ours == true for true, ours in pairs],
        }
    )
