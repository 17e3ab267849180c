"""Finds the sums in a reply's text, and works them out. It shares no code with the block."""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?"
# From other ways to write a sum to the plain one, in order.
REWRITES = {
    r"\\(?:text|mathrm|mathbf|boxed)\{([^{}]*)\}": r" \1 ",
    r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}": r"((\1)/(\2))",
    r"\\times|\\cdot|[×·]|(?<=\s)x(?=\s)|(?<=%) of |\btimes\b(?= \$?\d)|multiplied by": " * ",
    r"\\div|÷|divided by": " / ",
    r"\bplus\b": "+",
    r"\bminus\b|−": "-",
    r"\{,\}": ",",
    r"\^\{(\d+)\}": r"^\1",
    r"\\left|\\right|\\[][()]|\\(?=[$%])|\*\*|[$€£¥₹&]|^\s*(?:[-*]|\d+\.) ": "",
    r"(?<=[\w%]) ?\([^()]*[A-Za-z]{3}[^()]*\)": " ",
    r"(?<=[A-Za-z])\^\d|(?<=\w)/[A-Za-z]+[²³]?|/ [a-z]+\b": " ",
    r"(?<=\* 100)%\s*$": "",
}
LINK = re.compile(
    r"(?:(?P<sign>=|≈|\\approx)|,? (?:which )?(?:is|equals|gives|gives us|comes to))"
    r"(?: approximately| about| equal to)?\s*(?:\*\*|\\boxed\{)?"
    r"(?P<money>\\?[$€£¥₹])?(?P<minus>-)?\Z"
)
TERM = rf"\(*\s*{NUMBER}%?(?:\s*(?!(?:of|by|and|to|is)\b)[A-Za-z²³]+\b){{0,5}}\s*\)*"
SUM = re.compile(rf"(?<![\w.,])-?{TERM}(?:\s*[-+*/^]\s*{TERM})+\s*\Z")
GOES_ON = re.compile(rf"%?(?: ?[A-Za-z/]+){{0,3}} ?(?:[-+*/×÷^]|x |\\times) ?[$€£(]*{NUMBER}")
OPERATIONS: dict[type, Callable[[Fraction, Fraction], Fraction]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
HIGHEST_POWER = 100
LINES_ABOVE = 4

Unrounded = Mapping[Fraction, Fraction]
"""Earlier results that were rounded, by what was written. A sum may go on from either."""


class Due(NamedTuple):
    value: Fraction
    money: bool
    minus: bool
    """The sign has been written."""
    side: str
    """The text that ends in the sum."""
    expression: str
    """The sum alone, in plain signs and with its numbers as they were written."""


class Stated(NamedTuple):
    """A sum whose result the reply gives."""

    start: int
    is_right: bool


def due_after(text: str) -> Due | None:
    """The result that the text is about to give, if it is about to give one.

    >>> due_after("Pay = 3 days * $8.50/day\\nPay = $").value
    Fraction(51, 2)
    """
    *above, line = text.split("\n")
    if not (link := LINK.search(line)):
        return None
    label, _, side = line[: link.start()].rpartition("=")
    if link["sign"] and not label:
        earlier = next(
            (own for own in above[::-1][:LINES_ABOVE] if "=" in own), "".join(above[-1:])
        )
        if side.strip() in ("", earlier.partition("=")[0].strip()):
            side = earlier.rpartition("=")[2]
    expression = _sum_at_end(side)
    value = value_of(expression, {})
    if value is None:
        return None
    return Due(value, bool(link["money"]), bool(link["minus"]), side, expression)


def stated_sums(reply: str, unrounded: dict[Fraction, Fraction] | None = None) -> Iterator[Stated]:
    """A number that starts a further expression is a step, and no result. Rounding is allowed."""
    unrounded = {} if unrounded is None else unrounded
    for number in re.finditer(rf"(?<![\d.,]){NUMBER}", reply):
        due, rest = due_after(reply[: number.start()]), reply[number.end() :]
        if due and rest.strip(".,") and not GOES_ON.match(rest):
            written = "-" * due.minus + number[0]
            values = [value_of(due.expression, unrounded) or due.value, due.value]
            values += [100 * value for value in values] if rest.startswith("%") else []
            fitting = [value for value in values if _rounds_to(value, written)]
            if fitting and "." in written:
                unrounded[Fraction(number[0].replace(",", ""))] = abs(fitting[0])
            yield Stated(number.start() - due.minus, bool(fitting))


def check_fire(before: str, expression: str, written: str) -> bool | None:
    """Judge a computed number by what its writer says that it read. None if that cannot be done.

    >>> check_fire("Of 1,200 seats, 15% are free. Free: ", "15% of 1200", "180")
    True
    >>> [check_fire("152 * -0.25 = ", "152 * (-0.25)", written) for written in ("-38", "38")]
    [True, False]
    """
    unrounded: dict[Fraction, Fraction] = {}
    if "..." in expression:  # as a trace marks an earlier result that it took unrounded
        list(stated_sums(before, unrounded))
    value = value_of(_sum_at_end(expression.replace("...", "").replace("(-", "(0-")), unrounded)
    if value is None or not re.fullmatch(f"-?{NUMBER}", written):
        return None
    return _numbers(expression) <= _numbers(before) and _rounds_to(value, written, Fraction(1, 2))


def _numbers(text: str) -> set[Fraction]:
    return {Fraction(number.replace(",", "")) for number in re.findall(NUMBER, text)}


def _rounds_to(value: Fraction, written: str, slack: Fraction | None = None) -> bool:
    """Up or down; or within so much of the last place."""
    error = abs(Fraction(written.replace(",", "")) - value) * 10 ** len(written.partition(".")[2])
    return error < 1 if slack is None else error <= slack


def _sum_at_end(side: str) -> str:
    for pattern, plain in REWRITES.items():
        side = re.sub(pattern, plain, side)
    found = SUM.search(side[-300:])
    if not found or re.search(r"([-+*/^\d)%]|\bof)\s*$", side[-300:][: found.start()]):
        return ""
    return found[0].strip()


def value_of(expression: str, unrounded: Unrounded) -> Fraction | None:
    source = re.sub("[A-Za-z²³,]", "", expression).replace("^", "**")
    source = source.removeprefix("(") if source.count("(") > source.count(")") else source
    source = re.sub(r"^([\d.\s]+)([-+])\s*([\d.]+%)\s*$", r"\1*(1\2\3)", source)
    source = re.sub(r"([\d.]+)%", r"(\1/100)", source).strip()
    try:
        return _evaluate(ast.parse(source, mode="eval").body, source, unrounded)
    except (SyntaxError, ArithmeticError, ValueError):
        return None


def _evaluate(node: ast.expr, source: str, unrounded: Unrounded) -> Fraction:
    match node:
        case ast.Constant():
            number = Fraction(source[node.col_offset : node.end_col_offset])
            return unrounded.get(number, number)
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand, source, unrounded)
        case ast.BinOp(left, sign, right) if type(sign) in OPERATIONS:
            a, b = _evaluate(left, source, unrounded), _evaluate(right, source, unrounded)
            if not isinstance(sign, ast.Pow) or (b.denominator == 1 and abs(b) <= HIGHEST_POWER):
                return OPERATIONS[type(sign)](a, b)
    raise ValueError(source)
