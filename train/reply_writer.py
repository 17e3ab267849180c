"""Fits the decoder that writes a number inside a reply.

It writes after the last layer, so the KV cache keeps the model's own states, and the model later
reads the number as it reads any other text. Only the output head is run in the fit.
"""

import re
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float

from train.initial_decoder import kernel_for, token_directions
from train.stage import Workspace
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.answer_code import piece_codes, solution_vectors
from vsa_jax.block.writer import Decoder, Writer
from vsa_jax.runtime.console import log, track
from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import END, Prompter

MIX = 0.5
REPLIES = 24
STEPS = 120
# Of a batch, half is the end of a number and half is its pieces.
BATCH = 32
LEARNING_RATE = 0.15
# What would carry a finished number on: more digits, or an operator.
CONTINUATION = re.compile(r"\d.*|\s*[-+/×÷^]| \*| x")
PLACES = {"end": r"(?<=\d)(?!\d)|(?<=\d[.,])", "piece": r"(?=\d)|(?<=\d)"}

Tops = Float[np.ndarray, "token width"]


def fit_reply_writer(workspace: Workspace, codebook: Codebook, seed: int) -> Writer:
    host, prompter = workspace.host, workspace.files.prompter
    worked = [example for example in workspace.run.examples("train") if example.is_worked]
    ends, insides = _top_states(workspace, worked[:REPLIES])
    scale = np.sqrt(np.mean(insides**2))
    tokens = prompter.number_ids()
    ids, rng = np.array(list(tokens.values())), np.random.default_rng(abs(seed))
    barred = _continuations(prompter, host.logits(jnp.asarray(ends[:1])).shape[-1])

    def loss(outputs: Array, ends: Tops, wanted: Array, insides: Tops, pieces: np.ndarray) -> Array:
        """Each piece must be chosen. At an end, the model chooses among the other tokens."""
        decoded = scale * outputs[np.append(np.full(BATCH, -1), pieces)]
        states = MIX * decoded + (1 - MIX) * np.concatenate([ends, insides])
        at_ends, inside = jnp.split(host.logits(states), 2)
        spelling = optax.softmax_cross_entropy_with_integer_labels(inside, ids[pieces])
        return (spelling + optax.kl_divergence(jax.nn.log_softmax(at_ends), wanted)).mean()

    # The decoder's output for each piece, and last for the end.
    outputs = jnp.pad(token_directions(workspace, ids.tolist()), ((0, 1), (0, 0)))
    optimiser = optax.adam(optax.cosine_decay_schedule(LEARNING_RATE, STEPS), b2=0.9)
    state = optimiser.init(outputs)
    for _ in track(range(STEPS), "Fitting the reply's decoder", STEPS):
        before = rng.choice(ends, BATCH)
        wanted = jax.nn.softmax(host.logits(jnp.asarray(before)), where=~barred)
        batch = before, wanted, rng.choice(insides, BATCH), rng.integers(len(ids), size=BATCH)
        value, slope = jax.value_and_grad(loss)(outputs, *batch)
        updates, state = optimiser.update(slope, state)
        outputs = optax.apply_updates(outputs, updates)
    log(f"The reply's decoder ends at a loss of {value:.4f}.")
    kernel = kernel_for(solution_vectors(codebook, "groups", piece_codes([*tokens, END])), outputs)
    decoder = Decoder(kernel, jnp.zeros(len(kernel.T)), jnp.ones(len(kernel.T)), jnp.asarray(scale))
    return Writer({host.depth: decoder}, "groups", MIX, False)


def _top_states(workspace: Workspace, examples: Sequence[Example]) -> list[Tops]:
    """The last layer's outputs at each of `PLACES`."""
    host, found = workspace.host, {name: [] for name in PLACES}  # type: ignore[var-annotated]
    for example in track(examples, "Running worked replies", len(examples)):
        prompt = workspace.files.prompter.prompt(example.messages)
        states = host.prefill([prompt.ids], [host.depth]).states(host.depth, 0)[prompt.turn_start :]
        for name, pattern in PLACES.items():
            places = {match.start() for match in re.finditer(pattern, example.question)}
            pairs = zip(states, prompt.turn_offsets, strict=True)
            found[name] += [state for state, (_, end) in pairs if end in places]
    return [np.stack(states) for states in found.values()]


def _continuations(prompter: Prompter, vocabulary: int) -> Bool[np.ndarray, " vocabulary"]:
    texts = prompter.tokenizer.batch_decode([[token] for token in range(len(prompter.tokenizer))])
    found = [bool(CONTINUATION.fullmatch(text)) for text in texts[:vocabulary]]
    return np.pad(found, (0, vocabulary - len(found)))
