"""A number in any of the forms that people type."""

import re
import unicodedata
from fractions import Fraction
from typing import Annotated, NamedTuple

from vsa_jax.skills.operands.number_words import SCALES, cardinal, in_words, whole
from vsa_jax.symbolic.reals import LIMIT, MOST_DIGITS, TOO_LONG
from vsa_jax.symbolic.rules import Declined

LONGEST = 200
MOST_PLACES = 50

_CURRENCIES = {
    "$": "$ us$ usd dollar dollars buck bucks",
    "€": "€ eur euro euros",
    "£": "£ gbp quid",
    "₹": "₹ inr rs rs. rupee rupees",
    "¥": "¥ jpy yen",
    "CHF": "chf fr. franc francs",
    "CAD": "cad c$ ca$",
    "AUD": "aud a$ au$",
    "BRL": "brl r$",
    "CNY": "cny rmb yuan",
    "PLN": "pln zł zloty",
    "₩": "₩ krw",
    "₽": "₽ rouble roubles ruble rubles",
    "₺": "₺ lira",
    "₦": "₦ ngn naira",
    "₪": "₪ shekel shekels",
    "฿": "฿ thb baht",
    "₱": "₱",
    # Several countries have each of these. Dinars are left out, as many have three decimals.
    **{f"{name}s": f"{name} {name}s" for name in ("peso", "shilling", "dirham")},
    **{code: code.lower() for code in ("NZD", "SGD", "HKD", "SEK", "NOK", "DKK", "MXN", "ZAR")},
    **{code: code.lower() for code in ("AED", "CZK", "kr")},
}
CURRENCIES = {word: name for name, words in _CURRENCIES.items() for word in words.split()}
"""By each lower-case spelling, the currency's one name."""
_CURRENCY = "|".join(map(re.escape, sorted(CURRENCIES, key=len, reverse=True)))
_SIGNED = re.compile(
    rf"(?P<sign>[-+]|minus |negative )? ?(?:(?P<before>{_CURRENCY}) ?(?P<inner>-)?)?"
    rf"(?P<body>.+?)(?: ?(?P<after>{_CURRENCY}))?",
    re.IGNORECASE,
)
_SUFFIXES = {"k": 10**3, "M": 10**6, "mn": 10**6, "cr": 10**7, "bn": 10**9, "tn": 10**12}
# Without a currency these may be kelvins, metres or bytes.
_MONEY_SUFFIXES = {"K": 10**3, "m": 10**6, "B": 10**9, "b": 10**9}
_POINT = re.compile(
    r"(0|[1-9]\d*|[1-9]\d{0,2}([,' _])\d{3}(?:\2\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.))(\.\d+)?"
)
_COMMA = re.compile(
    r"[1-9]\d{0,2}([.' ])\d{3}(?:\1\d{3})*,\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}|0,\d+|[1-9]\d*,\d\d?"
)
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_POWER = re.compile(r"(?:(.+?) ?[x×*·⋅] ?)?10 ?(?:\^|\*\*) ?[({]?([-+]?\d+)[)}]?|(.+)e([-+]?\d+)")
_FRACTION = re.compile(r"(?:([1-9]\d*)(?: and | & |[ -]))?([1-9]\d*)/([1-9]\d*)")
_MARKS = str.maketrans("\u2212\u2013\u2044\u2019\u2032\u201d\u2033\u00ba", "--/''\"\"°")


class Number(NamedTuple):
    value: Fraction
    currency: str | None = None

    @property
    def money(self) -> bool:
        return self.currency is not None


def normalised(text: str) -> str:
    """With plain digits, marks and spaces. NFKC alone would make 10³ into 103, and 1½ into 11/2."""
    if len(text) > LONGEST:
        raise Declined(f"a number has at most {LONGEST} characters")
    if re.search("[₀-₉①-⓿]", text):
        raise Declined(f"{text!r} has digits that are no part of a number")
    text = re.sub("[⁺⁻⁰¹²³⁴-⁹]+", r"^\g<0>", text.translate(_MARKS))
    text = re.sub(r"(?<=\d)[¼-¾⅐-⅞]", r" \g<0>", text)
    return " ".join(unicodedata.normalize("NFKC", text).translate(_MARKS).split())


def parse_number(text: str) -> Number:
    if text.lower() in ("a", "an") or (number := number_or_none(normalised(text))) is None:
        raise Declined(f"{text!r} is not a number with one reading")
    return number


def number_or_none(text: str) -> Number | None:
    """The number that a normalised text is."""
    parts = _SIGNED.fullmatch(text)
    if not parts or (parts["sign"] and parts["inner"]):
        return None
    names = {CURRENCIES.get(word.lower()) for word in parts.group("before", "after") if word}
    if len(names) > 1 or None in names:
        return None
    currency, body = next(iter(names), None), parts["body"]
    # Only dollars and pounds are priced to three places, as fuel is.
    is_price = currency in ("$", "£") and not body.endswith("0")
    if currency and "." in body and _EITHER.fullmatch(body) and not is_price:
        return None
    if (value := _scaled(body, currency)) is None:
        return None
    if value >= LIMIT or 0 < value * LIMIT < 1:
        raise Declined(f"{text!r} {TOO_LONG}")
    negative = (parts["sign"] or parts["inner"] or "+") != "+"
    return Number(-value if negative else value, currency)


def check_marks(*texts: str) -> None:
    """Beside 2,5 or 1.250,50, the mark in 1.500 or 1,500 may have either meaning."""
    numerals = [n for text in texts for n in re.findall(r"\d[\d.,]*\d", normalised(text))]
    if any(map(_COMMA.fullmatch, numerals)) and any(map(_EITHER.fullmatch, numerals)):
        raise Declined("a mark may part thousands or decimals")


def _scaled(body: str, currency: str | None) -> Fraction | None:
    if (value := _unscaled(body.lower())) is not None:
        return value
    if not (parts := re.fullmatch(r"(.*[\d ])([A-Za-z]+)", body)):
        return None
    suffixes = SCALES | _SUFFIXES | (_MONEY_SUFFIXES if currency else {})
    suffixes |= {"L": 10**5} if currency == "₹" else {}
    scale = suffixes.get(parts[2] if len(parts[2]) == 1 else parts[2].lower())
    count = _unscaled(re.sub(r"(?<=half)( of)? a$| of a$", "", parts[1].lower().strip()))
    return count * scale if scale and count is not None else None


def _unscaled(body: str) -> Fraction | None:
    if (value := _decimal(body)) is not None:
        return value
    if power := _POWER.fullmatch(body):
        digits, exponent = _decimal(power[1] or power[3] or "1"), int(power[2] or power[4])
        if digits is None or abs(exponent) > 2 * MOST_DIGITS:
            return None
        return digits * Fraction(10) ** exponent
    if mixed := _FRACTION.fullmatch(body):
        part = Fraction(int(mixed[2]), int(mixed[3]))
        return None if mixed[1] and part >= 1 else int(mixed[1] or 0) + part
    if re.fullmatch(r"(?!0)(?:\d+ )?[a-z][a-z\d ,]*(?:(?<=[a-z])-[a-z][a-z ,]*)*", body):
        return in_words(" ".join(re.split(r",? |-", body)))
    return None


def _decimal(body: str) -> Fraction | None:
    if _POINT.fullmatch(body):
        return Fraction(re.sub("[,' _]", "", body))
    if _COMMA.fullmatch(body):
        return Fraction(re.sub("[.' ]", "", body).replace(",", "."))
    return None


def parse_count(text: str) -> int:
    """A whole number that is not negative, in digits or words, or its ordinal."""
    plain = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", normalised(text).lower())
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(st|nd|rd|th)?", plain):
        plain = plain.replace(",", "")
    if (count := whole(cardinal(plain))) is None:
        raise Declined(f"{text!r} is not a count")
    return count


def parse_places(text: str) -> int:
    """A count of decimal places, which may be joined to its abbreviation, as in 2dp."""
    places = parse_count(re.sub(r"(?i)(?<=\d) ?d\.?p\.?$", "", text))
    if places > MOST_PLACES:
        raise Declined(f"at most {MOST_PLACES} decimal places are written")
    return places


Count = Annotated[int, parse_count]
Places = Annotated[int, parse_places]
