"""Values of one kind and form, and lists of them in a line."""

import datetime as dt
from collections.abc import Callable
from random import Random

from vsa_jax.recipes.pointing.fillers import vocabulary

Draw = Callable[[], str]
UNITS = {
    "mass": (("kg", "g"), ("lb", "kg"), ("oz", "g"), ("lbs", "oz"), ("kilograms", "grams")),
    "length": (("km", "miles"), ("m", "cm"), ("inches", "cm"), ("ft", "m"), ("feet", "metres")),
    "time": (("hours", "minutes"), ("days", "hours"), ("min", "seconds"), ("weeks", "days")),
    "other": (("L", "ml"), ("GB", "MB"), ("TB", "GB"), ("litres", "ml"), ("mph", "km/h")),
    "heat": (("°C", "°F"), ("°F", "°C")),
}
DATE_FORMS = ("{d} %B %Y", "%B {d}, %Y", "%Y-%m-%d", "{d} %b %Y", "%b {d} %Y", "%b {d}, %Y")


def whole(rng: Random) -> Draw:
    low, high = rng.choice(((1, 12), (1, 99), (40, 100), (10, 999), (100, 9999), (-40, 60)))
    return lambda: str(rng.randint(low, high))


def large(rng: Random) -> Draw:
    high, form = 10 ** rng.randint(4, 7), rng.choice(("{:,}", "{:,}", "{}"))
    return lambda: form.format(rng.randint(high // 20, high))


def decimal(rng: Random) -> Draw:
    high, places = rng.choice((1, 10, 10, 100, 500)), rng.choice(((1,), (2,), (1, 2), (1, 2, 3)))
    low = -high if rng.random() < 0.12 else 0
    return lambda: f"{rng.uniform(low, high):.{rng.choice(places)}f}"


def close(rng: Random) -> Draw:
    first = rng.choice(("", "", "", "", "-")) + str(rng.choice((0, rng.randint(1, 30))))
    return lambda: f"{first}.{rng.choice(('', '', '0'))}{rng.randint(1, rng.choice((9, 99, 999)))}"


def money(rng: Random) -> Draw:
    form = rng.choice(
        ("${}",) * 6 + ("£{}", "£{}", "€{}", "{} €", "{}", "{}", "{}", "₹{}", "{} USD")
    )
    high = rng.choice((10, 30, 100, 400, 3000))
    digits = rng.choice(("{:.2f}", "{:,.2f}", "{:,.2f}", "{:.0f}", "{:,.0f}"))
    return lambda: form.format(digits.format(rng.uniform(1, high)))


def fraction(rng: Random) -> Draw:
    def draw() -> str:
        below = rng.randint(2, rng.choice((9, 16, 40)))
        return f"{rng.randint(1, below - 1)}/{below}"

    return draw


def percent(rng: Random) -> Draw:
    places = rng.choice((0, 0, 1))
    return lambda: f"{rng.uniform(1, 99):.{places}f}%"


def proportion(rng: Random) -> Draw:
    kinds = (fraction(rng), lambda: f"{rng.random():.2f}", fraction(rng), percent(rng))
    return lambda: rng.choice(kinds)()


def quantity(rng: Random, kind: str | None = None, mixed: float = 0.2) -> Draw:
    pair = rng.choice(UNITS[kind or rng.choice(("mass", "length", "time", "other"))])
    units = list(pair) if rng.random() < mixed else [rng.choice(pair)]
    space = "" if max(map(len, units)) < 3 and rng.random() < 0.35 else " "
    size = rng.choice((9, 90, 900))
    return lambda: f"{round(rng.uniform(2, size), rng.choice((None, 1)))}{space}{rng.choice(units)}"


def date(rng: Random) -> Draw:
    form, span = rng.choice(DATE_FORMS), rng.choice((90, 700, 9000))
    first = dt.date(rng.choice((1975, 2004, 2019, 2023, 2024, 2025, 2026)), 1, 1)

    def draw() -> str:
        day = first + dt.timedelta(rng.randrange(span))
        return day.strftime(form.format(d=day.day))

    return draw


def number(rng: Random) -> Draw:
    return rng.choices((whole, decimal, large, close), (12, 5, 2, 1))[0](rng)


def amount(rng: Random) -> Draw:
    return rng.choices((number, money, quantity, percent), (14, 3, 2, 1))[0](rng)


def words(rng: Random) -> list[str]:
    pools = (vocabulary.WORDS, vocabulary.NAMES, vocabulary.PLACES, vocabulary.GOODS)
    pool = rng.choices(pools, (4, 2, 2, 1))[0]
    found = rng.sample(pool, length(rng, 40))
    return [own.title() for own in found] if rng.random() < 0.15 else found


def length(rng: Random, most: int, least: int = 3) -> int:
    """Mostly short, as training costs grow with the tokens."""
    return rng.randint(9, most) if rng.random() < 1 / 12 else rng.randint(least, max(8, least + 6))


def inline(rng: Random, texts: list[str], last: str = "and") -> str:
    joined = "".join(texts)
    forms = ["{}"] * 8 + ["joined"] * 4 + ["[{}]", "; "]
    if "," not in joined and " " not in joined:
        forms += [" ", " ", ",", rng.choice(("({})", "{{{}}}", " | "))]
    form = rng.choice(forms)
    if form == "joined":
        return f"{', '.join(texts[:-1])}{rng.choice(('', '', ','))} {last} {texts[-1]}"
    return form.format(", ".join(texts)) if "{}" in form else form.join(texts)


def bulleted(rng: Random, texts: list[str]) -> list[str]:
    mark = rng.choice(("", "", "", "- ", "- ", "- ", "* ", "• ", "{}. ", "{}. ", "{}) "))
    return [mark.format(n) + text for n, text in enumerate(texts, start=1)]
