"""The paper's linear encoder and decoder, fitted at each cached layer (sections 4.3, 4.4)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.states import View
from vsa_jax.recipes.decoder import Affine
from vsa_jax.recipes.paper.examples import PLACES
from vsa_jax.recipes.paper.reader import LinearReader
from vsa_jax.recipes.paper.regression import Pairs, fit_adam, fit_ridge, rmse
from vsa_jax.recipes.recipe import Figures, Fit, Training
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.snapshot import Snapshot

# The paper's training set is one window, which Adam then reads only once.
WINDOW = 20_000


@dataclass(frozen=True)
class LinearFitter:
    """Maps between states and problem vectors, which are held as coordinates in `basis`."""

    cache: Cache
    codebook: Codebook
    basis: Float[Array, "dim coordinate"]
    method: Fit
    epochs: int
    seed: int

    @classmethod
    def create(cls, training: Training, codebook: Codebook) -> "LinearFitter":
        # Problem vectors span some 70 of the 2,048 dimensions, and ridge stays inside them.
        span = jnp.linalg.qr(codebook.atoms().flat())[0]
        basis = span if training.fit == "ridge" else jnp.eye(len(span))
        return cls(training.cache, codebook, basis, training.fit, training.epochs, training.seed)

    def coordinates(self, vectors: Float[Array, "*batch dim"]) -> Float[Array, "*batch coordinate"]:
        return jnp.matmul(vectors, self.basis, precision=FULL_PRECISION)

    def encoder(self, layer: int, progress: Path | None) -> Affine:
        atoms = self.coordinates(self.codebook.atoms().flat().T)

        def read(split: str, rows: slice) -> Pairs:
            weights = self.codebook.slots(self.cache.problems(split, rows)).flat()
            states = jnp.asarray(self.cache.last(split, layer, rows))
            return states, jnp.matmul(weights, atoms, precision=FULL_PRECISION)

        fit = self._fit(read, progress and progress / "encoder.npz")
        to_vectors = Affine(self.basis.T, jnp.zeros(len(self.basis)))
        return Affine(to_vectors(fit.kernel), to_vectors(fit.bias))

    def decoder(self, encoder: Affine, read_layer: int, write_layer: int, progress: Path) -> Affine:
        """From the frozen encoder's outputs to the write layer's states."""
        folded = Affine(self.coordinates(encoder.kernel), self.coordinates(encoder.bias))

        def read(split: str, rows: slice) -> Pairs:
            inputs = folded(jnp.asarray(self.cache.last(split, read_layer, rows)))
            return inputs, jnp.asarray(self.cache.last(split, write_layer, rows))

        fit = self._fit(read, progress / f"decoder_{write_layer}.npz")
        return Affine(jnp.matmul(self.basis, fit.kernel, precision=FULL_PRECISION), fit.bias)

    def _fit(self, read: Callable[[str, slice], Pairs], progress: Path | None) -> Affine:
        window = lru_cache(1)(lambda start: read("train", slice(start, start + WINDOW)))
        train = [partial(window, start) for start in range(0, self.cache.rows("train"), WINDOW)]
        if self.method == "ridge":
            return fit_ridge(train, read("validation", slice(None)))
        return fit_adam(train, self.epochs, self.seed, Snapshot(progress))


def fit_reader(
    training: Training, layer: int, progress: Path, threshold: float
) -> tuple[LinearReader, Figures]:
    cache = training.cache
    codebook = Codebook.create(training.run.settings.data.trained_rules, PLACES, training.seed)
    fitter = LinearFitter.create(training, codebook)
    encoder = fitter.encoder(layer, progress)
    decoder = fitter.decoder(encoder, layer, layer, progress)
    reader = LinearReader(codebook, encoder, layer, training.rules)

    problems = cache.problems("validation")
    states, truth = jnp.asarray(cache.last("validation", layer)), codebook.slots(problems)
    wrong = codebook.query(encoder(states)).digits.argmax(-1) != truth.digits.argmax(-1)
    traces = reader.read([*map(View.of_turn, np.asarray(states)[:, None])], threshold)
    read = [
        trace.fired and (trace.rule, trace.operands) == (problem.rule, problem.operands)
        for trace, problem in zip(traces, problems, strict=True)
    ]
    figures = {
        "encoder_rmse": float(rmse(encoder, (states, codebook.bundle(truth)))),
        "decoder_rmse": float(rmse(decoder, (encoder(states), states))),
    }
    for name, error in zip(("ones", "tens", "hundreds"), wrong.mean((0, 1)), strict=True):
        figures[f"{name}_error"] = 100 * float(error)
    figures["fired"] = 100 * float(np.mean([trace.fired for trace in traces]))
    return reader, figures | {"score": 100 * float(np.mean(read))}
