"""A user's skills as a topic: their phrasings, with drawn operands."""

from collections.abc import Iterable
from datetime import date, timedelta
from fractions import Fraction
from functools import partial
from random import Random
from typing import Any, get_args

from vsa_jax.recipes.pointing.own_near_misses import OwnNearMisses
from vsa_jax.recipes.pointing.own_wording import OwnWording
from vsa_jax.recipes.pointing.prompts import DATE_FORMS
from vsa_jax.recipes.pointing.questions import Topic
from vsa_jax.recipes.reason.data.doubt import odd_words
from vsa_jax.recipes.wording.operands import draw_number
from vsa_jax.skills.classes import NOTHING
from vsa_jax.skills.own import OwnSkill, written
from vsa_jax.text.templates import Fillers

DRAWS_A_SKILL = 4000
MANY_EXAMPLES = 200


def own_topic(skills: Iterable[OwnSkill], seed: int) -> Topic:
    """Its few phrasings stand in many wordings, so that one round is enough."""
    sections: dict[str, list[str]] = {}
    operands: dict[str, tuple[OwnSkill, str]] = {}
    wordings = [OwnWording(own, Random(f"{seed}/{own.name}")) for own in skills]
    for wording in wordings:
        own = wording.own
        misses = OwnNearMisses(wording, (other for other in wordings if other is not wording))
        operands |= {f"{own.name}.{name}": (own, name) for name in own.types}
        slots = {ord(c): f"{{{name}:{own.name}.{name}}}" for name, c in wording.stand_ins.items()}
        for section, draw in ((own.name, wording.question), (f"{NOTHING} {own.name}", misses.draw)):
            sections[section] = [draw().translate(slots) for _ in range(DRAWS_A_SKILL)]

    def fillers(rng: Random) -> Fillers:
        return {key: partial(_operand, *operand, rng) for key, operand in operands.items()}

    return Topic(sections, fillers)


def _operand(own: OwnSkill, name: str, rng: Random) -> str:
    if examples := own.examples.get(name):
        example = rng.choice(examples)
        # A few words would be learnt by heart, in place of where a word stands.
        is_a_word = isinstance(example, str) and example.isalpha() and example[1:].islower()
        if not (is_a_word and len(examples) < MANY_EXAMPLES and rng.random() < 0.7):
            return written(example)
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
