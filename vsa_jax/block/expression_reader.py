"""The `reason` reader and its gate: which messages are read, and what is made of their symbols."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from vsa_jax.block.audit import audit
from vsa_jax.block.expression_encoder import END_MARK, ExpressionEncoder, Spelling, weigh
from vsa_jax.block.states import Statistics, View, Window
from vsa_jax.block.trace import Trace, equation, explain_decline
from vsa_jax.block.transcriber import ROLES
from vsa_jax.runtime.arrays import Tree, in_half_precision, require_jax
from vsa_jax.symbolic.calculation import Calculation, calculate, read_number
from vsa_jax.symbolic.rules import Declined, Rule

MAX_TURN_TOKENS = 256
TOO_LONG = Trace(False, f"the turn is longer than {MAX_TURN_TOKENS} tokens")
# A system prompt is read in parts of about the length that training shows.
SYSTEM_WINDOW = 64
# Below this, a similarity is as good as none.
NOTHING = 1e-4
# So far back is a chain of follow-ups worked out again.
MOST_FOLLOW_UPS = 16


class Passage(NamedTuple):
    role: str
    states: Window


class Reading(NamedTuple):
    symbols: tuple[str, ...]
    similarity: float
    """The lowest of any symbol, and of the sequence's end."""
    tokens: tuple[int, ...] = ()
    """The token at which each symbol was emitted, counted from the passage's start."""


class _Asked(NamedTuple):
    threshold: float
    audit: bool
    places: int | None


class StoredCodebook(NamedTuple):
    """The fields of a `Codebook`, which needs JAX, and which a block that steers does without."""

    bases: Tree
    rules: tuple[str, ...]
    places: int

    def on_device(self) -> Any:
        require_jax("The codebook")
        from vsa_jax.algebra.codebook import Codebook
        from vsa_jax.runtime.mesh import on_device

        return Codebook(on_device(self.bases), self.rules, self.places)


@dataclass(frozen=True)
class ExpressionReader:
    stored_codebook: StoredCodebook
    encoder: ExpressionEncoder
    symbols: tuple[str, ...]
    layer: int
    rules: Mapping[str, Rule]

    @property
    def rule_names(self) -> tuple[str, ...]:
        return self.stored_codebook.rules

    @cached_property
    def codebook(self) -> Any:
        return self.stored_codebook.on_device()

    def read(
        self, views: Sequence[View], threshold: float, audit: bool = True, places: int | None = None
    ) -> list[Trace]:
        """An answer has so many decimal `places`, unless its question rounds it otherwise."""
        groups = [_passages(view) for view in views]
        readings = iter(self.transcribe([passage for group in groups for passage in group]))
        asked = _Asked(threshold, audit, places)
        return [
            self._decide(view, [*islice(readings, len(group))], asked) if group else TOO_LONG
            for view, group in zip(views, groups, strict=True)
        ]

    def transcribe(self, passages: Sequence[Passage]) -> list[Reading]:
        windows, roles = [p.states for p in passages], [ROLES.index(p.role) for p in passages]
        return [*map(self._reading, self.encoder.spellings(windows, roles))]

    def _reading(self, spellings: Sequence[Spelling]) -> Reading:
        spellings = [*map(self._with_percent_closed, spellings)]
        weights = weigh(spellings, self.encoder.positions, 1 + len(self.symbols))
        symbols = weights.argmax(-1).tolist()
        length = symbols.index(END_MARK) if END_MARK in symbols else len(symbols)
        similarity = float(weights[: length + 1].max(-1).min())
        if length == len(symbols) or similarity < NOTHING:
            return Reading((), 0.0)
        symbols = symbols[:length]
        # As a rule one member spelt them all. If none did, any that agrees gives a place.
        ranked = sorted(spellings, key=lambda own: (own.symbols != symbols, -own.confidence))
        tokens = (
            next(own.tokens[n] for own in ranked if own.symbols[n : n + 1] == [symbol])
            for n, symbol in enumerate(symbols)
        )
        return Reading(tuple(self.symbols[n - 1] for n in symbols), similarity, tuple(tokens))

    def _with_percent_closed(self, spelling: Spelling) -> Spelling:
        """Training did not show the token `%)`, so its bracket comes too early, or not at all."""
        names, tokens = [self.symbols[n - 1] for n in spelling.symbols], list(spelling.tokens)
        for at in reversed(range(len(names))):
            if names[at] != "%":
                continue
            is_open = names.count("(") > names.count(")") and "(" in names[:at]
            if at and names[at - 1] == ")" and tokens[at - 1] == tokens[at]:
                names[at - 1 : at + 1] = "%)"
            elif is_open and names[at + 1 : at + 2] != [")"]:
                names.insert(at + 1, ")")
                tokens.insert(at + 1, tokens[at])
        return spelling._replace(symbols=[self.symbols.index(n) + 1 for n in names], tokens=tokens)

    def _decide(self, view: View, readings: Sequence[Reading], asked: _Asked) -> Trace:
        (*system, question), threshold = readings, asked.threshold
        if not question.symbols:
            return Trace(False, "no calculation was read", confidence=0.0)
        try:
            calculation = self._calculate(view, question.symbols, asked)
        except Declined as declined:
            reason = explain_decline(str(declined), declined)
            calculation = None
        confidence = min(reading.similarity for reading in (question, *system))
        fired = confidence > threshold
        if not question.similarity > threshold:
            reason = f"no calculation is clear ({_against(question.similarity, threshold)})"
        elif not confidence > threshold:
            reason = f"the system prompt may want more ({_against(confidence, threshold)})"
        elif calculation and (unexplained := _audited(view, question.symbols, asked)):
            reason, fired = unexplained, False
        elif calculation:
            reason = f"similarity {confidence:.2f} is above {threshold:g}"
        if calculation is None:
            return Trace(
                False, reason, confidence=confidence, expression=" ".join(question.symbols)
            )
        return Trace(
            fired,
            reason,
            calculation.rule,
            calculation.operands,
            calculation.value if fired else None,
            question.similarity,
            confidence,
            dict.fromkeys(self.rule_names, 0.0) | {calculation.rule: question.similarity},
            calculation.expression,
            rounded=fired and calculation.rounded,
            written=calculation.text if fired else None,
        )

    def _calculate(
        self, view: View, symbols: Sequence[str], asked: _Asked, depth: int = 0
    ) -> Calculation:
        last = self._last_result(view, asked, depth) if "last" in symbols else None
        return calculate(symbols, last, self.rules, places=asked.places)

    def _last_result(self, view: View, asked: _Asked, depth: int) -> Calculation | None:
        """If the reply before the question was ours, it is worked out again, to all its digits."""
        replied = view._replace(turns=view.turns[:-1])
        reply = _last_text(replied).strip()
        if depth < MOST_FOLLOW_UPS and ("." in reply or " = " in reply or "≈" in reply):
            before = view._replace(turns=view.turns[:-2])
            with suppress(Declined):
                own = self._calculate(before, self._clear(before, "user", asked), asked, depth + 1)
                if reply in (own.text, equation(own.expression, own.text, own.rounded)):
                    return own
        with suppress(Declined):
            return read_number(self._clear(replied, "assistant", asked))
        return None

    def _clear(self, view: View, role: str, asked: _Asked) -> tuple[str, ...]:
        """The symbols of the last turn, which must be in that role."""
        for own, start, stop in view.turns[-1:]:
            if own == role and 0 < stop - start <= MAX_TURN_TOKENS:
                ((symbols, similarity, _),) = self.transcribe(
                    [Passage(role, view.states[start:stop])]
                )
                if similarity > asked.threshold and not _audited(view, symbols, asked):
                    return symbols
        raise Declined("no calculation is clear")

    def stored(self) -> tuple[Tree, dict[str, Any]]:
        encoder = self.encoder
        arrays = {
            "turns": encoder.turns,
            "statistics": encoder.statistics._asdict(),
            "members": in_half_precision(encoder.members),
        }
        shape = {"positions": encoder.positions, "frames": encoder.frames}
        return arrays, {"symbols": self.symbols, "echoes": encoder.echoes, **shape}

    @classmethod
    def open(
        cls,
        codebook: StoredCodebook,
        arrays: Tree,
        record: Mapping[str, Any],
        rules: Mapping[str, Rule],
    ) -> "ExpressionReader":
        encoder = ExpressionEncoder(
            Statistics(**arrays["statistics"]),
            arrays["members"],
            record["frames"],
            record.get("echoes", False),
            record["positions"],
            np.asarray(arrays["turns"], np.int32),
        )
        return cls(codebook, encoder, tuple(record["symbols"]), record["layer"], rules)


def _against(similarity: float, threshold: float) -> str:
    return f"similarity {similarity:.2f}, needs {threshold:g}"


def _passages(view: View) -> list[Passage]:
    """Every system prompt, and last the question."""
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
    return [*passages, question]


def _last_text(view: View) -> str:
    return "".join(piece for _, start, stop in view.turns[-1:] for piece in view.pieces[start:stop])


def _audited(view: View, symbols: Sequence[str], asked: _Asked) -> str | None:
    """A view of cached states has no text."""
    return audit(_last_text(view), symbols) if asked.audit and view.pieces else None
