"""Lists, receipts and tables, as people paste them."""

import csv
import io
import re
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from vsa_jax.recipes.pointing.fillers import values, vocabulary
from vsa_jax.recipes.pointing.fillers.values import Draw
from vsa_jax.text.templates import expand

LABELS = {
    "Name|Employee|Student|Customer|Player|Rep|Driver|Member|Owner|Client": vocabulary.NAMES,
    "Item|Product|Description|Part|Article": vocabulary.PRODUCTS,
    "Item|Food|Product|Ingredient": vocabulary.GOODS,
    "Category|Expense|Description|Service|Type": vocabulary.COSTS,
    "City|Location|Branch|Office|Destination|Site|Market": vocabulary.PLACES,
    "Region|Team|Department|Division|Channel": vocabulary.TEAMS,
    "Month|Period": vocabulary.MONTHS,
    "Day|Weekday": vocabulary.WEEKDAYS,
    "Title|Species|Project|Show|Room|Task|Model|Variety|Club|Route|Shop|Event": vocabulary.WORDS,
}
COLUMNS: dict[str, Callable[[Random], Draw]] = {
    "Amount|Price|Cost|Revenue|Sales|Salary|Profit|Budget|Spend|Balance|Fee|Unit Price|Net|Gross|"
    "Bonus|Rent|Income|Expenses|Value|Tips|Shipping|Commission|Net Pay|Order Value|Total|Paid|"
    "Line Total|Donation|Tax|Bill|Fare|Wage|Gift|Bid|Quote|Takings|Premium|Owed|Deposit|Charge|"
    "Payout|Turnover|Savings|Earnings|Invoiced|Funding|Asking Price|Monthly Cost": values.money,
    "Qty|Quantity|Units|Score|Points|Age|Hours|Stock|Visits|Goals|Calls|Orders|Units Sold|Count|"
    "Pages|Tickets|Marks|Votes|Errors|Signups|Attendance|Days|Minutes|Clicks|Math|Science|Q1|Q2|"
    "Q3|Q4|Hours Worked|Returns|Calories|Headcount|Wins|Test 1|Test 2|Jan|Feb|"
    "Boxes|Guests|Seats|Sold|Played|Laps|Defects|Sessions|Reps|Floors|Eggs|Covers|Runs|Beds|Adults|"
    "Children|Opened|Closed|Visitors|Members|Likes|Complaints|Bugs|Commits|Pupils|Loans|High|Low|"
    "Max|Min|Protein|Assists|Bookings|Pallets|Patients|Absences|Shipped|Replies": values.whole,
    "Population|Views|Steps|Downloads|Users|Mileage|Impressions|Followers": values.large,
    "Rating|Weight|Height|Distance|Temperature|Rainfall|GPA|Duration|Latency|Speed|Length|Rate|"
    "Weight (kg)|Distance (km)|Time (s)|Temp|Usage (kWh)|Price ($)|Cost (EUR)|Area|"
    "Width|Depth|Miles|Litres|Yield|Output|Volume|Voltage|Pace|Dose|Acres|Wind|Mass|Grade|"
    "Fuel|Pressure|Elevation|Sleep|Yards|Overtime|pH": values.decimal,
    "Growth|Margin|Share|Humidity|Uptime": values.percent,
    "Size|Load|Measurement|Reading": values.quantity,
}
TITLE = (
    "{{Monthly|Weekly|Trip|Office|Wedding|Project|Team|Household|My|Q3} {expenses|costs|budget|"
    "figures|results|spending|sales|report}|Shopping list|Groceries|Expenses|Scores|Inventory}{|:}"
)
SHOP = "{{Corner|City|Green|Harbour|Sunny|Oak} {Market|Cafe|Deli|Store}|RECEIPT|Invoice}"
REFERENCE = "{Invoice|Receipt|Order|Ref}{ | #| #| No. | no: | number: |: INV-}{n}"
STATUSES = ("paid unpaid", "yes no", "open closed pending", "A B C", "North South", "red blue")


class Table(NamedTuple):
    text: str
    header: list[str]
    numeric: list[int]
    labels: list[str]


def _count(rng: Random) -> int:
    return (
        rng.randint(9, 25)
        if rng.random() < 1 / 15
        else rng.choice((2, 3, 3, 3, 4, 4, 4, 5, 5, 6, 7, 8))
    )


def _labels(rng: Random, count: int) -> tuple[str, list[str]]:
    if rng.random() < 0.1:
        draw = values.date(rng)
        return "Date", [draw() for _ in range(count)]
    if rng.random() < 0.1:
        name = rng.choice(("Week", "Day", "Room", "Test", "Round", "Batch", "Invoice", "Trial"))
        return name, [f"{name} {n + 1}" for n in range(count)]
    if rng.random() < 0.1:
        form, first = rng.choice(("A{}", "P{}", "SKU-{}", "T{}", "X{}")), rng.randint(1, 900)
        name = rng.choice(("ID", "SKU", "Code", "Ref"))
        return name, [form.format(first + n) for n in range(count)]
    names, pool = rng.choice([own for own in LABELS.items() if len(own[1]) >= count])
    found = pool[:count] if len(pool) <= 12 else rng.sample(pool, count)
    if len(pool) <= 12 and rng.random() < 0.5:
        found = [own[:3] for own in found]
    capitals = rng.random() < 0.7
    return rng.choice(names.split("|")), [
        own[0].upper() + own[1:] if capitals else own for own in found
    ]


def _total(cells: list[str]) -> str:
    digits = r"-?[\d,]*\.?\d+"
    value = sum(float(re.findall(digits, cell)[0].replace(",", "")) for cell in cells)
    return re.sub(digits, f"{value:.2f}".removesuffix("" if "." in cells[0] else ".00"), cells[0])


def labelled(rng: Random, draw: Draw) -> list[str]:
    form = rng.choice(
        ("{}: {}",) * 5 + ("{} {}",) * 3 + ("{} - {}", "{} - {}", "{} = {}", "{} — {}")
    )
    return [form.format(label, draw()) for label in _labels(rng, _count(rng))[1]]


def pasted_list(rng: Random, draw: Draw) -> str:
    plain = rng.random() < 0.2
    texts = [draw() for _ in range(_count(rng))] if plain else labelled(rng, draw)
    title = [expand(TITLE, rng, {})] if rng.random() < 0.2 else []
    total = [f"Total: {_total([draw()] * 4)}"] if rng.random() < 0.1 else []
    return "\n".join(title + values.bulleted(rng, texts) + total)


def receipt(rng: Random, extras: bool = False) -> str:
    sign = rng.choice(("", "", "$", "$", "£", "€"))
    names = rng.sample(
        rng.choice((vocabulary.GOODS, vocabulary.PRODUCTS, vocabulary.COSTS)), _count(rng)
    )
    case = rng.choice((str.title, str.capitalize, str.upper))
    form = rng.choice(
        ("{} {}", "{:<16}  {:>7}", "{}: {}", "{} .... {}", "{}  {}", "{}\t{}", "{} - {}")
    )
    rows = [(case(name), f"{sign}{rng.uniform(1, rng.choice((9, 60))):.2f}") for name in names]
    rows[0] = (rows[0][0] + rng.choice(("", "", "", " 500g", " 2L", " 6-pack")), rows[0][1])
    total = _total([price for _, price in rows])
    if extras and rng.random() < 0.12:
        rows += [("Subtotal", total)] * rng.randint(0, 1) + [
            ("Tax", f"{sign}{rng.uniform(1, 9):.2f}")
        ]
    elif rng.random() < 0.35:
        rows.append((rng.choice(("Total", "TOTAL", "Total due", "Grand total")), total))
    parts = {"n": lambda: str(rng.randint(100, 99999))}
    day = rng.choice(("Date: ", "")) + rng.choice(
        (values.date(rng)(), "14/03/2025", "11/28/2024 17:42")
    )
    head = [expand(SHOP, rng, {}), *rng.sample([expand(REFERENCE, rng, parts), day], 2)]
    head = [line for line in head if rng.random() < 0.7] + rng.choice(([], [], [""], ["-" * 12]))
    foot = ["Thank you!"] if rng.random() < 0.1 else []
    return "\n".join(head + [form.format(*row) for row in rows] + foot).strip()


def table(rng: Random, wanted: tuple[str, ...] = (), most: int = 3) -> Table:
    """`wanted` are the names of a column of counts and one of prices."""
    count = _count(rng)
    name, labels = _labels(rng, count)
    columns = {name: labels}
    if rng.random() < 0.15:
        columns = {rng.choice(("#", "ID", "No.")): [str(n + 1) for n in range(count)]} | columns
    kinds = rng.choices(list(COLUMNS.items()), (8, 8, 1, 4, 1, 1), k=rng.randint(1, most))
    drawn = {rng.choice(names.split("|")): kind(rng) for names, kind in kinds}
    # A column is found by its place in the question, whatever it is called.
    drawn = {
        rng.choice(vocabulary.WORDS).title() if rng.random() < 0.1 else name: draw
        for name, draw in drawn.items()
    }
    drawn = dict(zip(wanted, (values.whole(rng), values.money(rng)), strict=False)) or drawn
    columns |= {own: [draw() for _ in range(count)] for own, draw in drawn.items()}
    if rng.random() < 0.2:
        states = rng.choices(rng.choice(STATUSES).split(), k=count)
        columns[rng.choice(("Status", "Group", "Notes"))] = states
    case = rng.choice(
        (str, str, str, str, str.lower, str.lower, str.upper, lambda h: h.lower().replace(" ", "_"))
    )
    header = [case(own) for own in columns]
    rows = [header, *map(list, zip(*columns.values(), strict=True))]
    if rng.random() < 0.16:
        sums = (_total(columns[c]) if c in drawn else "" for c in list(columns)[1:])
        rows.append([rng.choice(("Total", "Total", "Total", "TOTAL", "Sum", "Totals")), *sums])
    title = expand(TITLE, rng, {}) + rng.choice(("\n", "\n\n")) if rng.random() < 0.1 else ""
    numeric = [n for n, own in enumerate(columns) if own in drawn]
    return Table(title + _laid_out(rng, rows).rstrip(), header, numeric, labels)


def _laid_out(rng: Random, rows: list[list[str]]) -> str:
    form = rng.choices(("markdown", ",", "\t", ";", " | ", "|", "  "), (8, 8, 4, 2, 3, 1, 1))[0]
    if form == ";" and rng.random() < 0.6:
        rows = rows[:1] + [
            [c.translate(str.maketrans(".,", ",.")) if c[-3:-2] == "." else c for c in row]
            for row in rows[1:]
        ]
    if form in (",", "\t", ";"):
        dialect = "unix" if form == "," and rng.random() < 0.07 else "excel"  # unix quotes all.
        csv.writer(
            out := io.StringIO(), delimiter=form, lineterminator="\n", dialect=dialect
        ).writerows(rows)
        spaced = form == "," and '"' not in out.getvalue() and rng.random() < 0.2
        return out.getvalue().replace(",", ", ") if spaced else out.getvalue()
    widths = [3] * len(rows[0])
    if form == "  " or rng.random() < 0.2:
        widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
        rows = [[c.ljust(w) for c, w in zip(row, widths, strict=True)] for row in rows]
    if form != "markdown":
        return "\n".join(form.join(row).rstrip() for row in rows)
    lines = [f"| {' | '.join(row)} |" for row in rows]
    edge = rng.choice(("-{}-", "{}", " {} ", "{}:"))
    lines.insert(1, f"|{'|'.join(edge.format('-' * width) for width in widths)}|")
    return "\n".join(lines)
