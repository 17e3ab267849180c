"""Every phrasing expands, and as a rule to a question that its skill solves."""

from contextlib import suppress
from random import Random

import pytest

from vsa_jax import skills
from vsa_jax.recipes.pointing.course import built_in_course
from vsa_jax.recipes.pointing.phrasing import fillers_of, phrasings_of, with_marks, without_marks
from vsa_jax.recipes.pointing.prompts import INSTRUCTIONS, Prompts
from vsa_jax.recipes.pointing.questions import SECTION_CLASSES, class_of
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.skills.classes import EXPRESSION, GIVEN, NOTHING
from vsa_jax.symbolic.rules import Declined

DRAWS = 12


def drawn(family, template, rng):
    return without_marks(with_marks(template, fillers_of(family, rng), rng))


def is_ever_solved(skill, family, template, rng):
    for _ in range(DRAWS):
        with suppress(Declined):
            copied = drawn(family, template, rng).copied
            if "today" in skill.operands:
                # The conversation may give it.
                copied = {"today": [rng.choice(("1 May 1990", "1 May 2040"))], **copied}
            return bool(skill.solve(copied).text and skill.expression(copied))
    return False


def test_operands_are_placed_at_their_characters():
    template = "{How long|How long} from {start:day}\\nin {unit:=weeks}, not {day}?"
    phrased = without_marks(with_marks(template, {"day": lambda: "3 May"}, Random(0)))
    assert phrased.text == "How long from 3 May\nin weeks, not 3 May?"
    assert phrased.copied == {"start": ["3 May"], "unit": ["weeks"]}


@pytest.mark.parametrize("family", [*filter(phrasings_of, skills.FAMILIES)])
def test_each_phrasing_is_solved_by_its_skill(family):
    rng, known, sections = Random(0), skills.family(family), phrasings_of(family)
    assert set(known) <= set(sections)
    unsolved = []
    for section, templates in sections.items():
        name = section.removeprefix("reply ")
        for template in templates:
            if name.startswith("none"):
                assert drawn(family, template, rng).text
            elif not is_ever_solved(known[name], family, template, rng):
                unsolved.append(template)
    assert unsolved == []


def test_the_phrasings_of_expressions_expand_and_point_at_nothing():
    rng, sections = Random(0), phrasings_of("expressions")
    assert {*map(class_of, sections)} == {NOTHING, EXPRESSION, *SECTION_CLASSES}
    phrased = [drawn("expressions", line, rng) for lines in sections.values() for line in lines]
    assert [own.text for own in phrased if own.places or not own.text] == []


def test_a_system_prompts_sentence_expands_and_points_only_at_what_it_gives():
    prompts = Prompts(rng := Random(0))
    for section, lines in read_sections(*INSTRUCTIONS).items():
        for line in lines:
            phrased = without_marks(with_marks(line, prompts.fillers, rng))
            assert phrased.text, line
            assert set(phrased.copied) == {section} & set(GIVEN), line


def test_more_draws_of_replies_multiply_their_lessons():
    def count_replies(draws):
        shards = built_in_course(1, 0, "validation", draws)
        return sum(own.messages[-1].role == "assistant" for shard in shards for own in shard)

    assert count_replies(3) == 3 * count_replies(1) > 0
