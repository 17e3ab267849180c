"""Checks the Flax model against torch's cached states, so that no model is silently wrong."""

import numpy as np

from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.llama import Llama, prefill
from vsa_jax.problems.prompts import Prompter
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run

PROMPTS = 4
# Relative error of a state. Healthy bfloat16 differs from float32 by about 1%.
TOLERANCES = {"float32": 1e-3, "bfloat16": 5e-2}
ADVICE = "Training would learn from the wrong states. If the model's files are intact, report this."


def check_parity(run: Run, cache: Cache, llama: Llama, prompter: Prompter) -> None:
    # Short prompts hide a wrong RoPE, so its frequencies are compared by themselves.
    if not np.allclose(llama.rope_frequencies, cache.rope_frequencies, rtol=1e-4, atol=0):
        raise UserError(f"The Flax model's RoPE frequencies differ from torch's. {ADVICE}")

    layers = run.settings.layers
    prompts = [prompter.prompt(e.messages).ids for e in run.examples("validation")[:PROMPTS]]
    prefilled = prefill(llama, prompts, keep=layers, stop=max(layers))
    tolerance = max(TOLERANCES[cache.dtype], TOLERANCES[llama.dtype])
    worst = 0.0
    for layer in layers:
        ours = prefilled.states[layer][[path[-1] for path in prefilled.paths]]
        cached = cache.last("validation", layer, slice(PROMPTS))
        error = float(np.linalg.norm(ours - cached) / np.linalg.norm(cached))
        if not error <= tolerance:
            raise UserError(
                f"At layer {layer} the Flax model's states differ from torch's by {error:.1%}, "
                f"and {tolerance:.1%} is allowed. {ADVICE}"
            )
        worst = max(worst, error)
    log(f"Flax agrees with torch's cached states to {worst:.2%}.")
