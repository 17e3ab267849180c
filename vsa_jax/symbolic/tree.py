"""The tree of an expression."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

NEGATE = "negate"
"""The minus of one operand, which shares its symbol with subtraction."""


@dataclass(frozen=True)
class Number:
    value: Fraction
    text: str
    money: bool = False
    recalled: bool = False
    """Whether it is the last result, and not a number in the text."""


@dataclass(frozen=True)
class Operation:
    """A symbol and its operands, in the order in which it takes them. A constant has none."""

    symbol: str
    operands: tuple["Node", ...] = ()
    swapped: bool = False

    @property
    def in_text_order(self) -> tuple["Node", ...]:
        return self.operands[::-1] if self.swapped else self.operands


Node = Number | Operation


@dataclass(frozen=True)
class Rounding:
    kind: str
    amount: Fraction


def is_a(node: Node, *symbols: str) -> bool:
    return isinstance(node, Operation) and node.symbol in symbols


def signed_number(node: Node) -> Number | None:
    """The number that this is, with its signs applied, or None if it is a calculation."""
    if isinstance(node, Number):
        return node
    if node.symbol == NEGATE and (number := signed_number(node.operands[0])):
        return Number(-number.value, f"-{number.text}", number.money, number.recalled)
    return None


def numbers_in(node: Node) -> Iterator[Number]:
    """Its numbers with their signs, in the order of the text."""
    if number := signed_number(node):
        yield number
    elif isinstance(node, Operation):
        for operand in node.in_text_order:
            yield from numbers_in(operand)


def operations_in(node: Node) -> Iterator[Operation]:
    if isinstance(node, Operation):
        yield node
        for operand in node.operands:
            yield from operations_in(operand)
