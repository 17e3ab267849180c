"""Dates as people write them, whole or in part, and how to write another in the same form."""

import datetime as dt
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from dateutil.parser import parserinfo

from vsa_jax.skills.operands.number_words import cardinal, whole
from vsa_jax.symbolic.rules import Declined

FIRST_YEAR = 1583
"""The first whole year of the Gregorian calendar."""
LONGEST = 60
# Not `calendar`'s names, which follow the locale.
MONTHS = [names[-1] for names in parserinfo.MONTHS]
WEEKDAYS = [names[-1] for names in parserinfo.WEEKDAYS]
FEASTS = {
    "new year's day": "1 January",
    "valentine's day": "14 February",
    "halloween": "31 October",
    "christmas eve": "24 December",
    "christmas day": "25 December",
    "christmas": "25 December",
    "new year's eve": "31 December",
}
DAYS_FROM_TODAY = {
    "the day before yesterday": -2,
    "yesterday": -1,
    "today": 0,
    "now": 0,
    "tomorrow": 1,
    "the day after tomorrow": 2,
}
# Between them, these years start on every weekday, both with a leap day and without.
EVERY_KIND_OF_YEAR = range(2001, 2029)

_WEEKDAY = rf"(?P<weekday>(?:{'|'.join(WEEKDAYS)})|(?:mon|tues?|wed|thu|thurs?|fri|sat|sun)\.?)"
_NAME = rf"(?P<name>(?:{'|'.join(MONTHS)})|(?:{'|'.join(m[:3] for m in MONTHS)}|sept)\.?)"
_DAY = r"(?P<day>\d\d?)(?P<suffix>st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4})"
_DATES = (
    rf"(?:the )?{_DAY}(?: of |\. |[ /-])?{_NAME}(?:(?:, ?| of |[ /-])?{_YEAR})?",
    rf"{_NAME}(?: the |[ /-])?{_DAY}(?:(?:, ?| of |[ /-]){_YEAR})?",
    rf"{_YEAR}(?:, |[ /-]){_NAME}[ /-]{_DAY}",
    rf"{_YEAR}([./-])(?P<month>\d\d?)\2(?P<day>\d\d?)",
    rf"(?P<first>\d\d?)([./-])(?P<second>\d\d?)\2{_YEAR}",
)
_PARTS = (
    rf"{_NAME}(?:(?:, | of |[ -]){_YEAR})?",
    rf"(?P<month>\d\d?)/{_YEAR}",
    rf"(?:the year )?{_YEAR}",
    _WEEKDAY,
)
_DAY_IN_WORDS = re.compile(r"\b(?:(?:twenty|thirty)[ -])?[a-z]+(?:st|nd|rd|th)\b", re.I)
_LEADING_WEEKDAY = re.compile(rf"{_WEEKDAY},? ", re.I)
_TRAILING_WEEKDAY = re.compile(rf" \((?:a )?{_WEEKDAY}\)$", re.I)
_FORMS = [re.compile(form, re.I | re.A) for form in (*_DATES, *_PARTS)]


@dataclass(frozen=True)
class Written:
    """A date, or only a month, a year or a weekday."""

    text: str
    spans: dict[str, tuple[int, int]]
    """Where each field stands in the text."""

    def field(self, name: str) -> str:
        return self.text[slice(*self.spans.get(name, (0, 0)))]

    @property
    def has_year(self) -> bool:
        return "year" in self.spans

    @property
    def kind(self) -> str:
        """Its finest field: day, month, year or weekday."""
        if self.spans.keys() & {"day", "first"}:
            return "day"
        if self.spans.keys() & {"name", "month"}:
            return "month"
        return "year" if self.has_year else "weekday"

    @property
    def date(self) -> dt.date:
        """The one day that it names."""
        if self.kind != "day" or not self.has_year:
            raise Declined(f"{self.text!r} is not a date with a day, a month and a year")
        return self.readings()[0]

    def readings(self, years: range = EVERY_KIND_OF_YEAR) -> list[dt.date]:
        """Each day that it may start on. `years` are tried if it has none."""
        if len({self._in_order(order).field("day").lstrip("0") for order in self.orders()}) > 1:
            raise Declined(f"{self.text!r} leaves the order of day and month open")
        found = self._in_order(next(iter(self.orders()), True))._days(years)
        if not found:
            raise Declined(f"{self.text!r} is not in the calendar")
        return found

    def orders(self) -> list[bool]:
        """For a date such as 3/4/2025: whether the day comes first, in each valid reading."""
        if "first" not in self.spans:
            return []
        return [order for order in (True, False) if self._in_order(order)._days()]

    def ordered_like(self, other: "Written") -> "Written":
        """Beside 25/4/2025, the date 3/4/2025 has its day first too."""
        orders = other.orders()
        return self._in_order(orders[0]) if len(orders) == 1 else self

    def write(self, date: dt.date) -> str:
        """Another date, in this form."""
        if date.year < FIRST_YEAR:
            raise Declined(f"the Gregorian calendar does not reach back to {date.year}")
        if "first" in self.spans:
            if len(orders := self.orders()) == 1:
                return self._in_order(orders[0]).write(date)
            return f"{date.day} {MONTHS[date.month - 1]} {date.year}"
        numbers = [self.field(name) for name in ("day", "month") if name in self.spans]
        by_name = "name" in self.spans and " " in self.text
        padded = any(n[0] == "0" for n in numbers) or not (by_name or 1 in map(len, numbers))
        fields = {
            "weekday": _like(self.field("weekday"), WEEKDAYS[date.weekday()], WEEKDAYS),
            "name": self._month_name(date),
            "month": f"{date.month:0{1 + padded}}",
            "day": f"{date.day:0{1 + padded}}",
            "suffix": ordinal_suffix(date.day),
            "year": str(date.year),
        }
        text = self.text
        for name, (start, stop) in sorted(self.spans.items(), key=lambda s: s[1], reverse=True):
            text = text[:start] + fields[name] + text[stop:]
        return re.sub(r"^the ", "", text, flags=re.I)

    def _month_name(self, date: dt.date) -> str:
        name = MONTHS[date.month - 1]
        # "May" is short only in forms such as 3-May-2025.
        is_packed = self.kind == "day" and " " not in self.text and self.field("name") == "May"
        return name[:3] if is_packed else _like(self.field("name"), name, MONTHS)

    def _in_order(self, day_first: bool) -> "Written":
        names = ("day", "month") if day_first else ("month", "day")
        renamed = dict(zip(("first", "second"), names, strict=True))
        return Written(self.text, {renamed.get(n, n): span for n, span in self.spans.items()})

    def _days(self, years: range = EVERY_KIND_OF_YEAR) -> list[dt.date]:
        name, weekday = self.field("name"), self.field("weekday")
        month = _index(name, MONTHS) + 1 if name else int(self.field("month") or 1)
        found = []
        for year in [int(self.field("year"))] if self.has_year else years:
            with suppress(ValueError):
                found.append(dt.date(year, month, int(self.field("day") or 1)))
        return [day for day in found if not weekday or day.weekday() == _index(weekday, WEEKDAYS)]


class FromToday(NamedTuple):
    days: int

    def given(self, today: Written | None) -> Written:
        if today is None:
            raise Declined("the conversation does not give today's date")
        if not self.days:
            return today
        if today.kind not in ("day", "weekday"):
            raise Declined(f"{today.text!r} does not say which day it is")
        step = dt.timedelta(self.days)
        return parse_written(agreed({today.write(day + step) for day in today.readings()}))


def parse_date(text: str) -> Written:
    """A date with a day, a month and a year, in one reading.

    >>> parse_date("Tuesday, 29 December 2026").date
    datetime.date(2026, 12, 29)
    """
    written = parse_written(text)
    _ = written.date
    return written


def parse_moment(text: str) -> Written | FromToday:
    """Whatever `parse_written` takes, or a word such as "tomorrow"."""
    days = DAYS_FROM_TODAY.get(text.lower())
    return parse_written(text) if days is None else FromToday(days)


def parse_written(text: str) -> Written:
    """A date with or without its year, a month with or without its year, a year or a weekday."""
    if len(text) > LONGEST:
        raise Declined(f"a date has at most {LONGEST} characters")
    text = _DAY_IN_WORDS.sub(_in_digits, " ".join(text.split()))
    feast, year = re.findall(r"^(.*?)((?:,? \d{4})?)$", text.replace("\u2019", "'"))[0]
    if feast.lower() in FEASTS:
        text = FEASTS[feast.lower()] + year.lstrip(",")
    start, stop, spans = 0, len(text), {}
    if weekday := _LEADING_WEEKDAY.match(text):
        start, spans = weekday.end(), {"weekday": weekday.span("weekday")}
    elif weekday := _TRAILING_WEEKDAY.search(text):
        stop, spans = weekday.start(), {"weekday": weekday.span("weekday")}
    for form in _FORMS[: len(_DATES)] if weekday else _FORMS:
        if match := form.fullmatch(text, start, stop):
            spans |= {name: match.span(name) for name, part in match.groupdict().items() if part}
            written = Written(text, spans)
            if written.has_year and int(written.field("year")) < FIRST_YEAR:
                raise Declined(f"{text!r} is older than the Gregorian calendar")
            return written
    raise Declined(f"{text!r} is not a date in a known form")


def agreed(answers: set[str]) -> str:
    """The answer, if it is the same in every year that the question may mean."""
    if len(answers) != 1:
        raise Declined("the answer depends on a year that is not given")
    return next(iter(answers))


def ordinal_suffix(day: int) -> str:
    return "th" if 11 <= day <= 13 else {1: "st", 2: "nd", 3: "rd"}.get(day % 10, "th")


def _in_digits(word: re.Match[str]) -> str:
    day = whole(cardinal(word[0].lower().replace("-", " ")))
    return f"{day}{ordinal_suffix(day)}" if day else word[0]


def _index(name: str, names: list[str]) -> int:
    return [own[:3] for own in names].index(name[:3].title())


def _like(model: str, name: str, names: list[str]) -> str:
    """The name, cut short if the model is."""
    if model.title() in names or len(name) == 3:
        return name
    return name[:3] + "." * model.endswith(".")
