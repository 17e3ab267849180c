"""Time zones by their name, abbreviation, offset, city or country."""

import datetime as dt
import re
import unicodedata
from collections import defaultdict
from functools import cache
from importlib.resources import files
from typing import NamedTuple
from zoneinfo import ZoneInfo

from vsa_jax.symbolic.rules import Declined

LONGEST = 50
AMBIGUOUS = {"ist", "cst", "ast", "gst", "sst", "amt", "bt", "wst"}
# Hours from UTC, and where the abbreviation is used for only a part of the year.
ABBREVIATIONS = {
    **dict.fromkeys(["utc", "gmt", "zulu", "coordinated universal", "greenwich mean"], (0, "")),
    **dict.fromkeys(["est", "eastern standard"], (-5, "America/New_York")),
    **dict.fromkeys(["edt", "eastern daylight"], (-4, "America/New_York")),
    **dict.fromkeys(["cdt", "central daylight"], (-5, "America/Chicago")),
    **dict.fromkeys(["mst", "mountain standard"], (-7, "America/Denver")),
    **dict.fromkeys(["mdt", "mountain daylight"], (-6, "America/Denver")),
    **dict.fromkeys(["pst", "pacific standard"], (-8, "America/Los_Angeles")),
    **dict.fromkeys(["pdt", "pacific daylight"], (-7, "America/Los_Angeles")),
    **dict.fromkeys(["bst", "british summer"], (1, "Europe/London")),
    **dict.fromkeys(["jst", "japan standard", "kst", "korea standard"], (9, "")),
    **dict.fromkeys(["hkt", "sgt", "awst", "china standard"], (8, "")),
    **dict.fromkeys(["india standard", "indian standard"], (5.5, "")),
    **dict.fromkeys(["msk", "eat"], (3, "")),
    "central standard": (-6, "America/Chicago"),
    "cet": (1, "Europe/Paris"),
    "cest": (2, "Europe/Paris"),
    "eet": (2, "Europe/Athens"),
    "eest": (3, "Europe/Athens"),
    "aest": (10, "Australia/Sydney"),
    "aedt": (11, "Australia/Sydney"),
    "nzst": (12, "Pacific/Auckland"),
    "nzdt": (13, "Pacific/Auckland"),
    "hst": (-10, ""),
    "sast": (2, ""),
    "wat": (1, ""),
}
# Names that the time zone database lacks.
ALSO_CALLED = {
    "America/New_York": "et,eastern,us eastern,nyc,ny,new york city,boston,miami,atlanta,"
    "philadelphia,washington dc,washington d.c,orlando,pittsburgh",
    "America/Toronto": "montreal,ottawa",
    "America/Chicago": "ct,central,us central,dallas,houston,austin,minneapolis,new orleans",
    "America/Denver": "mt,mountain,us mountain,salt lake city",
    "America/Edmonton": "calgary",
    "America/Los_Angeles": "pt,pacific,us pacific,la,san francisco,sf,seattle,san diego,"
    "las vegas,vegas,california",
    "Pacific/Honolulu": "hawaii",
    "America/Sao_Paulo": "rio de janeiro,rio,brasilia",
    "Europe/London": "uk,united kingdom,england,scotland,edinburgh,glasgow,manchester,cardiff",
    "Europe/Paris": "central european,lyon,marseille",
    "Europe/Berlin": "germany,munich,frankfurt,hamburg,cologne",
    "Europe/Madrid": "barcelona,seville",
    "Europe/Rome": "milan,florence,turin",
    "Europe/Zurich": "geneva,bern,basel",
    "Europe/Warsaw": "krakow",
    "Europe/Lisbon": "porto",
    "Europe/Kyiv": "kiev",
    "Europe/Istanbul": "ankara",
    "Africa/Johannesburg": "cape town,durban,pretoria",
    "Asia/Jerusalem": "tel aviv",
    "Asia/Dubai": "abu dhabi,uae",
    "Asia/Qatar": "doha",
    "Asia/Karachi": "islamabad,lahore",
    "Asia/Kolkata": "delhi,new delhi,mumbai,bangalore,bengaluru,chennai,hyderabad,pune,calcutta",
    "Asia/Ho_Chi_Minh": "ho chi minh city,hanoi,saigon",
    "Asia/Shanghai": "china,beijing,shenzhen,guangzhou",
    "Asia/Seoul": "south korea,busan",
    "Asia/Tokyo": "osaka,kyoto",
    "Australia/Sydney": "canberra",
    "Pacific/Auckland": "new zealand,wellington,christchurch",
}
# States and provinces, by a zone that they hold. They only confirm a city, as some hold two.
REGIONS = {
    "America/New_York": "florida,georgia,massachusetts,pennsylvania,dc",
    "America/Toronto": "ontario,quebec",
    "America/Chicago": "illinois,texas,minnesota,louisiana",
    "America/Denver": "colorado,utah",
    "America/Detroit": "michigan",
    "America/Phoenix": "arizona",
    "America/Edmonton": "alberta",
    "America/Vancouver": "british columbia",
    "America/Los_Angeles": "washington,nevada",
    "America/Anchorage": "alaska",
    "Australia/Sydney": "new south wales",
    "Australia/Melbourne": "victoria",
    "Australia/Brisbane": "queensland",
    "Australia/Perth": "western australia",
}
# Names in the database that also belong to a well-known place in another zone, or to no place.
SHARED = {
    *("georgia", "cordoba", "san juan", "san luis", "la rioja", "merida", "norfolk", "jersey"),
    *("stanley", "christmas", "easter", "midway", "wake", "chatham", "dawson", "creston"),
}


class Zone(NamedTuple):
    rules: dt.tzinfo
    home: dt.tzinfo | None = None
    """For an abbreviation such as EST: a zone that has this offset in its season."""


def parse_zone(text: str) -> Zone:
    name = _key(text[: LONGEST + 1].replace("\u2212", "-"))
    name = re.sub(r"^the | (?:local )?time(?: ?zone)?$", "", name)
    if name in AMBIGUOUS or name in SHARED:
        raise Declined(f"{text!r} is the name of more than one time zone")
    if offset := re.fullmatch(r"(?:utc|gmt) ?([+-]) ?(0?\d|1[0-4])(?::?(00|30|45))?", name):
        size = dt.timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return Zone(dt.timezone(size if offset[1] == "+" else -size))
    if name in ABBREVIATIONS:
        hours, home = ABBREVIATIONS[name]
        return Zone(dt.timezone(dt.timedelta(hours=hours)), _rules(home) if home else None)
    city, _, region = name.partition(", ")
    zone = _places().get(city)
    if not zone or (region and not _lies_in(zone, region)):
        raise Declined(f"{text!r} is not a known time zone")
    return Zone(_rules(zone))


def _lies_in(zone: str, region: str) -> bool:
    holders = _places().get(region), *_countries().get(region, ())
    return zone in holders or region in REGIONS.get(zone, "").split(",")


@cache
def _countries() -> dict[str, list[str]]:
    """Each one's zones, by its name."""
    by_code = defaultdict(list)
    for code, _, zone, *_ in _table("zone.tab"):
        by_code[code].append(zone)
    named = {_key(name): by_code[code] for code, name in _table("iso3166.tab")}
    return named | dict.fromkeys(("us", "usa"), by_code["US"])


@cache
def _places() -> dict[str, str]:
    zones = [zone for found in _countries().values() for zone in found]
    # Zones of three parts are mostly small towns, whose names recur.
    cities = [z for z in zones if re.fullmatch(r"(?!Antarctica)\w+/[^/]+|.*(Aires|apolis)", z)]
    return {
        **{_key(zone): zone for zone in zones},
        **{_key(zone.rpartition("/")[2]): zone for zone in cities},
        **{name: found[0] for name, found in _countries().items() if len(found) == 1},
        **{name: zone for zone, names in ALSO_CALLED.items() for name in names.split(",")},
    }


@cache
def _rules(zone: str) -> ZoneInfo:
    # The system's own copy may be older than the package.
    with files("tzdata").joinpath("zoneinfo", *zone.split("/")).open("rb") as file:
        return ZoneInfo.from_file(file, zone)


def _table(name: str) -> list[list[str]]:
    lines = files("tzdata").joinpath("zoneinfo", name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def _key(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFD", name) if not unicodedata.combining(c))
    return " ".join("".join(letters).lower().replace("_", " ").split()).rstrip(".")
