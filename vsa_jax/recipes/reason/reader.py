"""The `reason` reader and its gate: which messages are read, and what is made of their symbols."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.algebra.sequences import SequenceCode
from vsa_jax.block.gate import explain_decline
from vsa_jax.block.states import Statistics, View, Window, pad_windows
from vsa_jax.block.trace import Trace
from vsa_jax.recipes.ensemble import in_half_precision
from vsa_jax.recipes.reason.encoder import END, ExpressionEncoder
from vsa_jax.recipes.reason.transcriber import ROLES
from vsa_jax.symbolic.calculation import Calculation, calculate, read_number
from vsa_jax.symbolic.rules import Declined, Rule
from vsa_jax.text.packing import next_power_of_two

MAX_TURN_TOKENS = 256
TOO_LONG = Trace(False, f"the turn is longer than {MAX_TURN_TOKENS} tokens")
# A system prompt is read in parts of about the length that training shows.
SYSTEM_WINDOW = 64
WINDOWS_AT_ONCE = 64
TOKEN_MULTIPLE = 32
# Below this, a similarity is rounding error.
NOTHING = 1e-4


class Passage(NamedTuple):
    role: str
    states: Window


class Reading(NamedTuple):
    symbols: tuple[str, ...]
    similarity: float
    """The lowest of any symbol, and of the sequence's end."""


@dataclass(frozen=True)
class ExpressionReader:
    codebook: Codebook
    encoder: ExpressionEncoder
    symbols: tuple[str, ...]
    layer: int
    rules: Mapping[str, Rule]

    def read(self, views: Sequence[View], threshold: float) -> list[Trace]:
        groups = [_passages(view) for view in views]
        readings = iter(self.transcribe([passage for group in groups for passage in group]))
        traces = []
        for group in groups:
            own = zip((role for role, _ in group), islice(readings, len(group)), strict=True)
            traces.append(self._decide(list(own), threshold) if group else TOO_LONG)
        return traces

    def transcribe(self, passages: Sequence[Passage]) -> list[Reading]:
        """Encode each passage as a vector, and read its symbols back."""
        readings = []
        for start in range(0, len(passages), WINDOWS_AT_ONCE):
            roles, windows = zip(*passages[start : start + WINDOWS_AT_ONCE], strict=True)
            rows = next_power_of_two(len(windows))
            indices = jnp.asarray(np.resize([ROLES.index(role) for role in roles], rows))
            found = self.encoder.query(*pad_windows(windows, rows, TOKEN_MULTIPLE), indices)
            for symbols, similarities in islice(
                zip(*map(np.asarray, found), strict=True), len(windows)
            ):
                readings.append(self._reading(symbols.tolist(), similarities.tolist()))
        return readings

    def _reading(self, symbols: list[int], similarities: list[float]) -> Reading:
        length = symbols.index(END) if END in symbols else len(symbols)
        similarity = min(similarities[: length + 1])
        if length == len(symbols) or similarity < NOTHING:
            return Reading((), 0.0)
        return Reading(tuple(self.symbols[index - 1] for index in symbols[:length]), similarity)

    def _decide(self, readings: Sequence[tuple[str, Reading]], threshold: float) -> Trace:
        *others, (_, question) = readings
        confidence = question.similarity
        if not question.symbols:
            return Trace(False, "no calculation was read", confidence=0.0)
        try:
            calculation = calculate(question.symbols, _last_result(others, threshold), self.rules)
        except Declined as declined:
            reason = explain_decline(str(declined), declined)
            calculation = None
        permits = [reading.similarity for role, reading in others if role == "system"]
        confidence = min([confidence, *permits])
        if not question.similarity > threshold:
            reason = f"no calculation is clear ({_against(question.similarity, threshold)})"
        elif not confidence > threshold:
            reason = f"the system prompt may want more ({_against(confidence, threshold)})"
        elif calculation:
            reason = f"similarity {confidence:.2f} is above {threshold:g}"
        if calculation is None:
            return Trace(
                False, reason, confidence=confidence, expression=" ".join(question.symbols)
            )
        fired = confidence > threshold
        return Trace(
            fired,
            reason,
            calculation.rule,
            calculation.operands,
            calculation.value if fired else None,
            question.similarity,
            confidence,
            dict.fromkeys(self.codebook.rules, 0.0) | {calculation.rule: question.similarity},
            calculation.expression,
            rounded=fired and calculation.rounded,
            written=calculation.text if fired else None,
        )

    def stored(self) -> tuple[PyTree, dict[str, Any]]:
        encoder = self.encoder
        arrays = {
            "turns": encoder.code.turns,
            "statistics": encoder.statistics._asdict(),
            "members": in_half_precision(encoder.members),
        }
        shape = {"positions": encoder.code.positions, "frames": encoder.frames}
        return arrays, {"symbols": self.symbols, "echoes": encoder.echoes, **shape}

    @classmethod
    def open(
        cls,
        codebook: Codebook,
        arrays: PyTree,
        record: Mapping[str, Any],
        rules: Mapping[str, Rule],
    ) -> "ExpressionReader":
        symbols = tuple(record["symbols"])
        code = SequenceCode(arrays["turns"].astype(int), record["positions"], 1 + len(symbols))
        statistics = Statistics(**arrays["statistics"])
        shape = record["frames"], record.get("echoes", False)
        encoder = ExpressionEncoder(code, statistics, arrays["members"], *shape)
        return cls(codebook, encoder, symbols, record["layer"], rules)


def _against(similarity: float, threshold: float) -> str:
    return f"similarity {similarity:.2f}, needs {threshold:g}"


def _passages(view: View) -> list[Passage]:
    """Every system prompt, the reply before the question, and last the question."""
    *earlier, question = (Passage(role, view.states[a:b]) for role, a, b in view.turns)
    if len(question.states) > MAX_TURN_TOKENS:
        return []
    passages = [
        Passage(role, states[start : start + SYSTEM_WINDOW])
        for role, states in earlier
        if role == "system"
        # The windows overlap, so that no sentence is seen only in halves.
        for start in range(0, max(1, len(states) - SYSTEM_WINDOW // 2), SYSTEM_WINDOW // 2)
    ]
    replies = [
        p for p in earlier[-1:] if p.role == "assistant" and len(p.states) <= MAX_TURN_TOKENS
    ]
    return [*passages, *replies, question]


def _last_result(readings: Sequence[tuple[str, Reading]], threshold: float) -> Calculation | None:
    for role, reading in readings:
        if role == "assistant" and reading.similarity > threshold:
            with suppress(Declined):
                return read_number(reading.symbols)
    return None
