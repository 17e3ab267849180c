"""Quantities of one kind for each question, and numbers in unusual forms."""

import re
from functools import partial
from random import Random

from vsa_jax.recipes.pointing.fillers import numbers
from vsa_jax.text.templates import Fillers, expand

# From small to large. Each unit is its symbols, and then its words in the plural.
_METRIC_LENGTH = (
    "mm;millimetres,millimeters cm;centimetres,centimeters m;metres,meters km;kilometres,kilometers"
)
_KINDS = {
    "length": (_METRIC_LENGTH, "in;inches ft;feet yd,yds;yards mi;miles"),
    "mass": (
        "mg;milligrams g;grams kg;kilograms,kilos,kgs t;tonnes,metric_tons",
        "oz;ounces lb,lbs;pounds st;stone",
    ),
    "volume": (
        "ml,mL;millilitres,milliliters cl;centilitres L,l;litres,liters m³,m3;cubic_metres",
        "US_fl_oz;US_fluid_ounces US_cups;US_pints,imperial_pints US_gal;US_gallons,UK_gallons",
    ),
    "kitchen": ("tsp;teaspoons tbsp;tablespoons cups;cups pt;pints qt;quarts gal;gallons",),
    "area": (
        "cm²,cm2;square_centimetres m²,m2,sq_m,m^2,sqm;square_metres,square_meters ha;hectares "
        "km²,sq_km;square_kilometres,square_kilometers",
        "sq_in,in²;square_inches sq_ft,ft²,sqft;square_feet acres;acres sq_mi;square_miles",
    ),
    "time": ("ms;milliseconds s,sec;seconds min,mins;minutes h,hrs,hr;hours days;days wk;weeks",),
    "months": ("months;months yrs;years decades;decades",),
    "data": (
        "KB,kB;bytes,kilobytes MB,mb;megabytes GB,gb;gigabytes,gigs TB;terabytes",
        "KiB;kibibytes,bits MiB;mebibytes GiB;gibibytes TiB;tebibytes",
    ),
    "speed": (
        "km/h,kph,kmh;kilometres_per_hour,km_per_hour m/s;metres_per_second,meters_per_second",
        "mph;miles_per_hour,miles_an_hour kn;knots ft/s;feet_per_second",
    ),
    "temperature": ("°C,C;Celsius,degrees_Celsius,degrees_C °F,F;Fahrenheit,degrees_Fahrenheit",),
    "power": ("W;watts kW;kilowatts MW;megawatts",),
    "energy": (
        "Wh;watt_hours,watt-hours kWh;kilowatt_hours,kilowatt-hours MWh;megawatt_hours",
        "J;joules kJ;kilojoules",
    ),
    "pressure": ("Pa;pascals hPa;hectopascals kPa;kilopascals bar;bar", "psi,PSI;psi bar;bar"),
}
_ADDED = ("length", "mass") * 4 + ("volume", "time") * 3 + ("data", "data", "area", "kitchen")
_PHYSICAL = ("power", "energy", "pressure")
_SUMMED = (*_ADDED, *_PHYSICAL, "months")
_CONVERTED = (*_SUMMED, "area", "energy", "pressure", *("speed", "temperature") * 3)
_COINS = (("$", "dollars", " cents"), ("€", "euros", " cents"), ("£", "quid", "p"))
_COMPOUNDS = (
    ("{a} ft {b} in|{a} feet {b} inches|{a}'{b}\"|{a} foot {b}|{a}ft {b}in", "inches|cm|in|metres"),
    ("{a} lb {b} oz|{a} pounds {b} ounces|{a} lbs and {b} oz", "ounces|grams|kg|oz"),
    ("{a} st {b} lb|{a} stone {b} pounds", "pounds|kg|lbs"),
    ("{a} m {b} cm|{a} metres and {b} cm", "cm|mm|feet"),
)
# Lifelike amounts for stories. The fillers that a key names come from one of its rows, so that
# their units agree. `2~9` is a number in that range, with as many places as its start.
_MATCHED = {
    "cruise; trip; cruise_unit": (
        "30~130{ km/h| km/h|km/h| kph| km per hour| km an hour}; 20~900 {km|kilometres}; km/h",
        "20~80{ mph| mph|mph| miles per hour| miles an hour}; 15~700 {miles|miles|mi}; mph",
    ),
    "pace; route": (
        "{4~25|3.5~9.5} {km/h|kph|km an hour}; {3~60|2.5~42.5} {km|kilometers}",
        "{3~16|2.5~7.5} {mph|miles an hour}; {2~40|1.5~26.5} miles",
        "{2~9|1.2~6.5} {m/s|metres per second}; 50~950 {m|metres|meters}",
    ),
    "shift": ("{2~12|2~40|1.25~9.75|1.2~9.8} {hours|hours|hours|h|hrs}",),
    "spell": (
        "{2~12|1.2~9.8} {hours|hours|h|hrs}",
        "5~95 {minutes|minutes|min|mins}",
        "{2~6 hours {and |}5~55 minutes|1~5 h 5~55 min|half an hour|an hour and a half}",
    ),
    "watts; battery": (
        "{5~95|100~2400}{ W| W|W| watts}; {200~2500 Wh|1.2~13.5 kWh}",
        "{2~11|1.2~7.4}{ kW| kW|kW| kilowatts}; {12~95|10.5~82.5} kWh",
    ),
    "energy": ("{3~950|1.5~99.5}{ kWh| kWh|kWh| kilowatt hours}", "1,100~900 kWh"),
    "tariff": ("{{sign}0.10~0.45|10~45{coin}}{/kWh| per kWh| a kWh| per kilowatt hour}",),
    "flow; tank": (
        "{2~40|1.5~19.5} {L/min|litres per minute|litres a minute}; 50~3000 {litres|L}",
        "100~900 {L/h|liters per hour|litres an hour}; 900~9000 {liters|litres|L}",
        "{2~20|1.5~9.5} {gal/min|gallons per minute|gallons a minute}; 30~900 gallons",
    ),
    "food_price; food": (
        "{price}{/kg| per kg| a kilo| per kilo}; {{2~12|0.25~4.75} {kg|kilos}|100~950{ g|g}}",
        "{price}{/lb| per lb| per pound| a pound}; {{2~12|0.75~9.75} {lb|lbs}|4~40 oz}",
    ),
    "fuel_price; fuel": (
        "{sign}1.20~2.30{/L| per litre| a litre| per liter}; {8~70|8.5~65.5} {litres|liters|L}",
        "{sign}2.60~5.90{/gal| per gallon| a gallon}; {4~25|4.5~22.5} {gallons|gal}",
    ),
    "cloth_price; cloth": (
        "{price}{/m| per metre| a metre| per meter}; {2~30|1.5~12.5} {m|metres|meters}",
        "{price}{/ft| per foot| a foot}; 3~90 {ft|feet}",
        "{price}{/yd| per yard| a yard}; {2~20|1.5~9.5} yards",
    ),
    "floor_price; floor": (
        "{price}{/m²| per square metre| per m2| a square meter}; 6~140 {m²|square metres|sqm}",
        "{price}{/sq ft| per square foot| a square foot}; 40~950 {sq ft|square feet}",
    ),
    "rent; stay": (
        "{sign}{20~1900|9.50~89.99}{ a month| per month|/month}; 2~36 months",
        "{sign}15~450{ a week| per week|/week}; 2~40 weeks",
        "{price}{ a day| per day|/day}; 2~28 days",
    ),
    "pay": ("{sign}{9~95|9.50~48.75}{ an hour| an hour| per hour|/hour|/hr}",),
    "daily; days": ("{5~900 {mg|g|ml|grams}|2~9 {litres|kg|GB}}{ a day| per day|/day}; 3~90 days",),
    "link; download": (
        "{2~120|1.5~9.5} {MB/s|MB per second|megabytes a second}; {2~150 GB|200~950 MB}",
        "5~900{ Mbps|Mbps| megabits per second}; {2~150 GB|1.2~9.8 GB|200~950 MB}",
    ),
    # In these the first is the larger.
    "budget; cost": (
        "{sign}{20|50|100}; {sign}{2~19|1.05~19.95}",
        "{sign}{400~990|1,100~900|400.05~990.95}; {sign}{12~390|12.05~390.95}",
    ),
    "heavy; light": (
        "{5~30|5.2~29.8}{ kg|kg| kilos}; {150~1900{ g|g| grams}|1.1~4.5 kg}",
        "{10~60 {lb|lbs}|10~20 lb 2~15 oz}; {3~60 {oz|ounces}|2~9 lb|1~6 lb 2~15 oz}",
    ),
    "body; lost": (
        "{60~120|60.2~110.8} {kg|kilos}; {2~15 kg|1.2~9.8 kg|300~950 g}",
        "{130~260 {lb|lbs}|10~18 stone 2~13 lb|10~18 st 2~13 lb}; 3~35 {lb|lbs}",
    ),
    "taller; shorter": (
        "{1.70~1.99 m|170~199 cm}; {95~168 cm|1.05~1.68 m}",
        "{6 ft 1~6 in|5 ft 7~11 in|6'1~5\"}; {3~4 ft 1~11 in|5 ft 1~5 in|5'1~5\"|38~64 inches}",
    ),
    "roll; piece": (
        "{3~50|2.4~9.6} {m|metres|meters}; {12~95{ cm|cm}|150~900 mm|1.1~2.2 metres}",
        "{6~100 {ft|feet}|3~25 yards|6~12 ft 2~11 in}; {5~40 {in|inches}|1~3 ft 2~11 in}",
    ),
    "jug; glass": (
        "{2~25|1.5~9.5} {L|litres|liters}; {100~750{ ml|ml| mL}|15~75 cl}",
        "2~10 {US gallons|US gal}; 6~32 US fl oz",
    ),
    "sack; portion": (
        "{2~25|1.5~9.5}{ kg|kg| kilos}; 30~900{ g|g| grams}",
        "3~50 {lb|lbs}; 2~24 {oz|ounces}",
    ),
    "disk; clip": ("{16~512 GB|16~512GB|2~8 TB}; {20~950 MB|1.2~9.8 GB}",),
    "payload; crate": (
        "{400~1500 kg|1.2~7.5 tonnes}; {15~140|12.5~95.5}{ kg|kg| kilos}",
        "800~4000 {lb|lbs}; 25~220 {lb|lbs}",
    ),
    "side": ("{2~12|2.2~8.8} {m|metres}", "6~30 {ft|feet}"),
    "edge": ("20~120{ cm| cm|cm}", "200~900 mm"),
    "land": ("{2~90|1.25~19.75} acres", "{2~90|1.2~19.8} {hectares|ha}"),
    "pressure; pressure_target": (
        "20~120{ psi| PSI|psi}; {bar|bar|kPa|kilopascals}",
        "1.2~8.5 bar; {psi|PSI|kPa}",
        "90~650 kPa; {psi|bar|Pa}",
    ),
    "stored; stored_target": (
        "{2~95|1.2~13.5} kWh; {Wh|kJ|joules|watt hours|kilojoules}",
        "40~2500 Wh; {kWh|kJ|joules|kilowatt hours}",
        "200~9000 {kJ|J|joules}; {Wh|kWh|watt-hours}",
    ),
    "rating; rating_target": (
        "300~9500{ W|W| watts}; {kW|kilowatts}",
        "1.2~22.5{ kW|kW| kilowatts}; {W|watts}",
    ),
}
_RANGE = re.compile(r"(\d+(?:\.(\d+))?)~(\d+(?:\.\d+)?)")


class _Question:
    """Two neighbouring units of a kind, or one from each of its systems."""

    def __init__(self, rng: Random, kind: str, crossing: float) -> None:
        self.rng, self.in_words, self.tight = rng, rng.random() < 0.5, rng.random() < 0.25
        systems = [system.split() for system in _KINDS[kind]]
        own = systems[0] if rng.random() < 0.65 else systems[-1]
        at = rng.randrange(len(own) - 1)
        self.small, self.large = own[at : at + 2]
        if rng.random() < crossing:
            self.small, self.large = rng.choice(systems[0]), rng.choice(systems[-1])
            if self.small == self.large:
                self.small, self.large = own[at : at + 2]
        if kind == "temperature" and rng.random() < 0.15:
            self.small = "K;kelvin,Kelvin"
        self.pair = rng.sample((self.small, self.large), 2)
        self.signed = kind == "temperature" and rng.random() < 0.25

    def name(self, unit: str) -> str:
        in_words = self.in_words != (self.rng.random() < 0.2)
        return self.rng.choice(unit.split(";")[in_words].split(",")).replace("_", " ")

    def amount(self, unit: str, number: str = "") -> str:
        rng, name = self.rng, self.name(unit)
        number = (
            number
            or rng.choices(
                (
                    numbers.whole(rng, 3),
                    numbers.decimal(rng, 2, 2),
                    numbers.whole(rng, 5),
                    numbers.mixed(rng),
                    numbers.words(rng.randint(2, 60)),
                ),
                (12, 6, 1.5, 1, 1),
            )[0]
        )
        tight = self.tight and len(name) < 4 and number[-1].isdigit()
        return "-" * (self.signed and number[0].isdigit()) + number + " " * (not tight) + name

    def one(self, unit: str) -> str:
        name = unit.split(";")[1].split(",")[0].replace("_", " ")
        single = {"inches": "inch", "feet": "foot"}.get(name, name.removesuffix("s"))
        article = "an" if single[0] in "aeiou" or single == "hour" else "a"
        return f"{self.rng.choice((article, article, 'one', '1'))} {single}"


def any_quantity(rng: Random) -> str:
    question = _Question(rng, rng.choice(_ADDED), 0)
    question.tight = False
    return question.amount(question.large)


def _matched(rng: Random, sign: str, coin: str) -> Fillers:
    def number(span: re.Match[str]) -> str:
        return f"{rng.uniform(float(span[1]), float(span[3])):.{len(span[2] or '')}f}"

    def text(template: str) -> str:
        return expand(_RANGE.sub(number, template), rng, money)

    money: Fillers = {
        "sign": lambda: sign,
        "coin": lambda: coin,
        "price": lambda: sign + text("{2~45|1.25~39.95}"),
    }
    return {
        name: partial(text, template)
        for names, rows in _MATCHED.items()
        for name, template in zip(names.split("; "), rng.choice(rows).split("; "), strict=True)
    }


def fillers(rng: Random) -> Fillers:
    common = numbers.common(rng)
    summed = _Question(rng, rng.choice(_SUMMED), 0.12)
    converted = _Question(rng, rng.choice(_CONVERTED), 0.55)
    kinds = {kind: _Question(rng, kind, 0.1) for kind in ("length", "mass", "volume", "data")}
    form, currency, style = rng.randrange(100), rng.randrange(1000), rng.random()
    sign, word, coin = rng.choice(_COINS)
    compounds, targets = rng.choice(_COMPOUNDS)
    drawn: list[str] = []

    def compound() -> str:
        parts = {"a": lambda: str(rng.randint(1, 14)), "b": lambda: str(rng.randint(1, 11))}
        return expand(f"{{{compounds}}}", rng, parts)

    def unusual() -> str:
        return numbers.unusual(rng, form)

    def term() -> str:
        """The next operand of a sum. The first two differ in their units more often than not."""
        first = not drawn
        if style < 0.27:
            text = unusual() if first or rng.random() < 0.7 else numbers.whole(rng, 3)
        elif style < 0.33:
            text = numbers.money(rng, currency)
        elif style < 0.43 and first != (rng.random() < 0.15):
            price = rng.choice((str(rng.randint(1, 60)), f"{rng.randint(100, 5000) / 100:.2f}"))
            text = rng.choice((f"{sign}{price}", f"{sign}{price}", f"{price} {word}"))
        elif style < 0.43:
            text = f"{rng.randint(5, 400)}{coin}"
        elif style < 0.48:
            text = compound()
        else:
            usual = (summed.large, summed.small)[len(drawn) % 2]
            text = summed.amount(usual if rng.random() < 0.7 else rng.choice(summed.pair))
        drawn.append(text)
        return text

    def coded(number: str) -> str:
        """With the currency of those who group their digits as `form` does."""
        forms = (("INR {}", "Rs {}", "₹{}"), ("EUR {}", "{} EUR", "{} €"), ("CHF {}", "{} CHF"))
        own = forms[form % 3]
        return own[currency % len(own)].format(number)

    def factor() -> str:
        return unusual() if style < 0.12 else rng.choice((common["few"], common["n"]))()

    def either(kind: str) -> Fillers:
        own, crossed = kinds[kind], _Question(rng, kind, 0.6)
        return {
            kind: lambda: own.amount(rng.choice(own.pair)),
            f"{kind}_large": lambda: own.amount(own.large),
            f"{kind}_small": lambda: own.amount(own.small, numbers.whole(rng, 3)),
            f"{kind}_source": lambda: crossed.amount(crossed.pair[0]),
            f"{kind}_target": lambda: crossed.name(crossed.pair[1]),
            f"{kind}_unit": lambda: own.name(rng.choice(own.pair)),
        }

    def one_of(template: str) -> str:
        return expand(template, rng, found)

    found: Fillers = {
        **common,
        **_matched(rng, sign, coin),
        **{name: filler for kind in kinds for name, filler in either(kind).items()},
        "term": term,
        "wide": lambda: numbers.unusual(rng, 8),
        "power": lambda: numbers.unusual(rng, 5 + form % 2),
        "mixed": lambda: numbers.mixed(rng),
        "grouped": lambda: numbers.unusual(rng, form % 3),
        "coded": lambda: coded(numbers.unusual(rng, form % 3)),
        "coded_plain": lambda: coded(numbers.whole(rng, 3)),
        "hours": lambda: one_of("{{small} {hours|hours|h|hrs}|1 hour|{small}.5 hours}"),
        "minutes": lambda: f"{5 * rng.randint(1, 40)} {one_of('{minutes|minutes|min|mins}')}",
        "factor": factor,
        "unusual": unusual,
        "foreign": lambda: numbers.unusual(rng, form % 4),
        "amount": lambda: summed.amount(rng.choice(summed.pair)),
        "large": lambda: summed.amount(summed.large),
        "little": lambda: summed.amount(summed.small, numbers.whole(rng, 3)),
        "its_unit": lambda: summed.name(rng.choice(summed.pair)),
        "source": lambda: converted.amount(converted.pair[0]),
        "source_unit": lambda: converted.name(converted.pair[0]),
        "target": lambda: converted.name(converted.pair[1]),
        "one_large": lambda: summed.one(summed.large),
        "small_unit": lambda: summed.name(summed.small),
        "compound": compound,
        "compound_unit": lambda: rng.choice(targets.split("|")),
        "height": lambda: one_of("{{big} mm|1.{small} m|1{small} cm|{small} inches}"),
        "hot": lambda: f"{rng.randint(-20, 450)}{one_of('{°C| °C| C|C| celsius| degrees C}')}",
        "hot_f": lambda: f"{rng.randint(-20, 480)}{one_of('{°F| °F| F|F| fahrenheit| degrees F}')}",
        "dollars": lambda: one_of("${small}{|.25|.80|.07}"),
        "seconds": lambda: one_of("{big} {s|sec|seconds}"),
        "speed": lambda: one_of("{int} {mph|km/h|m/s|kph|miles per hour|km per hour}"),
        "duration": lambda: one_of("{{small} hours|{int} minutes|{small}.5 hours|{int} s}"),
        "distance": lambda: one_of("{n} {km|miles|metres|kilometers|mi}"),
        "wage": lambda: one_of("${small}{|.50}{/hour|/hr| per hour| an hour}"),
        "per_mass": lambda: one_of("{$|£|€}{small}{|.40|.99}{/kg| per kg| per pound|/lb| a kilo}"),
        "bandwidth": lambda: one_of("{int} {Mbps|MB/s|Gbps}"),
        "plus": lambda: one_of("{+|+|plus}"),
        "minus": lambda: one_of("{-|-|minus|minus|−|less|take away}"),
        "times": lambda: one_of("{*|×|x|times|times|multiplied by}"),
        "over": lambda: one_of("{/|÷|divided by|divided by|over}"),
    }
    return found
