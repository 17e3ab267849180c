"""The skills on dates, against counting day by day and against `strftime`."""

from datetime import date, timedelta
from random import Random

import pytest

from vsa_jax import skills
from vsa_jax.skills.operands.dates import parse_date
from vsa_jax.symbolic.rules import Declined

FORMATS = ["%Y-%m-%d", "%A, %d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%Y/%m/%d", "%a %B %d %Y"]


def solve(name, **operands):
    copied = {operand: [str(text)] for operand, text in operands.items()}
    return skills.family("dates")[name].solve(copied).text


def draws(most=400):
    rng = Random(0)
    for _ in range(150):
        start = date(1600, 1, 1) + timedelta(rng.randrange(250_000))
        yield start, rng.randint(1, most)


def test_a_date_is_read_and_shifted_in_its_own_form():
    for (start, days), form in zip(draws(5000), FORMATS * 25, strict=True):
        # The form must show its padding, and whether it cuts month names short.
        start = start.replace(month=start.month % 4 + 1, day=start.day % 9 + 1)
        text = start.strftime(form)
        assert parse_date(text).date == start
        for name, sign in (("date_after", 1), ("date_before", -1)):
            end = date.fromordinal(start.toordinal() + sign * days)
            assert solve(name, x=text, y=f"{days} days") == end.strftime(form)


def test_spans_and_weekdays_agree_with_ordinals():
    for start, days in draws(40_000):
        end = start + timedelta(days)
        assert solve("date_span", x=start, y=end, unit="days") == str(days)
        assert solve("date_span", x=end, y=start, unit="full weeks") == str(days // 7)
        assert solve("date_span_inclusive", x=start, y=end, unit="days") == str(days + 1)
        assert solve("date_until", today=start, y=end, unit="days") == str(days)
        assert solve("date_since", today=end, x=start, unit="days") == str(days)
        assert solve("weekday", x=end) == end.strftime("%A")


def test_an_age_is_the_count_of_birthdays():
    for born, days in draws(40_000):
        on = born + timedelta(days)
        age = on.year - born.year - ((on.month, on.day) < (born.month, born.day))
        assert solve("age_on", x=born, y=on) == solve("age_now", x=born, today=on) == str(age)


def test_a_span_in_parts_leads_back_to_its_end():
    for start, days in draws(5000):
        end = start + timedelta(days + 40)
        for unit in ("years, months and days", "years and days", "months and weeks"):
            parts = solve("date_span", x=start, y=end, unit=unit)
            assert solve("date_after", x=start, y=parts) == str(end)


def test_working_days_agree_with_counting():
    for start, days in draws(60):
        end = start + timedelta(days)
        works = [(start + timedelta(n)).weekday() < 5 for n in range(days + 1)]
        assert solve("working_days_inclusive", x=start, y=end) == str(sum(works))
        assert solve("working_days_without_first", x=start, y=end) == str(sum(works[1:]))
        assert solve("working_days_without_last", x=start, y=end) == str(sum(works[:-1]))
        for name, sign in (("date_after", 1), ("date_before", -1)):
            passed = (start + timedelta(sign * n) for n in range(1, 100))
            expected = [day for day in passed if day.weekday() < 5][days - 1]
            assert solve(name, x=start, y=f"{days} business days") == str(expected)


def test_leap_years_follow_the_rule():
    leap = [year for year in range(1880, 2130) if year % 4 == 0 and year not in (1900, 2100)]
    for year in range(1880, 2120):
        assert solve("leap_year", x=year) == ("Yes" if year in leap else "No")
        assert solve("next_leap_year", x=year) == str(min(own for own in leap if own > year))
        assert solve("days_in", x=f"February {year}") == str(28 + (year in leap))
        assert solve("days_in", x=year) == str(365 + (year in leap))


@pytest.mark.parametrize(
    ("name", "operands", "answer"),
    [
        ("date_after", {"x": "31 January 2024", "y": "a month"}, "29 February 2024"),
        ("date_after", {"x": "May 1st, 2025", "y": "three weeks and a day"}, "May 23rd, 2025"),
        (
            "date_after",
            {"x": "the twenty-first of August 2028", "y": "a day"},
            "22nd of August 2028",
        ),
        ("weekday", {"x": "November ninth, 1989"}, "Thursday"),
        ("date_after", {"x": "12/25/2025", "y": "two-week"}, "01/08/2026"),
        ("date_after", {"x": "25.12.2025", "y": "a year and a half"}, "25.06.2027"),
        ("date_after", {"x": "28 February 2100", "y": "The day"}, "1 March 2100"),
        ("date_after", {"x": "5/5/2025", "y": "1 day"}, "6 May 2025"),
        ("date_after", {"x": "20 December", "y": "a fortnight"}, "3 January"),
        ("date_after", {"x": "November", "y": "5 months", "unit": "month"}, "April"),
        ("date_after", {"x": "Friday", "y": "1,000 days"}, "Thursday"),
        ("date_after", {"x": "tomorrow", "y": "2 days", "today": "2025-12-30"}, "2026-01-02"),
        ("date_before", {"x": "March 2020", "y": "4 months"}, "November 2019"),
        (
            "date_ago",
            {"today": "Tuesday, 29 December 2026", "y": "a decade", "unit": "year"},
            "2016",
        ),
        ("date_from_now", {"today": "2025-01-01", "y": "2 days", "unit": "weekday"}, "Friday"),
        ("date_span", {"x": "3/4/2025", "y": "25/4/2025"}, "22 days"),
        ("date_span", {"x": "Dec 20", "y": "Jan 5", "unit": "weeks"}, "2 weeks 2 days"),
        ("date_span", {"x": "Feb 20", "y": "March 1, 2024", "unit": "days"}, "10"),
        ("date_span", {"x": "June 2019", "y": "May 2021", "unit": "months"}, "23"),
        ("date_until", {"today": "2025-12-26", "y": "Christmas", "unit": "days"}, "364"),
        ("date_since", {"today": "2025-03-26", "x": "1990", "unit": "years"}, "35"),
        ("working_days", {"x": "2025-03-01", "y": "2025-03-16"}, "10"),
        ("days_in", {"x": "April"}, "30"),
    ],
)
def test_answers(name, operands, answer):
    assert solve(name, **operands) == answer


@pytest.mark.parametrize(
    ("name", "operands", "reason"),
    [
        ("weekday", {"x": "3/4/2025"}, "order of day and month"),
        ("weekday", {"x": "3 April"}, "year that is not given"),
        ("weekday", {"x": "29 February 2023"}, "not in the calendar"),
        ("weekday", {"x": "Monday 29 December 2026"}, "not in the calendar"),
        ("weekday", {"x": "14 October 1066"}, "Gregorian"),
        ("weekday", {"x": "25/12/25"}, "known form"),
        ("weekday", {"x": "May 2025"}, "not a day"),
        ("weekday", {"x": "tomorrow"}, "today's date"),
        ("weekday", {"x": "1" * 10_000}, "at most"),
        ("date_after", {"x": "20 February", "y": "30 days"}, "year that is not given"),
        ("date_after", {"x": "March", "y": "30 days"}, "not exact enough"),
        ("date_after", {"x": "2025-01-01", "y": "1.5 months"}, "whole number"),
        ("date_after", {"x": "2025-01-01", "y": "2-3 days"}, "length of time"),
        ("date_after", {"x": "2025-01-01", "y": "third day"}, "position"),
        ("date_after", {"x": "2025-01-01", "y": "5 school days"}, "length of time"),
        ("date_after", {"x": "2025-01-01", "y": "9000 years"}, "no value"),
        ("date_after", {"x": "2025-01-01", "y": "99999999999999999999 workdays"}, "no value"),
        ("date_before", {"x": "2025-01-01", "y": "900 years"}, "Gregorian"),
        ("date_span", {"x": "20 June", "y": "3 May"}, "next year"),
        ("date_span", {"x": "1990", "y": "2000", "unit": "days"}, "cannot be given"),
        ("date_span", {"x": "2025-01-01", "y": "2025-02-01", "unit": "weekdays"}, "cannot be"),
        ("date_until", {"today": "2025-01-02", "y": "2025-01-01"}, "in the past"),
        ("age_on", {"x": "2000-02-29", "y": "2023-02-28"}, "laws differ"),
        ("age_on", {"x": "1990", "y": "2023-02-28"}, "not a date with"),
        ("working_days", {"x": "2025-03-03", "y": "2025-03-14"}, "first and last day"),
        ("days_in", {"x": "February"}, "year that is not given"),
    ],
)
def test_doubt_is_declined(name, operands, reason):
    with pytest.raises(Declined, match=reason):
        solve(name, **operands)


def test_a_word_for_a_day_counts_only_in_its_own_direction():
    today = "1 March 2024"
    assert solve("date_ago", y="yesterday", today=today) == "29 February 2024"
    assert solve("date_from_now", y="the day after tomorrow", today=today) == "3 March 2024"
    with pytest.raises(Declined):
        solve("date_ago", y="tomorrow", today=today)
