"""The row for fitting one layer's encoder: ridge on both sides, with Adam's error beside it."""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import torch
from jaxtyping import Float

from eval.speed.bench import BATCH, Bench
from eval.speed.timing import Race, require_agreement
from extract.parts import SLOTS_PER_ROW
from extract.states import PACK_MULTIPLE, layer_states
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.recipes.decoder import Affine
from vsa_jax.recipes.paper.regression import (
    ADAM_BATCH,
    ADAM_LEARNING_RATE,
    PENALTIES,
    fit_ridge,
    rmse,
)
from vsa_jax.runtime.console import log, track
from vsa_jax.text.packing import Tokens, pack, plan_batches

SPLITS = ("train", "validation")


def _last_states(bench: Bench, prompts: list[Tokens], layer: int) -> Float[np.ndarray, "row width"]:
    states = np.zeros((len(prompts), bench.files.config.hidden_size), np.float32)
    batches = plan_batches(prompts, BATCH, BATCH * SLOTS_PER_ROW)
    for rows in track(batches, f"Extracting layer {layer}", len(batches)):
        packed = pack([prompts[row] for row in rows], PACK_MULTIPLE)
        wanted = {layer: [path[-1] for path in packed.paths]}
        states[rows] = layer_states(bench.extractor(bench.dtype), packed, wanted)[layer]
    return states


class AdamFit:
    """The paper's fit, on standardised inputs."""

    def __init__(
        self, states: list[np.ndarray], targets: list[Any], device: str, dtype: str
    ) -> None:
        mean, deviation = states[0].mean(0), states[0].std(0) + 1e-6
        self.inputs = [torch.tensor((part - mean) / deviation, device=device) for part in states]
        self.targets = [torch.tensor(np.asarray(part), device=device) for part in targets]
        self.map = torch.nn.Linear(len(mean), targets[0].shape[1], device=device)
        self.optimiser = torch.optim.Adam(self.map.parameters(), ADAM_LEARNING_RATE, fused=True)
        self.reduced, self.epochs = dtype == "bfloat16", 0

    def train(self, epochs: int) -> None:
        inputs, targets = self.inputs[0], self.targets[0]
        for _ in range(epochs):
            for rows in torch.randperm(len(inputs), device=inputs.device).split(ADAM_BATCH):
                with torch.autocast(inputs.device.type, torch.bfloat16, self.reduced):
                    outputs = self.map(inputs[rows])
                self.optimiser.zero_grad()
                torch.nn.functional.mse_loss(outputs.float(), targets[rows]).sqrt().backward()
                self.optimiser.step()
        self.epochs += epochs

    @torch.no_grad()
    def validation_rmse(self) -> float:
        return float((self.map(self.inputs[1]) - self.targets[1]).square().mean().sqrt())


def torch_ridge(
    states: list[torch.Tensor], vectors: list[torch.Tensor], atoms: torch.Tensor
) -> Float[torch.Tensor, "row dim"]:
    """Our algorithm, with the same choice of penalty. Gives its outputs on validation."""
    basis = torch.linalg.qr(atoms)[0]
    (inputs, held_out), (targets, wanted) = (
        [part.double() for part in parts] for parts in (states, [v @ basis for v in vectors])
    )
    mean, deviation, offset = inputs.mean(0), inputs.std(0) + 1e-12, targets.mean(0)
    inputs, held_out = (inputs - mean) / deviation, (held_out - mean) / deviation
    variances, axes = torch.linalg.eigh(inputs.T @ inputs / len(inputs))
    cross, held_out = axes.T @ (inputs.T @ targets / len(inputs)), held_out @ axes
    fits = (held_out @ (cross / (variances + penalty)[:, None]) + offset for penalty in PENALTIES)
    return (
        min(fits, key=lambda outputs: float((outputs - wanted).square().mean())).float() @ basis.T
    )


def encoder_fit(bench: Bench, adam_epochs: int) -> Race:
    # An early layer costs least to extract, and the fit's time does not depend on which.
    layer, codebook = max(1, bench.llama.depth // 8), Codebook.create()
    held_out = [bench.pipeline.prompter.prompt(e.messages).ids for e in bench.splits["validation"]]
    states = [_last_states(bench, prompts, layer) for prompts in (bench.training_prompts, held_out)]
    problems = [[e.problem for e in bench.splits[split] if e.problem] for split in SPLITS]
    vectors = [codebook.encode(split) for split in problems]
    multiply = partial(jnp.matmul, precision=FULL_PRECISION)

    def ours() -> Affine:
        basis = jnp.linalg.qr(codebook.atoms().flat())[0]
        train, validation = (
            (jnp.asarray(inputs), multiply(targets, basis))
            for inputs, targets in zip(states, vectors, strict=True)
        )
        fit = fit_ridge([lambda: train], validation)
        return Affine(multiply(fit.kernel, basis.T), multiply(fit.bias, basis.T))

    torch.manual_seed(0)
    adam = AdamFit(states, vectors, bench.device, bench.dtype)
    on_device = partial(torch.tensor, device=bench.device)
    atom_vectors = on_device(np.asarray(codebook.atoms().flat()))
    baseline = partial(torch_ridge, [*map(on_device, states)], adam.targets, atom_vectors)
    require_agreement("fit", ours()(jnp.asarray(states[1])), baseline().cpu())

    def notes(dtype: str) -> dict[str, Any]:
        own = float(rmse(ours(), (jnp.asarray(states[1]), vectors[1])))
        for _ in track(range(adam.epochs, adam_epochs), "Adam epochs", adam_epochs - adam.epochs):
            adam.train(1)
        if own > (theirs := adam.validation_rmse()):
            log(f"warning: ridge's validation RMSE, {own:.5f}, is above Adam's, {theirs:.5f}.")
        return {"rmse": own, "baseline_rmse": theirs, "baseline_rmse_after_epochs": adam.epochs}

    (rows, width), atoms = states[0].shape, codebook.atoms().flat().shape[1]
    return Race(
        f"{rows:,} states of layer {layer}",
        ours,
        {"float64": baseline},
        2.0 * rows * (width * (width + atoms) + codebook.dimension * atoms),
        notes=notes,
    )
