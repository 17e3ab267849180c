"""The value of a tree, with its unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from vsa_jax.symbolic import reals
from vsa_jax.symbolic.operations import OPERATIONS
from vsa_jax.symbolic.precedence import BITWISE, TRIGONOMETRY
from vsa_jax.symbolic.readable import readable
from vsa_jax.symbolic.rules import Declined, Rule
from vsa_jax.symbolic.tree import NEGATE, Node, Number, Operation, is_a, numbers_in
from vsa_jax.symbolic.vocabulary import OWN_RULE

PLAIN, PERCENT, DEGREES = "", "%", "deg"
KEEP_THE_UNIT = (
    *("+", "-", "difference", "sum", "mean", "max", "min"),
    *(NEGATE, "abs", "half", "double", "triple"),
)
UNITS: dict[tuple[str, ...], str] = {
    ("%", PLAIN): PERCENT,
    ("deg", PLAIN): DEGREES,
    **{(symbol, PLAIN, PERCENT): PLAIN for symbol in "+-*/"},
    **{(symbol, DEGREES): PLAIN for symbol in TRIGONOMETRY},
    ("*", PERCENT, PLAIN): PLAIN,
    ("*", PERCENT, PERCENT): PERCENT,
    ("*", DEGREES, PLAIN): DEGREES,
    ("*", PLAIN, DEGREES): DEGREES,
    **{(symbol, unit, PLAIN): unit for symbol in ("/", "frac") for unit in (PERCENT, DEGREES)},
    **{("/", unit, unit): PLAIN for unit in (PERCENT, DEGREES)},
}


@dataclass(frozen=True)
class Quantity:
    value: Fraction
    money: bool
    unit: str = PLAIN


def evaluate(node: Node, rules: Mapping[str, Rule]) -> Quantity:
    if isinstance(node, Number):
        return Quantity(node.value, node.money)
    operands = [evaluate(operand, rules) for operand in node.operands]
    try:
        _doubt(node)
        unit = _unit(node.symbol, [operand.unit for operand in operands])
        return Quantity(_value(node, operands, rules), _is_money(node.symbol, operands), unit)
    except ZeroDivisionError:
        raise Declined(f"{readable(node)} divides by zero") from None
    except Declined as error:
        raise type(error)(f"{readable(node)} {error}") from error


def _value(node: Operation, operands: Sequence[Quantity], rules: Mapping[str, Rule]) -> Fraction:
    values = [operand.value for operand in operands]
    units = [operand.unit for operand in operands]
    if node.symbol.startswith(OWN_RULE):
        if any(value.denominator != 1 for value in values):
            raise Declined("takes only whole numbers")
        x, y, *_ = *map(int, values), 0
        return Fraction(rules[node.symbol.removeprefix(OWN_RULE)].solve(x, y))
    if node.symbol in TRIGONOMETRY and units == [DEGREES]:
        values[0] *= reals.PI / 180
    if node.symbol in ("+", "-") and units == [PLAIN, PERCENT]:
        # In 1 + 5% / 12 the two readings agree.
        if not is_a(node.operands[1], "%") and values[0] != 1:
            raise Declined("may or may not take its percentage of the first number")
        values[1] *= values[0]
    result = OPERATIONS[node.symbol](*values)
    result = Fraction(result) if isinstance(result, int) else result
    return reals.settle(result, *(operand.value for operand in operands))


def _unit(symbol: str, units: Sequence[str]) -> str:
    if (symbol, *units) in UNITS:
        return UNITS[symbol, *units]
    if not any(units):
        return PLAIN
    if symbol in KEEP_THE_UNIT and len(set(units)) == 1:
        return units[0]
    raise Declined(f"has no clear meaning for {'a percentage' if PERCENT in units else 'degrees'}")


def _is_money(symbol: str, operands: Sequence[Quantity]) -> bool:
    money = [operand.money for operand in operands]
    is_ratio = symbol in ("/", "//", "frac") and all(money)
    return any(money) and not is_ratio and symbol not in ("share", "change", "rise", "fall")


def _doubt(node: Operation) -> None:
    """Decline what is often meant in another way."""
    if node.symbol in BITWISE:
        if all(re.fullmatch("[01]{4,}", number.text) for number in numbers_in(node)):
            raise Declined("may be written in binary")
        if any(is_a(operand, "^") for operand in node.operands):
            raise Declined("may have ^ for xor")
    if node.symbol == "^" and any(map(_is_bits, node.operands)):
        raise Declined("may have ^ for xor")
    if node.symbol == "frac" and is_a(node.operands[1], "root", "logbase"):
        raise Declined("may have the fraction for its base")


def _is_bits(node: Node) -> bool:
    return node.text.startswith(("0x", "0b")) if isinstance(node, Number) else is_a(node, *BITWISE)
