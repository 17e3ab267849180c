"""The questions and near misses that are made from a user's few phrasings."""

import re
from datetime import date
from fractions import Fraction
from random import Random

import pytest

from vsa_jax import skill
from vsa_jax.recipes.pointing.own_topic import own_topic
from vsa_jax.recipes.pointing.own_wording import OwnWording
from vsa_jax.recipes.pointing.phrasing import with_marks, without_marks


@skill(phrasings=["{What is|Write} {n} in Mayan glyphs?"], near_misses=["Who made {n} glyphs?"])
def mayan(n: int) -> int:
    return n


@skill(phrasings=["Convert {n} to octal."])
def octal(n: int) -> str:
    return f"{n:o}"


@skill(phrasings=["Shift {odd} by {thing} on {rng}.\\nThanks | bye", "{odd}{thing} \\d+ ({rng})"])
def awkward(odd: list[int], thing: Fraction, rng: date) -> int:
    return len(odd)


@skill(phrasings=["{word}"], examples={"word": ["cat", "dog"]})
def bare(word: str) -> str:
    return word


@skill(phrasings=["Initials of {name}"], examples={"name": ["Jo Bloggs"]})
def initials(name: str) -> str:
    return name[0]


@pytest.fixture(autouse=True)
def _few_draws(monkeypatch):
    monkeypatch.setattr("vsa_jax.recipes.pointing.own_topic.DRAWS_A_SKILL", 500)


def drawn(skills, section, seed=0):
    topic, rng = own_topic(skills, seed), Random(seed)
    return [without_marks(with_marks(t, topic.fillers(rng), rng)) for t in topic.sections[section]]


@pytest.mark.parametrize("own", [mayan, awkward, bare, initials], ids=lambda own: own.name)
@pytest.mark.parametrize("seed", range(2))
def test_every_question_holds_each_operand_once_and_every_near_miss_expands(own, seed):
    for phrased in drawn([own], own.name, seed):
        assert sorted(place.operand for place in phrased.places) == sorted(own.types)
    misses = drawn([own], f"none {own.name}", seed)
    assert not any(re.search("[{}\ue000-\uf8ff]", phrased.text) for phrased in misses)


def test_one_phrasing_becomes_many_that_keep_its_key_words():
    templates = own_topic([mayan], 0).sections["mayan"]
    assert len(set(templates)) > 300
    assert all(re.search("(?i)mayan.* glyph", template) for template in templates)


def test_a_near_miss_is_none_of_the_questions():
    sections = own_topic([mayan], 0).sections
    assert not {*sections["mayan"]} & {*sections["none mayan"]}


def test_one_skill_is_not_taught_as_the_near_miss_of_another(monkeypatch):
    monkeypatch.setattr("vsa_jax.recipes.pointing.own_topic.DRAWS_A_SKILL", 3000)
    asks_for_octal = re.compile(r"\bOctal glyphs")
    assert any(map(asks_for_octal.search, own_topic([mayan], 0).sections["none mayan"]))
    assert not any(map(asks_for_octal.search, own_topic([mayan, octal], 0).sections["none mayan"]))


@pytest.mark.parametrize(
    ("question", "core"),
    [
        ("What's the Mayan glyph for X?", ("thing", "the Mayan glyph for X")),
        ("Could you give me X in glyphs", ("thing", "X in glyphs")),
        ("How do I carve X in glyphs?", ("task", "carve X in glyphs")),
        ("Translate X.", ("task", "translate X")),
        ("Is X a glyph?", None),
        ("I have X. What is it in glyphs?", None),
    ],
)
def test_the_asking_is_taken_off_a_question(question, core):
    assert OwnWording(mayan, Random(0)).core(question) == core


def test_a_few_example_words_are_joined_by_others_but_examples_with_a_shape_are_not():
    assert len({phrased.copied["word"][0] for phrased in drawn([bare], "bare")}) > 100
    assert {phrased.copied["name"][0] for phrased in drawn([initials], "initials")} == {"Jo Bloggs"}
