"""Quantities and the forms of numbers, against the units' definitions and Python's fractions."""

import subprocess
import sys
from fractions import Fraction
from random import Random

import pytest

from vsa_jax.recipes.pointing.fillers.numbers import words
from vsa_jax.skills import family
from vsa_jax.skills.operands.numbers import parse_count, parse_number
from vsa_jax.skills.operands.quantities import parse_quantity
from vsa_jax.symbolic.rules import Declined

INCH, POUND = Fraction("0.0254"), Fraction("453.59237")
SIZES = [
    {"mm": Fraction("0.001"), "km": 1000, "inches": INCH, "ft": 12 * INCH, "miles": 63360 * INCH},
    {"g": 1, "tonnes": 10**6, "lb": POUND, "oz": POUND / 16, "stone": 14 * POUND},
    {"L": 1, "m³": 1000, "US gallons": 231000 * INCH**3, "imperial pints": Fraction("4.54609") / 8},
    {"m²": 1, "ha": 10**4, "sq ft": (12 * INCH) ** 2, "acres": 4840 * (36 * INCH) ** 2},
    {"ms": Fraction("0.001"), "min": 60, "hours": 3600, "weeks": 7 * 86400},
    {"m/s": 3600, "km/h": 1000, "mph": 63360 * INCH, "knots": 1852},
    {"bits": 1, "KB": 8000, "GB": 8 * 10**9, "KiB": 8 * 2**10, "GiB": 8 * 2**30},
    {"US gallons": 768, "US tablespoons": 3, "US tsp": 1},
    {"J": 1, "kJ": 1000, "MJ": 10**6, "kcal": 4184, "Wh": 3600, "kWh": 3_600_000},
    {"Pa": 1, "kPa": 1000, "bar": 10**5, "psi": POUND * Fraction("0.00980665") / INCH**2},
    {"Mbps": 1, "Mb/s": 1, "MBps": 8, "MB/s": 8, "Gbps": 1000},
]


def solve(name, **operands):
    copied = {key: text.split("|") for key, text in operands.items()}
    return family("quantities")[name].solve(copied)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1,25,000", 125000),
        ("1.250,50", "1250.5"),
        ("CHF 1'250.50", "1250.5"),
        ("1 250 000", 1250000),
        ("45 grand", 45000),
        ("1.5 cr", 15000000),
        ("3 lakh 50 thousand", 350000),
        ("-$2.5m", -2500000),
        ("4.2×10⁻³", "0.0042"),
        ("8 × 10^6", 8000000),
        ("2 and 3/4", "2.75"),
        ("1-1/2", "1.5"),
        ("1½", "1.5"),
        ("\uff11\uff12\uff13", 123),
        ("half a million", 500000),
        ("three point one four", "3.14"),
    ],
)
def test_the_forms_of_a_number(text, value):
    assert parse_number(text).value == Fraction(value)


@pytest.mark.parametrize(
    "text",
    "€1.500|400m|300K|512B|4k7|10-15|007|1,2,3|1.2.3|$5 euros|two fifty|twenty third|a|2³|1/0|"
    f"1-3/2|--5|1e999|₃81|5%||{'9' * 300}".split("|"),
)
def test_what_is_not_one_number_is_declined(text):
    for parse in (parse_number, parse_quantity):
        with pytest.raises(Declined):
            parse(text)


def test_numbers_survive_each_way_of_writing_them():
    rng = Random(0)
    for _ in range(300):
        n, cents = rng.randrange(1, 10**6), rng.randrange(100)
        english = f"{n:,}.{cents:02}"
        for marks in (",.", ".,", "'.", " ,"):
            text = english.translate(str.maketrans(",.", marks))
            assert parse_number(text).value == n + Fraction(cents, 100)
        assert parse_number(words(n)).value == parse_count(words(n)) == n
    assert [*map(parse_count, ("3rd", "twenty-first", "twentieth", "eighth"))] == [3, 21, 20, 8]


def test_any_text_is_read_or_declined():
    rng = Random(0)
    pieces = [*"0159.,'/-^×e$€½² ", "10", " and ", "half", "a ", "kg", " ft", "m", "point", " per "]
    for _ in range(4000):
        try:
            quantity = parse_quantity("".join(rng.choices(pieces, k=rng.randint(1, 6))))
        except Declined:
            continue
        assert isinstance(quantity.value, Fraction)


@pytest.mark.parametrize("sizes", SIZES)
def test_units_have_their_defined_sizes(sizes):
    rng = Random(0)
    for _ in range(25):
        (old, new), (a, b) = rng.sample(list(sizes), 2), rng.sample(range(1, 999), 2)
        x, y, ratio = f"{a} {old}", f"{b} {new}", Fraction(sizes[old]) / sizes[new]
        assert solve("add", x=f"{x}|{y}", unit=new).value == a * ratio + b
        assert solve("subtract", x=x, y=y).value == a - b / ratio
        assert solve("divide", x=x, y=y).value == a * ratio / b
        assert a * ratio < b or solve("divide_down", x=x, y=y).value == a * ratio // b
        assert (parse_quantity(x) < parse_quantity(y)) == (a * ratio < b)
        assert ratio == 1 or solve("convert", x=x, unit=new).value == a * ratio


@pytest.mark.parametrize(
    ("name", "operands", "answer"),
    [
        ("add", {"x": "3 kg|250 g"}, "3.25 kg"),
        ("add", {"x": "$4.50|75 cents"}, "5.25"),
        ("add", {"x": "80p|45p", "unit": "pounds"}, "1.25"),
        ("multiply", {"x": "240|35p", "unit": "pounds"}, "84"),
        ("convert", {"x": "350p", "unit": "pounds"}, "3.50"),
        ("convert", {"x": "32 oz", "unit": "pounds"}, "2 pounds"),
        ("add", {"x": "90 minutes|2 hours"}, "210 minutes"),
        ("add", {"x": "1 hour|30 min"}, "1.5 hours"),
        ("add", {"x": "2 years|6 months"}, "2.5 years"),
        ("add", {"x": "1.5m|40cm"}, "1.9 m"),
        ("add", {"x": "5 ft 11 in|3 in"}, "6 ft 2 in"),
        ("add", {"x": "1.250,50|100"}, "1350.5"),
        ("add", {"x": "CHF 1'250.50|CHF 320"}, "1570.50"),
        ("add", {"x": "468 pesos|1 peso"}, "469"),
        ("add", {"x": "₦5,000|250 naira"}, "5250"),
        ("convert", {"x": "11 stone 4", "unit": "lb"}, f"{11 * 14 + 4} lb"),
        ("subtract", {"x": "1.5 TB", "y": "600 GB"}, "0.9 TB"),
        ("multiply", {"x": "1-1/2|4"}, "6"),
        ("multiply", {"x": "4.2×10⁻³|1000"}, "4.2"),
        ("multiply", {"x": "3 m|50 cm"}, "1.5 m²"),
        ("multiply", {"x": "60 mph|90 minutes"}, "90 miles"),
        ("multiply", {"x": "250 g|$3.99/kg"}, "1.00"),
        ("multiply", {"x": "90 minutes|1.8 kW"}, "2.7 kWh"),
        ("multiply", {"x": "1500 W|8 hours", "unit": "kWh"}, "12 kWh"),
        ("convert", {"x": "212 °F", "unit": "Celsius|C"}, "100 Celsius"),
        ("divide", {"x": "6 kWh", "y": "1500 W"}, "4 h"),
        ("divide", {"x": "2 kg", "y": "250 g"}, "8"),
        ("divide", {"x": "8 × 10^6", "y": "4 × 10^2"}, "20000"),
        ("divide", {"x": "1.5 cr", "y": "12"}, "1250000"),
        ("divide", {"x": "1 GB", "y": "100 Mbps"}, "80 s"),
        ("divide_down", {"x": "3 litres", "y": "250 ml"}, "12"),
        ("divide_up", {"x": "130", "y": "8"}, "17"),
        ("convert", {"x": "-40 °F", "unit": "°C"}, "-40 °C"),
        ("convert", {"x": "300K", "unit": "Celsius"}, "26.85 Celsius"),
        ("convert", {"x": "5'11\"", "unit": "cm"}, "180.34 cm"),
        ("convert", {"x": "182.8 cm", "unit": "feet and inches", "places": "0"}, "6 feet"),
        ("convert", {"x": "a gallon", "unit": "cups"}, "16 cups"),
        ("convert", {"x": "12 inches", "unit": "feet"}, "1 foot"),
    ],
)
def test_answers(name, operands, answer):
    assert solve(name, **operands).text == answer


@pytest.mark.parametrize(
    ("name", "operands", "reason"),
    [
        ("add", {"x": "$20|€15"}, "do not go together"),
        ("add", {"x": "50 cents|$1|€1"}, "do not go together"),
        ("add", {"x": "3/15|30 days"}, "do not go together"),
        ("convert", {"x": "5 mWH", "unit": "Wh"}, "one reading"),
        ("divide_down", {"x": "0.8 yards", "y": "7 yards"}, "the other way round"),
        ("add", {"x": "5 kW|3 kWh"}, "do not go together"),
        ("multiply", {"x": "5 mW|2 h"}, "one reading"),
        ("convert", {"x": "212 °F", "unit": "Celsius|K"}, "takes one unit"),
        ("add", {"x": "3 kg|2 m"}, "do not go together"),
        ("add", {"x": "2 months|10 days"}, "do not go together"),
        ("add", {"x": "20 °C|5 °C"}, "temperatures"),
        ("add", {"x": "1.500|2,5"}, "thousands or decimals"),
        ("add", {"x": "3 kg"}, "from 2 to 12"),
        ("subtract", {"x": "300K", "y": "273"}, "a unit or a scale"),
        ("subtract", {"x": "30 °C", "y": "12 °C", "unit": "°F"}, "convert differently"),
        ("multiply", {"x": "400m|8"}, "a unit or a scale"),
        ("multiply", {"x": "2-3 hours|$40"}, "one reading"),
        ("multiply", {"x": "$4|250 g"}, "no ordinary unit"),
        ("convert", {"x": "2 tons", "unit": "kg"}, "short, long or metric"),
        ("convert", {"x": "5 gallons", "unit": "litres"}, "US or imperial"),
        ("convert", {"x": "5 gallons", "unit": "imperial pints"}, "US or imperial"),
        ("convert", {"x": "1 pint", "unit": "fl oz"}, "US or imperial"),
        ("convert", {"x": "-500 °C", "unit": "K"}, "absolute zero"),
        ("multiply", {"x": "$15/hour|3 days"}, "a working one"),
        ("divide", {"x": "1 year", "y": "2 weeks"}, "no fixed ratio"),
        ("divide", {"x": "$20", "y": "€10"}, "no fixed ratio"),
        ("divide", {"x": "3 kg", "y": "0"}, "no value"),
        ("divide_up", {"x": "-7", "y": "2"}, "either way"),
        ("multiply", {"x": "2.125 dinars|3"}, "one reading"),
        ("add", {"x": "80|a quarter"}, "of the amount"),
        ("subtract", {"x": "450", "y": "two fifths"}, "of the amount"),
    ],
)
def test_doubt_is_declined(name, operands, reason):
    with pytest.raises(Declined, match=reason):
        solve(name, **operands)


def test_pint_is_not_loaded_for_one_unit():
    script = (
        "import sys; from vsa_jax.skills.quantities import add, multiply;"
        "add.solve({'x': ['3 kg', '2 kilos']}); multiply.solve({'x': ['3 kg', '2']});"
        "sys.exit('pint' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
