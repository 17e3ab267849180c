"""`python -m eval.speed.resources`: memory over many prompts, and a dtype's perplexity."""

import json
import math
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from vsa_jax.cli.ask import skip_torch_if_unused
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.scoring import score
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.lm import NeurosymbolicLM
from vsa_jax.runtime.console import track
from vsa_jax.runtime.hardware import resident_mib
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED, Run
from vsa_jax.text.prompts import Prompt

PASSAGE_TOKENS = 256
LONGEST_PROMPT = 100
READINGS = 5


@dataclass(frozen=True, kw_only=True)
class Options(ModelOptions):
    """Answer prompts of mixed lengths, then score a text in this dtype and in float32."""

    text: Path
    """Ordinary prose, in UTF-8. The prompts are cut from it too."""
    run: str = PRETRAINED
    prompts: int = 500
    passages: int = 8
    """Of 256 tokens each, for the perplexity."""


def _perplexity(pipeline: Pipeline, ids: list[int], passages: int) -> float:
    starts, total = range(0, passages * PASSAGE_TOKENS, PASSAGE_TOKENS), 0.0
    for start in track(starts, "Scoring", passages):
        first, *rest = ids[start : start + PASSAGE_TOKENS]
        total -= score(pipeline, [Prompt((first,), ())], [rest], intervene=False)[0].log_likelihood
    return math.exp(total / (passages * (PASSAGE_TOKENS - 1)))


def resources(options: Options) -> None:
    require_positive(prompts=options.prompts, passages=options.passages)
    text, rng = options.text.read_text(encoding="utf-8", errors="replace"), Random(0)
    skip_torch_if_unused(Run(options.run), options)  # as `ask` and `serve` do
    pipeline = Pipeline.load(Run(options.run), DEFAULT_VARIANT, None, options)
    ids, needed = pipeline.prompter.ids(text), options.passages * PASSAGE_TOKENS
    if len(ids) < needed:
        raise UserError(f"{options.text} has {len(ids)} tokens, and --passages needs {needed}.")
    lm, readings = NeurosymbolicLM(pipeline), {}
    for done in track(range(1, options.prompts + 1), "Asking", options.prompts):
        start, length = rng.randrange(len(ids)), round(LONGEST_PROMPT ** rng.random())
        lm.generate(pipeline.prompter.text(ids[start : start + length]), max_new_tokens=2)
        if done % max(1, options.prompts // READINGS) == 0:
            readings[done] = round(resident_mib("VmRSS"))
    figures = {"resident_mib": readings, "peak_mib": round(resident_mib("VmHWM"))}
    exact = Pipeline.load(
        Run(options.run), DEFAULT_VARIANT, None, replace(options, dtype="float32")
    )
    perplexity = {p.host.dtype: _perplexity(p, ids, options.passages) for p in (pipeline, exact)}
    print(json.dumps({**figures, "perplexity": perplexity}))


if __name__ == "__main__":
    run_command(resources, Options)
