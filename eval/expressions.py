"""Random expressions in symbols, drawn and valued without the training data's code."""

import operator
from fractions import Fraction
from random import Random
from typing import NamedTuple

from vsa_jax.symbolic.writing import write
from vsa_jax.tables.examples import Example

COUNT = 1000
MOST_NUMBERS = 12
SUM, PRODUCT, ATOM = range(3)
OPERATORS = {
    "+": (SUM, operator.add),
    "-": (SUM, operator.sub),
    "*": (PRODUCT, operator.mul),
    "/": (PRODUCT, operator.truediv),
}
FRAMES = ("{}", "{}", "{} =", "What is {}?", "Calculate {}")


class Term(NamedTuple):
    text: str
    value: Fraction
    level: int

    def at_least(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def _number(rng: Random) -> Term:
    text, shape = str(rng.randint(1, 10 ** rng.choice([1, 2, 2, 3, 3, 4, 6]))), rng.random()
    if shape < 0.2:
        text += f".{rng.randint(1, 99)}"
    elif shape < 0.25:
        return Term(f"(-{text})", -Fraction(text), ATOM)
    elif shape < 0.3:
        base, exponent = rng.randint(2, 20), rng.randint(2, 4)
        return Term(f"{base}^{exponent}", Fraction(base**exponent), ATOM)
    return Term(text, Fraction(text), ATOM)


def _term(numbers: int, space: str, rng: Random) -> Term:
    if numbers == 1:
        return _number(rng)
    split = rng.choice([numbers - 1, rng.randint(1, numbers - 1)])
    left, right = _term(split, space, rng), _term(numbers - split, space, rng)
    sign = rng.choice([sign for sign in OPERATORS if right.value or sign != "/"])
    level, apply = OPERATORS[sign]
    text = space.join([left.at_least(level), sign, right.at_least(level + 1)])
    return Term(text, apply(left.value, right.value), level)


def draw_expressions(seed: int) -> list[Example]:
    """Evenly over 2 to 12 operands, a power's two numbers counting as two."""
    rng, examples = Random(f"{seed}/expressions"), list[Example]()
    while len(examples) < COUNT:
        numbers = 2 + len(examples) % (MOST_NUMBERS - 1)
        term = _term(numbers, rng.choice([" ", " ", ""]), rng)
        if numbers + term.text.count("^") <= MOST_NUMBERS:
            question, answer = rng.choice(FRAMES).format(term.text), write(term.value, False, None)
            examples.append(Example(question, family=f"{numbers:02} operands", accepted=answer))
    return examples
