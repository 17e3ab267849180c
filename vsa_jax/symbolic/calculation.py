"""From a sequence of symbols to its exact value, or to the reason why it has none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from vsa_jax.symbolic.evaluation import PERCENT, evaluate
from vsa_jax.symbolic.naming import named_rule
from vsa_jax.symbolic.numerals import INTEGER_DIGITS, join_numbers
from vsa_jax.symbolic.parser import Parser, Token
from vsa_jax.symbolic.precedence import CONVENTIONS, TRIGONOMETRY
from vsa_jax.symbolic.readable import readable
from vsa_jax.symbolic.reals import LIMIT, MOST_DIGITS, TOO_LONG, Approximation
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Declined, Faulty, Rule
from vsa_jax.symbolic.slashes import require_clear_divisors
from vsa_jax.symbolic.tree import (
    NEGATE,
    Node,
    Number,
    Operation,
    Rounding,
    is_a,
    numbers_in,
    operations_in,
)
from vsa_jax.symbolic.vocabulary import DIGITS, OWN_RULE
from vsa_jax.symbolic.writing import fixed, write

EXPRESSION = "expression"
"""The rule of a calculation that is none of the named rules."""
MOST_NUMBERS = 12
# These bound the work, and the depth of a tree.
MOST_SYMBOLS = 500
MOST_TOKENS = 100


@dataclass(frozen=True)
class Calculation:
    expression: str
    value: int | Fraction
    """The exact value; or what is written, if it is irrational or rounding was asked for."""
    text: str
    rounded: bool
    """Whether the text differs from the expression's true value."""
    money: bool
    rule: str
    operands: tuple[int | Fraction, ...]
    unrounded: Fraction
    """What a later calculation goes on from. Only a rounding that was asked for is part of it."""


def calculate(
    symbols: Sequence[str],
    last: Calculation | None = None,
    rules: Mapping[str, Rule] = BUILT_IN_RULES,
    money: bool = False,
    places: int | None = None,
    unrounded: Callable[[Number], Fraction | None] = lambda number: None,
) -> Calculation:
    """Evaluate the symbols, or raise `Declined` with the reason as a full clause.

    With `money` the result is written as money, even if no operand is. It has so many
    `places`, unless the symbols ask for a rounding of their own. `unrounded` gives the value
    that a number stands for, if it is an earlier result that was rounded.

    >>> result = calculate("1 8 % * 6 4".split())
    >>> result.expression, result.text
    ('18% of 64', '11.52')
    """
    tokens = [_restored(token, unrounded) for token in _tokens(symbols, last)]
    (tree, rounding), *others = _readings(tokens, rules)
    require_clear_divisors(symbols)
    result = _calculate(tree, rounding, rules, money, places)
    for other in others:
        try:
            agrees = _calculate(*other, rules, money, places).value == result.value
        except Faulty:
            raise
        except Declined:
            agrees = False
        if not agrees:
            raise Declined(f"it may mean {readable(tree)} or {readable(other[0])}")
    return result


def read_number(symbols: Sequence[str]) -> Calculation:
    """An earlier reply that is one decimal number, as the `last` of the next calculation."""
    if set(symbols) <= {*DIGITS, *"-$.,"}:
        match _tokens(symbols, None, MOST_DIGITS):
            case [*sign, Number(size, typed, money)] if sign in ([], ["-"]):
                value = _simplest(-size if sign else size)
                text = fixed(Fraction(value), len(typed.partition(".")[2]))
                return Calculation(
                    text, value, text, False, money, EXPRESSION, (value,), Fraction(value)
                )
    raise Declined("the reply is not one number")


def _tokens(
    symbols: Sequence[str], last: Calculation | None, most_digits: int = INTEGER_DIGITS
) -> list[Token]:
    if len(symbols) > MOST_SYMBOLS:
        raise Declined("the expression is too long")
    tokens = join_numbers(symbols, most_digits)
    if len(tokens) > MOST_TOKENS:
        raise Declined("the expression has too many parts")
    return [_recall(last) if token == "last" else token for token in tokens]


def _recall(last: Calculation | None) -> Number:
    if last is None:
        raise Declined("there is no last result")
    text = last.text if Fraction(last.text) == last.unrounded else f"{last.text}..."
    return Number(last.unrounded, text, last.money, recalled=True)


def _restored(token: Token, unrounded: Callable[[Number], Fraction | None]) -> Token:
    if isinstance(token, Number) and (value := unrounded(token)) not in (None, token.value):
        return replace(token, value=value, text=f"{token.text}...", recalled=True)
    return token


def _readings(
    tokens: Sequence[Token], rules: Mapping[str, Rule]
) -> list[tuple[Node, Rounding | None]]:
    """The different trees that the conventions of precedence give."""
    readings, errors = [], []
    for convention in CONVENTIONS:
        try:
            reading = Parser(tokens, convention, rules).parse()
        except Declined as error:
            errors.append(error)
        else:
            if reading not in readings:
                readings.append(reading)
    if not readings:
        raise errors[0]
    return readings


def _calculate(
    tree: Node,
    rounding: Rounding | None,
    rules: Mapping[str, Rule],
    money: bool,
    places: int | None,
) -> Calculation:
    expression = readable(tree, rounding)
    numbers = tuple(_simplest(_shown(number)) for number in numbers_in(tree))
    if rounding and is_a(tree, "floor", "ceil"):
        raise Declined(f"{expression} may be one rounding with a direction, or two")
    _require_one_angle_unit(tree)
    if len(numbers) > MOST_NUMBERS:
        raise Declined(f"the expression has over {MOST_NUMBERS} numbers")
    if not rounding and _is_lone(tree):
        raise Declined(f"{expression} is a number with nothing to calculate")
    result = evaluate(tree, rules)
    if result.unit == PERCENT:
        raise Declined(f"{expression} may be wanted as a percentage or as a number")
    money = money or result.money
    asked = None if places is None else Rounding("places", Fraction(places))
    text = write(result.value, money, rounding or asked)
    written = Fraction(text)
    if abs(written) >= LIMIT:
        raise Declined(f"{expression} {TOO_LONG}")
    irrational = isinstance(result.value, Approximation)
    rule, operands = (None if rounding else _rule(tree, rules)) or (EXPRESSION, numbers)
    return Calculation(
        expression,
        value=_simplest(written if rounding or irrational else result.value),
        text=text,
        rounded=written != result.value,
        money=money,
        rule=rule,
        operands=operands,
        unrounded=written if rounding else result.value,
    )


def _shown(number: Number) -> Fraction:
    """An irrational earlier result has hundreds of digits, so a trace gives those written."""
    is_long = number.recalled and number.value.denominator > LIMIT
    return Fraction(write(number.value)) if is_long else number.value


def _require_one_angle_unit(tree: Node) -> None:
    angles = [node.operands[0] for node in operations_in(tree) if node.symbol in TRIGONOMETRY]
    inner = [{node.symbol for node in operations_in(angle)} for angle in angles]
    if any("deg" in own for own in inner) and any(not own & {"deg", "pi"} for own in inner):
        raise Declined(f"{readable(tree)} may have all its angles in degrees")


def _is_lone(tree: Node) -> bool:
    if isinstance(tree, Number) or not tree.operands:
        return True
    operand = tree.operands[0]
    # "Negate that" is a calculation, and "-5" is not.
    negates_last = tree.symbol == NEGATE and isinstance(operand, Number) and operand.recalled
    return tree.symbol in (NEGATE, "%", "deg") and _is_lone(operand) and not negates_last


def _rule(tree: Node, rules: Mapping[str, Rule]) -> tuple[str, tuple[int, ...]] | None:
    if isinstance(tree, Operation) and tree.symbol.startswith(OWN_RULE):
        name = tree.symbol.removeprefix(OWN_RULE)
        operands = tree.in_text_order if rules[name].commutative else tree.operands
        return name, tuple(int(evaluate(operand, rules).value) for operand in operands)
    return named_rule(tree)


def _simplest(value: Fraction) -> int | Fraction:
    return value.numerator if value.denominator == 1 else value
