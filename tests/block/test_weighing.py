"""A pointing in doubt is settled by the answers of its readings."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vsa_jax.block.operand_audit import Lexicon
from vsa_jax.block.pointer import Pointing
from vsa_jax.block.skill_reader import SkillReader
from vsa_jax.block.taggings import MOST_DOUBTS, taggings_of
from vsa_jax.block.weighing import solve_by_weight
from vsa_jax.skills import built_in_skills

SKILLS = built_in_skills()
READER = SkillReader(SimpleNamespace(), SKILLS, Lexicon({}, {}))


def pointing(tokens, name, chances):
    """Tokens stand between bars. After an @ comes a tag, and after a ~ its chance, if not 1."""
    choices, pieces, rows = (None, *SKILLS[name].operands), [], []
    for token in tokens.split("|"):
        piece, _, rest = token.partition("@")
        tag, _, chance = rest.partition("~")
        chance = float(chance or 1) if tag else 0
        pieces.append(piece)
        rows.append([1 - chance, *(chance * (own == tag) for own in choices[1:])])
    return Pointing(chances, name, choices, np.array(rows)), pieces


def weighed(readings, **chances):
    (best, pieces), *rivals = (pointing(own, name, chances) for name, own in readings.items())
    best = best._replace(rivals=[own for own, _ in rivals])
    return solve_by_weight(READER, best, pieces, {}, 0.7, audit=True)


@pytest.mark.parametrize(
    ("name", "tokens", "answer"),
    [
        ("weekday", "The@x~.5| 9 November 1989@x| fell on?", "Thursday"),
        ("divide", "2 kg@x| into| 8@y| p@y~.5|izzas@y~.5", "0.25 kg"),
        ("time_between", "Min|utes@unit| from| 13:47@x| to| 15:12@y", "85 minutes"),
        ("sort_a_to_z", "pear, fig, plum@items|, kiwi@items~.6", None),
        ("add", "3@x~.55|)| 19@x| plus| 4@x", None),
        ("multiply", "12@x| V@x~.45| times| 3 h@x", None),
        ("time_in_zone", "3pm@x| on| 5 May 2026@date| in| Paris@y|, Texas@y~.75| in| UTC@z", None),
        ("add", "3@x| MJ@x~.6| plus| 500@x| mJ@x~.4", None),
        ("multiply", "twelve@x| volts@x~.75| times| 3 h@x", None),
    ],
)
def test_only_doubt_that_changes_the_answer_counts(name, tokens, answer):
    assert weighed({name: tokens}, **{name: 1.0}).answer == answer


def test_classes_that_agree_add_up():
    tokens = "09:58@x| to| 13:24@y"
    readings = {"time_between": tokens, "time_to_next_day": tokens}
    assert not weighed(readings, time_between=0.5, time_to_next_day=0.45).fired
    readings = {"date_since": "9 January 2024@x| to| 19 January 2024@today| in| days@unit"}
    readings["date_span"] = readings["date_since"].replace("@today", "@y")
    trace = weighed(readings, date_since=0.5, date_span=0.4)
    assert (trace.solution, trace.confidence) == (10, pytest.approx(0.9))


@pytest.mark.parametrize(
    ("rival", "chance", "answer"),
    [("subtract", 0.25, "18 km"), ("subtract", 0.4, None), ("none", 0.25, None)],
)
def test_only_an_unlikely_rival_that_is_refused_casts_no_doubt(rival, chance, answer):
    readings = {"multiply": "24 km/h@x| for| 45 minutes@x"}
    readings |= {"subtract": "24 km/h@x| for| 45 minutes@y"} if rival in SKILLS else {}
    assert weighed(readings, multiply=0.6, **{rival: chance}).answer == answer


def test_tokens_that_were_not_read_stay_in_doubt():
    own, pieces = pointing("3@x| plus| 4@x| and@x~.2| base@x~.2| so@x~.2", "add", {"add": 1.0})
    own.tag_chances[4] = 0
    assert not solve_by_weight(READER, own, pieces, {}, 0.7, audit=False).fired


@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_taggings_are_few_and_hold_the_likeliest(chances):
    tokens = "|".join(f" word@x~{chance:f}" for chance in chances)
    own, pieces = pointing(tokens, "add", {"add": 1.0})
    taggings = taggings_of(own, pieces).chances
    assert tuple(own.tags) in taggings
    assert len(taggings) <= 3**MOST_DOUBTS
