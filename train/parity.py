"""Checks the host against the extractor's cached states, so that no model is silently wrong."""

import numpy as np

from vsa_jax.errors import UserError
from vsa_jax.hosts.training import TrainingHost
from vsa_jax.recipes import recipe_of
from vsa_jax.runtime.console import log
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run
from vsa_jax.text.prompts import Prompter

PROMPTS = 4
# Relative error of a state. Healthy bfloat16 differs from float32 by about 1%.
TOLERANCES = {"float32": 1e-3, "bfloat16": 5e-2}
ADVICE = "Training would learn from the wrong states. If the model's files are intact, report this."


def check_parity(run: Run, cache: Cache, host: TrainingHost, prompter: Prompter) -> None:
    # Short prompts hide a wrong RoPE, so its frequencies are compared by themselves.
    if not np.allclose(host.rope_frequencies, cache.rope_frequencies, rtol=1e-4, atol=0):
        raise UserError(f"The model's RoPE frequencies differ from the extractor's. {ADVICE}")

    layers = run.settings.layers
    prompts = [(prompter.prompt(e.messages), e) for e in run.examples("validation")[:PROMPTS]]
    windows = [prompt.ids[: recipe_of(run).window(prompt, e).stop] for prompt, e in prompts]
    prefill = host.prefill(windows, keep=layers, stop=max(layers))
    tolerance = max(TOLERANCES[cache.dtype], TOLERANCES[host.dtype])
    worst = 0.0
    for layer in layers:
        ours = np.stack([prefill.states(layer, row)[-1] for row in range(len(prompts))])
        cached = cache.last("validation", layer, slice(PROMPTS))
        error = float(np.linalg.norm(ours - cached) / np.linalg.norm(cached))
        if not error <= tolerance:
            raise UserError(
                f"At layer {layer} the model's states differ from the cached ones by {error:.1%}, "
                f"and {tolerance:.1%} is allowed. {ADVICE}"
            )
        worst = max(worst, error)
    log(f"The model agrees with the cached states to {worst:.2%}.")
