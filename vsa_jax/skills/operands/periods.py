"""Lengths of time: periods of the calendar, and durations on a clock."""

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from vsa_jax.skills.operands.numbers import parse_count
from vsa_jax.symbolic.rules import Declined

LONGEST = 100
LONGEST_LIST = 50
SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1}
# By unit, from the longest to the shortest: its other spellings.
UNITS = {
    "centuries": "century",
    "decades": "decade",
    "years": "year|yrs?|y",
    "months": "month|mos?|mths?",
    "fortnights": "fortnight",
    "weeks": "week|wks?|w",
    "working days": "(?:working|business|work) ?days?|weekdays?",
    "days": "day|nights?|d",
    "hours": "hour|hrs?|h",
    "minutes": "minute|mins?|m",
    "seconds": "second|secs?|s",
}
_MONTHS = {"centuries": 1200, "decades": 120, "years": 12, "months": 1}
_DAYS: dict[str, int | Fraction] = {
    "fortnights": 14,
    "weeks": 7,
    "days": 1,
    "hours": Fraction(1, 24),
}

_UNIT = "|".join(f"{name}|{others}" for name, others in UNITS.items())
_PART = re.compile(
    rf"(?P<amount>[\d.,/½¼¾]+(?: [13]/[24]| and a (?:half|quarter))?|[a-z][a-z -]*?(?=[ -]))[ -]?"
    rf"(?:calendar |more |full )?(?P<unit>{_UNIT})(?![a-z])\.?"
    r"(?: and (?P<share>a half|a quarter)(?! [a-z]))?(?:$|,? and |, ?| \+ | plus | |(?=\d))"
)
_SHARES = {
    "an?": Fraction(1),
    "half an?|a half|half|1/2|½": Fraction(1, 2),
    "(?:a )?quarter(?: of)? an|a quarter|1/4|¼": Fraction(1, 4),
    "three[ -]quarters of an|3/4|¾": Fraction(3, 4),
}
_COLONS = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d))?( ?(?:hours|hrs?|h))?", re.A)


class Period(NamedTuple):
    delta: relativedelta
    working_days: int = 0


class Duration(NamedTuple):
    seconds: int
    colons: int = 0
    """How many it was written with."""
    is_open: bool = False
    """1:45 is read as hours and minutes, but may be minutes and seconds."""


class Units(NamedTuple):
    names: tuple[str, ...]
    whole: bool = False
    """Whether what is left over is dropped."""


def parse_period(text: str) -> Period:
    amounts = _amounts(text)
    if list(amounts) == ["working days"] and amounts["working days"].denominator == 1:
        if not amounts["working days"]:
            raise Declined("a shift needs at least one working day")
        return Period(relativedelta(), int(amounts["working days"]))
    months, days = _total(amounts, _MONTHS), _total(amounts, _DAYS)
    if amounts.keys() - _MONTHS - _DAYS.keys() or months % 1 or days % 1:
        raise Declined(f"{text!r} is not a whole number of days or months")
    return Period(relativedelta(months=int(months), days=int(days)))


def parse_shift(text: str) -> Period:
    """From a given date, as in "the day after 3 May"."""
    return parse_period("a day" if text.lower() == "the day" else text)


def parse_duration(text: str) -> Duration:
    if match := _COLONS.fullmatch(text.lower()):
        hours, minutes, seconds = (int(part or 0) for part in match.groups()[:3])
        is_open = not (match[3] or match[4])
        return Duration(3600 * hours + 60 * minutes + seconds, text.count(":"), is_open)
    amounts = _amounts(re.sub(r"^(\d+ ?(?:h|hrs?|hours?) ?[0-5]\d)$", r"\1m", text, flags=re.I))
    if amounts.keys() - SECONDS.keys() or (total := _total(amounts, SECONDS)) % 1:
        raise Declined(f"{text!r} is not a whole number of seconds")
    return Duration(int(total))


def parse_durations(text: str) -> list[Duration]:
    """The terms of a sum. "1 hour and 5 minutes" may count as two, which adds up the same."""
    separator = r"\s*(?:\+|,(?!\d{3}|\d\s)|[;&\n]|\bplus\b|\band\b(?! a half| a quarter))\s*"
    if len(text) > LONGEST_LIST * LONGEST:
        raise Declined(f"a sum has at most {LONGEST_LIST} durations")
    if re.search(r"(?<![\d:])\d+,\d", text):
        raise Declined(f"a comma in {text!r} may be part of a number")
    terms = [term for term in re.split(separator, " ".join(text.lower().split(" "))) if term]
    if len(terms) > LONGEST_LIST:
        raise Declined(f"a sum has at most {LONGEST_LIST} durations")
    return [parse_duration(re.sub(r"^[*•] ", "", term)) for term in terms]


def parse_units(text: str) -> Units:
    """What a length of time is asked in, such as "full weeks" or "hours and minutes"."""
    rest, whole = re.subn(r"^(?:full|whole|completed?) ", "", text[:LONGEST].lower())
    words = re.split(r",? and |, | & |/", re.sub(r"^(?:calendar|decimal) ", "", rest))
    names = tuple(map(_unit, words))
    _check_order(names, text)
    return Units(names, bool(whole))


def in_words(amounts: Mapping[str, int]) -> str:
    """The amounts that are not zero, as in "2 hours 1 minute"."""
    parts = [f"{n} {unit[:-1] if n == 1 else unit}" for unit, n in amounts.items() if n]
    return " ".join(parts) or f"0 {list(amounts)[-1]}"


def _amounts(text: str) -> dict[str, Fraction]:
    if len(text) > LONGEST:
        raise Declined(f"a length of time has at most {LONGEST} characters")
    plain, at = " ".join(text.lower().split()), 0
    parts: list[tuple[str, Fraction]] = []
    while at < len(plain) or not parts:
        if not (part := _PART.match(plain, at)):
            raise Declined(f"{text!r} is not a length of time")
        amount = _amount(part["amount"]) + _amount(part["share"] or "0")
        parts.append((_unit(part["unit"]), amount))
        at = part.end()
    _check_order(tuple(unit for unit, _ in parts), text)
    return dict(parts)


def _amount(text: str) -> Fraction:
    for words, share in _SHARES.items():
        if re.fullmatch(words, text):
            return share
    if mixed := re.fullmatch(r"(.+?)(?: and (a half|a quarter)| ([13]/[24])|([½¼¾]))", text):
        return parse_count(mixed[1]) + _amount(mixed[2] or mixed[3] or mixed[4])
    if re.search(r"(?:st|(?<!thousa)nd|rd|th)$", text):
        raise Declined(f"{text!r} is a position, not an amount")
    # Three places may be a group of thousands.
    return Fraction(text if re.fullmatch(r"\d*\.\d\d?", text) else parse_count(text))


def _unit(word: str) -> str:
    for name, others in UNITS.items():
        if re.fullmatch(f"{name}|{others}", word):
            return name
    raise Declined(f"{word!r} is not a unit of time")


def _check_order(names: tuple[str, ...], text: str) -> None:
    if list(names) != [name for name in UNITS if name in names]:
        raise Declined(f"the units of {text!r} do not run from long to short")


def _total(amounts: Mapping[str, Fraction], sizes: Mapping[str, int | Fraction]) -> Fraction:
    return Fraction(sum(amounts.get(unit, 0) * size for unit, size in sizes.items()))
