"""The `chat` recipe's questions on two integers as lessons: they know where their operands are."""

import re
from collections.abc import Iterator
from random import Random

from vsa_jax.block.copying import Place
from vsa_jax.recipes.pointing.lessons import Lesson
from vsa_jax.recipes.pointing.phrasing import Phrased
from vsa_jax.recipes.reason.data.turns import CUES, LONGEST
from vsa_jax.recipes.wording.operands import draw_problem
from vsa_jax.recipes.wording.turns import COMMON_RULES, Wording
from vsa_jax.skills.classes import EXPRESSION, NOTHING
from vsa_jax.symbolic.rules import BUILT_IN_RULES

# The other rules are skills of the same name.
SKILLS = {
    "addition": ("add", "xx"),
    "subtraction": ("subtract", "xy"),
    "product": ("multiply", "xx"),
    "quotient": ("divide", "xy"),
    "division": ("divide_down", "xy"),
}
NEAR_MISSES = ("other_modulus", "other_operation", "nested")


def integer_lessons(split: str, size: int, rng: Random) -> Iterator[Lesson]:
    wording = Wording(rng, LONGEST)
    for _ in range(size):
        rule = rng.choice([*BUILT_IN_RULES, *COMMON_RULES])
        problem = draw_problem(rule, rng.choice([3, 3, 4, 6, LONGEST]), rng)
        asked = wording.ask(problem, held_out=split != "train")
        if re.search(CUES.get(rule, ""), asked.question):
            name, tags = SKILLS.get(rule, (rule, "xy"))
            places = (Place(tag, *span) for tag, span in zip(tags, asked.spans or (), strict=True))
            yield Lesson.of_question(Phrased(asked.question, tuple(places)), [name])
        if (miss := wording.near_miss()).family in NEAR_MISSES and rng.random() < 0.6:
            yield Lesson.of_question(Phrased(miss.question), [NOTHING, EXPRESSION])
