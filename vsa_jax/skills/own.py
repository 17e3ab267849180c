"""Skills that a user declares in a Python file of their own."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, get_type_hints

from vsa_jax.errors import UserError
from vsa_jax.skills import built_in_skills
from vsa_jax.skills.classes import EXPRESSION, GIVEN, NOTHING
from vsa_jax.skills.operands.dates import parse_date
from vsa_jax.skills.operands.numbers import parse_number
from vsa_jax.skills.skill import Operand, Parse, Result, Skill
from vsa_jax.symbolic.own_rules import declared_in
from vsa_jax.symbolic.rules import Declined, Faulty
from vsa_jax.symbolic.writing import write
from vsa_jax.text.templates import choices_in

LONGEST_ANSWER = 1000
SEPARATOR = re.compile(r"[,;]? +and +|[,;] +|\n+")


def _integer(text: str) -> int:
    if (value := parse_number(text).value).denominator != 1:
        raise Declined(f"{text} is not a whole number")
    return int(value)


def _listed(parse: Parse, text: str) -> list[Any]:
    return [parse(item.strip()) for item in SEPARATOR.split(text.strip("[]()"))]


PARSERS: dict[Any, Parse] = {
    int: _integer,
    Fraction: lambda text: parse_number(text).value,
    date: lambda text: parse_date(text).date,
    str: str,
}
PARSERS |= {list[kind]: partial(_listed, PARSERS[kind]) for kind in (int, Fraction, str)}  # type: ignore[valid-type]


@dataclass(frozen=True)
class OwnSkill(Skill):
    declared: Callable[..., Any]
    types: Mapping[str, Any]
    phrasings: tuple[str, ...]
    near_misses: tuple[str, ...]
    examples: Mapping[str, Sequence[object]]

    def __call__(self, *operands: Any, **named: Any) -> Any:
        """The declared function stays callable, for tests and for other skills."""
        return self.declared(*operands, **named)


def skill(
    *,
    phrasings: Sequence[str],
    near_misses: Sequence[str] = (),
    examples: Mapping[str, Sequence[object]] | None = None,
) -> Callable[[Callable[..., Any]], OwnSkill]:
    """Declare a typed function as a skill. It returns None to decline.

    Its parameters are `int`, `Fraction`, `date`, `str`, or a list of any but dates. `phrasings`
    ask for it, with each parameter's name in braces, and `{a|b}` for a choice. `near_misses` look
    alike, and are to be left alone. `examples` has values for any parameter to train with.

    >>> @skill(phrasings=["What are the initials of {name}?"], examples={"name": ["Jo Bloggs"]})
    ... def initials(name: str) -> str:
    ...     return "".join(part[0] for part in name.split())
    >>> initials.solve({"name": ["Portable Network Graphics"]}).text
    'PNG'
    """

    def declare(function: Callable[..., Any]) -> OwnSkill:
        name, hints = function.__name__, get_type_hints(function)
        types = {own: hints.get(own) for own in inspect.signature(function).parameters}
        try:
            _check(name, types, phrasings, near_misses, examples or {})
        except ValueError as error:
            raise UserError(f"skill {name!r}: {error}") from error
        return OwnSkill(
            name,
            partial(_solve, function),
            {own: Operand(PARSERS[kind], False, False) for own, kind in types.items()},
            f"{name}({', '.join(f'{{{own}}}' for own in types)})",
            function,
            types,
            tuple(phrasings),
            tuple(near_misses),
            examples or {},
        )

    return declare


def _check(
    name: str,
    types: Mapping[str, Any],
    phrasings: Sequence[str],
    near_misses: Sequence[str],
    examples: Mapping[str, Sequence[object]],
) -> None:
    if not name.isidentifier() or name in (NOTHING, EXPRESSION, *GIVEN, *built_in_skills()):
        raise ValueError("give the function a name that no built-in skill has.")
    if not types or any(kind not in PARSERS for kind in types.values()):
        raise ValueError("each parameter needs a type: int, Fraction, date, str, or list[...].")
    if not phrasings or str in (type(phrasings), type(near_misses)):
        raise ValueError(
            "phrasings and near_misses are lists of strings, with one phrasing or more."
        )
    wanted = " and ".join(f"{{{own}}}" for own in types)
    for text in phrasings:
        if any(sorted(names) != sorted(types) for names in choices_in(text)):
            raise ValueError(f"{text!r} must hold {wanted} once, and no other name in braces.")
    for text in near_misses:
        if any(set(names) - set(types) for names in choices_in(text)):
            raise ValueError(f"{text!r} may hold {wanted}, and no other name in braces.")
    for own, values in examples.items():
        if own not in types or not isinstance(values, list | tuple | range) or not values:
            raise ValueError(f"examples[{own!r}] must be a list of values for a parameter.")
        try:
            written(values if isinstance(values, list | tuple) else ())
        except Faulty as error:
            raise ValueError(f"examples[{own!r}] must be exact: write 1.5 as '1.5'.") from error


def _solve(function: Callable[..., Any], /, **operands: Any) -> Result:
    name = function.__name__
    try:
        answer = function(**operands)
    except (Exception, SystemExit) as error:
        raise Faulty(f"{name} raised {error!r}") from error
    if answer is None:
        raise Declined(f"{name} has no answer")
    text = written(answer).strip()  # a reply is compared without the space around it
    if not 0 < len(text) <= LONGEST_ANSWER:
        raise Faulty(
            f"{name} returned {len(text)} characters, and may return 1 to {LONGEST_ANSWER}"
        )
    return Result(text, answer if type(answer) in (int, Fraction) else None, _is_rounded(answer))


def _is_rounded(value: object) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_is_rounded, value))
    return isinstance(value, Fraction) and Fraction(write(value)) != value


def written(value: object) -> str:
    match value:
        case bool():
            return "Yes" if value else "No"
        case Fraction():
            return write(value)
        case int() | str() | date():
            return str(value)
        case list() | tuple():
            return ", ".join(map(written, value))
    raise Faulty(f"a skill returned a {type(value).__name__}, which cannot be written exactly")


def load_skills(code: bytes, path: Path) -> dict[str, OwnSkill]:
    return {own.name: own for own in declared_in(code, path, OwnSkill, "skill")}
