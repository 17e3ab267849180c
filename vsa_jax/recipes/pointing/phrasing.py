"""Expands a skill's phrasing, and says where its operands stand.

`{start:date}` is the operand `start`, drawn by the filler `date`, and `{unit:=weeks}` is one that
is spelt out. `{date}` is no operand. `{a|b}` is a choice, and `\\n` a line break.
"""

import re
from collections.abc import Callable
from importlib import import_module
from importlib.resources import files
from random import Random
from typing import NamedTuple

from vsa_jax.block.copying import Place, copied_from
from vsa_jax.recipes.wording.sections import Sections, read_sections
from vsa_jax.skills.skill import Copied
from vsa_jax.text.templates import Fillers, expand

OPEN, NAMED, CLOSE = "\ue000\ue001\ue002"
MARKED = re.compile(f"{OPEN}(\\w+){NAMED}(.*?){CLOSE}", re.DOTALL)


class Phrased(NamedTuple):
    text: str
    places: tuple[Place, ...] = ()

    @property
    def copied(self) -> Copied:
        return copied_from(self.text, self.places)


class _Marking(dict[str, Callable[[], str]]):
    def __missing__(self, name: str) -> Callable[[], str]:
        operand, colon, filler = name.partition(":")
        if not colon:
            raise KeyError(name)
        return lambda: marked(operand, filler[1:] if filler[:1] == "=" else self[filler]())


def marked(operand: str, text: str) -> str:
    """A filler may also return such operands inside its own text."""
    return f"{OPEN}{operand}{NAMED}{text}{CLOSE}"


def with_marks(template: str, fillers: Fillers, rng: Random) -> str:
    return expand(template.replace("\\n", "\n"), rng, _Marking(fillers))


def without_marks(text: str) -> Phrased:
    plain, *rest = MARKED.split(text.strip())
    places = []
    for operand, content, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        places.append(Place(operand, len(plain), len(plain) + len(content)))
        plain += content + after
    return Phrased(plain, tuple(places))


def phrasing_files(family: str) -> list[str]:
    folder = files("vsa_jax.recipes.wording") / "phrasings"
    names = sorted(path.name.removesuffix(".txt") for path in folder.iterdir())
    return [name for name in names if name.split("_")[:2] == ["skill", family]]


def phrasings_of(family: str) -> Sections:
    return read_sections(*phrasing_files(family))


def fillers_of(family: str, rng: Random) -> Fillers:
    """New ones for each question, so that its operands can agree in their form."""
    return import_module(f"{__package__}.fillers.{family}").fillers(rng)
