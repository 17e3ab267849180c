"""What each symbol does to its operands. A reason for declining follows the expression."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction

from vsa_jax.symbolic import reals
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.tree import NEGATE

Function = Callable[..., Fraction | int]


def _on_naturals(function: Callable[..., int]) -> Function:
    """For other operands, conventions differ."""

    def checked(*operands: Fraction) -> int:
        if any(x < 0 or x.denominator != 1 for x in operands):
            raise Declined("takes only whole numbers that are not negative")
        return function(*map(int, operands))

    return checked


def _factorial(n: int) -> int:
    if n > reals.MOST_DIGITS:
        raise Declined(reals.TOO_LONG)
    return math.factorial(n)


def _shift_left(x: int, bits: int) -> int:
    if bits > reals.LIMIT.bit_length():
        raise Declined(reals.TOO_LONG)
    return x << bits


def _change(old: Fraction, new: Fraction) -> Fraction:
    if old < 0:
        raise Declined("starts from a negative number, where conventions differ")
    return (new - old) / old * 100


def _one_way(change: Fraction) -> Fraction:
    if change < 0:
        raise Declined("goes the other way")
    return change


OPERATIONS: dict[str, Function] = {
    "pi": lambda: reals.PI,
    "e": lambda: reals.E,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "frac": operator.truediv,
    "//": _on_naturals(operator.floordiv),
    "mod": _on_naturals(operator.mod),
    "^": reals.power,
    "&": _on_naturals(operator.and_),
    "|": _on_naturals(operator.or_),
    "xor": _on_naturals(operator.xor),
    "<<": _on_naturals(_shift_left),
    ">>": _on_naturals(operator.rshift),
    "difference": lambda x, y: abs(x - y),
    "gcd": _on_naturals(math.gcd),
    "lcm": _on_naturals(math.lcm),
    "root": reals.root,
    "logbase": reals.logarithm,
    "share": lambda part, whole: part / whole * 100,
    "change": _change,
    "rise": lambda old, new: _one_way(_change(old, new)),
    "fall": lambda old, new: _one_way(-_change(old, new)),
    NEGATE: operator.neg,
    "sqrt": lambda x: reals.root(Fraction(2), x),
    "cbrt": lambda x: reals.root(Fraction(3), x),
    "ln": reals.ln,
    "log": lambda x: reals.logarithm(Fraction(10), x),
    "exp": reals.exp,
    "sin": reals.sin,
    "cos": reals.cos,
    "tan": reals.tan,
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "half": lambda x: x / 2,
    "double": lambda x: x * 2,
    "triple": lambda x: x * 3,
    "square": lambda x: x**2,
    "cube": lambda x: x**3,
    "reciprocal": lambda x: 1 / x,
    "factorial": _on_naturals(_factorial),
    "!": _on_naturals(_factorial),
    "%": lambda x: x / 100,
    # An angle stays in degrees until a function takes it.
    "deg": lambda x: x,
    "sum": lambda *items: sum(items),
    "product": lambda *items: math.prod(items),
    "mean": lambda *items: sum(items, Fraction()) / len(items),
    "max": max,
    "min": min,
}
