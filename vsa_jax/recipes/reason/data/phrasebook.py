"""Fills the templates of the phrasing files, and composes worded expressions from their parts."""

import re
import zlib
from collections.abc import Callable
from functools import cache, partial
from random import Random

from vsa_jax.recipes.reason.data.expressions import Expressions
from vsa_jax.recipes.reason.data.numbers import Numbers
from vsa_jax.recipes.reason.data.phrase import Phrase, Unusable, reveal, shield, typed
from vsa_jax.recipes.wording.sections import Sections, read_sections
from vsa_jax.text.templates import expand

QUESTION_FILES = (
    "reason_questions",
    "reason_questions_more",
    "reason_everyday",
    "reason_everyday_more",
    "reason_typed",
)
DECLINED_FILES = ("reason_declined", "reason_declined_more", "reason_declined_hard")
FOLLOW_UP = "follow_up"
ARROW = " => "
HELD_OUT_ONE_IN = 12
LITERALS = {"bar": "|", "newline": "\n", "lbrace": "{", "rbrace": "}"}
NAMES = [
    *("Ana", "Ben", "Carla", "Dev", "Emma", "Farid", "Grace", "Hugo", "Jamal", "Kim", "Leo"),
    *("Maya", "Noah", "Priya", "Sam", "Wei", "Zoe"),
]
THINGS = [
    *("apples", "books", "tickets", "boxes", "chairs", "shirts", "pens", "bottles", "mugs"),
    *("notebooks", "tiles", "plants", "lamps", "cookies", "cables", "bags", "coffees"),
    *("sandwiches", "candles", "batteries", "stamps", "units", "items"),
]
IMPLIED_BRACKETS = (Phrase("", "("), Phrase("", ")"))
PLACEHOLDER = re.compile(r"\{(\w+)\}")


@cache
def templates(names: tuple[str, ...], held_out: bool) -> Sections:
    """The lines that are held out of training, or the others."""

    def is_held_out(line: str) -> bool:
        return zlib.crc32(line.encode()) % HELD_OUT_ONE_IN == 0

    sections = {
        kind: [line for line in lines if is_held_out(line) == held_out]
        for kind, lines in read_sections(*names).items()
    }
    return {kind: lines for kind, lines in sections.items() if lines}


class Phrasebook:
    def __init__(self, rng: Random) -> None:
        self.rng, self.numbers = rng, Numbers(rng)
        numbers = self.numbers
        self.makers: dict[str, Callable[[], Phrase]] = {
            **dict.fromkeys("abcd", numbers.any),
            **dict.fromkeys("ijk", partial(numbers.integer, 12, ",")),
            **dict.fromkeys("no", numbers.small),
            **dict.fromkeys(("m", "m2", "m3"), numbers.money),
            **dict.fromkeys(("p", "p2"), numbers.percentage),
            **dict.fromkeys(("f", "f2"), numbers.fraction),
            **dict.fromkeys(("digit", "digit2"), partial(numbers.digits, 2, 9)),
            "nth": numbers.ordinal,
            "pos": numbers.unsigned,
            "angle": numbers.angle,
            "list": numbers.listed,
            "intlist": partial(numbers.listed, "integer"),
            "moneylist": partial(numbers.listed, "money"),
            "expr": self.short_expression,
            "zero": lambda: rng.choice([typed("0")] * 4 + [numbers.spell(0)]),
            "long": partial(numbers.digits, 200, 99_999),
        }
        self.words: dict[str, Callable[[], str]] = {
            **{name: partial(str, text) for name, text in LITERALS.items()},
            "name": partial(rng.choice, NAMES),
            "thing": partial(rng.choice, THINGS),
        }

    def fill(self, line: str) -> Phrase:
        """A `TEXT => MEANING` line with its placeholders drawn."""
        template, _, meaning = line.rpartition(ARROW)
        drawn: list[tuple[str, Phrase]] = []

        def draw(name: str) -> str:
            drawn.append((name, self._operand(name, meaning)))
            return drawn[-1][1].text

        names = PLACEHOLDER.findall(meaning)
        text = self.text(template, **{name: partial(draw, name) for name in names})
        if [name for name, _ in drawn] != names:
            raise ValueError(f"the two sides of {line!r} name different placeholders.")
        if "!" in meaning:
            text = text.replace("!", shield("!"))
        meanings = (phrase.meaning for _, phrase in drawn)
        return Phrase(text, PLACEHOLDER.sub(lambda _: next(meanings), meaning))

    def _operand(self, name: str, meaning: str) -> Phrase:
        before, _, after = meaning.partition(f"{{{name}}}")
        if before.endswith("^ ") and name in ("a", "b", "c", "i", "j", "k"):
            return self.numbers.digits(2, self.rng.choice([5, 12, 30]))
        if (after.startswith(" !") or before.endswith("factorial ")) and self.rng.random() < 0.9:
            return self.numbers.digits(1, 25)
        phrase = self.makers[name]()
        symbols = phrase.meaning.split()
        # "-3 squared" and "3/4 squared" each have two readings.
        if after.startswith((" ^", " !")) and (symbols[0] == "-" or "frac" in symbols):
            raise Unusable
        if name == "angle" and {"*", "/"} & set(symbols) and not before.endswith("( "):
            return Phrase(phrase.text, f"( {phrase.meaning} )")
        return phrase

    def text(self, template: str, **more: Callable[[], str]) -> str:
        """A template that has no meaning."""
        names = set(PLACEHOLDER.findall(template)) & set(self.makers)
        numbers = {name: lambda name=name: reveal(self.makers[name]().text) for name in names}
        return expand(template, self.rng, self.words | numbers | more)

    def part(self, name: str) -> Phrase:
        return self.fill(self.rng.choice(read_sections("reason_parts")[name]))

    def question(self, held_out: bool = False) -> tuple[str, Phrase]:
        """A kind of question other than a follow-up, and a question of that kind."""
        sections = templates(QUESTION_FILES, held_out)
        kind = self.rng.choice([kind for kind in sections if kind != FOLLOW_UP])
        return kind, self.fill(self.rng.choice(sections[kind]))

    def short_expression(self) -> Phrase:
        if self.rng.random() < 0.65:
            return Expressions(self.numbers).short()
        return self.chain(self.rng.choice([2, 2, 2, 3]), nouns=0.0)

    def chain(self, count: int, nouns: float) -> Phrase:
        """Numbers and noun phrases, with operator words between them."""
        phrase, symbol = Phrase(""), "+"
        for index in range(count):
            if index:
                operator = self.part("operator")
                phrase += Phrase(f" {operator.text} ", operator.meaning)
                symbol = operator.meaning
            if self.rng.random() >= nouns:
                phrase += self.numbers.any() if count < 4 else self.numbers.plain(3)
            else:
                product = symbol in "+-" and self.rng.random() < 0.25
                phrase += self.part("product" if product else "term")
        return phrase

    def worded(self) -> Phrase:
        rng = self.rng
        phrase = self.numbers.one_of(
            (24, lambda: self.chain(rng.choice([2, 3, 3, 3, 4, 4, 5, 6]), nouns=0.0)),
            (16, lambda: self.chain(rng.choice([2, 2, 2, 3]), nouns=0.5)),
            (18, partial(self.part, "term")),
            (10, partial(self.part, "product")),
            (12, partial(self.part, "whole")),
            (12, partial(self.part, "percent")),
            (3, lambda: self.part("outer") + self.part("whole").between(*IMPLIED_BRACKETS)),
            (9, lambda: self.short_expression() + self.part("rounding")),
        )
        rounded = re.search("places|figures|nearest|then", phrase.meaning)
        return phrase + self.part("rounding") if not rounded and rng.random() < 0.08 else phrase

    def steps(self) -> Phrase:
        """A command of two or three steps."""
        phrase = self.part("first step")
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            if not re.search("places|nearest", phrase.meaning):
                link = self.rng.choice(
                    [", then ", ", then ", " then ", " and then ", ", and then "]
                )
                phrase += Phrase(link) + self.part("next step")
        return phrase
