"""Puts problems and near misses into words, from the parts in `phrasings/`."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from random import Random

from vsa_jax.recipes.wording.operands import draw_in_range, draw_number
from vsa_jax.recipes.wording.sections import Sections, read_sections, sections_under
from vsa_jax.recipes.wording.typing_noise import roughen, write_number
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES, Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.templates import expand

# Stand-ins for the operands, so that their places survive the noise.
X, Y = "\ue000", "\ue001"
TRAINED = "trained"
NEAR_MISS_FILES = (
    "near_misses_maths",
    "near_misses_intent",
    "near_misses_prose",
    "near_misses_subtle",
)
QUESTION_FILES = ("questions", "questions_casual", "questions_formal")
COMMA_SHARE = 0.2
OWN_NEAR_MISS_SHARE = 0.12
# Most questions that people ask, and so most near misses, are of these.
COMMON_RULES = ("addition", "subtraction", "product", "quotient", "modulo")


@cache
def _odd_words() -> list[str]:
    def words(*names: str) -> set[str]:
        lines = (line for section in read_sections(*names).values() for line in section)
        return {word for line in lines for word in re.findall(r"[a-z]{3,}", line.lower())}

    return sorted(words(*NEAR_MISS_FILES) - words(*QUESTION_FILES, "parts", "chatter"))


class Wording:
    """Gives questions and near misses the same chatter and noise, lest those tell them apart."""

    def __init__(self, rng: Random, places: int, own_rules: Sequence[OwnRule] = ()) -> None:
        self.rng, self.places, self.own_rules = rng, places, own_rules
        self.parts = read_sections("parts", "chatter", "edits")
        self.fillers: dict[str, Callable[[], str]] = {
            **{name: partial(self.part, name) for name in self.parts},
            **dict.fromkeys(("x", "y", "z", "w", "operand"), self._any_number),
            "n": lambda: str(rng.randint(2, 20)),
            "nn": lambda: str(rng.randint(10, 99)),
            "nnn": lambda: str(rng.randint(100, 999)),
            "year": lambda: str(rng.randint(1900, 2035)),
            "decimal": lambda: f"{rng.random() * 10 ** rng.randint(0, 3):.{rng.randint(1, 3)}f}",
            "bar": lambda: "|",
            "newline": lambda: "\n",
            "odd_word": lambda: rng.choice(_odd_words()),
            "op": lambda: self.part(f"op {rng.choice(COMMON_RULES * 3 + ('bitwise_xor',))}"),
            "expression": lambda: self._expand(self._expression(self._any_rule())),
            "command": lambda: self.part(f"command {self._any_rule()}"),
            "question": lambda: self._expand(self._question(self._any_rule())),
        }

    def part(self, name: str) -> str:
        return self._expand(self.rng.choice(self.parts[name]))

    def ask(self, problem: Problem, held_out: bool = False, plain: bool = False) -> Example:
        """The problem in trained wording, in a held-out family's, or in the rule's `plain` one."""
        family = TRAINED
        if held_out and problem.rule in BUILT_IN_RULES:
            families = sections_under(read_sections("held_out_questions"), problem.rule)
            family = self.rng.choice(list(families))
            text = roughen(self._with_stand_ins(self.rng.choice(families[family])), self.rng)
        elif plain:
            text = self._with_stand_ins(RULES[problem.rule].question)
        else:
            text = self._dress(self._with_stand_ins(self._question(problem.rule)))
        return self._fill(text, problem, family)

    def _fill(self, text: str, problem: Problem, family: str) -> Example:
        if RULES[problem.rule].commutative and text.index(Y) < text.index(X):
            text = text.translate({ord(X): Y, ord(Y): X})
        stand_ins = (X, Y)[: len(problem.operands)]
        commas, spans = self.rng.random() < COMMA_SHARE, {}
        for stand_in in sorted(stand_ins, key=text.index):
            number = problem.x if stand_in == X else problem.y
            before, typed, after = write_number(
                number, commas and self.rng.random() < 0.9, self.rng
            )
            start = text.index(stand_in) + len(before)
            spans[stand_in] = (start, start + len(typed))
            text = text.replace(stand_in, before + typed + after)
        return Example(text, problem, family=family, spans=tuple(map(spans.__getitem__, stand_ins)))

    def near_miss(self, held_out: bool = False) -> Example:
        if held_out:
            kind, template = self._pick(read_sections("held_out_near_misses"))
            return Example(roughen(self._expand(template), self.rng), family=kind)
        if self.own_rules and self.rng.random() < OWN_NEAR_MISS_SHARE:
            return self._own_near_miss(self.rng.choice(self.own_rules))
        source = self.rng.random()
        if source < 0.55:
            kind, template = self._pick(read_sections(*NEAR_MISS_FILES))
        elif source < 0.78:
            kind, template = self._pick(sections_under(self.parts, "turn"))
        elif source < 0.97:
            kind, operand = self._pick(sections_under(self.parts, "operand"))
            question = self._with_stand_ins(self._question(self._any_rule()))
            return self._edited(question, kind, self.rng.choice([X, Y]), self._expand(operand))
        else:
            kind, template = self._pick({"other_modulus": ["{modulus}"], "empty": [""]})
            if kind == "empty":
                return Example(self._expand("{|?|...|{opener}|{closer}|{x}|{op}}"), family=kind)
            rule = self.rng.choice(["multiplication", "lcm"])
            while "1000" not in (question := self._with_stand_ins(self._question(rule))):
                pass
            return self._edited(question, kind, "1000", self._expand(template))
        return Example(self._dress(self._expand(template)), family=kind)

    def _own_near_miss(self, rule: OwnRule) -> Example:
        """One that the rule declares, or its question with an operand that is no integer."""
        stand_ins = (X, Y)[: rule.arity]
        if rule.near_misses and self.rng.random() < 0.6:
            kind, text = (
                f"near_{rule.name}",
                self._with_stand_ins(self.rng.choice(rule.near_misses)),
            )
        else:
            kind, operand = self._pick(sections_under(self.parts, "operand"))
            question = self._with_stand_ins(self._question(rule.name))
            text = question.replace(self.rng.choice(stand_ins), self._expand(operand))
        for stand_in, bounds in zip(stand_ins, rule.ranges, strict=True):
            number, commas = draw_in_range(*bounds, self.rng), self.rng.random() < COMMA_SHARE
            text = text.replace(stand_in, "".join(write_number(number, commas, self.rng)))
        return Example(self._dress(text), family=kind)

    def _edited(self, question: str, kind: str, old: str, new: str) -> Example:
        text = question.replace(old, new).replace(X, self._any_number())
        return Example(self._dress(text.replace(Y, self._any_number())), family=kind)

    def _pick(self, sections: Sections) -> tuple[str, str]:
        """A template and its section; each template is as likely as any other."""
        kind = self.rng.choices(list(sections), [len(lines) for lines in sections.values()])[0]
        return kind, self.rng.choice(sections[kind])

    def _expand(self, template: str) -> str:
        return expand(template, self.rng, self.fillers)

    def _with_stand_ins(self, template: str) -> str:
        ordinary = self.fillers
        self.fillers = ordinary | {"x": lambda: X, "y": lambda: Y}
        try:
            return self._expand(template)
        finally:
            self.fillers = ordinary

    def _any_rule(self) -> str:
        return self.rng.choice((*BUILT_IN_RULES, *COMMON_RULES * 3))

    def _any_number(self) -> str:
        longest = self.rng.choice([2, 3, 4, self.places])
        number = draw_number(self.rng.randint(1, longest), self.rng)
        sign = -1 if self.rng.random() < 0.02 else 1
        return "".join(write_number(sign * number, self.rng.random() < COMMA_SHARE, self.rng))

    def _expression(self, rule: str) -> str:
        forms = {"expression": f"{{expression {rule}}}", "op": f"{{x}} {{op {rule}}} {{y}}"}
        return self.rng.choice(
            [text for kind, text in forms.items() if f"{kind} {rule}" in self.parts]
        )

    def _question(self, rule: str) -> str:
        """A template for the whole turn."""
        if isinstance(own := RULES[rule], OwnRule):
            return self.rng.choice(own.phrasings)
        source = self.rng.random()
        if source < 0.58:
            return self.rng.choice(read_sections(*QUESTION_FILES)[rule])
        if source < 0.67:
            frame = self.rng.choice([self.rng.choice(self.parts["command_frame"]), "{command}{.|}"])
            return frame.replace("{command}", f"{{command {rule}}}")
        frames = self.parts["frame" if source < 0.86 else "plain_frame"]
        return self.rng.choice(frames).replace("{expression}", self._expression(rule))

    def _dress(self, text: str) -> str:
        if self.rng.random() < 0.2:
            text = self.part("opener") + self.rng.choices(" \n", [9, 1])[0] + text
        if self.rng.random() < 0.15:
            text += self.rng.choices(" \n", [9, 1])[0] + self.part("closer")
        rough = roughen(text, self.rng)
        # Outside "what is ...", only the capitals tell "5 AND 7" from a mere pair of numbers.
        if (word := re.search(f"{X} (AND|OR) {Y}", text)) and not re.match("(?i)what is ", rough):
            return re.sub(f"(?i){word[0]}", word[0], rough)
        return rough
