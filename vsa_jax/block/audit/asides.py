"""Numbers that cannot bear on a date or a time, such as a room's. The lists are model-written."""

import re
from functools import cache

from vsa_jax.skills import family

# A count may multiply a span or a shift, but none of these.
POINTS_IN_TIME = ("weekday", "time_in_zone", "age_on", "age_now")
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d\d)?"
_OF_TIME = (
    r"(?:h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?|d|days?|nights?|wks?|weeks?|weekends?"
    r"|fortnights?|months?|yrs?|years?|decades?|centur\w+|times?|zones?|[ap]\.?m|o.?clock"
    r"|more|extra|full|whole|working|business|calendar|later|earlier|ahead|behind|past|before"
    r"|after|jan\w*|feb\w*|mar\w*|apr\w*|may|ju[nl]\w*|aug\w*|sep\w*|oct\w*|nov\w*|dec\w*"
    r"|\w+days?|bce?|ad|ce)\b"
)
_ENDS = rf"(?![\w%]|[-\u2013.,:/]\d|[ -]{_OF_TIME})"
LABEL = re.compile(
    r"\b(?:room|ward|gate|terminal|platform|bay|flat|apartment|seat|table|desk|floor|chapter"
    r"|episode|route|bus|flight|invoice|order|ticket|case|version|number|no\.) "
    rf"#?{_NUMBER}{_ENDS}",
    re.I,
)
PRICE = re.compile(rf"[$£€]{_NUMBER}{_ENDS}(?! ?/| (?:an?|per|each|every|\w+ly)\b)", re.I)
COUNTED = re.compile(rf"(?<![\w.,:/+-])\d{{1,3}}{_ENDS} [a-z]+s\b", re.I)
BIRTHDAY = re.compile(rf"\b(?:turns?|turned|turning) \d\d?{_ENDS}", re.I)


def without_asides(text: str, skill: str) -> str:
    """
    >>> without_asides("Gate 12, with 3 friends, 2 hours late", "weekday")
    ', with , 2 hours late'
    """
    for pattern in _asides().get(skill, ()):
        text = pattern.sub("", text)
    return text


@cache
def _asides() -> dict[str, tuple[re.Pattern[str], ...]]:
    # A price may be a term beside durations, as in a timesheet.
    names = (name for own in ("dates", "times") for name in family(own) if "duration" not in name)
    found: dict[str, tuple[re.Pattern[str], ...]] = dict.fromkeys(names, (LABEL, PRICE))
    found |= dict.fromkeys(POINTS_IN_TIME, (LABEL, PRICE, COUNTED))
    return found | {"weekday": (*found["weekday"], BIRTHDAY)}
