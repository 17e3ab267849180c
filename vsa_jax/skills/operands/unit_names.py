"""The units that are known, and their spellings. Their sizes come from pint."""

from typing import NamedTuple

# pint's name: symbols, of which the first is written; words, as singular/plural or with an s.
_TABLE = """
nanometer: nm; nanometer, nanometre
micrometer: \u03bcm, um; micrometer, micrometre, micron
millimeter: mm; millimeter, millimetre
centimeter: cm, cms; centimeter, centimetre
decimeter: dm; decimeter, decimetre
meter: m; meter, metre
kilometer: km, kms; kilometer, kilometre
inch: in, ins, ", ''; inch/inches
foot: ft, '; foot/feet
yard: yd, yds; yard
mile: miles, mi; mile
nautical_mile: nmi; nautical mile
microgram: \u03bcg, ug, mcg; microgram
milligram: mg; milligram
gram: g, gm, gms; gram, gramme
kilogram: kg, kgs; kilogram, kilo, kilogramme
metric_ton: t; tonne, metric ton, metric tonne
short_ton: short tons; short ton, us ton
long_ton: long tons; long ton, imperial ton, uk ton
ton: tons; ton
ounce: oz; ounce
troy_ounce: ozt, troy oz; troy ounce
pound: lb, lbs; pound
stone: st; stone/stone, stone
microliter: \u03bcl; microliter, microlitre
milliliter: mL, ml, mls, cc; milliliter, millilitre
centiliter: cl; centiliter, centilitre
deciliter: dl; deciliter, decilitre
liter: L, l, ltr; liter, litre
gallon: gal; gallon
quart: qt; quart
pint: pt; pint
cup: cups; cup
fluid_ounce: fl oz, floz; fluid ounce
tablespoon: tbsp; tablespoon
teaspoon: tsp; teaspoon
US_liquid_gallon: US gal; us gallon, us liquid gallon
US_liquid_quart: US qt; us quart
US_pint: US pt; us pint
US_liquid_cup: US cups; us cup
US_fluid_ounce: US fl oz; us fluid ounce
US_tablespoon: US tbsp; us tablespoon
US_teaspoon: US tsp; us teaspoon
imperial_gallon: imp gal, uk gal; imperial gallon, uk gallon
imperial_quart: imp qt; imperial quart, uk quart
imperial_pint: imp pt; imperial pint, uk pint
imperial_fluid_ounce: imp fl oz, uk fl oz; imperial fluid ounce, uk fluid ounce
hectare: ha; hectare
acre: acres; acre
nanosecond: ns; nanosecond
microsecond: \u03bcs; microsecond
millisecond: ms; millisecond
second: s, sec, secs; second
minute: min, mins; minute
hour: h, hr, hrs; hour
day: days, d; day
week: weeks, wk, wks; week
fortnight: fortnights; fortnight
month: months, mo; month
year: years, yr, yrs; year
decade: decades; decade
century: centuries; century/centuries
knot: kn, kt, kts; knot
degree_Celsius: °C, C, ° C, deg C, degC, celsius, celcius, centigrade, ° celsius; degree celsius/degrees celsius, degree c/degrees c, degree centigrade/degrees centigrade
degree_Fahrenheit: °F, F, ° F, deg F, degF, fahrenheit, farenheit, ° fahrenheit; degree fahrenheit/degrees fahrenheit, degree f/degrees f
kelvin: K; kelvin/kelvin, kelvin
watt: W; watt
kilowatt: kW; kilowatt
megawatt: MW; megawatt
joule: J; joule
kilojoule: kJ; kilojoule
megajoule: MJ; megajoule
kilocalorie: kcal; kilocalorie
watt_hour: Wh; watt hour, watt-hour
kilowatt_hour: kWh; kilowatt hour, kilowatt-hour
megawatt_hour: MWh; megawatt hour, megawatt-hour
pascal: Pa; pascal
hectopascal: hPa; hectopascal
kilopascal: kPa; kilopascal
bar: bar; bar/bar
psi: psi; psi/psi
bit: bits; bit
kilobit: kbit; kilobit
megabit: Mbit; megabit
gigabit: Gbit; gigabit
byte: B; byte
kilobyte: kB, KB; kilobyte
megabyte: MB; megabyte
gigabyte: GB; gigabyte, gig
terabyte: TB; terabyte
petabyte: PB; petabyte
kibibyte: KiB; kibibyte
mebibyte: MiB; mebibyte
gibibyte: GiB; gibibyte
tebibyte: TiB; tebibyte
cent: cents, ¢; cent
penny: p; penny/pence
paisa: paise; paisa/paise
"""  # noqa: E501
# These differ from a known symbol only in case, and mean something else.
_OTHERS = {"Kb", "Mb", "Gb", "Tb", "Mm", "Mg", "Nm", "Ms"}
_BY_CASE = {"MJ", "MW", "MWh", "Pa"}
RATES = {
    "mph": "mile/hour",
    **dict.fromkeys(("kph", "kmh", "kmph"), "km/hour"),
    **{f"{size}bps": f"{size}bit/s" for size in "kmg"},
    "mpg": "mile/gallon",
    "sqm": "m^2",
    "sqft": "ft^2",
}


class Name(NamedTuple):
    pint: str
    symbol: str
    forms: tuple[str, str] | None = None
    """A word's singular and plural."""


def _names() -> dict[str, Name]:
    names: dict[str, Name] = {}
    for line in _TABLE.strip().splitlines():
        pint, _, rest = line.partition(": ")
        symbols, words = (part.split(", ") for part in rest.split("; "))
        names |= dict.fromkeys(symbols, Name(pint, symbols[0]))
        for word in words:
            one, _, many = word.partition("/")
            forms = one, many or f"{one}s"
            names |= dict.fromkeys(forms, Name(pint, symbols[0], forms))
    return names


_NAMES = _names()
_CASELESS = {t.lower(): name for t, name in _NAMES.items() if len(t) > 1 and t not in _BY_CASE}
_CASELESS |= {"c": _NAMES["C"], "f": _NAMES["F"]}


def name_of(text: str) -> Name | None:
    return None if text in _OTHERS else _NAMES.get(text) or _CASELESS.get(text.lower())
