"""`python -m eval.agreement`: whether every host gives the same texts and traces, in float32."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from eval.questions import load_negatives, load_problems
from vsa_jax import Block, NeurosymbolicLM, Trace
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.files import reopen_model
from vsa_jax.recipes import recipe_of
from vsa_jax.runtime.console import log, track
from vsa_jax.storage.run import PRETRAINED, Run
from vsa_jax.text.messages import conversation

BATCH = 32
# The hosts add in different orders, which moves a similarity in its last digits.
TOLERANCE = 2e-3

Messages = list[dict[str, str]]
Result = tuple[str, Trace]


@dataclass(frozen=True)
class Options:
    """Ask the JAX host, the torch host, and transformers' `generate` with the block attached."""

    run: str = PRETRAINED
    data: str = "everyday"
    """Two thirds of the questions. The rest are near misses and other prompts."""
    limit: int = 300
    max_new_tokens: int = 16


def _attached(run: Run, chats: Sequence[Messages], max_new_tokens: int) -> list[Result]:
    from vsa_jax.hosts.torch.model import load_model

    files = reopen_model(run.settings.model)
    model, tokenizer = load_model(files, "cpu", "float32"), files.prompter.tokenizer
    tokenizer.padding_side, tokenizer.pad_token = "left", tokenizer.pad_token or tokenizer.eos_token
    results: list[Result] = []
    starts = range(0, len(chats), BATCH)
    with Block.load(run.name).attach(model, tokenizer) as attached:
        for start in track(starts, "Asking with the block attached", len(starts)):
            prompts = [files.prompter.prompt(conversation(c)).ids for c in chats[start:][:BATCH]]
            inputs = tokenizer.pad({"input_ids": [*map(list, prompts)]}, return_tensors="pt")
            output = model.generate(**inputs, max_new_tokens=max_new_tokens, do_sample=False)
            texts = map(files.prompter.text, output[:, inputs["input_ids"].shape[1] :].tolist())
            results += zip(texts, attached.decisions, strict=True)
    return results


def _agree(first: Trace, second: Trace) -> bool:
    loose: dict[str, Any] = {"reason": "", "similarity": None, "confidence": None}
    loose["similarities"] = {}
    gap = abs((first.confidence or 0) - (second.confidence or 0))
    return gap <= TOLERANCE and replace(first, **loose) == replace(second, **loose)


def agreement(options: Options) -> None:
    require_positive(limit=options.limit, max_new_tokens=options.max_new_tokens)
    run, sixth = Run(options.run), options.limit // 6
    examples = load_problems(run, options.data, options.limit - 2 * sixth, None, 0)
    for name in (recipe_of(run).near_misses, "non_math"):
        examples += load_negatives(run, name, sixth, None, 0)
    chats = [[message._asdict() for message in example.messages] for example in examples]
    chats.sort(key=lambda chat: len(str(chat)))

    def asked(backend: str) -> list[Result]:
        lm = NeurosymbolicLM.load(options.run, dtype="float32", backend=backend)
        log(f"Asking {len(chats)} questions.")
        replies = lm.generate(chats, max_new_tokens=options.max_new_tokens, batch_size=BATCH)
        return [(reply.text, reply.trace) for reply in replies]

    reference = asked("jax")
    others = {"torch": asked("torch"), "attached": _attached(run, chats, options.max_new_tokens)}
    figures: dict[str, Any] = {"n": len(chats), "fired": sum(t.fired for _, t in reference)}
    for name, results in others.items():
        pairs = list(zip(reference, results, strict=True))
        figures[name] = {
            "same_text": sum(a == b for (a, _), (b, _) in pairs),
            "same_trace": sum(_agree(a, b) for (_, a), (_, b) in pairs),
        }
    print(json.dumps(figures))
    if any(count < len(chats) for name in others for count in figures[name].values()):
        raise UserError("The hosts differ on some questions.")


if __name__ == "__main__":
    run_command(agreement, Options)
