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


def declared(name, phrasings, returns=str, **more):
    def function(x: str) -> returns: ...

    function.__name__ = name
    return skill(phrasings=phrasings, **more)(function)


def plain(templates):
    return {re.sub(r"\{.*?\}", "X", text).lower().strip("?.") for text in templates}


def test_a_skill_and_its_inverse_share_no_question_and_decline_none_of_the_others():
    there = declared("there", ["Convert {x} to binary.", "What is {x} in binary?"])
    back = declared("back", ["Convert {x} from binary.", "What is binary {x} in decimal?"])
    sections = {name: plain(own) for name, own in own_topic([there, back], 0).sections.items()}
    assert not sections["there"] & sections["back"]
    assert not (sections["there"] | sections["back"]) & sections["none there"]
    assert not (sections["there"] | sections["back"]) & sections["none back"]


@pytest.mark.parametrize(
    ("phrasing", "returns", "gives"),
    [
        ("What is the Roman numeral for {x}?", str, True),
        ("Put {||||||||||||||the year }{x} in Roman numerals.", str, True),
        ("What is the value of the Roman numeral {x}?", int, False),
        ("Convert {x} from Morse.", str, False),
        ("Is {x} a palindrome?", bool, False),
    ],
)
def test_a_topic_is_asked_for_only_where_it_is_the_result(phrasing, returns, gives):
    assert OwnWording(declared("f", [phrasing], returns), Random(0)).gives_its_topic is gives


def test_a_key_word_keeps_its_digits():
    sections = own_topic([declared("f", ["What is {x} in ROT13?"])], 0).sections
    assert all("ROT13" in text for text in sections["f"])
    assert not plain(sections["f"]) & plain(sections["none f"])


def test_a_pronoun_is_never_quoted_in_place_of_the_operand():
    sections = own_topic([declared("f", ['Rot the word "{x}".'])], 0).sections
    assert not any(re.search('"(it|this|that)"', text) for text in sections["f"])


def test_examples_in_capitals_are_a_code_and_are_not_joined_by_words():
    own = declared("f", ["Decode {x}"], examples={"x": ["XIV"]})
    assert {phrased.copied["x"][0].upper() for phrased in drawn([own], "f")} == {"XIV"}
