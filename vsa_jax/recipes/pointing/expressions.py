"""The transcriber's own examples as lessons: what it should read, and what it should not."""

import re
from random import Random

from vsa_jax.recipes.pointing.lessons import ANY_SKILL, ANY_SUM, Lesson
from vsa_jax.recipes.pointing.phrasing import Phrased
from vsa_jax.recipes.reason.data import draw_examples
from vsa_jax.skills.classes import EXPRESSION, NOTHING
from vsa_jax.symbolic.vocabulary import DIGITS, NUMBER_MARKS, ROUNDINGS, SCALES
from vsa_jax.tables.examples import Example

# Some near misses of these kinds are now a skill's questions.
MIXED_KINDS = (
    *("conversion", "comparison", "dates", "times", "unknown_operation", "percent_talk"),
    *("doubt_unknown_function", "doubt_inserted_word"),
)
SPELLS_A_NUMBER = {*DIGITS, *NUMBER_MARKS, *SCALES}
MODIFIES = {"swap", "%", "(", ")", ";", "then", "floor", "ceil", *ROUNDINGS}
ONE_STEP = re.compile(
    r"(- )?(?P<step>[-*/&|]|\+( \+)*|//|xor|gcd|lcm|difference|logbase|sum|mean|max|min)?( -)?"
    r"|(([*^]|lcm) )?mod( ([*^]|lcm))?"
)
# Were any skill right for any step, an average could be learnt as a division.
SKILLS_OF_A_STEP = {
    "+": ("add", "total", "percent_added"),
    "-": ("subtract", "difference", "percent_off"),
    "*": ("multiply", "multiplication", "percent_of"),
    "/": ("divide", "divide_down", "divide_up", "whole_of"),
    "sum": ("add", "total"),
    "mean": ("mean",),
    "max": ("larger", "largest"),
    "min": ("smaller", "smallest"),
}
CONVERSATIONS = 12


def expression_lessons(split: str, size: int, rng: Random) -> list[Lesson]:
    return [
        Lesson.of_question(Phrased(example.question.strip()), _classes(example), example.context)
        for example in draw_examples(split, size, rng, pool_size=CONVERSATIONS)
        if example.role == "user" and example.question.strip()
    ]


def _classes(example: Example) -> list[str]:
    if example.symbols is None:
        return [NOTHING, ANY_SKILL] if example.family in MIXED_KINDS else [NOTHING]
    steps = [s for s in example.symbols if s not in SPELLS_A_NUMBER | MODIFIES]
    if not (step := ONE_STEP.fullmatch(" ".join(steps))):
        return [EXPRESSION]
    return [EXPRESSION, *SKILLS_OF_A_STEP.get((step["step"] or "").partition(" ")[0], [ANY_SUM])]
