"""The solve step for a rule and two operands: decide for each row, and apply its rule."""

from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from vsa_jax.algebra.codebook import Codebook, Slots
from vsa_jax.block.trace import Trace, explain_decline
from vsa_jax.symbolic.rules import Declined, Rule, call_text


def weakest_operand_symbol(slots: Slots) -> Float[np.ndarray, " row"]:
    digits, minus = np.asarray(slots.digits), np.asarray(slots.minus)
    return np.minimum(digits.max(-1).min((1, 2)), np.maximum(minus, 1 - minus).min(1))


def decide(
    codebook: Codebook,
    rules: Mapping[str, Rule],
    slots: Slots,
    threshold: float,
    clarity: Float[np.ndarray, " row"] | None = None,
) -> list[Trace]:
    """The rule's similarity must pass the threshold, and so must the operands' `clarity`."""
    traces = []
    for row, problem in enumerate(codebook.problems(slots)):
        similarities = dict(zip(codebook.rules, slots.rules[row].tolist(), strict=True))
        similarity = similarities[problem.rule]
        confidence = similarity if clarity is None else min(similarity, float(clarity[row]))
        rule, solution = rules[problem.rule], None
        operands = (problem.x, problem.y)[: rule.arity]
        call = call_text(problem.rule, operands)
        if not similarity > threshold:
            reason = f"no rule fits (best similarity {similarity:.2f}, needs {threshold:g})"
        elif not confidence > threshold:
            reason = (
                f"an operand is unclear or has over {codebook.places} digits "
                f"(similarity {confidence:.2f}, needs {threshold:g})"
            )
        else:
            try:
                solution = rule.solve(problem.x, problem.y)
                reason = f"similarity {confidence:.2f} is above {threshold:g}"
            except Declined as declined:
                reason = explain_decline(f"{call} {declined}", declined)
        traces.append(
            Trace(
                solution is not None,
                reason,
                problem.rule,
                operands,
                solution,
                similarity,
                confidence,
                similarities,
                expression=call,
                written=None if solution is None else str(solution),
            )
        )
    return traces
