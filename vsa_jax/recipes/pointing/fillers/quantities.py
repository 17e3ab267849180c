"""Quantities of one kind for each question, and numbers in unusual forms."""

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
}
_ADDED = ("length", "mass") * 4 + ("volume", "time") * 3 + ("data", "data", "area", "kitchen")
_CONVERTED = (*_ADDED, "area", "months", *("speed", "temperature") * 3)
_COINS = (("$", "dollars", " cents"), ("€", "euros", " cents"), ("£", "quid", "p"))
_COMPOUNDS = (
    ("{a} ft {b} in|{a} feet {b} inches|{a}'{b}\"|{a} foot {b}|{a}ft {b}in", "inches|cm|in|metres"),
    ("{a} lb {b} oz|{a} pounds {b} ounces|{a} lbs and {b} oz", "ounces|grams|kg|oz"),
    ("{a} st {b} lb|{a} stone {b} pounds", "pounds|kg|lbs"),
    ("{a} m {b} cm|{a} metres and {b} cm", "cm|mm|feet"),
)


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


def fillers(rng: Random) -> Fillers:
    common = numbers.common(rng)
    summed = _Question(rng, rng.choice((*_ADDED, "months")), 0.12)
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
