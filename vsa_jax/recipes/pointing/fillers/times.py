"""Times of day, durations and time zones. The word lists are model-written."""

import datetime as dt
from collections.abc import Callable
from random import Random

from vsa_jax.recipes.pointing.fillers import dates
from vsa_jax.skills.operands.number_words import SMALL
from vsa_jax.text.templates import Fillers

CLOCKS = (
    *["{HH}:{MM}"] * 9,
    *["{h}:{MM} {AM}", "{h}:{MM} {am}", "{h}:{MM}{am}"] * 4,
    *["{h}:{MM} {a_m}", "{h}:{MM}{AM}", "{h}.{MM}{am}", "{H}:{MM}", "{h}:{MM}", "{hh}:{MM} {AM}"],
    *["{HH}:{MM}:{SS}", "{HH}h{MM}", *["{h}:{MM} {part}"] * 3],
)
ON_THE_HOUR = ("{h}{am}", "{h} {am}", "{h} {AM}", "{h}{am}", "{h} {a_m}", "{h} {part}")
SPOKEN = (
    *("noon", "midnight", "midday", "12 noon", "half past {h}", "quarter to {h}", "{h} o'clock"),
    *("half past {word} {part}", "quarter past {word} {part}", "ten past {word} {part}"),
    *("five to {word}", "{word} o'clock {part}", "half past midnight", "twenty past {word}"),
)
LENGTHS = (
    *["{0} hours {1} minutes", "{0} hours and {1} minutes", "{0}h {1}m"] * 3,
    *["{0} hr {1} min", "{0} hrs {1} mins", "{0}h{1}m", "{0} h {1} min", "{0}h {1}min"],
    *["{0}hr {1}min", "{0} hours {1} mins", "{0}hrs {1}mins"],
)
SHORT_LENGTHS = ("{0} minutes {1} seconds", "{0} min {1} sec", "{0}m {1}s", "{0} min {1} s")
WITH_COLONS = ("{0}:{1:02}", "{0}:{1:02}", "{0}:{1:02}", "{0:02}:{1:02}", "{0}:{1:02}:{2:02}")
WORDS = {
    "event": "{the|the|our|my} {meeting|film|lecture|match|shift|exam|concert|class|webinar|play|"
    "rehearsal|workshop|call|session|tour|ceremony|game|interview|backup|lesson|party|race|show|"
    "appointment|stream|service|seminar|standup|demo|raid|broadcast|keynote|auction|practice}",
    "ride": "{the|the|our|my} {train|bus|ferry|coach|flight|tram|shuttle|taxi|boat|night bus}",
    "dish": "the {bread|turkey|stew|cake|lasagne|brisket|dough|casserole|chicken|ham|pie|rice}",
    "job": "{the|my} {download|wash|render|print job|dishwasher|update|scan|export|timer|charge}",
    "piece": "legs,tracks,episodes,shifts,laps,videos,sessions,calls,stages,runs,lessons,clips,"
    "flights,chapters,rides,tasks,recordings,walks",
    "doing": "worked,studied,drove,walked,cycled,slept,practised,revised,trained,read,coded,hiked",
    "clock_unit": "minutes,minutes,minutes,hours,hours,hours,hours and minutes,seconds,mins",
    "city": "London,New York,Tokyo,Paris,Sydney,Los Angeles,Chicago,Berlin,Singapore,Dubai,Mumbai,"
    "Toronto,Hong Kong,San Francisco,Madrid,Rome,Seoul,Beijing,Shanghai,Delhi,Moscow,Cairo,Lagos,"
    "Nairobi,Johannesburg,São Paulo,Sao Paulo,Mexico City,Buenos Aires,Denver,Seattle,Vancouver,"
    "Auckland,Melbourne,Perth,Bangkok,Jakarta,Manila,Istanbul,Amsterdam,Lisbon,Dublin,Athens,"
    "Stockholm,Warsaw,Zurich,Vienna,Helsinki,Honolulu,Phoenix,Boston,Miami,Houston,Lima,Bogota,"
    "Karachi,Kathmandu,Dhaka,Tehran,Riyadh,Cape Town,Kuala Lumpur,Taipei,Adelaide,Brisbane,Oslo,"
    "Prague,Reykjavik,Anchorage,NYC,LA,Bangalore,Munich,India,Japan,Germany,France,Italy,Kenya,"
    "New Zealand,South Africa,Ireland,Poland,China,Thailand,Nigeria,Hawaii,California,Montreal,"
    "Glasgow,Edinburgh,Manchester,Calgary,Halifax,Dallas,Atlanta,Las Vegas,San Diego,Hanoi,Doha,"
    "Barcelona,Milan,Geneva,Brussels,Copenhagen,Budapest,Kyiv,Accra,Casablanca,Tel Aviv,Colombo,"
    "Santiago,Caracas,Havana,Winnipeg,Wellington,Osaka,Chennai,Lahore,Baghdad,Tashkent,Belgrade",
    "located": "Phoenix; Arizona,Melbourne; Australia,Paris; France,Toronto; Canada,Lima; Peru,"
    "Manchester; England,Austin; Texas,Denver; Colorado,Perth; Australia,Lagos; Nigeria,"
    "Seattle; Washington,Miami; Florida,Osaka; Japan,Dublin; Ireland,Mumbai; India",
    "spelt_zone": "{British Summer|Greenwich Mean|Eastern Standard|Pacific Daylight|India Standard|"
    "Eastern Daylight|Pacific Standard|Coordinated Universal} Time",
    "code_zone": "UTC,UTC,UTC,UTC,GMT,GMT,ET,PT,CT,EST,PST,EDT,PDT,CET,CEST,JST,BST,AEST,KST,SGT,"
    "MST,HKT,{UTC|GMT}{+|-}{1|2|3|4|5|7|8|9|10|03:00|5:30},Europe/{London|Paris|Berlin|Madrid|"
    "Rome|Kyiv},America/{New_York|Chicago|Los_Angeles|Denver|Sao_Paulo|Toronto},Asia/{Tokyo|"
    "Kolkata|Dubai|Shanghai|Seoul|Singapore},Australia/Sydney,Pacific/Auckland,Africa/Cairo",
    "region": "Eastern,Pacific,Central,Mountain,UK,Central European,US Eastern,Japan Standard",
    **{name: dates.WORDS[name] for name in ("name", "kin", "aside", "code", "language", "now")},
}


def on_clock(minutes: int, form: str, rng: Random) -> str:
    hour, minute = divmod(minutes % 1440, 60)
    half, h = "ap"[hour >= 12], hour % 12 or 12
    parts = ["at night"] + ["in the morning"] * 11 + ["in the afternoon"] * 6
    part = (parts + ["in the evening"] * 3 + ["at night"] * 3)[hour]
    if hour and rng.random() < 0.4:
        part = part.replace("in the", rng.choice(("this", "that"))).replace("at night", "tonight")
    marks = {"am": f"{half}m", "AM": f"{half.upper()}M", "a_m": f"{half}.m.", "part": part}
    hours = {"H": hour, "HH": f"{hour:02}", "h": h, "hh": f"{h:02}", "word": SMALL[h]}
    return form.format(MM=f"{minute:02}", SS=f"{rng.randrange(60):02}", **hours, **marks)


def fillers(rng: Random) -> Fillers:
    start, clock = rng.randrange(300, 1500), rng.choice(CLOCKS)
    step, hours_form = rng.choice((1, 5, 5, 15)), rng.choice(LENGTHS)
    parts_form = rng.choice(
        (hours_form,) * 4 + (rng.choice(SHORT_LENGTHS), rng.choice(WITH_COLONS))
    )
    marked = rng.choice(("{h}:{MM} {AM}", "{h}:{MM} {am}", "{h}:{MM}{am}"))
    words = dates.worded(WORDS, rng)

    def time(least: int, most: int) -> Callable[[], str]:
        def write() -> str:
            minutes, chance = (start + rng.randint(least, most)) // step * step, rng.random()
            if "{h}" in clock and chance < 0.25:
                return on_clock(minutes, rng.choice(ON_THE_HOUR if chance > 0.06 else SPOKEN), rng)
            return on_clock(minutes, clock, rng)

        return write

    def in_parts(form: str, least: int = 1, most: int = 9) -> str:
        first = rng.randint(least, most)
        text = form.format(first, rng.randrange(max(step, 2), 60, step), rng.randrange(60))
        return text.replace("s ", " ", 1) if first == 1 and "s " in text[:10] else text

    def minutes() -> str:
        count = rng.randrange(5, rng.choice((60, 60, 150, 600)), step)
        return f"{count}{rng.choice((' minutes', ' minutes', ' minutes', ' min', ' mins', 'min'))}"

    def hours() -> str:
        count = rng.randint(1, rng.choice((6, 12, 12, 60)))
        halves = (f"{count}.5 hours", f"{count} and a half hours", f"{count}.25 hours")
        mixed = f"{SMALL[count % 8 + 2]} and a {rng.choice(('half', 'quarter'))} hours"
        spoken = ("half an hour", "an hour and a half", "a quarter of an hour", f"{count}h", mixed)
        whole = dates.counted(count, rng.choice(("hour", "hour", "hour", "hr")), rng)
        return rng.choice((whole, whole, whole, rng.choice(halves), rng.choice(spoken)))

    def length() -> str:
        return rng.choice((minutes, hours, lambda: in_parts(hours_form)))()

    def term() -> str:
        is_simple = parts_form == hours_form and rng.random() < 0.25
        return minutes() if is_simple else in_parts(parts_form)

    def joined(separator: str, last: str, sizes: tuple[int, ...]) -> str:
        terms = [in_parts(parts_form), *(term() for _ in range(rng.choice(sizes) - 1))]
        rng.shuffle(terms)
        return separator.join(terms[:-1]) + last + terms[-1]

    def added() -> str:
        sign = rng.choice((" + ", " + ", " + ", " + ", "+", " plus ", " plus "))
        return joined(sign, sign, (2, 2, 2, 3, 3, 4))

    def zone() -> str:
        kinds = {"city": 9, "code_zone": 7, "region": 3, "located": 1, "spelt_zone": 0.5}
        return words[rng.choices([*kinds], [*kinds.values()])[0]]().replace(";", ",")

    day = dt.date(2021, 1, 1) + dt.timedelta(rng.randrange(3000))
    return words | {
        "time": time(0, 0),
        "later": time(20, 700),
        "morning": lambda: on_clock(rng.randrange(60, 700, step), clock, rng),
        "forenoon": lambda: on_clock(rng.randrange(420, 720, step), marked, rng),
        "afternoon": lambda: on_clock(rng.randrange(720, 1140, step), marked, rng),
        "length": length,
        "hours": hours,
        "minutes": minutes,
        "long": lambda: (
            f"{rng.randint(2, 9)}-hour" if rng.random() < 0.5 else f"{rng.randint(10, 99)}-minute"
        ),
        "parts": lambda: in_parts(parts_form),
        "longer": lambda: in_parts(parts_form, 10, 45),
        "term": term,
        "added": added,
        "compact": lambda: f"{rng.randint(1, 9)}h{rng.randrange(5, 60, 5):02}",
        "long_compact": lambda: f"{rng.randint(10, 40)}h{rng.randrange(5, 60, 5):02}",
        "compact_sum": lambda: " + ".join(
            f"{rng.randint(1, 9)}h{rng.randrange(5, 60, 5):02}"
            for _ in range(rng.choice((2, 2, 3)))
        ),
        "listed": lambda: joined(
            ", ", rng.choice((" and ", " and ", ", and ", ", ")), (2, 2, 3, 3, 4, 6)
        ),
        "lines": lambda: joined("\n", "\n", (3, 4, 5, 7)),
        "count": lambda: str(rng.randint(2, 15)),
        "zone": zone,
        "date": lambda: dates.in_form(day, rng.choice(dates.FORMS)),
        "wd": lambda: rng.choice(dates.WEEKDAYS),
    }
