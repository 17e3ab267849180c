"""Phrases that put a reading in doubt. The lists are model-written."""

from typing import NamedTuple


class Doubt(NamedTuple):
    phrase: str
    """A pattern of the message, in lower case."""
    reading: str
    """A pattern of the rule's name, a space, and the equation, in lower case."""
    reason: str


ANY = ""
COUNT = r"(\d+|two|three|four|five|six|seven|eight|nine|ten)"
SHIFTS = r"^(date|time)_(after|before) "
TOTALS = r"^(total|add|addition|sum|expression) (?!.*[-*/×÷] )"
PICKS = r"^(larger|smaller|largest|smallest) "
LOW = "small|low|cold|cheap|short|light"
HIGH = "larg|bigg|great|high|hott|warm|dear|long|tall|heavi"
WORKING_DAYS = "working|business|work ?day"
NO_PERCENTAGE = r"^(?!.*(%|percent))"
ASKS_FOR_ANOTHER_THING = (
    Doubt(r"\b(what|which) day\b|^date in\b", "^time_in_zone ", "asks for a day"),
    Doubt(
        r"\b(what|which)(.s| is| was| will)?( be)?( the)? date\b",
        r"^time_in_zone |= \w+day$",
        "asks for a date",
    ),
    Doubt(r"\b(what|which) week\b(?!.?day)|\bweek number", r"= \w+day$", "asks for a week"),
    Doubt(r"\bnext birthday\b", "^age_now ", "asks for a later age"),
    Doubt(r"\bas a decimal\b", r"[=≈] .*\d(:| \w+ )\d", "asks for one number"),
    Doubt(r"\bby how (much|many)\b", "^(larger|smaller|before_)", "asks for a difference"),
    Doubt(r"\b(?!tax|vat|gst|tip|fee)\w+ itself\b", "^tax_contained ", "asks for the rest"),
    Doubt(r"\bun(\w{3,})\b.*\bhow (many|much)\b.* \1\b", "% of ", "asks for the rest"),
    Doubt(rf"\b(not|isn.t) (the )?({LOW}|{HIGH})(er|est)\b", PICKS, "asks for the other"),
    Doubt(r"\b(magnitude|absolute)\b", rf"({PICKS}|^sort).*-\d", "leaves out the signs"),
    Doubt(rf"\b({LOW})est (to|first)\b", " descending ", "asks for another order"),
    Doubt(rf"\b({HIGH})est (to|first)\b", " ascending ", "asks for another order"),
    Doubt(r"\btimes\b.*\bslowest (to|first)\b", " ascending ", "asks for another order"),
    Doubt(r"\bas (text|strings)\b|lexicograph", "(a|de)scending ", "asks for another order"),
    Doubt(r"\bafter (what|which)\b", "^(date|time)_after ", "asks for the start"),
    Doubt(r"\bbefore (what|which)\b", "^(date|time)_before ", "asks for the end"),
    Doubt(
        r"\blate\b.*\b(was|were) \w+ (due|scheduled)\b\D*\Z", "^(date|time)_after ", "is earlier"
    ),
    Doubt(r"\b(until|till?) (midnight|noon)\b", "time from (midnight|noon) to \\d", "is the end"),
    Doubt(r"\b(random order|least negative|versions?)\b", "^(sort|smal)", "asks for another order"),
    Doubt(
        r"\b(wrong|missed)\b.*\b(right|correct|score|grade)",
        " as a percentage ",
        "asks for the rest",
    ),
    Doubt(r"\bwhat (times|plus|minus|divided|multiplied) ", ANY, "asks for an operand"),
    Doubt(r"% (more|less|higher|lower) than [a-z]", r"[-+] [\d.]+% ", "may ask for the base"),
    Doubt(
        r"\bwhich(ever)?( one)? is (the )?(low|high|great|larg|small|bigg)er\b",
        r"^(?!larg|small|.*(max|min)\().* [-/] ",
        "asks for one of them",
    ),
    Doubt(r"\b(leftovers?|left over)\b", r"[/÷] [^=≈]*[=≈] \d+\.\d+\Z", "asks for whole things"),
    Doubt(r"\bby (value|size|length)\b", "^sort_[az]_to", "asks for another order"),
    Doubt(r"\b(that|which) rounds to\b", ANY, "asks for an operand"),
    Doubt(
        r"\bto the (\w+ ){0,2}(cent|penny)\b",
        r"(ceil|floor)\([^,]*$|, rounded (up|down) =",
        "asks for cents",
    ),
    Doubt(
        r"(?<!\d) percent (difference|error)|\b(whole|nearest) percent",
        NO_PERCENTAGE,
        "asks for a share",
    ),
    Doubt(
        r"(percent(age)?|%) (drop|fall|decrease|increase|rise|growth|change|reduction|gain|loss)\b",
        r"^(?!.*\().* as a percentage of ",
        "asks for a change",
    ),
    Doubt(
        r"(?s)\A(?!.*\b(change|increase|rise|gain|growth))"
        r".*\b((decreas|reduc|declin)\w+|drop(s|ped)?|fall(s|en)?|fell|loss|lose)\b",
        r"percent change .*[=≈] -",
        "asks for a size, with no sign",
    ),
    Doubt(r"\b(just|only) the (tip|tax|vat|gst|fee|discount)\b", r"[-+] [\d.]+% ", "is the part"),
    Doubt(r"\b(not|don.?t|without|no) round", r"round|floor|ceil", "asks for every digit"),
    Doubt(r"\b(not|aren.t|non)\W(working|business)", WORKING_DAYS, "asks for the rest"),
    Doubt(r"\b(left|much change)\b\D*\Z", r"[$£€]\S* - .* = -", "cannot be negative"),
    Doubt(
        r"(never ?mind|don.?t bother)([,.!]|\Z| i\b)|(?<!bitwise) (and|etc)\.?\Z|\band whatever\b",
        ANY,
        "leaves the question open",
    ),
)
HAS_TWO_READINGS = (
    Doubt(r"(?<![\d.,-])\d{3}-\d{4}(?![.,]?\d)", " - ", "may be a phone number"),
    Doubt(r"[a-z]: [\d.]+( / [\d.]+){3}", r"^(expression|divi\w+) ", "may be a list"),
    Doubt(r"\A(\d\d)/\1\W*\Z", "/", "may be an even split"),
    Doubt(r"\.\d*(\d)\1\1(…|\.\.\.)", ANY, "may repeat for ever"),
    Doubt(r"(?<![\w<>=-] )(?<![\w<>=-])[<>≤≥]\d|\bof [<>≤≥]\d", ANY, "is only a bound"),
    Doubt(r"\b([a-z]{1,2})\$\d.*\b(?!\1\$)[a-z]{1,2}\$\d", ANY, "may be two currencies"),
    Doubt(r"\b(12|24)\W?h\w* (time|clock|format)", r"[-+] (12|24)\W?h", "is no length of time"),
    Doubt(r"\b(old style|julian)\b", "date|day", "is another calendar"),
    Doubt(r"\d!!|[a-z]( [^ !]+){5} [^ !]*\d!\Z", r"\d!", "may be an exclamation"),
    Doubt(r"\bdivided? ([\d.,]+ )?into [\d.,]+[?!]?\Z", "[/÷] ", "may divide either way"),
    Doubt(r"\bmoved by\b|\d+ \w+ (early|ahead of)\b", SHIFTS, "may be either way"),
    Doubt(
        r"(?s)\A(?!.*\b(between|of|minus|subtract)\b|.*[-\N{MINUS SIGN}])"
        r".*\b(difference|gap|by how (much|many))\b",
        r"^\w+ [^=]* - [^=]*= -",
        "may be the other way round",
    ),
    Doubt(
        r"\b(i meant?|scratch that|strike that|no,? wait|(ugh|oh|um|er|wait),? no)\b"
        r"|\d[.,!] actually\b"
        r"|\d.{0,40}\b(sorry,?|oops,?|rather,?|correction:) (up|down|make (it|that)|\d)",
        ANY,
        "may take back what was said",
    ),
    Doubt(r"\b(former|latter)\b", "[-/÷^]", "may turn the operands round"),
    Doubt(r"\d+ \w+ (and|to) \d+ [a-z]\w+", " as a percentage ", "may be two parts of the whole"),
    Doubt(r"\bmoved .{0,30}\bforward|\bmov\w+ .{0,30}\bback\b", SHIFTS, "may be either way"),
)
CHANGES_THE_SUM = (
    Doubt(
        rf"\b(me|myself|i) (and|plus) (my )?{COUNT}\b"
        rf"|\b(me|myself|i|my \w+) (and|plus) (my |her |his )?{COUNT} (?!percent)[a-z]",
        "[/÷*×] ",
        "counts one more",
    ),
    Doubt(rf"\b{COUNT} \w+ (and|plus) (me|myself)\b", "[/÷*×] ", "counts one more"),
    Doubt(r"\b(to go|left|remaining)\b", "^whole_of ", "gives the rest"),
    Doubt(r"\bas (much|many) again\b", ANY, "adds to the amount"),
    Doubt(r"\b(brought|bring\w*) .{0,30}\bforward", "^(date|time)_after ", "means earlier"),
    Doubt(r"\bday (after|before) the day\b", SHIFTS, "moves it twice"),
    Doubt(r"\balready (inclu|has)|\binclu\w+ already", r"\+ [\d.]+% ", "has the percentage in it"),
    Doubt(r"\blast night\b.*\b(tonight|this evening)", "^time_(between|apart) ", "is a day later"),
    Doubt(r"\bstrictly\b", "^date_span ", "leaves out both ends"),
    Doubt(
        r"\b(sat|sun|(satur|sun)days?|(mon|tues|wednes|thurs|fri)days)\b(?!,? (\w+ )?\d)",
        WORKING_DAYS,
        "may change the working week",
    ),
    Doubt(
        r"\b(christmas|easter|thanksgiving|(boxing|new year.?s|labou?r|memorial) day)\b",
        WORKING_DAYS,
        "may be a day off",
    ),
    Doubt(r"\b(ten|hundred|thousand)ths\b", r"^(?!.*(/|\d\.\d|round))", "are parts of one"),
    Doubt(
        r"\b(odometer|meter reading|cumulative|refund\b|by mistake|still owe|already includ)"
        r"|\bwas \W?[\d.,]+ now\b|\b(put|took|sent) .{1,20} back\b",
        TOTALS,
        "says that not all of it adds up",
    ),
    Doubt(
        r"\b(by|warmed|cooled|rose|risen|fell|dropped|(rise|drop|change|difference|increase) of) \d"
        r"|\b(gap|interval|swing) of \d|δt|delta",
        r"^convert .* in (°|deg|celsius|fahrenheit|kelvin|[cfk] )",
        "may be a difference of temperatures",
    ),
    Doubt(r"\b(grad(ian)?|gon)s?\b", r"\b(sin|cos|tan)\(", "is another unit of angle"),
)
DOUBTS = (*ASKS_FOR_ANOTHER_THING, *HAS_TWO_READINGS, *CHANGES_THE_SUM)
