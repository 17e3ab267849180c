"""The row for fitting one layer's encoder: ridge against the paper's Adam."""

from functools import partial
from typing import Any

import jax.numpy as jnp
import numpy as np
import torch
from jaxtyping import Float

from eval.speed.bench import BATCH, Bench
from eval.speed.timing import Race
from extract.parts import SLOTS_PER_ROW
from extract.states import PACK_MULTIPLE, layer_states
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.writer import Affine
from vsa_jax.recipes.paper import Paper
from vsa_jax.recipes.paper.regression import ADAM_BATCH, ADAM_LEARNING_RATE, fit_ridge, rmse
from vsa_jax.runtime.console import log, track
from vsa_jax.text.packing import Tokens, pack, plan_batches

TIMED_EPOCHS = 2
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
    fits = {dtype: AdamFit(states, vectors, bench.device, dtype) for dtype in bench.torch_dtypes}

    def notes(dtype: str) -> dict[str, Any]:
        adam, own = fits[dtype], float(rmse(ours(), (jnp.asarray(states[1]), vectors[1])))
        for _ in track(range(adam.epochs, adam_epochs), "Adam epochs", adam_epochs - adam.epochs):
            adam.train(1)
        if own > (theirs := adam.validation_rmse()):
            log(f"warning: ridge's validation RMSE, {own:.5f}, is above Adam's, {theirs:.5f}.")
        return {"rmse": own, "baseline_rmse": theirs, "baseline_rmse_after_epochs": adam.epochs}

    (rows, width), atoms = states[0].shape, codebook.atoms().flat().shape[1]
    return Race(
        f"{rows:,} states of layer {layer}; the baseline is {TIMED_EPOCHS} epochs, "
        f"scaled up to {Paper.epochs:,}",
        ours,
        {dtype: partial(fit.train, TIMED_EPOCHS) for dtype, fit in fits.items()},
        2.0 * rows * (width * (width + atoms) + codebook.dimension * atoms),
        baseline_scale=Paper.epochs / TIMED_EPOCHS,
        notes=notes,
    )
