"""A tree as a person would write it."""

from vsa_jax.symbolic.precedence import ALL, BINDING, BITWISE, SIGN, TIGHT
from vsa_jax.symbolic.tree import NEGATE, Node, Number, Operation, Rounding, is_a
from vsa_jax.symbolic.vocabulary import OWN_RULE
from vsa_jax.symbolic.writing import write

ARITHMETIC = ("+", "-", "*", "/", "//", "frac", "^")
FORMS = {
    **{symbol: f"{{}} {symbol} {{}}" for symbol in (*ARITHMETIC, *BITWISE, "mod")},
    "frac": "{}/{}",
    "^": "{}^{}",
    NEGATE: "-{}",
    "!": "{}!",
    "%": "{}%",
    "deg": "{}°",
    "share": "{} as a percentage of {}",
    "change": "percent change from {} to {}",
    "rise": "percent rise from {} to {}",
    "fall": "percent fall from {} to {}",
}
CALLS = {"root": "root({1}, {0})", "logbase": "log({1}, base {0})"}
ROUNDING_FORMS = {
    "places": "to {} place{}",
    "figures": "to {} significant figure{}",
    "nearest": "to the nearest {}",
}


def readable(node: Node, rounding: Rounding | None = None) -> str:
    if rounding:
        plural = "" if rounding.amount == 1 else "s"
        how = ROUNDING_FORMS[rounding.kind].format(write(rounding.amount), plural)
        return f"{readable(node)} {how}"
    if isinstance(node, Number):
        return f"${node.text}".replace("$-", "-$") if node.money else node.text
    if node.symbol in FORMS:
        is_part = node.symbol == "*" and is_a(node.operands[0], "%")
        form = "{} of {}" if is_part else FORMS[node.symbol]
        return form.format(*(_operand(node, side) for side in range(len(node.operands))))
    operands = [readable(operand) for operand in node.operands]
    if node.symbol in CALLS:
        return CALLS[node.symbol].format(*operands)
    name = node.symbol.removeprefix(OWN_RULE)
    return f"{name}({', '.join(operands)})" if operands else name


def _operand(parent: Operation, side: int) -> str:
    text = readable(parent.operands[side])
    return f"({text})" if _needs_brackets(parent, side, text) else text


def _needs_brackets(parent: Operation, side: int, text: str) -> bool:
    child = parent.operands[side]
    level = SIGN if parent.symbol == NEGATE else BINDING[parent.symbol][0]
    if text.startswith("-") and (side or level >= SIGN):
        return True
    if isinstance(child, Number):
        return " " in text
    if child.symbol not in FORMS or child.symbol == NEGATE:
        return False
    # Beyond school arithmetic, a reader may not know the precedence.
    known = child.symbol in (*ARITHMETIC, "!", "%", "deg")
    child_level = BINDING[child.symbol][0] if known else ALL
    if parent.symbol not in (*ARITHMETIC, NEGATE) or (parent.symbol, child.symbol) == ("/", "frac"):
        return child_level < TIGHT or level == TIGHT
    return child_level < level or (child_level == level and (side == 1 or parent.symbol == "^"))
