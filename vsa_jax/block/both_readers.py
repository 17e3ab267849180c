"""A whole turn, read twice: as an expression by the transcriber, and as a skill by the pointer.

The pointer also judges whether the transcriber should answer at all, and reads the system prompt.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from vsa_jax.block.audit.question import misfit
from vsa_jax.block.expression_reader import ExpressionReader
from vsa_jax.block.instructions import Instructions, read_instructions
from vsa_jax.block.operand_audit import Around
from vsa_jax.block.pointer import Pointing
from vsa_jax.block.skill_reader import SURE_OF_A_SKILL, Reading, SkillReader
from vsa_jax.block.states import View
from vsa_jax.block.trace import Trace, shut
from vsa_jax.block.weighing import solve_by_weight
from vsa_jax.skills.classes import BACKWARDS, EXPRESSION, GIVEN, PICKS, PLACES, SUMS, TODAY
from vsa_jax.symbolic.rules import BUILT_IN_RULES

MOST_TOKENS = 8192
# Neither the pointer nor the audit of questions knows a rule of the user's own.
KNOWN_RULES = (*BUILT_IN_RULES, EXPRESSION)
# These were chosen on development questions. Where the pointer is sure that a message is an
# expression, the transcriber needs only this share of the threshold.
SURE, SHARE_WHEN_SURE = 0.9, 0.6
VETO_BELOW, VETO_BELOW_WHEN_CLEAR, CLEAR = 0.6, 0.4, 0.95
VETO_IF_BACKWARDS_ABOVE = 0.2
CONTRADICTS_ABOVE = 0.5
# It has no word that could ask for more, and a sign that no date, score or phone number has.
BARE_FORMULA = re.compile(r"(?=.*(?:[*×÷^]|\d \+ ))[-+*/×÷^()%$.,_\d ]+")
# Far fewer words were seen with one of these than with any expression, so a list is audited as its
# skill is. Two readers have passed it, so it counts as sure.
LIST_SKILLS = {"sum": "total", "mean": "mean", "max": "largest", "min": "smallest"}
LIST_CALL = re.compile(rf"({'|'.join(LIST_SKILLS)})\([^()]*\)")
# Where both readers find the same value, these may write it with its unit.
WITH_UNITS = ("add", "subtract", "multiply", "divide", "total", "mean")


@dataclass(frozen=True)
class BothReaders:
    expressions: ExpressionReader
    built_in: SkillReader
    own: SkillReader | None = None
    """A user's skills have a pointer of their own, so the built-in ones stay as they were."""

    def read(
        self, views: Sequence[View], threshold: float, audit: bool = True, places: int | None = None
    ) -> list[Trace]:
        told = Instructions({} if places is None else {PLACES: [str(places)]})
        return [self._read(view, told, threshold, audit) for view in views]

    def _read(self, view: View, told: Instructions, threshold: float, audit: bool) -> Trace:
        if view.turns[-1].stop - view.turns[-1].start > MOST_TOKENS:
            return Trace(False, f"the turn is longer than {MOST_TOKENS} tokens")
        systems = [turn for turn in view.turns if turn.role == "system"]
        earlier = [turn for turn in view.turns[:-1] if turn.role == "user"]
        view = view._replace(turns=tuple(turn for turn in view.turns if turn.role != "system"))
        trace = self._answer(view, told, threshold, audit)
        # Reading a long system prompt takes time, and most messages have no use for it.
        if not (trace.fired or trace.skill):
            return trace
        given: dict[str, Sequence[str]] = {}
        # Places that an earlier question asked for were for that one alone.
        for source, turns, wanted in (
            ("the system prompt", systems, GIVEN),
            ("an earlier message", earlier, (TODAY,)),
        ):
            more, objection = read_instructions(self.built_in.pointer, view, turns, wanted)
            if objection:
                return shut(trace, f"{source} may want more: {objection[:80]!r}")
            given |= more
        return self._answer(view, Instructions(given), threshold, audit) if given else trace

    def _answer(self, view: View, told: Instructions, threshold: float, audit: bool) -> Trace:
        pieces = view.pieces[turn := slice(*view.turns[-1][1:])]
        # A user's function is called once, and what it declines stays declined.
        if self.own:
            (pointing,) = self.own.pointer.point([view.states[turn]], "question")
            reading = Reading.likeliest(pointing, pieces)
            if (own := self.own.solve(reading, pieces, told.given, threshold, audit)).skill:
                return own
        trace = self._agreed(view, told, threshold, audit)
        is_built_in = trace.skill or trace.rule in KNOWN_RULES
        why = audit and trace.fired and is_built_in and misfit("".join(pieces), trace)
        return shut(trace, why) if why else trace

    def _agreed(self, view: View, told: Instructions, threshold: float, audit: bool) -> Trace:
        pieces, reader = view.pieces[turn := slice(*view.turns[-1][1:])], self.built_in
        (pointing,) = reader.pointer.point([view.states[turn]], "question")
        skill = solve_by_weight(reader, pointing, pieces, told.given, threshold, audit)
        if skill.fired and skill.skill not in SUMS:
            return skill
        expression = self._expression(view, pointing, told, threshold, audit)
        # The larger of two fractions is one of them, and no rounded decimal.
        if not expression.fired or (expression.rounded and skill.skill in PICKS):
            return skill if skill.skill else expression
        if skill.skill and not skill.fired:  # too unsure to answer, it may still contradict
            strictly = audit and (expression.confidence or 0) > SURE
            reading = Reading.likeliest(pointing, pieces)
            unsure = reader.solve(reading, pieces, told.given, CONTRADICTS_ABOVE, strictly)
            skill = unsure if unsure.solution != expression.solution else skill
        if not skill.fired or skill.answer == expression.answer:
            return expression
        if skill.solution == expression.solution:
            return skill if skill.skill in WITH_UNITS else expression
        if skill.skill in PICKS and (skill.confidence or 0) > SURE_OF_A_SKILL:
            return skill
        return shut(expression, f"it may mean {expression.expression} or {skill.expression}")

    def _expression(
        self, view: View, pointing: Pointing, told: Instructions, threshold: float, audit: bool
    ) -> Trace:
        chance = sum(pointing.chances.get(name, 0) for name in (EXPRESSION, *SUMS))
        needed = threshold * (SHARE_WHEN_SURE if chance > SURE else 1)
        (trace,) = self.expressions.read([view], needed, audit, told.places)
        if not trace.fired or trace.rule not in KNOWN_RULES:
            return trace
        text = view.text_of(view.turns[-1:])
        is_clear = (trace.confidence or 0) > CLEAR
        if is_clear and BARE_FORMULA.fullmatch(text):
            return trace
        if chance < (VETO_BELOW_WHEN_CLEAR if is_clear else VETO_BELOW):
            return shut(trace, "the message may ask for more than the calculation in it")
        if sum(pointing.chances.get(name, 0) for name in BACKWARDS) > VETO_IF_BACKWARDS_ABOVE:
            return shut(trace, "the message may ask for the amount before a percentage")
        if not audit:
            return trace
        call = LIST_CALL.fullmatch(trace.expression or "")
        name = LIST_SKILLS[call[1]] if call else EXPRESSION
        unread = self.built_in.lexicon.unread(Around.of_numbers(text), name, is_sure=bool(call))
        return shut(trace, unread) if unread else trace
