"""Times of day as people write them, and how to write another in the same form."""

import datetime as dt
import re
from typing import NamedTuple

from vsa_jax.skills.operands.numbers import parse_count
from vsa_jax.symbolic.rules import Declined

LONGEST = 50
DAY = 86_400
HALF_DAY = DAY // 2

_NAMED = {"noon": HALF_DAY, "midday": HALF_DAY, "midnight": 0}
# The hours that each part of the day can mean.
_PARTS_OF_DAY = {
    "morning": range(1, 12),
    "afternoon": range(12, 19),
    "evening": range(16, 24),
    "night": [*range(18, 24), *range(5)],
}
_HALF = re.compile(
    r"(?P<time>.+?)(?:(?P<gap> ?)(?P<mark>[ap]\.?m)\.?"
    r"| (?:in the|this|that|at) (?P<part>morning|afternoon|evening|night)"
    r"| (?:to|last )(?P<tonight>night))",
    re.I,
)
_SAID_TWICE = re.compile(
    r"(?i)(p\.?m\.?(?= (?:tonight|last night|(?:this|in the) (?:afternoon|evening))$)"
    r"|a\.?m\.?(?= (?:this|in the) morning$)).*"
)
_DIGITS = re.compile(
    r"(?P<hour>\d\d?)(?P<mark>[:.h])(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?"
    r"(?P<unit> ?(?:hours|hrs|h))?",
    re.A,
)
_MILITARY = re.compile(
    r"(?P<hour>\d\d)(?P<mark>)(?P<minute>[0-5]\d)(?P<second>)(?P<unit> ?(?:hours|hrs|h))?", re.A
)
_NEAR_A_NAMED = re.compile(rf"(?P<minutes>.+ (?:past|to)) (?P<named>{'|'.join(_NAMED)})")
_SPOKEN = re.compile(r"(?:(?:a )?(.+?)(?: minutes)? (past|after|to) )?(\w+)(?: o'?clock)?")


class Clock(NamedTuple):
    seconds: int
    """Since midnight."""
    separator: str = ":"
    marks: tuple[str, str] | None = None
    """What follows a time before and after noon, on a 12-hour clock."""
    padded: bool = False
    has_seconds: bool = False
    is_open: bool = False
    """Whether it could also be twelve hours later or earlier, as 5:30 could."""

    def write(self, seconds: int) -> str:
        # 1:15 less two hours may be 11:15 or 23:15.
        turns = seconds < 3600 or (self.seconds < 7 * 3600 and seconds >= 13 * 3600)
        if turns and self.is_open and not (self.marks or self.padded):
            raise Declined("the time may be on a 12-hour or a 24-hour clock")
        time = (dt.datetime.min + dt.timedelta(seconds=seconds % DAY)).time()
        hour = time.hour % 12 or 12 if self.marks else time.hour
        fields = [f"{hour:0{2 if self.padded or not hour else 1}}", f"{time.minute:02}"]
        if self.has_seconds or time.second:
            text = ":".join([*fields, f"{time.second:02}"])
        else:
            text = self.separator.join(fields)
        return text + (self.marks[time.hour >= 12] if self.marks else "")


def parse_clock(text: str) -> Clock:
    if len(text) > LONGEST:
        raise Declined(f"a time has at most {LONGEST} characters")
    text = " ".join(text.replace("\u2019", "'").split())
    if (named := re.sub(r"^12(:00)? ", "", text.lower())) in _NAMED:
        return Clock(_NAMED[named], marks=(" am", " pm"))
    if near := _NEAR_A_NAMED.fullmatch(text.lower()):
        return _near(_NAMED[near["named"]], _on_the_face(f"{near['minutes']} 12", has_half=True))
    text = _SAID_TWICE.sub(r"\1", text)
    if not (half := _HALF.fullmatch(text)):
        return _on_the_face(text.lower(), has_half=False)
    clock = _on_the_face(half["time"].lower(), has_half=True)
    if not 3600 <= clock.seconds < 13 * 3600:
        raise Declined(f"{text!r} is not on a 12-hour clock")
    early = clock.seconds % HALF_DAY
    if mark := half["mark"]:
        rest = mark[1:] + "." * ("." in mark)
        am, pm = (half["gap"] + letter + rest for letter in ("AP" if mark[0].isupper() else "ap"))
        if "to " in text.lower() and early >= 11 * 3600:
            raise Declined(f"{text!r} may be before noon or before midnight")
        seconds = early + HALF_DAY * (mark[0] in "pP")
    else:
        am, pm = " am", " pm"
        hours = _PARTS_OF_DAY[(half["part"] or half["tonight"]).lower()]
        fitting = [s for s in (early, early + HALF_DAY) if s // 3600 in hours]
        if not fitting:
            raise Declined(f"{text!r} is not in that part of the day")
        seconds = fitting[0]
    padded = text.startswith("0")
    return clock._replace(seconds=seconds, marks=(am, pm), padded=padded, is_open=False)


def _near(named: int, at_twelve: Clock) -> Clock:
    return Clock((named + at_twelve.seconds - HALF_DAY) % DAY, marks=(" am", " pm"))


def _on_the_face(text: str, has_half: bool) -> Clock:
    if digits := _DIGITS.fullmatch(text) or _MILITARY.fullmatch(text):
        hour, minute, second = (int(digits[name] or 0) for name in ("hour", "minute", "second"))
        seconds = 3600 * hour + 60 * minute + second
        # 15.03 may be a date or a number, and 1930 a year.
        is_plain = digits["mark"] in (":", "h") or has_half or digits["unit"] or text[0] == "0"
        if seconds > DAY or not is_plain:
            raise Declined(f"{text!r} is not plainly a time of day")
        is_open = 1 <= hour <= 12 and text[0] != "0" and digits["mark"] == ":"
        padded = len(digits["hour"]) == 2
        return Clock(seconds % DAY, digits["mark"], None, padded, bool(digits["second"]), is_open)
    spoken = _SPOKEN.fullmatch(text)
    if not spoken or not (has_half or spoken[2] or text.endswith("clock")):
        raise Declined(f"{text!r} is not a time of day")
    hour, said = parse_count(spoken[3]), spoken[1]
    minutes = {"half": 30, "quarter": 15}.get(said) or parse_count(said) if said else 0
    # "9 to 5" is a span, and "half to" is not said.
    is_span = spoken[2] == "to" and (said == "half" or (re.match(r"\d+ to", text) and minutes < 13))
    if not 1 <= hour <= 12 or minutes > 30 or is_span:
        raise Declined(f"{text!r} is not plainly a time of day")
    if spoken[2] == "to":
        hour, minutes = hour - 1 or 12, 60 - minutes
    return Clock(3600 * hour + 60 * minutes, marks=("", ""), is_open=True)
