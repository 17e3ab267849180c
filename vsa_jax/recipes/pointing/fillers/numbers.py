"""Numbers, money and percentages in the forms that people type, for several families."""

from collections.abc import Mapping
from decimal import Decimal
from functools import partial
from random import Random

from vsa_jax.recipes.pointing.phrasing import with_marks
from vsa_jax.skills.operands.number_words import SMALL, TENS
from vsa_jax.text.templates import Fillers

_THINGS = (
    "jacket, laptop, sofa, bike, ticket, phone, dress, kettle, desk, camera, mattress, lamp, "
    "printer, coat, watch, tent, guitar, fridge, monitor, rug, drill, backpack, course, stroller, "
    "repair, subscription, hotel room, meal, haircut, blender, helmet, bookcase, tablet, heater"
)
_GOODS = (
    "flour, sugar, rice, sand, paint, soil, coffee, cement, oil, juice, gravel, butter, resin, "
    "fabric, feed, clay, syrup, compost, stock, wax, salt, cheese, glue, dough, fertiliser, milk"
)
_COUNTED = (
    "eggs, chairs, guests, books, students, tiles, stickers, cookies, bolts, cards, apples, "
    "photos, pens, bricks, seedlings, tickets, parcels, bottles, players, pages, marbles, mugs"
)
_NAMES = (
    "Maya, Tom, Priya, Luis, Ana, Ken, Omar, Sofia, Jake, Mei, Noor, Ella, Ivan, Zoe, Raj, Ben, "
    "my sister, my boss, our teacher, a friend, my landlord, the client, my son, a colleague"
)
_ASIDES = (
    "{I'm|We're|Currently} {doing|sorting out|working on|finishing|checking|halfway through|stuck "
    "on} {my homework|the budget|a quote|an order|a recipe|the accounts|a lab report|a worksheet|"
    "the shed|a spreadsheet|the packing|an invoice|a revision sheet|our renovation|the stock take|"
    "a sewing project|my training log|the garden plan|a shipping form|some slides}{.|.|,| -|!}",
    "My {calculator|phone|brain|spreadsheet|scale|app} {is dead|has given up|is fried|is in the "
    "car|keeps crashing|is no help today}{.|,|!}",
    "{This is for|It's for|Need this for|Asking for} {work|class|a customer|my dad|the club|a "
    "report|tomorrow|the wedding|a listing|the vet|our trip|the bakery|a quiz|the workshop}{.|,|:}",
    "{Question|Problem|Exercise|Part|Task|Item} {small}{.|:|)}",
    "{I have|I've got|There's} a {meeting|class|call|delivery|test} in {small} {minutes|days}.",
    "{I'm on|We are on|This is from} {page|chapter|sheet|week|row} {small}{.|,}",
    "{name} {asked me this|wants to know|and I disagree|needs the figure|left me a note}{.|:|,}",
    "{I always|I often|I sometimes|I usually} {mix these up|get this wrong|second-guess this|"
    "do this on paper}{.|,}",
    "{Just got back from|Heading to|Standing in|I'm at} the {shop|gym|market|site|office|lab|"
    "hardware store|post office|airport|bank}{.|,| and}",
)
_CLOSERS = (
    "{It's|This is|That's} for {a label|my records|the order form|a recipe|the report|a bet}.",
    "{I need|Need} it {by|before} {noon|Friday|tonight|the shop shuts|class}.",
    "{Just the number|Only the result|No working needed|Number only} {please|is fine|will do}.",
    "{name} is waiting{| on me| for it}.",
    "I {don't trust|can't find|left} my {maths|calculator|notes}.",
    "{Want|Trying} to get {it|this} right{| this time| first go}.",
)


def words(n: int) -> str:
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if n >= size:
            rest = n % size
            after = f" {'and ' * (rest < 100 and rest % 2)}{words(rest)}" if rest else ""
            return f"{words(n // size)} {name}{after}"
    return SMALL[n] if n < 20 else TENS[n // 10 - 2] + (f"-{SMALL[n % 10]}" if n % 10 else "")


def whole(rng: Random, most_digits: int = 4) -> str:
    n = rng.randint(2, 10 ** rng.randint(1, most_digits))
    n = round(n, -1) if n > 50 and rng.random() < 0.4 else n
    return f"{n:,}" if rng.random() < 0.5 else str(n)


def decimal(rng: Random, most_places: int = 2, most_digits: int = 3) -> str:
    places = "".join(rng.choices("0123456789", k=rng.randrange(most_places)))
    first = rng.randrange(10 ** rng.randint(1, most_digits))
    return f"{first:{rng.choice(('', ','))}}.{places}{rng.randint(1, 9)}"


def plain(rng: Random) -> str:
    return whole(rng, 5) if rng.random() < 0.65 else decimal(rng)


def mixed(rng: Random) -> str:
    part = rng.choice(("1/2", "1/4", "3/4", "1/3", "2/3", "3/8", "5/8", "7/16"))
    n, sign = rng.randint(1, 12), rng.choice("½¼¾⅓⅔⅛")
    halves = f"{rng.choice((n, words(n)))} and a {rng.choice(('half', 'quarter'))}"
    return rng.choice((f"{n} {part}", f"{n} and {part}", f"{n}-{part}", f"{n}{sign}", sign, halves))


def unusual(rng: Random, form: int) -> str:
    n, cents = rng.randint(1, 10 ** rng.randint(1, 4)), f"{rng.randrange(100):02}"
    few = rng.choice((str(rng.randint(1, 90)), decimal(rng, 1, 1)))
    power = str(rng.choice((-1, 1)) * rng.randint(1, 12))
    raised = power.translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    large = f"{n * rng.choice((100, 250, 1000)) + 1000:,}"
    forms = (
        f"{rng.randint(1, 99)},{rng.choice(('', f'{cents},'))}{rng.randrange(100):02},{n % 10}00",
        rng.choice((f"{large.replace(',', '.')},{cents}", f"{n},{cents}")),
        large.replace(",", rng.choice("''\u2019 ")) + rng.choice(("", f".{cents}")),
        few + rng.choice((" lakh", " lakhs", " crore", " cr", " crores", "cr", " lac")),
        few + rng.choice((" grand", " grand", "k", " million", " bn", " thousand", " billion")),
        few + rng.choice((f"×10{raised}", f" × 10{raised}", f" x 10{raised}", f"e{power}")),
        few + rng.choice((" × ", " x ", "x", "×", "*")) + f"10^{power}",
        mixed(rng),
        str(n).translate({ord("0") + digit: 0xFF10 + digit for digit in range(10)}),
        words(n),
    )
    return forms[form % len(forms)]


def money(rng: Random, form: int) -> str:
    n = whole(rng, rng.choice((3, 3, 5)))
    n += f".{rng.randrange(100):02}" if rng.random() < 0.4 else ""
    european = f"{Decimal(n.replace(',', '')):,.2f}".translate(str.maketrans(",.", ".,"))
    forms = (
        *[f"${n}"] * 7,
        *[f"£{n}", f"€{n}"] * 3,
        *(f"{n} {word}" for word in ("dollars", "euros", "bucks", "quid", "EUR", "rupees")),
        *(f"{sign}{n}" for sign in ("₹", "Rs ", "USD ", "¥", "A$", "CHF ")),
        f"{european} €",
        f"CHF {unusual(rng, 2)}",
        f"₹{unusual(rng, rng.choice((0, 3)))}",
        f"${rng.randint(2, 950)}{rng.choice(('k', 'K', 'm', ' million'))}",
    )
    return forms[form % len(forms)]


def percentage(rng: Random) -> str:
    n = rng.choice((rng.randint(1, 95), rng.randint(1, 25), 5 * rng.randint(1, 12)))
    if rng.random() < 0.05:
        return f"{words(n)} {rng.choice(('percent', 'per cent'))}"
    part = rng.choice((".5", ".25", ".75", ".1", ".875", ".2")) if rng.random() < 0.2 else ""
    return f"{n}{part}{rng.choice(('%',) * 12 + (' %', ' percent', ' percent', ' per cent'))}"


def common(rng: Random) -> Fillers:
    """What the phrasings of all the numerical families may use."""
    currency = rng.randrange(1000)

    def one_of(*templates: str) -> str:
        return with_marks(rng.choice(templates), fillers, rng)

    def count() -> str:
        n = rng.choice((1, 2, 2, 2, 3, 3, 4, 5))
        return rng.choice((str(n), str(n), words(n)))

    fillers: Fillers = {
        "n": lambda: plain(rng),
        "int": lambda: whole(rng),
        "small": lambda: str(rng.randint(2, 24)),
        "few": lambda: rng.choice((str, str, str, words))(rng.randint(2, 12)),
        "big": lambda: str(rng.randint(100, 9999)),
        "decimal": lambda: decimal(rng, 5),
        "money": lambda: money(rng, currency),
        "pct": lambda: percentage(rng),
        "count": count,
        "thing": lambda: rng.choice(_THINGS.split(", ")),
        "stuff": lambda: rng.choice(_GOODS.split(", ")),
        "things": lambda: rng.choice(_COUNTED.split(", ")),
        "name": lambda: rng.choice(_NAMES.split(", ")),
        "aside": lambda: one_of(*_ASIDES),
        "pre": lambda: one_of("", "", "{aside} "),
        "post": lambda: one_of(*_CLOSERS).join((" ", "")) if rng.random() < 0.12 else "",
        "what": lambda: one_of(
            "{What is|What's|What is|whats|Calculate|Work out|Compute|Find|How much is|Give me|"
            "Tell me|Can you work out|I need|Evaluate|Could you do|Determine|what would be}"
        ),
        "q": lambda: rng.choice(("?", "?", "", ".")),
        "dp": lambda: one_of("{decimal places|decimal places|decimals|dp|d.p.|places}"),
        "to_places": lambda: one_of("{,|} {to|rounded to|correct to} {places:count} {dp}"),
        "pl": lambda: one_of("{to_places}") if rng.random() < 0.07 else "",
    }
    return fillers


def with_choices(fillers: Fillers, choices: Mapping[str, str], rng: Random) -> Fillers:
    """Adds fillers that are templates themselves, and may hold operands."""
    found = dict(fillers)
    for name, template in choices.items():
        found[name] = partial(with_marks, template, found, rng)
    return found
