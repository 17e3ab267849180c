"""Copying, the audit of operands, instructions, and how the two readers' traces are joined."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsa_jax import Trace
from vsa_jax.block.both_readers import BothReaders
from vsa_jax.block.copying import Place, copied_from, places_of
from vsa_jax.block.instructions import sentences
from vsa_jax.block.operand_audit import Lexicon, unexplained
from vsa_jax.block.pointer import Pointing
from vsa_jax.block.skill_reader import SkillReader
from vsa_jax.block.states import View
from vsa_jax.runtime.eight_bits import from_eight_bits, in_eight_bits
from vsa_jax.skills import built_in_skills
from vsa_jax.text.chat_template import Turn

SKILLS = built_in_skills()
NEAR = dict.fromkeys(["each", *"+/"], ("add", "divide")) | {"half": (), "positive": ("expression",)}
LEXICON = Lexicon(NEAR, {"roughly": ()})


def tagged(text):
    """Tokens stand between bars, each with any tag after an @."""
    tokens = [token.partition("@") for token in text.split("|")]
    return [piece for piece, _, _ in tokens], [tag or None for *_, tag in tokens]


@pytest.mark.parametrize(
    ("tokens", "copied"),
    [
        ("Add| 5@x|%?@x", "5%"),
        ("f|(@x|3@x|),@x", "(3)"),
        ("log|(-@x|3@x|,| 2|)", "-3"),
        ('in| "|Hi@x|,@x| you@x|!"?@x', "Hi, you!"),
        ("in| '|don@x|'t@x|'?", "don't"),
        ("Count|\n|-| tent@x|\n@x|-@x| map@x", "- tent\n- map"),
        ("Sum|:|\n|-@x| a@x| 1@x|\n@x|-@x| b@x| 2.@x", "- a 1\n- b 2."),
    ],
)
def test_an_operand_is_copied_without_the_marks_around_it(tokens, copied):
    pieces, tags = tagged(tokens)
    assert copied_from("".join(pieces), places_of(pieces, tags)) == {"x": [copied]}


@pytest.mark.parametrize(
    ("text", "operands", "reason"),
    [
        ("3 kg + 250 g", ["3 kg", "250 g"], None),
        ("We are 4. Add 3 kg and 250 g", ["3 kg", "250 g"], None),
        ("3 kg + 250 g + 7", ["3 kg", "250 g"], "the number 7"),
        ("13 kg + 250 g", ["3 kg", "250 g"], "only part"),
        ("3 kg + 250 gallons", ["3 kg", "250 g"], "only part"),
        ("$5-$3", ["$5", "-$3"], "nothing joins"),
        ("a 1\nb 2\n\nc 3", ["a 1\nb 2"], "the number 3"),
        ("- a\n- b\n- c", ["- a\n- b\n-"], "only in part"),
        ("- a\n- b\n- c", ["- a\n- b"], "only in part"),
        ("- a\n- b\n- c", ["- b\n- c"], "only in part"),
        ("Answer roughly. 3 kg + 250 g", ["3 kg", "250 g"], '"roughly"'),
        ("3 kg + half of 250 g", ["3 kg", "250 g"], '"half"'),
        ("It is half term. 3 kg + 250 g", ["3 kg", "250 g"], None),
        ("3 kg +- 250 g", ["3 kg", "250 g"], '"+-"'),
        ("7.5/3/4", ["7.5", "3/4"], "or twice"),
        ("-518 + 38", ["518", "38"], "the sign before"),
        ("Add: -518 + 38", ["518", "38"], "the sign before"),
        ("3! + 2", ["3", "2"], "what follows"),
        ("340 + 27 + ?", ["340", "27"], "what follows"),
        ("ace + 9 + 5", ["9", "5"], "a word is a term"),
        ("3 kg + 2 kg + the box", ["3 kg", "2 kg"], "a word is a term"),
        ("fig, yam, oat, then", ["fig, yam, oat"], "what follows"),
        ("fig, yam, oat, please", ["fig, yam, oat"], None),
        ("3 kg and 250 g 😩", ["3 kg", "250 g"], None),
        ("3 kg and 250 g 🎉", ["3 kg", "250 g"], None),
        ("3 🍎 and 2 🍐", ["3", "2"], "may bear"),
        ("3 kg and 250 g each", ["3 kg", "250 g"], None),
    ],
)
def test_the_audit(text, operands, reason):
    places = [Place("x", text.index(own), text.index(own) + len(own)) for own in operands]
    found = unexplained(text, places, SKILLS["add"], LEXICON)
    assert reason in found if reason else found is None


@pytest.mark.parametrize(
    ("text", "is_vetoed"),
    [
        ("Paris, Texas to Tokyo", True),
        ("Tokyo to Perth, Scotland", True),
        ("Paris, France to Tokyo, Japan", False),
        ("Perth, Western Australia to Tokyo", False),
        ("Paris, Tokyo", False),
    ],
)
def test_a_city_is_not_taken_for_its_namesake(text, is_vetoed):
    cities = re.finditer("Paris|Perth|Tokyo", text)
    places = [Place(name, *city.span()) for name, city in zip("yz", cities, strict=True)]
    assert bool(unexplained(text, places, SKILLS["time_in_zone"], Lexicon({}, {}))) == is_vetoed


@pytest.mark.parametrize(
    ("skill", "aside", "passes"),
    [
        ("time_between", "on ward 6", True),
        ("time_between", "for a $2,400 fee", True),
        ("time_between", "at $18 an hour", False),
        ("time_between", "for 5 shifts", False),
        ("time_between", "lunch 45", False),
        ("time_after", "flight 2 hours late", False),
        ("time_after", "bus 7:15", False),
        ("time_in_zone", "with 3 friends", True),
        ("time_in_zone", "in 3 days", False),
        ("weekday", "I turn 40", True),
        ("weekday", "plus 2 Fridays", False),
        ("age_on", "she turns 40", False),
        ("add", "in room 6", False),
    ],
)
def test_only_a_sure_reading_of_a_time_passes_a_number_that_cannot_bear_on_it(skill, aside, passes):
    asked = f"9am, {aside}", [Place("x", 0, 3)], SKILLS[skill], Lexicon({}, {})
    assert "the number" in unexplained(*asked, is_sure=False)
    assert (unexplained(*asked, is_sure=True) is None) == passes


@pytest.mark.parametrize(
    ("operand", "rest", "is_vetoed"),
    [
        ("9:50", " tonight", True),
        ("5:18", " that afternoon", True),
        ("9:50 tonight", "", False),
        ("21:50", " tonight", False),
        ("9:50", " this morning", False),
    ],
)
def test_a_time_is_not_read_without_its_half_of_the_day(operand, rest, is_vetoed):
    asked = operand + rest, [Place("x", 0, len(operand))], SKILLS["time_after"], Lexicon({}, {})
    assert bool(unexplained(*asked)) == is_vetoed


@pytest.mark.parametrize(("word", "vetoes_a_sure_reading"), [("half", True), ("lunch", False)])
def test_a_mild_word_vetoes_only_in_doubt(word, vetoes_a_sure_reading):
    lexicon = Lexicon({"half": (), "lunch": ()}, {}, ["lunch"])
    asked = f"3 and 4 {word}", [Place("x", 0, 1), Place("x", 6, 7)], SKILLS["add"], lexicon
    assert word in unexplained(*asked, is_sure=False)
    assert bool(unexplained(*asked, is_sure=True)) == vetoes_a_sure_reading


def test_a_prompt_is_split_into_sentences_and_lines():
    pieces, _ = tagged("Be| kind|.| Use| e|.|g|.| lists|\n|\n|1|.| Round| to| 2|.|5")
    found = ["".join(pieces[span]) for span in sentences(pieces, Turn("system", 0, len(pieces)))]
    assert found == ["Be kind.", " Use e.g. lists", "1. Round to 2.5"]


@given(st.integers(0, 2**16))
def test_eight_bits_keep_each_weight_within_half_a_step(seed):
    kernel = np.random.default_rng(seed).normal(size=(2, 9, 4)).astype(np.float32)
    restored = from_eight_bits(in_eight_bits({"layer": {"kernel": kernel}}))["layer"]["kernel"]
    assert (np.abs(restored - kernel) <= np.abs(kernel).max(1, keepdims=True) / 250).all()


def answered(question, name, chance=1.0, expression=None, system=None, threshold=0.7, read="read"):
    """The trace, had the pointer and the transcriber said this."""
    turns = [("system", *system)] if system else []
    pieces, spans, said = [], [], {}
    for role, tokens, own in (*turns, ("user", question, name)):
        more, tags = tagged(tokens)
        chances = {"wants more": 0.0, "none": 1 - chance, own: chance}
        said[len(pieces)] = Pointing(
            chances, own, choices := [*{*tags}], np.equal.outer(tags, choices) * 1.0
        )
        spans.append(Turn(role, len(pieces), len(pieces) + len(more)))
        pieces += more
    pointer = SimpleNamespace(point=lambda windows, role: [said[w[0, 0]] for w in windows])
    trace = Trace(bool(expression), "", "expression", solution=expression, expression=read)
    transcriber = SimpleNamespace(read=lambda *arguments: [trace])
    view = View(np.arange(len(pieces))[:, None], tuple(spans), pieces)
    return BothReaders(transcriber, SkillReader(pointer, SKILLS, LEXICON)).read([view], threshold)[
        0
    ]


@pytest.mark.parametrize(
    ("question", "name", "settings", "answer"),
    [
        ("3 kg@x| +| 250 g@x", "add", {}, "3.25 kg"),
        ("3 kg@x| +| 2 kg@x", "add", {"expression": 5}, "5 kg"),
        ("3@x| +| 2@x", "add", {"expression": 6}, None),
        ("3 kg@x| +| 250 g@x", "add", {"chance": 0.5}, None),
        ("3 kg@x| +| 250 g@x", "add", {"threshold": 9}, None),
        ("119@x| without| 19%@y", "before_rise", {"expression": 141}, "100"),
        ("2 * 3", "expression", {"expression": 6}, "6"),
        ("2 * 3 in words", "none", {"expression": 6}, None),
        ("2 * 3", "expression", {"expression": 6, "system": ("Use JSON", "wants more")}, None),
        ("2 * 3", "expression", {"expression": 6, "system": ("Be kind", "none")}, "6"),
        ("-6 + 4, positive", "expression", {"expression": -2}, "-2"),
        ("least positive: -6, 4", "expression", {"expression": -6, "read": "min(-6, 4)"}, None),
        ("least of -6, 4", "expression", {"expression": -6, "read": "min(-6, 4)"}, "-6"),
        ("10@x| /| 3@y", "divide", {"system": ("Use| 2@places| places", "places")}, "3.33"),
        ("10@x| /| 3@y", "divide", {"system": ("Use| few| places", "places")}, None),
        ("in| 3 days@y", "date_from_now", {}, None),
        ("in| 3 days@y", "date_from_now", {"system": ("2024-02-27@today", "today")}, "2024-03-01"),
    ],
)
def test_the_two_readers_and_the_system_prompt(question, name, settings, answer):
    trace = answered(question, name, **settings)
    assert (trace.fired, trace.answer) == (answer is not None, answer), trace.reason


@pytest.mark.parametrize(
    ("question", "name", "solution"),
    [
        ("3 kg@x| +| 2 kg@x", "add", 5),
        ("3 kg@x| +| 250 g@x", "add", "3.25"),
        ("1/2@x| or| 1/3@y", "larger", "0.5"),
        ("abc@word", "reverse_text", None),
    ],
)
def test_a_skills_solution_in_json_is_a_number_as_an_expressions_is(question, name, solution):
    trace = answered(question, name)
    assert trace.fired
    assert trace.to_json()["solution"] == solution


def test_no_answer_repeats_a_control_character():
    assert "control character" in answered("a\x1bc@word", "reverse_text").reason
