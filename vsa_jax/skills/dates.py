"""Dates: the time between two, shifts, weekdays, ages, working days and leap years.

A date without its year is tried in every kind of year, and must give the same answer in all.
"""

import calendar
import datetime as dt
from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import Annotated

import numpy as np
from dateutil.relativedelta import relativedelta

from vsa_jax.skills.operands.dates import (
    DAYS_FROM_TODAY,
    MONTHS,
    WEEKDAYS,
    FromToday,
    Written,
    agreed,
    parse_moment,
    parse_written,
)
from vsa_jax.skills.operands.periods import (
    Period,
    Units,
    in_words,
    parse_period,
    parse_shift,
    parse_units,
)
from vsa_jax.skills.skill import Result, skill
from vsa_jax.symbolic.rules import Declined

ONE_DAY = dt.timedelta(1)
HALF_A_YEAR = dt.timedelta(183)
FIELDS = {
    "day of the week": "weekday",
    "day of week": "weekday",
    "weekday": "weekday",
    "month and year": "month and year",
    "month": "month",
    "year": "year",
}
Pair = tuple[dt.date, dt.date]


def parse_field(text: str) -> str:
    if text.lower() not in FIELDS:
        raise Declined(f"{text!r} is not a part of a date")
    return FIELDS[text.lower()]


def parse_distance(direction: int, text: str) -> Period:
    """From today: a period, or a word such as "tomorrow" that lies in this direction."""
    days = direction * DAYS_FROM_TODAY.get(text.lower(), 0)
    return parse_period(f"{days} days" if days > 0 else text)


Moment = Annotated[Written | FromToday, parse_moment]
Stated = Annotated[Written, parse_written]
Ahead = Annotated[Period, partial(parse_distance, 1)]
Ago = Annotated[Period, partial(parse_distance, -1)]
Shift = Annotated[Period, parse_shift]
Unit = Annotated[Units, parse_units]
Field = Annotated[str, parse_field]


@skill("{x} + {y}")
def date_after(
    x: Moment, y: Shift, unit: Field | None = None, today: Stated | None = None
) -> Result:
    return _shifted(_known(x, today), y, 1, unit)


@skill("{x} - {y}")
def date_before(
    x: Moment, y: Shift, unit: Field | None = None, today: Stated | None = None
) -> Result:
    return _shifted(_known(x, today), y, -1, unit)


@skill("{today} + {y}")
def date_from_now(y: Ahead, today: Stated, unit: Field | None = None) -> Result:
    return _shifted(today, y, 1, unit)


@skill("{today} - {y}")
def date_ago(y: Ago, today: Stated, unit: Field | None = None) -> Result:
    return _shifted(today, y, -1, unit)


@skill("{unit} from {x} to {y}")
def date_span(
    x: Moment, y: Moment, unit: Unit | None = None, today: Stated | None = None
) -> Result:
    start, end = _known(x, today), _known(y, today)
    return _lengths(_pairs(start, end), start.kind, unit)


@skill("{unit} from {x} to {y}, both included")
def date_span_inclusive(
    x: Moment, y: Moment, unit: Unit | None = None, today: Stated | None = None
) -> Result:
    start, end = _known(x, today), _known(y, today)
    pairs = _pairs(start, end)
    step = relativedelta(**{f"{start.kind}s": 1})  # type: ignore[arg-type, unused-ignore]
    return _lengths([(first, last + step) for first, last in pairs], start.kind, unit)


@skill("{unit} from {today} until {y}")
def date_until(y: Moment, today: Stated, unit: Unit | None = None) -> Result:
    return _from_today(today, _known(y, today), 1, unit)


@skill("{unit} since {x}, on {today}")
def date_since(x: Moment, today: Stated, unit: Unit | None = None) -> Result:
    return _from_today(today, _known(x, today), -1, unit)


@skill("age on {y}, born {x}")
def age_on(x: Moment, y: Moment, unit: Unit | None = None, today: Stated | None = None) -> Result:
    return _age(_known(x, today), _known(y, today), unit)


@skill("age on {today}, born {x}")
def age_now(x: Moment, today: Stated, unit: Unit | None = None) -> Result:
    return _age(_known(x, today), today, unit)


@skill("working days from {x} to {y}")
def working_days(x: Moment, y: Moment, today: Stated | None = None) -> Result:
    """People differ on which ends count, so it must not matter."""
    counts = {_working_days(x, y, today, *ends) for ends in ((1, 1), (0, 1), (1, 0))}
    if len(counts) > 1:
        raise Declined("the question does not say whether its first and last day count")
    return counts.pop()


@skill("working days from {x} to {y}, both included")
def working_days_inclusive(x: Moment, y: Moment, today: Stated | None = None) -> Result:
    return _working_days(x, y, today, first=1, last=1)


@skill("working days after {x}, up to and including {y}")
def working_days_without_first(x: Moment, y: Moment, today: Stated | None = None) -> Result:
    return _working_days(x, y, today, first=0, last=1)


@skill("working days from {x}, up to but excluding {y}")
def working_days_without_last(x: Moment, y: Moment, today: Stated | None = None) -> Result:
    return _working_days(x, y, today, first=1, last=0)


@skill("weekday of {x}")
def weekday(x: Moment, today: Stated | None = None) -> Result:
    written = _known(x, today, "day", "weekday")
    return _answer(written, lambda day: WEEKDAYS[day.weekday()])


@skill("is {x} a leap year")
def leap_year(x: Stated) -> Result:
    written = _known(x, None, "year")
    return _answer(written, lambda day: "Yes" if calendar.isleap(day.year) else "No")


@skill("first leap year after {x}")
def next_leap_year(x: Stated) -> Result:
    written = _known(x, None, "year")
    return _answer(written, lambda day: next(filter(calendar.isleap, count(day.year + 1))))


@skill("days in {x}")
def days_in(x: Stated) -> Result:
    if _known(x, None, "month", "year").kind == "year":
        return _answer(x, lambda day: 365 + calendar.isleap(day.year))
    return _answer(x, lambda day: calendar.monthrange(day.year, day.month)[1])


def _known(moment: Written | FromToday, today: Written | None, *kinds: str) -> Written:
    written = moment.given(today) if isinstance(moment, FromToday) else moment
    if kinds and written.kind not in kinds:
        raise Declined(f"{written.text!r} is not a {kinds[0]}")
    return written


def _answer(written: Written, of: Callable[[dt.date], int | str]) -> Result:
    return _result(map(of, written.readings()))


def _result(answers: Iterable[int | str]) -> Result:
    text = agreed(set(map(str, answers)))
    return Result(text, int(text) if text.isdigit() else None)


def _shifted(start: Written, period: Period, sign: int, field: str | None) -> Result:
    has_days = bool(period.delta.days or period.working_days)
    has_months = bool(period.delta.months or period.delta.years)
    fits = {
        "day": True,
        "weekday": not has_months and field in (None, "weekday"),
        "month": not has_days and field != "weekday",
        "year": not (has_days or period.delta.months) and field in (None, "year"),
    }
    if not fits[start.kind]:
        raise Declined(f"{start.text!r} is not exact enough for this question")

    def shifted(day: dt.date) -> str:
        day += sign * period.delta
        if period.working_days:
            roll = "backward" if sign > 0 else "forward"
            moved = np.busday_offset(day, sign * period.working_days, roll)  # type: ignore[call-overload]
            day += (moved - np.datetime64(day)).item()
        weekday, month = WEEKDAYS[day.weekday()], MONTHS[day.month - 1]
        parts = {"weekday": weekday, "month": month, "year": str(day.year)}
        if field == "month" and start.kind == "month":
            return start.write(day) if start.has_year else month
        return " ".join(map(parts.__getitem__, field.split(" and "))) if field else start.write(day)

    return Result(_answer(start, shifted).text)


def _pairs(x: Written, y: Written) -> list[Pair]:
    """Each earlier and later day that the two may mean."""
    if x.kind != y.kind or x.kind == "weekday":
        raise Declined(f"the time from {x.text!r} to {y.text!r} is not exact")
    x, y = x.ordered_like(y), y.ordered_like(x)
    if x.has_year and y.has_year:
        first, last = sorted((x.readings()[0], y.readings()[0]))
        return [(first, last)]
    if y.has_year:
        pairs = [(_nearest(x, day, -1), day) for day in y.readings()]
    else:
        pairs = [(day, _nearest(y, day, 1)) for day in x.readings()]
    if x.kind == "day" and any(a.year < b.year and b - a > HALF_A_YEAR for a, b in pairs):
        raise Declined(f"{y.text!r} may be before {x.text!r}, or in the next year")
    return pairs


def _nearest(written: Written, day: dt.date, sign: int) -> dt.date:
    """The next or the last time that a date without a year comes round."""
    found = written.readings(range(day.year, day.year + 2 * sign, sign))
    for own in found:
        if 0 <= sign * (own - day).days <= 365:
            return own
    raise Declined(f"{written.text!r} does not fall within a year of the other date")


def _from_today(today: Written, other: Written, sign: int, unit: Units | None) -> Result:
    if today.has_year and other.kind in ("month", "year") and unit == Units((f"{other.kind}s",)):
        # Years since 1990 are counted from this year, whatever its day.
        day = today.readings()[0]
        month = MONTHS[day.month - 1] if other.kind == "month" and today.kind != "year" else ""
        today = parse_written(f"{month} {day.year}")
    if other.kind != today.kind or other.kind == "weekday":
        raise Declined(f"the time between {today.text!r} and {other.text!r} is not exact")
    today, other = today.ordered_like(other), other.ordered_like(today)
    if other.has_year and not today.has_year:
        raise Declined("the conversation does not give the year")
    pairs = []
    for day in today.readings():
        then = other.readings()[0] if other.has_year else _nearest(other, day, sign)
        if sign * (then - day).days < 0:
            raise Declined(f"{other.text!r} is in the {'past' if sign > 0 else 'future'}")
        pairs.append((min(day, then), max(day, then)))
    return _lengths(pairs, today.kind, unit)


def _lengths(pairs: list[Pair], kind: str, unit: Units | None) -> Result:
    units = unit or Units((f"{kind}s",))
    known = ["years", "months", "weeks", "days"][: {"year": 1, "month": 2}.get(kind)]
    if not set(units.names) <= set(known):
        raise Declined(f"the time between these cannot be given in {' and '.join(units.names)}")
    answers = []
    for first, last in pairs:
        amounts = _split(first, last, units.names)
        rest = {name: n for name, n in amounts.items() if name not in units.names}
        if units.whole or not any(rest.values()):
            amounts = {name: amounts[name] for name in units.names}
        is_count = unit is not None and len(amounts) == 1
        answers.append(amounts[units.names[0]] if is_count else in_words(amounts))
    return _result(answers)


def _split(first: dt.date, last: dt.date, names: tuple[str, ...]) -> dict[str, int]:
    """The time between in these units, with what is left over in months and days."""
    delta, amounts = relativedelta(last, first), {}
    days = delta.days
    if "years" in names:
        amounts = {"years": delta.years, "months": delta.months}
        if "months" not in names and len(names) > 1:
            amounts, days = (
                {"years": delta.years},
                (last - (first + relativedelta(years=delta.years))).days,
            )
    elif "months" in names:
        amounts = {"months": 12 * delta.years + delta.months}
    else:
        days = (last - first).days
    if "weeks" in names:
        amounts["weeks"], days = divmod(days, 7)
    return amounts | {"days": days}


def _age(born: Written, on: Written, unit: Units | None) -> Result:
    first, last = born.ordered_like(on).date, on.ordered_like(born).date
    if last < first:
        raise Declined(f"{on.text!r} is before the birth")
    if (first.month, first.day, last.month, last.day) == (2, 29, 2, 28) and (
        last + ONE_DAY
    ).day == 1:
        raise Declined("laws differ on when a birthday of 29 February falls in a common year")
    names = unit.names if unit else ("years",)
    return _lengths([(first, last)], "day", Units(names, whole=True))


def _working_days(
    x: Written | FromToday, y: Written | FromToday, today: Written | None, first: int, last: int
) -> Result:
    """Mondays to Fridays. `first` and `last` are 1 if that end counts."""
    start, end = _known(x, today, "day"), _known(y, today, "day")
    pairs = _pairs(start, end)
    if first != last and start.has_year and pairs[0][0] != start.ordered_like(end).date:
        raise Declined(f"{end.text!r} is before {start.text!r}")
    spans = [(a + (1 - first) * ONE_DAY, b + last * ONE_DAY) for a, b in pairs]
    return _result(int(np.busday_count(*span)) for span in spans)
