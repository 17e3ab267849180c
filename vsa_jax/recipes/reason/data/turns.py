"""Draws one labelled message of each sort."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from random import Random
from typing import TypeVar

from vsa_jax.recipes.paper import examples as paper
from vsa_jax.recipes.reason.data.doubt import Doubt
from vsa_jax.recipes.reason.data.expressions import Expressions
from vsa_jax.recipes.reason.data.labels import is_ambiguous, read_off
from vsa_jax.recipes.reason.data.phrase import Phrase, Unusable, reveal, typed
from vsa_jax.recipes.reason.data.phrasebook import (
    DECLINED_FILES,
    FOLLOW_UP,
    QUESTION_FILES,
    Phrasebook,
    templates,
)
from vsa_jax.recipes.reason.data.problems import as_phrase
from vsa_jax.recipes.reason.data.voice import Voice
from vsa_jax.recipes.wording.operands import draw_number, draw_problem
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.recipes.wording.turns import COMMON_RULES
from vsa_jax.symbolic.calculation import Calculation, calculate
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Declined, Problem
from vsa_jax.tables.examples import Example

T = TypeVar("T")
LONGEST = 12
MOST_SYMBOLS = 64
ATTEMPTS = 2000
PLAIN = "plain"
BIT_OPERATORS = [Phrase("&", "&"), Phrase("xor", "xor")]
FOUR_RULES = ("addition", "subtraction", "product", "quotient")
# The rules that no other rule shares a symbol with.
OWN_SYMBOLS = {"gcd": "gcd", "bitwise_and": "&", "bitwise_or": "|", "bitwise_xor": "xor"}
OWN_SYMBOLS |= {"division": "//", "difference": "difference"}
# Without one of these, "and" and "or" only join two numbers, and ^ is a power.
CUES = {
    "bitwise_and": r"(?i:bit[ -]?wise|bit.?and|bits\b|anded|conjunction)|\bAND\b|[\d)] *& *[\d(]",
    "bitwise_or": r"(?i:bit[ -]?wise|bit.?or|bits\b|\bored|disjunction)|\bOR\b|\|",
    "bitwise_xor": r"^[^^]*$",
}


def persist(draw: Callable[[], T]) -> T:
    for _ in range(ATTEMPTS):
        try:
            return draw()
        except Unusable:
            continue
    raise RuntimeError(f"{draw} gave no usable example.")


@cache
def harmless_prompts() -> list[str]:
    formats = re.compile("tutor|teacher|sentence|study helper|profesor|steps|pirate", re.IGNORECASE)
    older = [line for line in read_sections("chatter")["system"] if not formats.search(line)]
    smol = "You are a helpful AI assistant named SmolLM, trained by Hugging Face"
    usual = [paper.SYSTEM_PROMPT.content, smol]
    return [*older, *read_sections("reason_context")["system harmless"], *usual * 6]


class Turns:
    """Each method gives one example, or raises `Unusable`."""

    def __init__(
        self, rng: Random, held_out: float, own_rules: Sequence[OwnRule], hold_out: Collection[str]
    ) -> None:
        self.rng, self.held_out_share, self.hold_out = rng, held_out, hold_out
        self.book, self.voice = Phrasebook(rng), Voice(rng, LONGEST, own_rules)
        self.doubt = Doubt(self.book, self.voice, self._any_question)
        self.rules = BUILT_IN_RULES | {rule.name: rule for rule in own_rules}
        self.built_in = [rule for rule in BUILT_IN_RULES if rule not in hold_out]
        self.barred = [OWN_SYMBOLS[rule] for rule in OWN_SYMBOLS if rule in hold_out]
        self.lines = read_sections("reason_context", "reason_frames")

    def _held_out(self) -> bool:
        return self.rng.random() < self.held_out_share

    def label(
        self, phrase: Phrase, family: str, last: Calculation | None = None, answer: bool = True
    ) -> Example:
        """`answer` says whether the evaluator is meant to have one."""
        reading = read_off(phrase)
        text, symbols, anchors = reading
        if len(symbols) > MOST_SYMBOLS or is_ambiguous(phrase, reading):
            raise Unusable
        example = Example(text, family=family, symbols=symbols, anchors=anchors)
        try:
            result = calculate(symbols, last, self.rules)
        except Declined:
            if answer:
                raise Unusable from None
            return example
        if not answer or result.rule in self.hold_out or any(s in symbols for s in self.barred):
            raise Unusable
        if not re.fullmatch(r"-?\d+", result.text):
            if "integer" in text.lower():
                raise Unusable
            return replace(example, accepted=result.text)
        accepted = int(result.text)
        return replace(example, accepted=accepted, problem=self._problem(result, accepted))

    def _problem(self, result: Calculation, answer: int) -> Problem | None:
        rule, operands = self.rules.get(result.rule), result.operands
        if rule is None or len(operands) != rule.arity or any(n != int(n) for n in operands):
            return None
        problem = Problem(result.rule, *map(int, operands))
        return problem if problem.solution == answer else None

    def _dressed(self, phrase: Phrase) -> Phrase:
        return Phrase(self.voice.dress(phrase.text), phrase.meaning)

    def _declined(self, kind: str, text: str) -> Example:
        if not (question := reveal(self.voice.dress(text)).strip()):
            raise Unusable
        return Example(question, family=kind)

    def rule(self, name: str | None = None, plain: bool = False) -> Example:
        rng = self.rng
        name = name or rng.choice(self.built_in + [r for r in self.built_in if r in COMMON_RULES])
        problem = draw_problem(name, rng.choice([3, 4, LONGEST]), rng)
        if plain and rng.random() < 0.4:
            problem = paper.draw_problem(name, rng)
        elif name == "quotient" and rng.random() < 0.5:
            problem = Problem(name, self.book.numbers.whole(12), self.book.numbers.whole(4))
        asked = self.voice.ask(problem, not plain and self._held_out(), plain)
        if not re.search(CUES.get(name, ""), asked.question):
            raise Unusable
        example = self.label(as_phrase(asked), PLAIN if plain else "rule")
        if problem.solution not in (None, example.accepted):
            raise Unusable
        return example if name in BUILT_IN_RULES else replace(example, family=name)

    def plain(self) -> Example:
        return self.rule(self.rng.choice(self.built_in), plain=True)

    def respelled(self) -> Example:
        rng, numbers = self.rng, self.book.numbers
        asked = self.voice.ask(Problem(rng.choice(FOUR_RULES), 1, 2), self._held_out())
        pair = [numbers.respelled(), rng.choice([numbers.respelled, numbers.plain])()]
        if "$" in pair[0].meaning and asked.rule in FOUR_RULES[:2]:
            pair[1] = numbers.money()
        rng.shuffle(pair)
        # Words and signs need room: "{x}x{y}", "{y}s" and "${x}$" take only digits.
        if re.search(r"[A-Za-z'\u2019][12]|[12][A-Za-z'\u2019]|\$|(?i:integer)", asked.question):
            raise Unusable
        return self.label(as_phrase(asked, *pair), "respelled")

    def symbols(self) -> Example:
        phrase = self.voice.frame(Expressions(self.book.numbers).draw(), bare=0.5)
        untouched = self.rng.random() < 0.3
        return self.label(phrase if untouched else self._dressed(phrase), "symbols")

    def _worded(self) -> Phrase:
        if self.rng.random() < 0.12:
            return self.voice.command(self.book.steps())
        return self.voice.frame(self.book.worded(), bare=0.1)

    def worded(self) -> Example:
        return self.label(self._dressed(self._worded()), "worded")

    def template(self) -> Example:
        sections = templates(QUESTION_FILES, self._held_out())
        kind = self.rng.choice([kind for kind in sections if kind != FOLLOW_UP])
        return persist(lambda: self._from(sections[kind], kind))

    def follow_up(self, last: Calculation) -> Example:
        return self._from(templates(QUESTION_FILES, self._held_out())[FOLLOW_UP], FOLLOW_UP, last)

    def _from(self, lines: list[str], kind: str, last: Calculation | None = None) -> Example:
        return self.label(self._dressed(self.book.fill(self.rng.choice(lines))), kind, last)

    def no_answer(self) -> Example:
        rng, numbers = self.rng, self.book.numbers
        if rng.random() < 0.35:
            phrase = self.book.part("no answer")
        else:
            odd = rng.choices(
                [
                    str(draw_number(rng.randint(19, 24), rng)),
                    "0" + str(numbers.whole(4)),
                    f"{numbers.whole(3)},{rng.choice([numbers.whole(2), rng.randint(1000, 9999)])}",
                    f"{rng.randint(1000, 99999)},{rng.randint(100, 999)}",
                ],
                [2, 4, 4, 2],
            )[0]
            pair = [typed(odd), numbers.integer(4)]
            rng.shuffle(pair)
            operator = rng.choice([self.book.part("operator")] * 6 + BIT_OPERATORS)
            phrase = Phrase(f" {operator.text} ", operator.meaning).join(pair)
        phrase = self._dressed(self.voice.frame(phrase, bare=0.35))
        return self.label(phrase, "no_answer", answer=False)

    def _any_question(self) -> str:
        """A whole question with no chatter, and no label."""
        source = self.rng.random()
        if source < 0.4:
            return reveal(self.book.question()[1].text)
        if source < 0.7:
            return reveal(self._worded().text)
        return reveal(self.voice.frame(Expressions(self.book.numbers).draw(), bare=0.4).text)

    def declined(self) -> Example:
        sections = templates(DECLINED_FILES, self._held_out())
        kind = self.rng.choices(list(sections), [len(lines) for lines in sections.values()])[0]
        text = self.book.text(self.rng.choice(sections[kind]), question=self._any_question)
        return self._declined(kind, text)

    def near_miss(self) -> Example:
        newer: dict[str, Callable[[], str]] = {
            "question": self._any_question,
            "expression": lambda: reveal(self.book.worded().text),
        }
        fillers = newer if self.rng.random() < 0.5 else {}
        return self._declined(*self.voice.old_near_miss(self._held_out(), **fillers))

    def own_near_miss(self, rule: OwnRule) -> Example:
        kind, text = self.voice.own_near_miss(rule)
        return Example(text, family=kind)

    def corrupted(self) -> Example:
        corrupt = self.doubt.pick()
        return self._declined(f"doubt_{corrupt.__name__}", persist(corrupt))

    def system(self, harmless: bool | None = None) -> Example:
        rng = self.rng
        harmless = rng.random() < 0.5 if harmless is None else harmless
        lines = rng.choices(harmless_prompts(), k=rng.choice([1, 1, 1, 2, 2, 3]))
        if not harmless:
            lines[rng.randrange(len(lines))] = rng.choice(self.lines["system format"])
        text = rng.choice("   \n").join(map(self.book.text, lines)).strip()
        if harmless:
            return Example(text, family="system_harmless", symbols=(), role="system")
        return Example(text, family="system_format", role="system")

    def reply(self) -> Example:
        rng, source = self.rng, self.rng.random()
        if source < 0.3:
            text = self.book.text(rng.choice(self.lines["reply other"])).strip()
            return Example(text, family="reply_other", role="assistant")
        if source < 0.5:
            phrase = self.book.fill(rng.choice(self.lines["reply number"]))
        else:
            long = str(draw_number(rng.randint(1, 30), rng))
            fraction = f"{self.book.numbers.whole(5)}.{rng.randrange(10**6):06}"
            short = reveal(self.book.numbers.plain(marks="").text)
            number = rng.choices([long, fraction, short], [2, 1, 6])[0]
            phrase = typed(rng.choice(["-", *[""] * 7]) + number)
        text, symbols, anchors = read_off(phrase)
        return Example(
            text, family="reply_number", symbols=symbols, anchors=anchors, role="assistant"
        )

    def with_lead_in(self, example: Example) -> Example:
        """The turn after a few sentences that change nothing."""
        count = self.rng.choices([1, 2, 3], [62, 28, 10])[0]
        lead = " ".join(map(self.book.text, self.rng.sample(self.lines["context"], count)))
        lead = lead.lower() if self.rng.random() < 0.12 else lead
        lead = lead.strip() + self.rng.choices([" ", "\n", "\n\n"], [8, 1, 1])[0]
        anchors = tuple(at + len(lead) if at >= 0 else at for at in example.anchors)
        return replace(example, question=lead + example.question, anchors=anchors)
