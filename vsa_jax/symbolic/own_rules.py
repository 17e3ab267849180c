"""Rules that a user declares in a Python file of their own."""

import inspect
import math
import operator
import re
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from vsa_jax.errors import UserError
from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES, Declined, Faulty, Rule
from vsa_jax.text.templates import choices_in, first_choice

OPERAND_DIGITS = 12
# The longest that the decoder is trained and tested on.
ANSWER_DIGITS = 24

Range = tuple[int, int]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class OwnRule(Rule):
    name: str
    phrasings: tuple[str, ...]
    ranges: tuple[Range, ...]
    near_misses: tuple[str, ...]

    def __call__(self, *operands: int) -> int | None:
        """The declared function stays callable, for tests and for other rules."""
        return self.function(*operands)

    @property
    def problem_count(self) -> int:
        return math.prod(high - low + 1 for low, high in self.ranges)

    def solve(self, x: int, y: int) -> int:
        operands = (x, y)[: self.arity]
        for operand, (low, high) in zip(operands, self.ranges, strict=True):
            if not low <= operand <= high:
                raise Declined(f"takes {low} to {high} there")
        try:
            result = self.function(*operands)
        except (Exception, SystemExit) as error:
            raise Faulty(f"raised {error!r}") from error
        if result is None:
            raise Declined("has no answer")
        try:
            solution = None if isinstance(result, bool) else operator.index(result)
        except TypeError:
            solution = None
        if solution is None:
            raise Faulty(f"returned a {type(result).__name__}, not an integer")
        if abs(solution) >= 10**ANSWER_DIGITS:
            raise Faulty(f"returned a number of over {ANSWER_DIGITS} digits")
        return solution


def rule(
    *,
    phrasings: Sequence[str],
    x: Range,
    y: Range | None = None,
    near_misses: Sequence[str] = (),
    name: str | None = None,
) -> Callable[[Callable[..., int | None]], OwnRule]:
    """Declare a function of one or two integers as a rule. It returns None to decline.

    `phrasings` ask for it, with `{x}` and `{y}` for the operands and `{a|b}` for a choice.
    `near_misses` look alike, and are to be left alone. `x` and `y` are inclusive ranges.

    >>> @rule(phrasings=["What is the digit sum of {x}?"], x=(0, 10**9))
    ... def digit_sum(x):
    ...     return sum(map(int, str(x)))
    >>> digit_sum(1984)
    22
    """
    ranges = {"x": x} if y is None else {"x": x, "y": y}

    def declare(function: Callable[..., int | None]) -> OwnRule:
        own_name = name or getattr(function, "__name__", "")
        try:
            _check_name(own_name)
            _check_operands(function, ranges)
            _check_phrasings(phrasings, near_misses, list(ranges))
        except ValueError as error:
            raise UserError(f"rule {own_name!r}: {error}") from error
        return OwnRule(
            function,
            first_choice(phrasings[0]),
            signed=any(low < 0 for low, _ in ranges.values()),
            arity=len(ranges),
            name=own_name,
            phrasings=tuple(phrasings),
            ranges=tuple((low, high) for low, high in ranges.values()),
            near_misses=tuple(near_misses),
        )

    return declare


def _check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name):
        raise ValueError("a name is made of lower-case letters, digits and _.")
    if name in BUILT_IN_RULES:
        raise ValueError("a built-in rule has that name.")


def _check_operands(function: Callable[..., int | None], ranges: dict[str, Range]) -> None:
    for operand, bounds in ranges.items():
        is_pair = isinstance(bounds, tuple | list) and [type(n) for n in bounds] == [int, int]
        if not is_pair or not -(10**OPERAND_DIGITS) < bounds[0] <= bounds[1] < 10**OPERAND_DIGITS:
            raise ValueError(
                f"{operand} must be (lowest, highest), integers of up to {OPERAND_DIGITS} digits."
            )
    try:
        inspect.signature(function).bind(*ranges)
    except TypeError as error:
        raise ValueError(f"the function must take ({', '.join(ranges)}): {error}.") from error


def _check_phrasings(
    phrasings: Sequence[str], near_misses: Sequence[str], operands: list[str]
) -> None:
    texts = (*phrasings, *near_misses)
    if str in (type(phrasings), type(near_misses)) or not all(isinstance(t, str) for t in texts):
        raise ValueError("phrasings and near_misses are lists of strings.")
    if not phrasings:
        raise ValueError("it needs a phrasing.")
    wanted = " and ".join(f"{{{operand}}}" for operand in operands)
    for text in phrasings:
        if any(sorted(names) != operands for names in choices_in(text)):
            raise ValueError(f"{text!r} must hold {wanted} once, and no other name in braces.")
    for text in near_misses:
        if any(set(names) - set(operands) for names in choices_in(text)):
            raise ValueError(f"{text!r} may hold {wanted}, and no other name in braces.")


def declared_in(code: bytes, path: Path, kind: type[T], word: str) -> tuple[T, ...]:
    """Run the code as a module, and give the rules or the skills that it declares."""
    name = f"vsa_jax_own_{word}s"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    try:
        exec(compile(code, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        cause = error if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        raise UserError(f"{path}{''.join(lines[-1:])}: {cause}") from error
    found = {id(own): own for own in vars(module).values() if isinstance(own, kind)}
    if not found:
        raise UserError(f"{path} declares no {word}. Put @vsa_jax.{word}(...) above a function.")
    return tuple(found.values())


def load_rules(code: bytes, path: Path) -> tuple[OwnRule, ...]:
    """Run the code, and make its rules known by name."""
    rules = declared_in(code, path, OwnRule, "rule")
    if len({own.name for own in rules}) < len(rules):
        raise UserError(f"{path} gives two rules the same name.")
    RULES.update({own.name: own for own in rules})
    return rules


def rules_with(own_rules: Sequence[OwnRule]) -> dict[str, Rule]:
    """A block keeps its own copy: two runs in one process may use one name for different code."""
    return BUILT_IN_RULES | {own.name: own for own in own_rules}
