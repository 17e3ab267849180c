"""The rule of units: a unit or a suffix is harmless only if ignoring it changes nothing."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from typing import NamedTuple

from vsa_jax.block.audit.alignment import Alignment, Unexplained
from vsa_jax.block.audit.lexemes import CURRENCY_SIGNS
from vsa_jax.block.audit.marks import is_formula, is_operator
from vsa_jax.block.audit.vocabulary import vocabulary

# Only their names matter here, and pint is too slow to load for every reply.
DIMENSIONS = {
    "length": "mm millimetre millimeter, cm centimetre centimeter, m metre meter, km kilometre "
    "kilometer, nm, µm micron, inch inche, ft foot feet, yd yard, mi mile, furlong, fathom",
    "area": "m² sqm, cm², km², ft² sqft, acre, ha hectare",
    "volume": "ml millilitre milliliter cc, cl, dl, l litre liter ltr, m³, cm³, gal gallon, "
    "qt quart, pint, cup, tbsp tablespoon, tsp teaspoon",
    "mass": "mg milligram, mcg µg microgram, g gram gramme, kg kilo kilogram, tonne ton, "
    "oz ounce, lb pound, stone, carat",
    "clock": "ms millisecond, s sec second, min minute, h hr hour hourly",
    "calendar": "day daily night, wk week weekly, fortnight fortnightly biweekly, mo month "
    "monthly, quarterly, yr year yearly annual annually annum, decade, century centurie",
    "speed": "mph, kph kmh, knot",
    "data": "byte, kb kilobyte, mb megabyte, gb gigabyte gig, tb terabyte, pb, kib, mib, gib, tib, "
    "kbps, mbps, gbps",
    "energy": "wh, kwh, mwh, j joule, kj, cal calorie, kcal, btu",
    "power": "w watt, kw kilowatt, mw megawatt, hp",
    "current": "ma mah, amp ah",
    "voltage": "mv, v volt, kv",
    "frequency": "hz, khz, mhz, ghz",
    "pressure": "psi, kpa, mpa, atm",
    "temperature": "c celsius, f fahrenheit, kelvin",
    "money": "$ usd dollar buck, € eur euro, £ gbp quid, ¥ jpy yen, ₹ inr rupee rs, cad, aud, chf, "
    "peso, ¢ cent, p pence, dime, nickel",
}
# In seconds, and in days. An operand that is the ratio of two of them converts one to the other.
SPANS = {"s": 1, "min": 60, "h": 3600, "day": 86400, "wk": 604800}
IN_A_YEAR = {"day": 365, "wk": 52, "fortnight": 26, "mo": 12, "quarterly": 4, "yr": 1}
# These change a number's size, and no symbol spells them.
SIZES = ("lakh", "lac", "crore", "cr", "bp", "basis", "pp", "ppm", "permille", "gross", "score")
ADDING = {"+", "-", "difference", ";", "share", "change", "rise", "fall"}
POWERS = {"square": "area", "sq": "area", "cubic": "volume", "cu": "volume"}
ORDINAL_ENDINGS = ("st", "nd", "rd", "th")
TIMES = ("clock", "calendar")
# Pairs of dimensions with which a story asks for a sum or a quotient.
NEVER_MULTIPLIED = (
    *({dimension} for dimension in ("area", "volume", "mass", "speed", "data", "energy")),
    {"length", "speed"},
    {"energy", "power"},
)


class Measure(NamedTuple):
    dimension: str
    name: str


MEASURES = {
    alias: Measure(dimension, names.split()[0])
    for dimension, units in DIMENSIONS.items()
    for names in units.split(",")
    for alias in names.split()
}


def measure_named(word: str) -> Measure | None:
    """In lower case, and singular or plural."""
    return MEASURES.get(word) or (MEASURES.get(word.removesuffix("s")) if word[2:] else None)


def measure_at(own: Alignment, place: int) -> Measure | None:
    word, before = own.at(place).lower, own.at(place - 1)
    # A short name is a unit only after a number or a slash, and "second" also counts things.
    is_placed = before.value is not None or before.lower in ("/", "per", "°", "in", "to")
    if (word.isalpha() and len(word) < 2) or word in ("second", "min", "night", "gig"):
        return MEASURES.get(word) if is_placed and word[:1] else None
    if word.startswith("pound") and any(other.lower in ("£", "gbp") for other in own.lexemes):
        return MEASURES["£"]
    return measure_named(word)


def check_units(own: Alignment, start: int, stop: int, in_reply: bool) -> None:
    """`start` and `stop` bound the lexemes that bear on the calculation."""
    for place in own.places:
        _check_suffix(own, place)
    units = [_unit_of(own, place) for place in own.places]
    for index in range(1, len(own.places)):
        _check_pair(own, index, units[index - 1], units[index])
    if len(own.places) == 2 and "/" in own.between[1]:
        _check_quotient(own, units, range(start, stop))
    if len(own.places) == 2 and own.symbols & {"*", "product"} and not in_reply:
        _check_product(own, units, range(start, stop))
    found = defaultdict(set)
    for place in range(start, stop):
        if (measure := measure_at(own, place)) and _bears(own, place, in_reply):
            found["clock" if measure.dimension in TIMES else measure.dimension].add(measure.name)
    for dimension, names in found.items():
        for pair in combinations(sorted(names), 2):
            if not _are_reconciled(own, dimension, pair, range(start, stop), in_reply):
                raise Unexplained(f"the units {pair[0]} and {pair[1]} were not read")


def _check_suffix(own: Alignment, place: int) -> None:
    number, word = own.at(place), own.at(place + 1)
    if word.lower.removesuffix("s") in SIZES or word.lower in SIZES:
        raise Unexplained(f'"{word.text}" was not read')
    if word.kind != "word" or is_operator(word) or word.lower in ORDINAL_ENDINGS:
        return
    # As in "a=5 b=6" and "12 T-shirts".
    starts_more = own.at(place + 2).text in ("=", "-") and own.at(place + 2).tight
    if starts_more and own.at(place + 3).tight and not word.tight and "-" not in own.symbols:
        return
    if measure_at(own, place + 1):
        is_alone = sum(own.at(other + 1).kind == "word" for other in own.places) == 1
        if word.text == "m" and word.tight and is_alone:
            raise Unexplained(f"{number.text}m may be metres or millions")
    elif len(word.text) <= 2 and (word.tight or word.lower not in vocabulary()["short words"]):
        raise Unexplained(f'"{word.text}" after {number.text} was not read')


def _unit_of(own: Alignment, place: int) -> Measure | None:
    word = own.at(place + 1).lower
    after = measure_at(own, place + 1 + (word in ("-", "°", *POWERS)))
    if after and word in POWERS:
        return Measure(POWERS[word], f"{POWERS[word]} in {after.name}")
    # LaTeX opens a formula with $.
    has_sign = own.at(place - 1).text in tuple(CURRENCY_SIGNS)
    country = own.at(place - 2).text
    if has_sign and own.at(place - 1).tight and country.isupper() and country not in ("US", "USD"):
        return Measure("money", country + own.at(place - 1).text)
    return after or (measure_at(own, place - 1) if has_sign else None)


def _check_pair(own: Alignment, index: int, left: Measure | None, right: Measure | None) -> None:
    """Two operands that are added, and that no product holds."""
    around = [set(symbols) for symbols in own.between[index - 1 : index + 2]]
    if not around[1] & ADDING or "%" in around[1] | around[2]:
        return
    first = own.at(own.places[index - 1])
    may_be_a_date = "frac" in around[0] or "." in first.text or len(first.text) == 4
    if not left and right and right.dimension in TIMES and may_be_a_date:
        is_bare = is_operator(own.at(own.places[index - 1] + 1))
        if is_bare and right.name != "yr" and index == len(own.places) - 1 <= 2:
            raise Unexplained(f"{first.text} may be a date or a time")
    if left and right and left != right and not (around[0] | around[2]) & {"*", "/", "frac"}:
        raise Unexplained(f"the units {left.name} and {right.name} were not read")


def _check_quotient(own: Alignment, units: list[Measure | None], places: range) -> None:
    """Nothing that is counted per mile comes from dividing the miles."""
    above, below = units[::-1] if "swap" in own.between[1] else units
    if above and above != below and above.dimension not in (*TIMES, "money"):
        rates = set(_rates(own, places))
        if above.name in rates and not (below and below.name in rates):
            raise Unexplained(f'"per {above.name}" does not fit the division')


def _check_product(own: Alignment, units: list[Measure | None], places: range) -> None:
    left, right = units
    is_meant = is_formula(own) or any(_rates(own, places))
    if left and right and {left.dimension, right.dimension} in NEVER_MULTIPLIED and not is_meant:
        raise Unexplained(f"the product of {left.name} and {right.name} means nothing")
    asked = filter(None, (measure_at(own, place) for place in places))
    for power, energy in product(filter(None, units), asked):
        is_pair = (power.dimension, energy.dimension) == ("power", "energy")
        if is_pair and energy.name != f"{power.name}h":
            raise Unexplained(f"the units {power.name} and {energy.name} were not read")


def _bears(own: Alignment, place: int, in_reply: bool) -> bool:
    """A unit bears on a formula only from within it, or as the unit that is asked for."""
    if own.at(place - 1).lower in ("this", "last", "next"):
        return False
    if not (own.places and (in_reply or is_formula(own))):
        return True
    is_inside = own.places[0] - 1 <= place <= own.places[-1] + 3
    is_asked = own.at(place - 1).lower in ("in", "to", "into", "many", "as")
    return is_inside or (is_asked and not in_reply)


def _rates(own: Alignment, places: range) -> Iterator[str]:
    """The units that something is counted per."""
    for place in places:
        is_per = own.at(place - 1).lower in ("/", "per", "a", "an", "each", "every")
        is_adverb = own.at(place).lower.endswith(("ly", "annual"))
        if (measure := measure_at(own, place)) and (is_per or is_adverb):
            yield measure.name


def _are_reconciled(
    own: Alignment, dimension: str, pair: tuple[str, str], places: range, in_reply: bool
) -> bool:
    """Whether the calculation itself takes one unit to the other."""
    if not own.symbols & {"*", "/", "frac", "product"}:
        return False
    rates = set(_rates(own, places))
    counted = {unit.name for place in own.places if (unit := _unit_of(own, place))}
    for place in own.places:
        # As in "3 days * 8 hours a day".
        unit, per = _unit_of(own, place), _rates(own, range(place + 2, place + 4))
        if unit and {unit.name, *per} == set(pair):
            return True
    if dimension != "clock":
        return dimension == "money" and "*" in own.symbols and not {"¢", "p"} & set(pair)
    for table in (SPANS, IN_A_YEAR):
        if set(pair) <= set(table):
            low, high = sorted(table[name] for name in pair)
            short = min(pair, key=lambda name: table[name] * (1 if table is SPANS else -1))
            for place in own.places:
                unit = _unit_of(own, place)
                if own.at(place).value == high // low and (not unit or unit.name == short):
                    return True
    # As in "8 hours * 5 days" and "$9 an hour * 8 hours * 5 days".
    differ = len({MEASURES[name].dimension for name in pair}) == 2
    return rates & set(pair) <= counted and (differ or (in_reply and "/" not in own.symbols))
