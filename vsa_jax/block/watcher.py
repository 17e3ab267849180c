"""The `reason` watcher: a cue at every token, and a reading of the recent states where it opens."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

import numpy as np
from jaxtyping import Float

from vsa_jax.block.audit import audit
from vsa_jax.block.audit.question import other_unit
from vsa_jax.block.expression_reader import ExpressionReader, Passage, StoredCodebook
from vsa_jax.block.probe import Probe
from vsa_jax.block.reader import Cue, QuestionReader
from vsa_jax.block.states import Statistics, View, Window
from vsa_jax.block.trace import Trace
from vsa_jax.runtime.arrays import ONE_BLAS_THREAD, Tree
from vsa_jax.symbolic.calculation import Calculation, calculate
from vsa_jax.symbolic.repeating import repeating
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Declined
from vsa_jax.symbolic.tree import Number
from vsa_jax.symbolic.writing import MONEY_PLACES, PLAIN_NUMBER, like_its_operands

# The most tokens from the start of an expression to its result.
WINDOW = 96
# The cue only saves work: the transcriber decides. So it opens at a probability of 2%.
CUE_LOGITS = Cue(number=-4.0, mark=0.0, minus=0.0, money=0.0)  # type: ignore[arg-type]
LEFT_ALONE, WHOLE_ONLY = OBJECTIONS = ("left alone", "whole only")
IN_CENTS = re.compile(r"\.\d\d(?!\d)")
THE_ANSWER = ("last",)
"""The reading where what is due is the answer to the question."""


@dataclass(frozen=True)
class ExpressionWatcher:
    cue: Probe
    objector: Probe
    """Reads the prompt, for each of `OBJECTIONS`."""
    reader: ExpressionReader

    def cues(self, states: Window) -> list[Cue]:
        with ONE_BLAS_THREAD:
            return [Cue(*row) for row in (self.cue.logits(states) > CUE_LOGITS).tolist()]

    def start(
        self,
        view: View,
        reader: QuestionReader,
        threshold: float,
        audit: bool,
        places: int | None = None,
    ) -> "ExpressionReplyReader":
        return ExpressionReplyReader(self, view, reader, threshold, audit, places)

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        arrays, record = self.reader.stored()
        return arrays | {"cue": self.cue.weights, "objector": self.objector.weights}, record

    @classmethod
    def open(
        cls, codebook: StoredCodebook, arrays: Tree, record: Mapping[str, Any]
    ) -> "ExpressionWatcher":
        statistics = Statistics(**arrays["statistics"])
        cue, objector = (Probe(statistics, arrays[name]) for name in ("cue", "objector"))
        return cls(cue, objector, ExpressionReader.open(codebook, arrays, record, BUILT_IN_RULES))


@dataclass(frozen=True)
class ExpressionReplyReader:
    """A watcher of one reply. It reads the prompt only once a number is due."""

    watcher: ExpressionWatcher
    view: View
    question_reader: QuestionReader
    threshold: float
    audit: bool
    places: int | None = None
    """The decimal places that the prompt asks for."""
    _unrounded: dict[Fraction, Fraction] = field(default_factory=dict)
    """The results that were rounded, by what was written."""

    def read(
        self, states: Sequence[Float[np.ndarray, " width"]], cue: Cue, pieces: Sequence[str]
    ) -> Trace:
        if self.is_left_alone:
            return Trace(False, "the prompt wants its sums left as they are")
        passage = Passage("assistant", np.stack(states[-WINDOW:]))
        ((symbols, similarity, _),) = self.watcher.reader.transcribe([passage])
        if not (symbols and similarity > self.threshold):
            return Trace(False, "no calculation is clear", confidence=similarity)
        text = "".join(pieces[-WINDOW:])
        try:
            is_answer = symbols == THE_ANSWER
            trace = self._answer if is_answer else self._solved(symbols, similarity, cue, text)
        except Declined as declined:
            return Trace(False, str(declined), confidence=similarity)
        if WHOLE_ONLY in self._objections and not isinstance(trace.solution, int):
            return Trace(False, "the prompt may want a remainder or a fraction")
        if cue.minus and not (trace.answer or "").startswith("-"):
            return Trace(False, "the model has written a minus sign, which the result lacks")
        return trace

    @property
    def is_left_alone(self) -> bool:
        return LEFT_ALONE in self._objections

    @cached_property
    def _objections(self) -> set[str]:
        view, size = self.view, len(self.view.states)
        # Plain text is read whole, but for its first state, which is unlike any other.
        spans = [turn[1:] for turn in view.asking_turns] or [(min(1, size - 1), size)]
        window = np.concatenate([view.states[start:stop] for start, stop in spans])
        with ONE_BLAS_THREAD:
            highest = self.watcher.objector.logits(window).max(0)
        return {name for name, logit in zip(OBJECTIONS, highest, strict=True) if logit > 0}

    @cached_property
    def _answer(self) -> Trace:
        """The whole-turn answer, as it would be without the system prompt."""
        turns = [turn for turn in self.view.turns if turn.role != "system"]
        turns = turns[:-1] if turns and turns[-1].role == "assistant" else turns
        if not (turns and turns[-1].role == "user"):
            return Trace(False, "there is no question")
        view = self.view._replace(turns=tuple(turns))
        (trace,) = self.question_reader.read([view], self.threshold, self.audit, self.places)
        if trace.fired and not PLAIN_NUMBER.fullmatch(trace.answer or ""):
            return Trace(False, "a number is due, and the answer is not one")
        return trace

    def _solved(self, symbols: Sequence[str], similarity: float, cue: Cue, text: str) -> Trace:
        solve = partial(calculate, symbols, money=cue.money, unrounded=self._stands_for)
        calculation = solve()
        if self.audit and (unexplained := audit(text, symbols, in_reply=True)):
            raise Declined(unexplained)
        if self.audit and (doubt := other_unit(self._asked, text)):
            raise Declined(doubt)
        if (places := self._places(calculation, symbols)) is not None:
            calculation = solve(places=places)
        if calculation.rounded and "." in calculation.text:
            self._unrounded[abs(Fraction(calculation.text))] = _size(calculation.unrounded)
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

    def _places(self, calculation: Calculation, symbols: Sequence[str]) -> int | None:
        """A whole number needs none, and a small one is a rate that a later step goes on from."""
        size = abs(calculation.unrounded)
        if size.denominator == 1:
            return None
        if self.places is not None:
            return self.places if size * 10**self.places >= 10 else None
        # Amounts in cents give an amount in cents, even where no currency sign stands.
        is_in_cents = (100 * size).denominator == 1 and IN_CENTS.search("".join(symbols))
        return MONEY_PLACES if size >= 1 and (calculation.money or is_in_cents) else None

    def _stands_for(self, number: Number) -> Fraction | None:
        """The result that a number is our rounding of, unless the user typed that number."""
        # In a reply that the prompt began, an earlier run may have written it.
        value = self._unrounded.get(number.value) or repeating(number.text)
        return value if value and "." in number.text and number.text not in self._given else None

    @cached_property
    def _asked(self) -> str:
        return self.view.text_of(turn for turn in self.view.asking_turns if turn.role == "user")

    @cached_property
    def _given(self) -> str:
        turns = (turn for turn in self.view.turns if turn.role != "assistant")
        return self.view.text_of(turns).replace(",", "")


def _size(value: Fraction) -> Fraction:
    """Unlike `abs`, it keeps the type that marks an approximation."""
    return type(value)(abs(value))
