"""A user's skills as a topic: their phrasings, with drawn operands."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from fractions import Fraction
from functools import partial
from random import Random
from typing import Any, get_args

from vsa_jax.recipes.pointing.prompts import DATE_FORMS
from vsa_jax.recipes.pointing.questions import Topic
from vsa_jax.recipes.reason.data.doubt import odd_words
from vsa_jax.recipes.wording.operands import draw_number
from vsa_jax.skills.classes import NOTHING
from vsa_jax.skills.own import OwnSkill, written
from vsa_jax.text.templates import Fillers

DRAWS_A_SKILL = 1500


def own_topic(skills: Iterable[OwnSkill]) -> Topic:
    """Its few phrasings stand many times, so that one round is enough."""
    sections: dict[str, list[str]] = {}
    operands: dict[str, tuple[OwnSkill, str]] = {}
    for own in skills:
        operands |= {f"{own.name}.{name}": (own, name) for name in own.types}
        for section, lines, draws in (
            (own.name, own.phrasings, DRAWS_A_SKILL),
            (f"{NOTHING} {own.name}", own.near_misses, DRAWS_A_SKILL // 4),
        ):
            named = [re.sub(r"\{(\w+)\}", rf"{{\1:{own.name}.\1}}", line) for line in lines]
            sections[section] = named * -(-draws // max(1, len(lines)))

    def fillers(rng: Random) -> Fillers:
        return {key: partial(_operand, *operand, rng) for key, operand in operands.items()}

    return Topic(sections, fillers)


def _operand(own: OwnSkill, name: str, rng: Random) -> str:
    if name in own.examples:
        return written(rng.choice(own.examples[name]))
    return _drawn(own.types[name], rng)


def _drawn(kind: Any, rng: Random) -> str:
    if kind is int:
        return f"{draw_number(rng.choice([1, 2, 2, 3, 3, 4, 4, 6, 9]), rng):{rng.choice('ddd,')}}"
    if kind is Fraction:
        decimal = f"{rng.uniform(0, 10 ** rng.randint(1, 4)):.{rng.randint(0, 3)}f}"
        return rng.choices([decimal, f"{rng.randint(1, 9)}/{rng.randint(2, 16)}"], [5, 1])[0]
    if kind is date:
        return rng.choice(DATE_FORMS).format(date(1950, 1, 1) + timedelta(rng.randrange(36_000)))
    if kind is str:
        word = rng.choice(odd_words())
        return rng.choice([word, word, word.capitalize()])
    *items, last = (_drawn(get_args(kind)[0], rng) for _ in range(rng.randint(2, 8)))
    return ", ".join(items) + rng.choice([", ", " and "]) + last
