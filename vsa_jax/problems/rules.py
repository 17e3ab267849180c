"""The table of rules, on exact integers."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Rule:
    function: Callable[[int, int], int | None]
    question: str
    """The plain wording; for the paper's ten rules, that of its data set."""
    commutative: bool = False
    signed: bool = False
    """Whether it takes negative operands. For the others, conventions differ."""
    divides: bool = False
    """Whether y is a divisor."""


def _exact_quotient(x: int, y: int) -> int | None:
    return x // y if x % y == 0 else None


RULES = {
    "modulo": Rule(operator.mod, "What is {x} mod {y}?", divides=True),
    "multiplication": Rule(
        lambda x, y: x * y % 1000, "What is {x} times {y} mod 1000?", commutative=True
    ),
    "gcd": Rule(math.gcd, "What is the GCD of {x} and {y}?", commutative=True),
    "lcm": Rule(
        lambda x, y: math.lcm(x, y) % 1000,
        "What is the LCM of {x} and {y} mod 1000?",
        commutative=True,
    ),
    "square_mod": Rule(lambda x, y: x * x % y, "What is {x}^2 mod {y}?", divides=True),
    "bitwise_and": Rule(operator.and_, "What is {x} AND {y}?", commutative=True),
    "bitwise_xor": Rule(operator.xor, "What is {x} XOR {y}?", commutative=True),
    "bitwise_or": Rule(operator.or_, "What is {x} OR {y}?", commutative=True),
    "addition": Rule(operator.add, "What is {x} plus {y}?", commutative=True, signed=True),
    "division": Rule(operator.floordiv, "What is {x} // {y}?", divides=True),
    "subtraction": Rule(operator.sub, "What is {x} minus {y}?", signed=True),
    "difference": Rule(
        lambda x, y: abs(x - y),
        "What is the difference between {x} and {y}?",
        commutative=True,
        signed=True,
    ),
    "product": Rule(operator.mul, "What is {x} times {y}?", commutative=True, signed=True),
    "quotient": Rule(_exact_quotient, "What is {x} divided by {y}?", signed=True, divides=True),
    "full_lcm": Rule(math.lcm, "What is the LCM of {x} and {y}?", commutative=True),
}
PAPER_RULES = tuple(RULES)[:10]


@dataclass(frozen=True)
class Problem:
    """A rule and its two operands.

    >>> Problem("multiplication", 932, 152).solution
    664
    >>> Problem("quotient", 7, 2).solution is None
    True
    """

    rule: str
    x: int
    y: int

    @property
    def solution(self) -> int | None:
        """The exact answer, or None where the rule has none."""
        rule = RULES[self.rule]
        if (rule.divides and self.y == 0) or (min(self.x, self.y) < 0 and not rule.signed):
            return None
        return rule.function(self.x, self.y)

    @property
    def question(self) -> str:
        return RULES[self.rule].question.format(x=self.x, y=self.y)

    def canonical(self) -> "Problem":
        """One form for both orders of a commutative rule's operands."""
        if RULES[self.rule].commutative and self.x > self.y:
            return Problem(self.rule, self.y, self.x)
        return self
