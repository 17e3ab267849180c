"""The solve step, in plain Python: decide for each row, and apply its rule."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vsa_jax.block.reader import Reader, Turn
from vsa_jax.console import log
from vsa_jax.problems.rules import Declined, Faulty, call_text

# The encoder's cost grows with the turn, and it is trained on nothing longer.
MAX_TURN_TOKENS = 128


@dataclass(frozen=True)
class Trace:
    """What the block read from the hidden states, and what it did about it."""

    fired: bool
    reason: str
    """Why the gate opened or stayed shut."""
    rule: str | None = None
    """The most similar rule. With the gate shut it is a guess, as the operands are."""
    operands: tuple[int, ...] | None = None
    solution: int | None = None
    """Set only if the gate opened."""
    similarity: float | None = None
    """That of `rule`."""
    confidence: float | None = None
    """What the threshold is compared with: the lowest of the similarities that count."""
    similarities: dict[str, float] = field(default_factory=dict)


SWITCHED_OFF = Trace(False, "the block is switched off")
BEYOND_THE_MODEL = Trace(False, "the conversation is longer than the model holds")
TOO_LONG = Trace(False, f"the turn is longer than {MAX_TURN_TOKENS} tokens")


def decide(reader: Reader, turns: Sequence[Turn], threshold: float) -> list[Trace]:
    """The paper's gate looks at the rule alone; the turn encoder's, at each digit and sign too."""
    slots = reader.read_turns([turn[-MAX_TURN_TOKENS:] for turn in turns])
    digits, minus, rules = map(np.asarray, slots)
    weakest = np.minimum(digits.max(-1).min((1, 2)), np.maximum(minus, 1 - minus).min(1))
    traces = []
    for row, problem in enumerate(reader.codebook.problems(slots)):
        if reader.reads_turn and len(turns[row]) > MAX_TURN_TOKENS:
            traces.append(TOO_LONG)
            continue
        similarity = float(rules[row].max())
        confidence = min(similarity, float(weakest[row])) if reader.reads_turn else similarity
        rule, solution = reader.rule(problem.rule), None
        operands = (problem.x, problem.y)[: rule.arity]
        if not similarity > threshold:
            reason = f"no rule fits (best similarity {similarity:.2f}, needs {threshold:g})"
        elif not confidence > threshold:
            reason = (
                f"an operand is unclear or has over {reader.codebook.places} digits "
                f"(similarity {confidence:.2f}, needs {threshold:g})"
            )
        else:
            try:
                solution = rule.solve(problem.x, problem.y)
                reason = f"similarity {confidence:.2f} is above {threshold:g}"
            except Declined as declined:
                reason = f"{call_text(problem.rule, operands)} {declined}"
                if isinstance(declined, Faulty):
                    log(f"warning: {reason}, so the gate stays shut.")
        traces.append(
            Trace(
                solution is not None,
                reason,
                problem.rule,
                operands,
                solution,
                similarity,
                confidence,
                dict(zip(reader.codebook.rules, rules[row].tolist(), strict=True)),
            )
        )
    return traces
