"""The paper's linear encoder and decoder, fitted at each cached layer (sections 4.3, 4.4)."""

from dataclasses import dataclass
from typing import Literal

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from train.regression import Pairs, fit_adam, fit_ridge, rmse
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.gate import decide
from vsa_jax.block.linear_encoder import Affine, LinearEncoder
from vsa_jax.block.reader import Reader
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run

Fit = Literal["ridge", "adam"]
SPLITS = ("train", "validation")


@dataclass(frozen=True)
class LinearFitter:
    """Maps between states and problem vectors, which are held as coordinates in `basis`."""

    cache: Cache
    basis: Float[Array, "dim coordinate"]
    method: Fit
    epochs: int
    seed: int

    @classmethod
    def create(
        cls, cache: Cache, codebook: Codebook, method: Fit, epochs: int, seed: int
    ) -> "LinearFitter":
        # Problem vectors span some 70 of the 2,048 dimensions, and ridge stays inside them.
        span = jnp.linalg.qr(codebook.atoms().flat())[0]
        return cls(cache, span if method == "ridge" else jnp.eye(len(span)), method, epochs, seed)

    def states(self, layer: int) -> list[Float[Array, "_ width"]]:
        return [jnp.asarray(self.cache.last(split, layer)) for split in SPLITS]

    def coordinates(self, vectors: Float[Array, "*batch dim"]) -> Float[Array, "*batch coordinate"]:
        return jnp.matmul(vectors, self.basis, precision=FULL_PRECISION)

    def encoder(self, layer: int, targets: list[Float[Array, "_ coordinate"]]) -> LinearEncoder:
        fit = self._fit(*zip(self.states(layer), targets, strict=True))
        to_vectors = Affine(self.basis.T, jnp.zeros(len(self.basis)))
        return LinearEncoder(to_vectors(fit.kernel), to_vectors(fit.bias))

    def decoder(self, encoder: LinearEncoder, read_layer: int, write_layer: int) -> Affine:
        """From the frozen encoder's outputs to the write layer's states."""
        folded = Affine(self.coordinates(encoder.kernel), self.coordinates(encoder.bias))
        inputs = [folded(states) for states in self.states(read_layer)]
        fit = self._fit(*zip(inputs, self.states(write_layer), strict=True))
        return Affine(jnp.matmul(self.basis, fit.kernel, precision=FULL_PRECISION), fit.bias)

    def _fit(self, train: Pairs, validation: Pairs) -> Affine:
        if self.method == "ridge":
            return fit_ridge(train, validation)
        return fit_adam(train, self.epochs, self.seed)


class LinearStage:
    def __init__(self, run: Run, codebook: Codebook, fitter: LinearFitter) -> None:
        self.codebook, self.fitter, self.threshold = codebook, fitter, run.recipe.threshold
        problems = [[e.problem for e in run.examples(split) if e.problem] for split in SPLITS]
        self.targets = [fitter.coordinates(codebook.encode(split)) for split in problems]
        self.validation = problems[1]

    def fit(self, layer: int) -> tuple[Reader, dict[str, float]]:
        """The layer's reader, and its figures on validation."""
        encoder = self.fitter.encoder(layer, self.targets)
        decoder = self.fitter.decoder(encoder, layer, layer)
        reader = Reader(self.codebook, encoder, layer)

        states = self.fitter.states(layer)[1]
        truth = self.codebook.slots(self.validation)
        wrong = self.codebook.query(encoder(states)).digits.argmax(-1) != truth.digits.argmax(-1)
        traces = decide(reader, list(np.asarray(states)[:, None]), self.threshold)
        read = [
            trace.fired and (trace.rule, trace.operands) == (problem.rule, (problem.x, problem.y))
            for trace, problem in zip(traces, self.validation, strict=True)
        ]
        figures = {
            "encoder_rmse": float(rmse(encoder, (states, self.codebook.bundle(truth)))),
            "decoder_rmse": float(rmse(decoder, (encoder(states), states))),
        }
        for name, error in zip(("ones", "tens", "hundreds"), wrong.mean((0, 1)), strict=True):
            figures[f"{name}_error"] = 100 * float(error)
        figures["fired"] = 100 * float(np.mean([trace.fired for trace in traces]))
        return reader, figures | {"score": 100 * float(np.mean(read))}
