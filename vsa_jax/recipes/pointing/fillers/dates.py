"""Dates, periods and the things that they belong to. The word lists are model-written."""

import datetime as dt
from collections.abc import Callable
from random import Random

from vsa_jax.skills.operands.dates import FEASTS, MONTHS, WEEKDAYS, ordinal_suffix
from vsa_jax.text.templates import Fillers, expand

# A form is listed as often as it should be drawn.
FORMS = (
    *["{d} {Month} {y}", "{Month} {d}, {y}"] * 6,
    *["{y}-{mm}-{dd}"] * 5,
    *["{d} {Mon} {y}", "{Mon} {d}, {y}", "{dth} {Month} {y}", "{Month} {dth}, {y}"] * 2,
    *["{mm}/{dd}/{y}", "{dd}/{mm}/{y}", "{Month} {d} {y}", "{Mon} {d} {y}"] * 2,
    *["{m}/{d}/{y}", "{d}/{m}/{y}", "{dd}.{mm}.{y}", "{dd}-{mm}-{y}", "{y}/{mm}/{dd}"],
    *["the {dth} of {Month} {y}", "{dth} of {Month}, {y}", "{Month} {dth} {y}", "{dd}-{Mon}-{y}"],
    *["{Day}, {Month} {d}, {y}", "{Day} {d} {Month} {y}", "{Day}, {d} {Month} {y}"],
    *["{Dy} {d} {Mon} {y}", "{Mon}. {d}, {y}", "{dd} {Mon} {y}", "{Mon} {dth}, {y}"],
    *["{d} {Month}, {y}", "{Day}, {y}-{mm}-{dd}", "{Dy}, {Mon} {d}, {y}", "{dth} {Mon} {y}"],
    "the {nth} of {Month} {y}",
)
YEARLESS = (
    *["{d} {Month}", "{Month} {d}", "{Month} {dth}"] * 2,
    *["{dth} {Month}", "{Mon} {d}", "{d} {Mon}", "the {dth} of {Month}", "{Day} {d} {Month}"],
)
SMALL = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"
ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
WORDS = {
    "name": "Amara,Ben,Carlos,Dmitri,Elena,Farid,Grace,Hiro,Ines,Jamal,Kate,Liam,Mei,Noor,Omar,"
    "Priya,Quinn,Rosa,Sam,Tariq,Uma,Victor,Wanda,Yusuf,Zoe,Anna,Tom,Lucy,Marek,Sofia,Jo,Ravi",
    "kin": "my {mother|father|son|daughter|sister|brother|aunt|uncle|niece|nephew|cousin|wife|"
    "husband|partner|grandma|grandad|friend|neighbour|boss|colleague|mum|mom|dad|flatmate|coach}",
    "person": "a {woman|man|person|child|student|patient|client|player|pupil|writer|customer},"
    "someone,the {applicant|employee|candidate|author|tenant|defendant|member|painter}",
    "event": "{the|the|our|my} {wedding|conference|exam|launch|audit|festival|trip|concert|"
    "interview|hearing|reunion|inspection|graduation|election|surgery|move|marathon|workshop|"
    "deadline|recital|fundraiser|release|appointment|final|open day|premiere|handover|party|"
    "retreat|review|auction|ceremony|board meeting|driving test|trade fair|viva|checkup|demo}",
    "term": "{the|the|our|my} {lease|project|course|contract|internship|renovation|tour|trial|"
    "subscription|season|semester|campaign|probation|sabbatical|loan|study|exhibition|strike|"
    "placement|treatment|rental|voyage|programme|secondment|build|holiday|leave|membership|sale}",
    "paper": "{the|the|our|my|this} {invoice|permit|visa|licence|quote|voucher|prescription|policy|"
    "certificate|ticket|offer|warranty|notice|gift card|pass|bill|token|fine|order|application}",
    "did": "I {moved here|joined the gym|started this job|got married|bought the flat|"
    "gave up sugar|planted the tree|adopted the cat|began running|last saw the dentist},"
    "we {opened the shop|met|launched the site|signed|had the last outage|got the keys}",
    "aside": "{There are|We have|We expect} {n} {guests|people|students|staff|entries}.,"
    "It {costs|came to} ${n}.,{Room|Ticket|Order|Case|Flat} {n}.,I have {n} {emails|things} to "
    "{get through|deal with}.,My calendar is {down|useless}.,I keep {losing count|miscounting}.",
    "holiday": "Easter,Thanksgiving,Diwali,Ramadan,Passover,Lunar New Year,Labor Day,Eid,"
    "Mother's Day,Good Friday,the summer solstice,the next full moon,Hanukkah,payday,half term",
    "calendar": "Julian,Hebrew,Islamic,Persian,Chinese,Ethiopian,Mayan,lunar,Coptic,fiscal",
    "code": "Python,Excel,SQL,JavaScript,Java,Google Sheets,pandas,bash,R,C#,Go,PHP",
    "language": "French,German,Spanish,Italian,Japanese,Polish,Dutch,Arabic,Portuguese,Hindi",
    "days": "days,days,days,days,days,calendar days",
    "span": "days,days,days,days,days,weeks,weeks,months,months,years,{full|whole|complete} "
    "{weeks|months|years},calendar days,weeks and days,months and days,years and months",
    "work": "working days,working days,business days,business days,weekdays,workdays,work days",
    "dow": "day of the week,day of the week,day of the week,weekday,weekday,day of week",
    "near": "tomorrow,tomorrow,yesterday,yesterday,the day after tomorrow,the day before yesterday",
    "now": "Today is,Today is,Today's date is,It's,The date today is,Today:,It is now,Today's,"
    "{Assume|Suppose|Say} today is,The current date is,Current date:",
    "plain": ",,,,, {Ignore|Forget about|Don't worry about} {public |bank |}holidays.,"
    " Weekends don't count., {Monday to Friday|Mon-Fri} only., {Assume|There are} no holidays.",
}


def worded(words: dict[str, str], rng: Random) -> dict[str, Callable[[], str]]:
    """A filler for each list of templates, and `n` for a number that does not matter."""
    number = {"n": lambda: str(rng.randint(2, rng.choice((12, 60, 400))))}

    def filler(options: str) -> Callable[[], str]:
        return lambda: expand(rng.choice(options.split(",")), rng, number)

    return number | {name: filler(options) for name, options in words.items()}


def counted(count: int, unit: str, rng: Random) -> str:
    """`unit` is singular."""
    if count == 1:
        return f"{rng.choice(('1', 'one', 'an' if unit[0] == 'h' else 'a'))} {unit}"
    if count <= 15 and rng.random() < 0.2:
        return f"{SMALL.split()[count - 1]} {unit}s"
    return f"{count:,} {unit}s" if rng.random() < 0.3 else f"{count} {unit}s"


def in_form(day: dt.date, form: str) -> str:
    month, weekday = MONTHS[day.month - 1], WEEKDAYS[day.weekday()]
    if "{Mon" not in form and form.endswith("{y}") and day.day <= 12:
        day = day.replace(day=day.day + 12)  # or the order would be open
    numbers = {"d": day.day, "dd": f"{day.day:02}", "m": day.month, "mm": f"{day.month:02}"}
    names = {"Month": month, "Mon": month[:3], "Day": weekday, "Dy": weekday[:3]}
    dth = f"{day.day}{ordinal_suffix(day.day)}"
    nth = dict(enumerate(ORDINALS.split(), 1)).get(day.day, dth)
    return form.format(y=day.year, dth=dth, nth=nth, **numbers, **names)


def some_day(rng: Random) -> dt.date:
    first, last = rng.choice(((2020, 2031), (2020, 2031), (1990, 2040), (1900, 2100), (1700, 2030)))
    return dt.date(rng.randint(first, last), 1, 1) + dt.timedelta(rng.randrange(365))


def fillers(rng: Random) -> Fillers:
    day, form, short = some_day(rng), rng.choice(FORMS), rng.choice(YEARLESS)
    loose = short if rng.random() < 0.12 else form
    month = rng.choice(("{Month} {y}", "{Month} {y}", "{Mon} {y}", "{Month} of {y}", "{Month}"))
    words = worded(WORDS, rng)

    def shifted(*spans: int, form: str = form) -> Callable[[], str]:
        def write() -> str:
            span = rng.choice(spans)
            days = rng.randint(*sorted((span // 20, span)))
            own = rng.choice(FORMS) if form in FORMS and rng.random() < 0.06 else form
            return in_form(day + dt.timedelta(days), own)

        return write

    def amount(unit: str, *most: int) -> str:
        return counted(rng.randint(1, rng.choice(most)), unit, rng)

    def in_days() -> str:
        if rng.random() < 0.06:
            return rng.choice(("a fortnight", "ninety days", "thirty days", "48 hours", "180 days"))
        if rng.random() < 0.3:
            return amount(rng.choice(("week", "week", "week", "wk")), 8, 12, 60)
        return amount(rng.choice(["day"] * 12 + ["calendar day"]), 15, 60, 120, 400, 2000)

    def in_years() -> str:
        if rng.random() < 0.06:
            return rng.choice(("a decade", "two decades", "a century", "half a century"))
        return amount(rng.choice(("year", "year", "year", "year", "yr")), 10, 40, 120)

    def in_months() -> str:
        if rng.random() < 0.08:
            return rng.choice(("a year and a half", "half a year", "eighteen months", "2.5 years"))
        return amount("month", 12, 12, 30, 60)

    def in_parts() -> str:
        units = rng.choice(("year month", "month day", "week day", "year month day", "month week"))
        *first, last = (amount(unit, 6, 11) for unit in units.split())
        return rng.choice((f"{', '.join(first)} and {last}", " ".join([*first, last])))

    def in_working_days() -> str:
        return amount(words["work"]()[:-1], 10, 20, 30, 90)

    def period() -> str:
        kinds = (in_days, in_months, in_years, in_parts, in_working_days)
        return rng.choices(kinds, (10, 4, 2, 3, 4))[0]()

    def bound(weeks: int) -> str:
        """Mostly at a weekend, where it does not matter whether the day counts."""
        offset = rng.randrange(7) if rng.random() < 0.25 else rng.choice((5, 6))
        return in_form(day + dt.timedelta(7 * weeks + offset - day.weekday()), form)

    def feast() -> str:
        return rng.choice(list(FEASTS)).title().replace("'S", "'s")

    return words | {
        "date": lambda: in_form(day, loose),
        "later": shifted(30, 120, 300, *[1500, 9000] * (loose == form), form=loose),
        "soon": shifted(20, 40, 100, 300, form=loose),
        "full": lambda: in_form(day, form),
        "ahead": shifted(40, 150, 400, 900),
        "past": shifted(-60, -400, -3000),
        "born": shifted(-7000, -20_000, -34_000),
        "other": lambda: in_form(some_day(rng), form),
        "short": shifted(150, form=short),
        "bound": lambda: bound(0),
        "next_bound": lambda: bound(rng.randint(1, 30)),
        "feast": feast,
        "feast_of_year": lambda: f"{feast()} {day.year}",
        "february": lambda: f"{rng.choice(('February', 'Feb'))} {day.year}",
        "month": lambda: in_form(day, month),
        "later_month": shifted(300, 2000, form=month),
        "month_name": lambda: rng.choice(MONTHS),
        "year": lambda: str(rng.choice([day.year] * 5 + [rng.randrange(1600, 2900, 100)])),
        "earlier_year": lambda: str(day.year - rng.randint(2, 100)),
        "wd": lambda: rng.choice(WEEKDAYS),
        "period": period,
        "in_days": in_days,
        "in_months": in_months,
        "in_years": in_years,
        "in_work": in_working_days,
        "long": lambda: (
            f"{rng.randint(2, 90)}{rng.choice('-- ')}{rng.choice(('day', 'week', 'month'))}"
        ),
    }
