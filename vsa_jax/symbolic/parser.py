"""A Pratt parser from numbers and symbols to a tree."""

from collections.abc import Mapping, Sequence

from vsa_jax.symbolic.precedence import ALL, SIGN, TIGHT, WORD, Convention
from vsa_jax.symbolic.reals import MOST_DIGITS
from vsa_jax.symbolic.rules import Declined, Rule
from vsa_jax.symbolic.tree import NEGATE, Node, Number, Operation, Rounding, is_a
from vsa_jax.symbolic.vocabulary import LISTS, OWN_RULE, POSTFIX, PREFIX, ROUNDINGS

Token = Number | str
NO_TOKEN = ""
# "Half of (a + b)^2" is no call, as "sin(x)^2" is.
MULTIPLES = ("half", "double", "triple")


class Parser:
    def __init__(
        self, tokens: Sequence[Token], convention: Convention, rules: Mapping[str, Rule]
    ) -> None:
        self.tokens = [*tokens, NO_TOKEN, NO_TOKEN]
        self.convention = convention
        self.arities = {OWN_RULE + name: rule.arity for name, rule in rules.items()}

    def parse(self) -> tuple[Node, Rounding | None]:
        if rounding := self._rounding():
            self._expect("then")
        tree = self._steps()
        rounding = rounding or self._rounding()
        if len(self.tokens) > 2:
            raise _out_of_place(self.tokens[0])
        return tree, rounding

    def _steps(self) -> Node:
        """An expression, and what each `then` does to it."""
        tree = self._expression(ALL)
        while self._accept("then") and self._peek() not in ROUNDINGS:
            if self._is_function(self._peek()) and self.tokens[1] in (NO_TOKEN, "then", *ROUNDINGS):
                tree = Operation(self._symbol(), (tree,))
            elif (continued := self._expression(ALL, tree)) is tree:
                raise _out_of_place(self.tokens[0])
            else:
                tree = continued
        return tree

    def _expression(self, level: int, left: Node | None = None) -> Node:
        """An operand, joined by every operator that follows and is above the level."""
        left = left or self._operand()
        while True:
            swapped = self._peek() == "swap"
            symbol = self._peek(1 if swapped else 0)
            own_level, right_level = self._binding(symbol, swapped)
            if own_level <= level:
                return left
            self._accept("swap")
            self._symbol()
            if symbol in POSTFIX:
                # 5!! is a double factorial to some.
                if self._peek() == symbol:
                    raise _out_of_place(symbol)
                left = Operation(symbol, (left,))
            else:
                is_call = own_level == TIGHT
                right = self._argument(symbol) if is_call else self._expression(right_level)
                left = Operation(symbol, (right, left) if swapped else (left, right), swapped)

    def _binding(self, symbol: str, swapped: bool) -> tuple[int, int]:
        # "The log of 10^3 to base 2" binds as other words do.
        if self.arities.get(symbol) == 2 or (swapped and symbol in ("root", "logbase")):
            return self.convention.binding[OWN_RULE]
        if symbol == OWN_RULE or (swapped and symbol in POSTFIX):
            return ALL, ALL
        return self.convention.binding.get(symbol, (ALL, ALL))

    def _operand(self) -> Node:
        match token := self.tokens.pop(0):
            case Number():
                return token
            case "pi" | "e":
                return Operation(token)
            case "(":
                return self._closed(self._steps())
            case "+":
                return self._expression(SIGN)
            case "-":
                return Operation(NEGATE, (self._expression(SIGN),))
            case _ if token in LISTS:
                return Operation(token, self._items(token))
            case _ if self._is_function(token):
                return Operation(token, (self._argument(token),))
        raise _out_of_place(token)

    def _argument(self, function: str) -> Node:
        if function not in MULTIPLES and self._accept("("):
            return self._closed(self._steps())
        argument = self._expression(WORD)
        match argument:
            case Operation("frac", (_, Operation(symbol))) if symbol in PREFIX:
                raise Declined(f"it is unclear where the operand of {function} ends")
        if is_a(argument, "deg"):
            return argument
        return self._expression(self.convention.reach_of(function), argument)

    def _items(self, function: str) -> tuple[Node, ...]:
        first = None
        if self._accept("("):
            items = self._separated(ALL)
            first = self._closed(items[0])
            if len(items) > 1:
                return items
        items = self._separated(self.convention.reach_of(function), first)
        if len(items) == 1:
            raise Declined(f"the {function} of one number may be a misread list")
        return items

    def _separated(self, level: int, first: Node | None = None) -> tuple[Node, ...]:
        items = [self._expression(level, first)]
        while self._accept(";"):
            items.append(self._expression(level))
        return tuple(items)

    def _rounding(self) -> Rounding | None:
        if self._peek() not in ROUNDINGS:
            return None
        kind = self._symbol()
        match self._expression(WORD):
            case Number(amount):
                pass
            case Operation("frac", (Number(above), Number(below))) if below:
                amount = above / below
            case _:
                raise Declined("the rounding is not to a number")
        counts = range(0 if kind == "places" else 1, MOST_DIGITS + 1)
        if not (amount > 0 if kind == "nearest" else amount in counts):
            raise Declined(f'"{kind} {amount}" is no way to round')
        return Rounding(kind, amount)

    def _is_function(self, symbol: str) -> bool:
        return symbol in PREFIX or self.arities.get(symbol) == 1

    def _closed(self, tree: Node) -> Node:
        self._expect(")")
        return tree

    def _peek(self, ahead: int = 0) -> str:
        token = self.tokens[ahead]
        return token if isinstance(token, str) else token.text

    def _symbol(self) -> str:
        return str(self.tokens.pop(0))

    def _accept(self, symbol: str) -> bool:
        return self._peek() == symbol and bool(self.tokens.pop(0))

    def _expect(self, symbol: str) -> None:
        if not self._accept(symbol):
            raise _out_of_place(self.tokens[0])


def _out_of_place(token: Token) -> Declined:
    if token == NO_TOKEN:
        return Declined("the expression ends too soon")
    return Declined(f'"{token if isinstance(token, str) else token.text}" is out of place')
