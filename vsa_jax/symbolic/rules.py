"""The table of rules, on exact integers."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass

FEW_PROBLEMS = 100_000
MOST_REPEATS = 100


class Declined(Exception):
    """The rule has no answer. The message follows the call, as in "gcd(1, 2) ..."."""


class Faulty(Declined):
    """A user's rule misbehaved, which deserves a warning."""


@dataclass(frozen=True)
class Rule:
    function: Callable[..., int | None]
    question: str
    """The plain wording; for the paper's ten rules, that of its data set."""
    commutative: bool = False
    signed: bool = False
    """Whether it takes negative operands. For the others, conventions differ."""
    divides: bool = False
    """Whether y is a divisor."""
    arity: int = 2
    """A rule of one operand has 0 for y."""

    @property
    def problem_count(self) -> int | None:
        """None if there is no end to them."""
        return None

    def solve(self, x: int, y: int) -> int:
        if min(x, y) < 0 and not self.signed:
            raise Declined("takes no negative operand")
        solution = None if self.divides and y == 0 else self.function(x, y)
        if solution is None:
            raise Declined("has no exact integer answer")
        return solution


def _exact_quotient(x: int, y: int) -> int | None:
    return x // y if x % y == 0 else None


BUILT_IN_RULES = {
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
PAPER_RULES = tuple(BUILT_IN_RULES)[:10]
RULES = dict(BUILT_IN_RULES)
"""The one registry. A user's rules join it when they are loaded, for a `Problem` to name."""


def call_text(rule: str | None, operands: Sequence[object] | None) -> str:
    return f"{rule}({', '.join(map(str, operands or ()))})"


@dataclass(frozen=True)
class Problem:
    """A rule and its operands.

    >>> Problem("multiplication", 932, 152).solution
    664
    >>> Problem("quotient", 7, 2).solution is None
    True
    """

    rule: str
    x: int
    y: int = 0

    @property
    def operands(self) -> tuple[int, ...]:
        return (self.x, self.y)[: RULES[self.rule].arity]

    @property
    def solution(self) -> int | None:
        """The exact answer, or None where the rule has none."""
        try:
            return RULES[self.rule].solve(self.x, self.y)
        except Declined:
            return None

    @property
    def question(self) -> str:
        return RULES[self.rule].question.format(x=self.x, y=self.y)

    def may_repeat(self, repeats: int) -> bool:
        """Whether it may stand in two splits, as so many draws in a row have found no other."""
        count = RULES[self.rule].problem_count
        return count is not None and (count < FEW_PROBLEMS or repeats > MOST_REPEATS)

    def canonical(self) -> "Problem":
        """One form for both orders of a commutative rule's operands."""
        if RULES[self.rule].commutative and self.x > self.y:
            return Problem(self.rule, self.y, self.x)
        return self
