"""The `reason` watcher: a cue at every token, and a reading of the recent states where it opens."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from jaxtyping import Float, PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.reader import Cue, Reader
from vsa_jax.block.states import States, Statistics, View, pad_windows
from vsa_jax.block.trace import Trace
from vsa_jax.recipes.reason.data.requests import LEFT_ALONE, OBJECTIONS, WHOLE_ONLY
from vsa_jax.recipes.reason.data.workings import THE_ANSWER
from vsa_jax.recipes.reason.reader import ExpressionReader, Passage
from vsa_jax.recipes.reason.watching.probes import Probe
from vsa_jax.runtime.mesh import to_host
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Declined
from vsa_jax.symbolic.writing import like_its_operands

# The most tokens from the start of an expression to its result.
WINDOW = 96
# The cue only saves work: the transcriber decides. So it opens at a probability of 2%.
CUE_LOGITS = Cue(number=-4.0, mark=0.0, minus=0.0, money=0.0)  # type: ignore[arg-type]
PROMPT_MULTIPLE = 64


@dataclass(frozen=True)
class ExpressionWatcher:
    cue: Probe
    objector: Probe
    """Reads the prompt, for each of `OBJECTIONS`."""
    reader: ExpressionReader

    def cues(self, states: States) -> list[Cue]:
        return [Cue(*row) for row in (to_host(self.cue.logits(states)) > CUE_LOGITS).tolist()]

    def start(self, view: View, reader: Reader, threshold: float) -> "Prompted":
        return Prompted(self, view, reader, threshold)

    def stored(self) -> tuple[PyTree, dict[str, Any]]:
        arrays, record = self.reader.stored()
        return arrays | {"cue": self.cue.weights, "objector": self.objector.weights}, record

    @classmethod
    def open(
        cls, codebook: Codebook, arrays: PyTree, record: Mapping[str, Any]
    ) -> "ExpressionWatcher":
        statistics = Statistics(**arrays["statistics"])
        cue, objector = (Probe(statistics, arrays[name]) for name in ("cue", "objector"))
        return cls(cue, objector, ExpressionReader.open(codebook, arrays, record, BUILT_IN_RULES))


@dataclass(frozen=True)
class Prompted:
    """A watcher of one reply. It reads the prompt only once a number is due."""

    watcher: ExpressionWatcher
    view: View
    question_reader: Reader
    threshold: float

    def read(self, states: Sequence[Float[np.ndarray, " width"]], cue: Cue) -> Trace:
        if LEFT_ALONE in self._objections:
            return Trace(False, "the prompt wants its sums left as they are")
        passage = Passage("assistant", np.stack(states[-WINDOW:]))
        ((symbols, similarity),) = self.watcher.reader.transcribe([passage])
        if not (symbols and similarity > self.threshold):
            return Trace(False, "no calculation is clear", confidence=similarity)
        try:
            trace = self._answer if symbols == THE_ANSWER else _solved(symbols, similarity, cue)
        except Declined as declined:
            return Trace(False, str(declined), confidence=similarity)
        if WHOLE_ONLY in self._objections and not isinstance(trace.solution, int):
            return Trace(False, "the prompt may want a remainder or a fraction")
        if cue.minus and not (trace.answer or "").startswith("-"):
            return Trace(False, "the model has written a minus sign, which the result lacks")
        return trace

    @cached_property
    def _objections(self) -> set[str]:
        view, size = self.view, len(self.view.states)
        users = [turn for turn in view.turns if turn.role == "user"]
        turns = [*(turn for turn in view.turns if turn.role == "system"), *users[-1:]]
        # Plain text is read whole, but for its first state, which is unlike any other.
        spans = [turn[1:] for turn in turns] or [(min(1, size - 1), size)]
        window = np.concatenate([view.states[start:stop] for start, stop in spans])
        logits = self.watcher.objector.logits(pad_windows([window], 1, PROMPT_MULTIPLE)[0])
        highest = to_host(logits)[0, : len(window)].max(0)
        return {name for name, logit in zip(OBJECTIONS, highest, strict=True) if logit > 0}

    @cached_property
    def _answer(self) -> Trace:
        """The whole-turn answer, as it would be without the system prompt."""
        turns = [turn for turn in self.view.turns if turn.role != "system"]
        turns = turns[:-1] if turns and turns[-1].role == "assistant" else turns
        if not (turns and turns[-1].role == "user"):
            return Trace(False, "there is no question")
        return self.question_reader.read([View(self.view.states, tuple(turns))], self.threshold)[0]


def _solved(symbols: Sequence[str], similarity: float, cue: Cue) -> Trace:
    calculation = calculate(symbols, money=cue.money)
    return Trace(
        True,
        f"similarity {similarity:.2f}",
        calculation.rule,
        calculation.operands,
        calculation.value,
        similarity,
        similarity,
        expression=calculation.expression,
        rounded=calculation.rounded,
        written=like_its_operands(calculation.text, symbols, calculation.money),
    )
