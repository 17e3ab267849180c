"""The skills on times, against `datetime`, and zones against offsets that are well known."""

from datetime import datetime, timedelta
from random import Random

import pytest

from vsa_jax import skills
from vsa_jax.skills.operands.zones import ABBREVIATIONS, ALSO_CALLED, parse_zone
from vsa_jax.symbolic.rules import Declined


def solve(name, **operands):
    copied = {operand: [str(text)] for operand, text in operands.items()}
    return skills.family("times")[name].solve(copied).text


def written(moment, form):
    text = moment.strftime(form)
    return text.lstrip("0") if "%I" in form else text


@pytest.mark.parametrize("form", ["%H:%M", "%I:%M %p", "%I.%M%p", "%H:%M:%S"])
def test_shifts_and_spans_agree_with_datetime(form):
    rng = Random(0)
    for _ in range(200):
        start = datetime(2025, 1, 2, rng.randrange(24), rng.randrange(60))
        hours, minutes = rng.randrange(12), rng.randrange(2, 60)
        step = timedelta(hours=hours, minutes=minutes)
        x, y = written(start, form), written(start + step, form)
        length = rng.choice(["{}h {}m", "{} hours and {} minutes", "{}hr{}min"])
        assert solve("time_after", x=x, y=length.format(hours, minutes)) == y
        assert solve("time_before", x=y, y=f"{60 * hours + minutes} min") == x
        assert solve("time_between", x=x, y=y, unit="minutes") == f"{step.seconds // 60} minutes"


def test_durations_agree_with_timedelta():
    rng = Random(0)
    for _ in range(200):
        terms = [timedelta(seconds=rng.randrange(10_000)) for _ in range(rng.randint(2, 6))]
        listed = rng.choice([" + ", ", ", "\n", " and "]).join(map(str, terms))
        assert solve("duration_sum", items=listed) == str(sum(terms, timedelta()))
        short, long = sorted(terms[:2])
        assert solve("duration_difference", x=long, y=short) == str(long - short)
        assert solve("duration_times", x=long, y=7) == str(7 * long)


def test_every_listed_zone_exists_and_each_abbreviation_is_used_at_home():
    for zone, names in ALSO_CALLED.items():
        assert {parse_zone(name).rules.key for name in names.split(",")} == {zone}
    for name in ABBREVIATIONS:
        rules, home = parse_zone(name)
        seasons = {(home or rules).utcoffset(datetime(2025, month, 15)) for month in (1, 7)}
        assert rules.utcoffset(None) in seasons


@pytest.mark.parametrize(
    ("time", "source", "target", "date", "answer"),
    [
        ("3 pm", "New York", "London", "10 January 2025", "8:00 pm"),
        ("3 pm", "New York", "London", "20 March 2025", "7:00 pm"),
        ("23:00", "UTC", "Kathmandu", None, "04:45"),
        ("09:00", "London", "Europe/Paris", None, "10:00"),
        ("9am", "ET", "Pacific Time", None, "6:00am"),
        ("9am", "EST", "UTC+5:30", None, "7:30pm"),
        ("noon", "São Paulo", "Japan", "2025-07-01", "12:00 am"),
        ("12:00", "Dublin, Ireland", "Seattle, USA", "2026-01-05", "04:00"),
        ("12:00", "Berlin", "Sydney", "July 4", "20:00"),
    ],
)
def test_zones(time, source, target, date, answer):
    dated = {"date": date} if date else {}
    assert solve("time_in_zone", x=time, y=source, z=target, **dated) == answer


def test_a_zone_that_is_named_twice_must_be_the_same_then():
    skill, asked = skills.family("times")["time_in_zone"], {"x": ["20:00"], "z": ["UTC"]}
    assert skill.solve(asked | {"y": ["Seoul", "KST"]}).text == "11:00"
    with pytest.raises(Declined, match="more than two"):
        skill.solve(asked | {"y": ["Perth", "Scotland"], "date": ["2025-01-05"]})


@pytest.mark.parametrize(
    ("name", "operands", "answer"),
    [
        ("time_after", {"x": "11:30 p.m.", "y": "an hour and a half"}, "1:00 a.m."),
        ("time_after", {"x": "quarter to 1", "y": "half an hour"}, "1:15"),
        ("time_after", {"x": "11 at night", "y": "1:45"}, "12:45 am"),
        ("time_after", {"x": "five to midnight", "y": "an hour and a quarter"}, "1:10 am"),
        ("time_after", {"x": "half past noon", "y": "two and a quarter hours"}, "2:45 pm"),
        (
            "time_between",
            {"x": "8:10 last night", "y": "11:45 this morning"},
            "15 hours 35 minutes",
        ),
        ("time_after", {"x": "9 pm tonight", "y": "12 hours"}, "9:00 am"),
        ("time_between", {"x": "3:40 am", "y": "5:18 that afternoon"}, "13 hours 38 minutes"),
        (
            "duration_sum",
            {"items": "an hour and a quarter and 1 and a quarter hours"},
            "2 hours 30 minutes",
        ),
        ("time_after", {"x": "0930", "y": "2h15"}, "1145"),
        ("time_before", {"x": "midnight", "y": "two and a half hours"}, "9:30 pm"),
        ("time_between", {"x": "8:30", "y": "5:15"}, "8 hours 45 minutes"),
        ("time_between", {"x": "22:00", "y": "6:01"}, "8 hours 1 minute"),
        ("time_between", {"x": "9am", "y": "9:20am", "unit": "hours", "places": 2}, "0.33 hours"),
        ("time_to_next_day", {"x": "9am", "y": "11am"}, "26 hours"),
        ("time_apart", {"x": "5pm", "y": "2pm"}, "3 hours"),
        ("duration_sum", {"items": "1:45 + 2:30"}, "4:15"),
        ("duration_sum", {"items": "1 hour and 5 minutes plus 2h 55m"}, "4 hours"),
        (
            "duration_sum",
            {"items": "3:45, 4:20", "unit": "minutes and seconds"},
            "8 minutes 5 seconds",
        ),
    ],
)
def test_answers(name, operands, answer):
    assert solve(name, **operands) == answer


@pytest.mark.parametrize(
    ("name", "operands", "reason"),
    [
        ("time_after", {"x": "25:10", "y": "1 hour"}, "time of day"),
        ("time_after", {"x": "15.03", "y": "1 hour"}, "time of day"),
        ("time_after", {"x": "9 to 5", "y": "1 hour"}, "time of day"),
        ("time_after", {"x": "9 to noon", "y": "1 hour"}, "time of day"),
        ("time_after", {"x": "13:00 pm", "y": "1 hour"}, "12-hour"),
        ("time_after", {"x": "13:00", "y": "1 month"}, "whole number"),
        ("time_before", {"x": "1:15", "y": "2 hours"}, "12-hour or a 24-hour"),
        ("time_between", {"x": "12:30", "y": "10:15"}, "12-hour or a 24-hour"),
        ("time_between", {"x": "9am", "y": "09:00"}, "the same"),
        ("time_to_next_day", {"x": "12:30 am", "y": "7 am"}, "midnight"),
        ("time_apart", {"x": "11pm", "y": "2am"}, "earlier or later"),
        ("duration_sum", {"items": "23:30 + 2:45"}, "time of day"),
        ("duration_sum", {"items": "1:45 + 1:02:30"}, "hours or in minutes"),
        ("duration_sum", {"items": "1,5 hours + 2 hours"}, "comma"),
        ("duration_sum", {"items": "2h 15m - 1h"}, "length of time"),
        ("duration_sum", {"items": "1:00 + " * 60}, "at most"),
        ("duration_difference", {"x": "09:00", "y": "17:00"}, "longer"),
        ("time_in_zone", {"x": "3pm", "y": "London", "z": "New York"}, "daylight saving"),
        ("time_in_zone", {"x": "3pm", "y": "EST", "z": "Tokyo"}, "daylight saving"),
        ("time_in_zone", {"x": "3pm", "y": "IST", "z": "UTC"}, "more than one"),
        ("time_in_zone", {"x": "3pm", "y": "Paris, Texas", "z": "UTC"}, "not a known"),
        ("time_in_zone", {"x": "3pm", "y": "London, Canada", "z": "UTC"}, "not a known"),
        ("time_in_zone", {"x": "3pm", "y": "Australia", "z": "UTC"}, "not a known"),
        ("time_in_zone", {"x": "3pm", "y": "EST", "z": "UTC", "date": "2025-07-01"}, "season"),
        ("time_in_zone", {"x": "02:30", "y": "Paris", "z": "UTC", "date": "2025-03-30"}, "skipped"),
        ("time_in_zone", {"x": "02:30", "y": "Paris", "z": "UTC", "date": "2025-10-26"}, "twice"),
    ],
)
def test_doubt_is_declined(name, operands, reason):
    with pytest.raises(Declined, match=reason):
        solve(name, **operands)
