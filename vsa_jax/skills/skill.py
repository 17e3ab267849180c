"""The interface of a skill: a typed function whose operands are copied from the question.

The reader decides from hidden states which skill is due, and points at each operand. A parameter
is annotated with the function that parses the copied characters, as in `Annotated[date, parse]`.
One that is a `tuple[X, ...]` may be pointed at several times, and one with a default need not be.
A parser or a solver that is in any doubt raises `Declined`, with the reason as a full clause.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from types import NoneType, UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin, get_type_hints

from vsa_jax.symbolic.rules import Declined

Copied = Mapping[str, Sequence[str]]
"""By operand, the characters that the reader pointed at."""
Parse = Callable[[str], Any]


class Result(NamedTuple):
    text: str
    value: int | Fraction | None = None
    """The exact number that the text gives, if it gives one."""
    rounded: bool = False
    operands: tuple[int | Fraction, ...] | None = None


class Operand(NamedTuple):
    parse: Parse
    repeats: bool
    optional: bool


@dataclass(frozen=True)
class Skill:
    name: str
    function: Callable[..., Result]
    operands: Mapping[str, Operand]
    shown: str | Callable[[Copied], str]
    """What was read, as a format string over the operands, or as a function of them."""

    @classmethod
    def of(
        cls, name: str, function: Callable[..., Result], shown: str | Callable[[Copied], str]
    ) -> "Skill":
        hints = get_type_hints(function, include_extras=True)
        operands = {
            own.name: operand_of(hints[own.name], own.default is not own.empty)
            for own in inspect.signature(function).parameters.values()
        }
        return cls(name, function, operands, shown)

    def solve(self, copied: Copied) -> Result:
        if unknown := set(copied) - set(self.operands):
            raise Declined(f"{self.name} has no place for {copied[min(unknown)][0]!r}")
        try:
            return self.function(**self._parsed(copied))
        except (ArithmeticError, ValueError) as error:
            raise Declined(f"{self.expression(copied)} has no value: {error}") from error

    def _parsed(self, copied: Copied) -> dict[str, Any]:
        values = {}
        for name, operand in self.operands.items():
            texts = copied.get(name, ())
            if not (texts or operand.optional):
                raise Declined(f"no {name} was found for {self.name}")
            parsed = tuple(map(operand.parse, texts))
            if not operand.repeats and any(own != parsed[0] for own in parsed):
                raise Declined(f"{self.name} takes one {name}, and {len(texts)} were found")
            if parsed:
                values[name] = parsed if operand.repeats else parsed[0]
        return values

    def expression(self, copied: Copied) -> str:
        once = [name for name, operand in self.operands.items() if not operand.repeats]
        copied = {name: found[:1] if name in once else found for name, found in copied.items()}
        if not isinstance(self.shown, str):
            return self.shown(copied)
        texts = {name: ", ".join(map(_brief, found)) for name, found in copied.items()}
        return " ".join(self.shown.format_map(defaultdict(str, texts)).split())


def skill(shown: str | Callable[[Copied], str]) -> Callable[[Callable[..., Result]], Skill]:
    """Declare a function as the skill of that name."""
    return lambda function: Skill.of(function.__name__, function, shown)


def operand_of(hint: Any, optional: bool, parsers: Mapping[Any, Parse] | None = None) -> Operand:
    """`parsers` are for types that name no parser of their own."""
    if get_origin(hint) in (Union, UnionType):
        hint = next(option for option in get_args(hint) if option is not NoneType)
    if repeats := get_origin(hint) is tuple:
        hint = get_args(hint)[0]
    parse = get_args(hint)[1] if get_origin(hint) is Annotated else (parsers or {})[hint]
    return Operand(parse, repeats, optional)


def _brief(text: str) -> str:
    lines = [line for line in text.splitlines() if line.strip()]
    return f"[{len(lines)} pasted lines]" if len(lines) > 1 else text
