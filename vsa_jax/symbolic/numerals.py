"""Joins the symbols that spell a number."""

import re
from collections.abc import Sequence
from fractions import Fraction

from vsa_jax.symbolic.reals import LIMIT, MOST_DIGITS, TOO_LONG
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.tree import Number
from vsa_jax.symbolic.vocabulary import DIGITS, HEX_LETTERS, SCALES
from vsa_jax.symbolic.writing import write

INTEGER_DIGITS = 18
MOST_BITS = 64
NUMBER_SYMBOLS = {*DIGITS, *HEX_LETTERS, *SCALES, ".", ",", "E", "hex", "bin"}
UNITS = [
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
]
TENS = dict(
    enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
)
ORDINALS = {2: "second", 3: "third", 4: "fourth", 5: "fifth", 6: "sixth", 7: "seventh"}
ORDINALS |= {8: "eighth", 9: "ninth", 10: "tenth", 11: "eleventh", 12: "twelfth"}

# One character a symbol, so that the spellings can be regular expressions.
_SCALES = dict(zip("THKMGRD", SCALES, strict=True))
_CHARACTERS = {
    **{symbol: symbol for symbol in (*DIGITS, *".,E$+-")},
    **{symbol: symbol[1] for symbol in HEX_LETTERS},
    **{symbol: letter for letter, symbol in _SCALES.items()},
    **{"hex": "x", "bin": "y", "and": "&", "frac": "/"},
}
_NUMERAL = re.compile(r"\$?(?:[\d.,a-fxyTHKMGRD]|E[+-]?|&\d+/)+")
_DECIMAL = re.compile(r"(?=.)(0|[1-9]\d*|[1-9]\d{0,2}(?:,\d{3})+|)(\.\d+|)(?:E([+-]?\d+))?")
_MIXED = re.compile(r"([\d,THKMGR]*[\dT])&([1-9]\d*)/([1-9]\d*)([HKMGRD]?)")
_HEX_OR_BINARY = re.compile(r"x[\da-f]+(,[\da-f]+)*|y[01]+(,[01]+)*")
_FRACTION_OF_A_SCALE = re.compile(r"(?<![\d.,&THKMGRD])\d/[2-9][KMGRD]")


class _Misspelt(Exception):
    """The message follows the numeral."""


def join_numbers(symbols: Sequence[str], most_digits: int = INTEGER_DIGITS) -> list[Number | str]:
    """The symbols, with a `Number` in place of each run that spells one."""
    characters = "".join(_CHARACTERS.get(symbol, "?") for symbol in symbols)
    if _FRACTION_OF_A_SCALE.search(characters):
        raise Declined("a scale word may belong to a fraction or to its denominator")
    tokens: list[Number | str] = []
    done = 0
    for run in _NUMERAL.finditer(characters):
        try:
            tokens += [*symbols[done : run.start()], _number(run[0], most_digits)]
        except _Misspelt as error:
            raise Declined(f"{_spelling(symbols[run.start() : run.end()])} {error}") from None
        done = run.end()
    return [*tokens, *symbols[done:]]


def value_of(symbols: Sequence[str]) -> Fraction | None:
    """That of the one number which the symbols spell, if they do."""
    try:
        return _number("".join(_CHARACTERS[symbol] for symbol in symbols), MOST_DIGITS).value
    except _Misspelt:
        return None


def _spelling(symbols: Sequence[str]) -> str:
    words = {"hex": "0x", "bin": "0b"} | {word: f" {word} " for word in (*SCALES, "and")}
    return " ".join("".join(words.get(s) or _CHARACTERS[s] for s in symbols).split())


def _number(numeral: str, most_digits: int) -> Number:
    money, body = numeral.startswith("$"), numeral.removeprefix("$")
    text = body.replace(",", "").replace("E", "e")
    if _HEX_OR_BINARY.fullmatch(body):
        text = {"x": "0x", "y": "0b"}[text[0]] + text[1:].upper()
        if int(text, 0).bit_length() > MOST_BITS:
            raise _Misspelt(f"has over {MOST_BITS} bits")
        return Number(Fraction(int(text, 0)), text, money)
    if mixed := _MIXED.fullmatch(body):
        part = Fraction(int(mixed[2]), int(mixed[3]))
        if part >= 1:
            raise _Misspelt("is not a mixed number")
        whole = _scaled(mixed[1])
        value = (whole + part) * (SCALES[_SCALES[mixed[4]]] if mixed[4] else 1)
        text = f"{whole} {part} {_SCALES.get(mixed[4], '')}".strip()
    else:
        value = _scaled(body)
        text = text if _DECIMAL.fullmatch(body) else write(value)
    if value >= LIMIT or 0 < value * LIMIT < 1 or value.denominator > LIMIT**2:
        raise _Misspelt(TOO_LONG)
    # An exponent makes a number large without making it hard to read.
    if (_scaled(body.partition("E")[0]) if "E" in body else value) >= 10**most_digits:
        raise _Misspelt(f"has over {most_digits} digits")
    return Number(value, text, money)


def _scaled(body: str) -> Fraction:
    """What stands before the largest scale word multiplies it, and what follows is added."""
    letter = next((letter for letter in reversed(_SCALES) if letter in body), None)
    if letter is None:
        return _decimal(body)
    before, _, after = body.partition(letter)
    scale = SCALES[_SCALES[letter]]
    count, rest = _scaled(before), _scaled(after) if after else 0
    adds_up = not after or (0 < rest < scale and count.denominator == 1 and letter != "D")
    if not adds_up or "E" in body or (letter == "T" and count not in range(1, 10)):
        raise _Misspelt("is not a number")
    return count * scale + rest


def _decimal(body: str) -> Fraction:
    parts = _DECIMAL.fullmatch(body)
    if parts and (parts[1] or parts[2]):
        if abs(int(parts[3] or 0)) > 2 * MOST_DIGITS:
            raise _Misspelt(TOO_LONG)
        return Fraction(body.replace(",", ""))
    if "," in body:
        raise _Misspelt("has a mark that does not part thousands")
    if re.match(r"0\d", body):
        raise _Misspelt("has a leading zero, so it may not be a decimal number")
    raise _Misspelt("is not a number")
