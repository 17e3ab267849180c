"""Looks inside a model and its block, and writes into it. `NeurosymbolicLM` is its face."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np
from jaxtyping import Float

from vsa_jax.block.trace import Trace
from vsa_jax.errors import UserError
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.reply import Reply
from vsa_jax.generation.scoring import score
from vsa_jax.hosts.host import require_room
from vsa_jax.runtime.arrays import require_jax
from vsa_jax.symbolic.writing import PLAIN_NUMBER, write
from vsa_jax.text.prompts import Prompt

if TYPE_CHECKING:
    from vsa_jax.recipes.vectors import Encoding

Value = int | float | str | Fraction | Decimal


@dataclass(frozen=True)
class HiddenStates:
    tokens: list[str]
    layers: dict[int, Float[np.ndarray, "token width"]] = field(repr=False)
    """Layer n is the input of zero-based block n. The last is the output, before the final norm."""


def hidden_states(pipeline: Pipeline, prompt: Prompt, layers: Iterable[int] | None) -> HiddenStates:
    depth = pipeline.host.depth
    wanted = list(range(depth + 1) if layers is None else layers)
    if not (wanted and all(isinstance(n, Integral) and 0 <= n <= depth for n in wanted)):
        raise UserError(f"layers must be one or more whole numbers from 0 to {depth}: {wanted}.")
    prefill = pipeline.host.prefill([prompt.ids], {int(layer) for layer in wanted})
    states = {int(layer): np.array(prefill.states(layer, 0), np.float32) for layer in wanted}
    return HiddenStates([pipeline.prompter.tokenizer.decode([n]) for n in prompt.ids], states)


def encoding(pipeline: Pipeline, prompt: Prompt) -> "Encoding":
    require_jax("encode")
    from vsa_jax.recipes.vectors import encoding_of

    if prompt.turns[-1].role != "user":
        raise UserError("The block reads a vector from the user's turn, which must come last.")
    require_room(pipeline.host.max_positions, len(prompt.ids))
    (view,) = pipeline.inspect([prompt])
    assert view
    return encoding_of(pipeline.block.reader, view)


def patch(pipeline: Pipeline, request: Request, value: Value) -> Reply:
    text = as_text(value)
    if not text or text != text.strip():
        raise UserError(f"The block writes no empty text, and no space around one: {value!r}.")
    if pipeline.block.writer:
        _require_decodable(pipeline, text)
    exact = Fraction(text) if PLAIN_NUMBER.fullmatch(text) else None
    solution = int(exact) if exact is not None and exact.denominator == 1 else exact
    trace = Trace(True, "patched", solution=solution, expression="patch", written=text)
    (job,) = Engine(pipeline, 1).run([Job(Draft(request, pipeline.prompter), given=trace)])
    return job.reply


def _require_decodable(pipeline: Pipeline, text: str) -> None:
    from vsa_jax.recipes.answer_code import can_spell

    if not PLAIN_NUMBER.fullmatch(text):
        raise UserError(f"A decoder writes plain numbers, such as -12 or 3.5, and not {text!r}.")
    if not all(can_spell(pipeline.block.reader.codebook, piece) for piece in text):
        raise UserError(f"This block writes whole numbers only, and {text} is not one.")


def log_likelihood(
    pipeline: Pipeline, prompt: Prompt, answer: Value, end: bool, intervene: bool, in_reply: bool
) -> float:
    prompter, text = pipeline.prompter, as_text(answer)
    ids = list(prompter.answer(text).ids[:-1])
    ids += [prompter.end_id] if end else []
    return score(pipeline, [prompt], [ids], intervene, in_reply)[0].log_likelihood if ids else 0.0


def as_text(value: Value) -> str:
    """A fraction is written as the block would write it."""
    if isinstance(value, Fraction):
        return write(value)
    if isinstance(value, float | Decimal):
        return f"{Decimal(str(value)):f}"
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise UserError(f"Expected a number or a string, not {value!r}.")
    return str(value)
