"""Which of the named rules a tree is, if any."""

from collections.abc import Sequence

from vsa_jax.symbolic.rules import BUILT_IN_RULES
from vsa_jax.symbolic.tree import Node, Number, Operation, signed_number

NAMES = {
    "+": "addition",
    "sum": "addition",
    "-": "subtraction",
    "*": "product",
    "product": "product",
    "/": "quotient",
    "frac": "quotient",
    "//": "division",
    "mod": "modulo",
    "difference": "difference",
    "gcd": "gcd",
    "lcm": "full_lcm",
    "&": "bitwise_and",
    "|": "bitwise_or",
    "xor": "bitwise_xor",
}


def named_rule(tree: Node) -> tuple[str, tuple[int, ...]] | None:
    """The rule and its operands, if the tree is just that rule on two typed integers."""
    match tree:
        case Operation("mod", (Operation("*" | "product") as inner, Number(value=1000))):
            return _applied("multiplication", inner.in_text_order)
        case Operation("mod", (Operation("lcm") as inner, Number(value=1000))):
            return _applied("lcm", inner.in_text_order)
        case Operation(
            "mod", (Operation("^", (x, Number(value=2))) | Operation("square", (x,)), y)
        ):
            return _applied("square_mod", (x, y))
        case Operation("abs", (Operation("-") as inner,)):
            return _applied("difference", inner.in_text_order)
        case Operation("floor", (Operation("/" | "frac", operands),)):
            return _applied("division", operands)
        case Operation(symbol, operands) if symbol in NAMES:
            name = NAMES[symbol]
            return _applied(
                name, tree.in_text_order if BUILT_IN_RULES[name].commutative else operands
            )
    return None


def _applied(name: str, operands: Sequence[Node]) -> tuple[str, tuple[int, ...]] | None:
    integers = tuple(
        int(number.value)
        for number in map(signed_number, operands)
        if number and not number.recalled and number.value.denominator == 1
    )
    if len(integers) == len(operands) == 2 and (BUILT_IN_RULES[name].signed or min(integers) >= 0):
        return name, integers
    return None
