"""What a block computes beyond an expression of numbers. Each family of skills is one module."""

from functools import cache
from importlib import import_module

from vsa_jax.skills.skill import Skill

FAMILIES: tuple[str, ...] = (
    "dates",
    "times",
    "order",
    "letters",
    "tables",
    "quantities",
    "percentages",
    "rounding",
    "functions",
    "integers",
)


@cache
def family(name: str) -> dict[str, Skill]:
    """A module's skills: those that it names, and those in its list `SKILLS`."""
    names = vars(import_module(f"{__name__}.{name}"))
    found = (*names.values(), *names.get("SKILLS", ()))
    return {own.name: own for own in found if isinstance(own, Skill)}


def built_in_skills() -> dict[str, Skill]:
    return {name: own for module in FAMILIES for name, own in family(module).items()}
