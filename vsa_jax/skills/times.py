"""Times of day, durations and time zones."""

import datetime as dt
from fractions import Fraction
from itertools import product
from typing import Annotated

from dateutil import tz

from vsa_jax.skills.operands.clocks import DAY, HALF_DAY, Clock, parse_clock
from vsa_jax.skills.operands.dates import FromToday, Written, parse_moment, parse_written
from vsa_jax.skills.operands.numbers import Count, Places
from vsa_jax.skills.operands.periods import (
    SECONDS,
    Duration,
    Units,
    in_words,
    parse_duration,
    parse_durations,
    parse_units,
)
from vsa_jax.skills.operands.zones import Zone, parse_zone
from vsa_jax.skills.skill import Result, skill
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import fixed, write

# Without a year, a zone's standing rules count: those of years past all announced changes.
STANDING_YEARS = range(2030, 2041)

Time = Annotated[Clock, parse_clock]
Length = Annotated[Duration, parse_duration]
Unit = Annotated[Units, parse_units]
Place = Annotated[Zone, parse_zone]


@skill("{x} + {y}")
def time_after(x: Time, y: Length) -> Result:
    return Result(x.write(x.seconds + _beside_a_clock(y, x)))


@skill("{x} - {y}")
def time_before(x: Time, y: Length) -> Result:
    return Result(x.write(x.seconds - _beside_a_clock(y, x)))


@skill("time from {x} to {y}")
def time_between(
    x: Time, y: Time, unit: Unit | None = None, places: Places | None = None
) -> Result:
    seconds = (y.seconds - x.seconds) % DAY
    # 5:30 is the next time that a 12-hour clock shows it, unless the other time has 24 hours.
    has_12_hours = all(own.is_open or own.marks for own in (x, y))
    if has_12_hours and (x.is_open or y.is_open):
        if seconds > HALF_DAY and x.padded and y.padded:
            raise Declined("the times may be on a 12-hour or a 24-hour clock")
        seconds %= HALF_DAY
    elif y.is_open and not y.padded and seconds > HALF_DAY > x.seconds:
        raise Declined("the later time may be on a 12-hour or a 24-hour clock")
    if not seconds:
        raise Declined("the times may be the same, or hours apart")
    return _duration(seconds, unit, places)


@skill("time from {x} to {y} the next day")
def time_to_next_day(
    x: Time, y: Time, unit: Unit | None = None, places: Places | None = None
) -> Result:
    seconds = DAY + y.seconds - x.seconds
    if (x.is_open and (y.is_open or y.marks)) or (y.is_open and x.marks and seconds > HALF_DAY):
        raise Declined("a time may be before or after noon")
    if x.seconds < 4 * 3600 or not y.seconds:
        raise Declined("around midnight, it is open which day is the next")
    return _duration(seconds, unit, places)


@skill("time between {x} and {y}")
def time_apart(x: Time, y: Time, unit: Unit | None = None, places: Places | None = None) -> Result:
    """Neither is said to come first."""
    seconds = abs(y.seconds - x.seconds)
    if x.seconds > y.seconds and (seconds > HALF_DAY or (y.is_open and x.is_open)):
        raise Declined("the second time may be earlier or later than the first")
    if x.is_open != y.is_open and (x.marks or y.marks):
        raise Declined("one time may be before or after noon")
    return _duration(seconds, unit, places)


@skill(lambda copied: "total of " + ", ".join(" ".join(t.split()) for t in copied["items"]))
def duration_sum(
    items: tuple[Annotated[list[Duration], parse_durations], ...],
    unit: Unit | None = None,
    places: Places | None = None,
) -> Result:
    terms = [term for found in items for term in found]
    if len(terms) < 2:
        raise Declined("a sum needs two durations")
    total = sum(term.seconds for term in terms)
    if len(terms) == 2 and terms[0].colons and 13 * 3600 <= terms[0].seconds < DAY <= total:
        raise Declined("the first term may be a time of day")
    return _like(terms, total, unit, places)


@skill("{x} - {y}")
def duration_difference(
    x: Length, y: Length, unit: Unit | None = None, places: Places | None = None
) -> Result:
    if x.seconds < y.seconds:
        raise Declined("the duration to take away is the longer one")
    return _like([x, y], x.seconds - y.seconds, unit, places)


@skill("{x} * {y}")
def duration_times(
    x: Length, y: Count, unit: Unit | None = None, places: Places | None = None
) -> Result:
    return _like([x], x.seconds * y, unit, places)


@skill("{x} {date} from {y} to {z}")
def time_in_zone(
    x: Time,
    y: tuple[Place, ...],
    z: tuple[Place, ...],
    date: Annotated[Written | FromToday, parse_moment] | None = None,
    today: Annotated[Written, parse_written] | None = None,
) -> Result:
    """A zone may be named twice, as by its city and its abbreviation."""
    day = date.given(today) if isinstance(date, FromToday) else date
    shifts = {_only_shift(x, source, target, day) for source, target in product(y, z)}
    if len(shifts) > 1:
        raise Declined("more than two time zones are named")
    return Result(x.write(x.seconds + shifts.pop()))


def _only_shift(x: Clock, y: Zone, z: Zone, day: Written | None) -> int:
    if day is None or day.kind == "weekday":
        # People say EST all year, so beside a place it is open which offset is meant.
        if any(a.home and b.rules.utcoffset(None) is None for a, b in ((y, z), (z, y))):
            raise Declined("daylight saving matters here, and no date is given")
        y, z = Zone(y.rules), Zone(z.rules)
        # Wednesdays, as no clock is changed on one.
        days = [dt.date.fromisocalendar(STANDING_YEARS[0], week, 3) for week in range(1, 53)]
    elif day.kind == "day":
        days = day.readings(STANDING_YEARS)
    else:
        raise Declined(f"{day.text!r} is not a date")
    shifts = {_shift(own, x.seconds, y, z) for own in days}
    if len(shifts) > 1:
        raise Declined("daylight saving matters here, and the date is not given in full")
    return shifts.pop()


def _shift(day: dt.date, seconds: int, source: Zone, target: Zone) -> int:
    """By how many seconds the target's clocks are ahead at that moment."""
    there = dt.datetime.combine(day, dt.time(), source.rules) + dt.timedelta(seconds=seconds)
    if not tz.datetime_exists(there) or tz.datetime_ambiguous(there):
        raise Declined("the clocks change then, so that time is skipped or comes twice")
    here = there.astimezone(target.rules)
    for zone, moment in ((source, there), (target, here)):
        if zone.home and moment.astimezone(zone.home).utcoffset() != moment.utcoffset():
            raise Declined("that abbreviation is out of season on that date")
    return int((here.replace(tzinfo=None) - there.replace(tzinfo=None)).total_seconds())


def _beside_a_clock(duration: Duration, clock: Clock) -> int:
    if duration.is_open and clock.has_seconds:
        raise Declined("the duration may be in hours or in minutes")
    return duration.seconds


def _like(terms: list[Duration], total: int, unit: Units | None, places: int | None) -> Result:
    """With colons, if all the terms have them."""
    has_seconds = any(term.colons == 2 or term.seconds % 60 for term in terms)
    if any(term.is_open for term in terms) and has_seconds:
        raise Declined("a term such as 1:45 may be in hours or in minutes")
    if unit and all(term.is_open for term in terms):
        # Only the unit says what 1:45 is in, and "minutes" fits both readings.
        if unit.names == ("minutes", "seconds"):
            return _duration(total // 60, unit, places)
        if unit.names[0] != "hours":
            raise Declined("a term such as 1:45 may be in hours or in minutes")
    if unit or not all(term.colons for term in terms):
        return _duration(total, unit, places)
    text = f"{total // 3600}:{total // 60 % 60:02}"
    return Result(f"{text}:{total % 60:02}" if has_seconds else text)


def _duration(seconds: int, unit: Units | None, places: int | None) -> Result:
    names = unit.names if unit else ("hours", "minutes", "seconds")
    if not set(names) <= set(SECONDS):
        raise Declined(f"a duration is not given in {' and '.join(names)}")
    if unit and len(names) == 1:
        value = Fraction(seconds, SECONDS[names[0]])
        value = Fraction(int(value)) if unit.whole else value
        text = write(value) if places is None else fixed(value, places)
        name = names[0][:-1] if text == "1" else names[0]
        return Result(f"{text} {name}", value, Fraction(text) != value)
    amounts = {}
    for name in dict.fromkeys((*names, "seconds")):
        amounts[name], seconds = divmod(seconds, SECONDS[name])
    return Result(in_words(amounts))
