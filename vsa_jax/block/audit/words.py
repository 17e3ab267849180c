"""The rule of words: each operation is stated, and no word that changes it is left out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from itertools import pairwise

from vsa_jax.block.audit.alignment import Alignment, Unexplained
from vsa_jax.block.audit.lexemes import CURRENCY_SIGNS, PART_WORDS, Lexeme
from vsa_jax.block.audit.marks import INFIX_WORDS
from vsa_jax.block.audit.vocabulary import vocabulary

ALIKE = {"sum": "+", "product": "*", "frac": "/", "!": "factorial"}
ROUNDED = ("places", "figures", "nearest", "ceil", "floor", "//")
# Where a word stands in the calculation's sentences, the reading has one of these symbols.
DEMANDS = {
    "plus": ("+", "sum"),
    "minus|subtract(ed)?": ("-", "difference", "mod"),
    "multipl(y|ied)": ("*", "product", "^", "/", "double", "triple", "square", "sqrt", "cbrt"),
    "divided": ("/", "frac", "//", "mod", "half", "share", "mean", "reciprocal", "gcd"),
    "squared": ("^", "square", "sqrt"),
    "cubed": ("^", "cube", "cbrt"),
    "sqrt|root": ("sqrt", "cbrt", "root"),
    "factorial": ("!", "factorial"),
    "twice|doubled": ("double", "2", "*"),
    "halved": ("half", "2"),
    "remainder": ("mod", "//", "-", "floor", "gcd", "lcm"),
    "nearest|rounded": ROUNDED,
    "truncat.*": ("floor", "//"),
    "margin": ("share", "*", "/"),
    "bankers|fractional|sort|median|geometric|harmonic|weighted|compound(ed|ing)?"
    "|arc(sin|cos|tan)|a(sin|cos|tan)|(sin|cos|tan)h|factorials": (),
}
# These bear on a calculation from anywhere in the message.
SETTINGS = {
    "binary|hex|hexadecimal|octal": ("hex", "bin", "&", "|", "xor", "<<", ">>", "logbase"),
    "mod|modulo": ("mod",),
}
# These put the amount that is asked for before a percentage was applied.
BACKWARD = "before|original(ly)?|initial(ly)?|without|excl(uding)?|ex|pre|reverse|back|contained"
CONTAINED = "incl(udes|uding|usive|uded)?|inc|without"
# These take back the last turn, or point past it.
CORRECTING = "no|nope|not|actually|rather|sorry|oops|wait|mean|wrong|correction|change|make"
POINTING = "instead|meant|first|second|original|earlier|initial|other"
LANGUAGES = "python|java|javascript|js|rust|golang|php|ruby|bash|sql"
OPEN_SCOPE = re.compile(r"\b(half|root|reciprocal|square|cube) of # (plus|minus|[-+]) #")
FRACTION_AS_A_TERM = re.compile(r"[-+] [#1] frac( #| \d+)?$|^[#1] frac( #| \d+)? swap -")
NEAR_ENOUGH = 0.74


def cues_in(lexemes: Iterable[Lexeme]) -> Iterator[str]:
    """Each word, and each word with its neighbour. A number is #."""
    texts = [cue_of(own) for own in lexemes if own.text not in (*CURRENCY_SIGNS, "\n")]
    yield from (text for text in texts if text.isalpha() or text in "@&")
    yield from map("_".join, pairwise(texts))
    yield from map("_".join, zip(texts, texts[1:], texts[2:], strict=False))


def cue_of(lexeme: Lexeme) -> str:
    if lexeme.lower in ("percent", "pct"):
        return "%"
    return "#" if lexeme.kind == "number" else lexeme.lower


def key_of(symbol: str) -> str:
    *swap, name = symbol.split()
    name = ALIKE.get(name, name)
    return " ".join([*swap, name]) if name in ("-", "/") else name


def check_stated(
    lexemes: Sequence[Lexeme], unspelt: Iterable[str], spent: Iterable[Lexeme]
) -> None:
    """`spent` are those that spell a symbol already."""
    cues = set(cues_in(lexemes))
    unspent = Counter(own.lower for own in lexemes) - Counter(own.lower for own in spent)
    cues = cues - {own.lower for own in lexemes} | set(unspent)
    for symbol in unspelt:
        known = vocabulary().get(key_of(symbol), frozenset())
        long = [word for word in known if word.isalpha() and len(word) > 3]
        misspelt = (
            get_close_matches(cue, [word for word in long if _may_be(cue, word)], 1, NEAR_ENOUGH)
            for cue in cues
            if cue.isalpha() and len(cue) > 3 and cue not in INFIX_WORDS
        )
        if not (cues & known or any(misspelt)):
            raise Unexplained(f'nothing in the text says "{symbol.removeprefix("swap ")}"')


def _may_be(typed: str, word: str) -> bool:
    """A slip seldom changes the first letter, and one that drops the last makes another word."""
    return word[0] == typed[0] and not word.startswith(typed)


def check_words(own: Alignment, start: int, stop: int, read: set[str], in_reply: bool) -> None:
    """`start` and `stop` bound the lexemes that bear on the calculation."""
    words = own.lexemes[start:stop]
    for pattern, symbols in DEMANDS.items():
        if not read & set(symbols):
            _forbid(pattern, words)
    for pattern, symbols in SETTINGS.items():
        if not read & set(symbols):
            _forbid(pattern, words if in_reply else own.lexemes)
    for place, lexeme in enumerate(own.lexemes if not in_reply else ()):
        # These words have other uses, but not before a number.
        if own.at(place + 1).kind == "number" and not read & {"logbase", "^", "log", "ln", "*"}:
            _forbid("base", [lexeme])
        if place + 1 in own.places and not read & set(ROUNDED):
            _forbid("round", [lexeme])
    if read & {"places", "figures", "nearest"} and not read & {"floor", "ceil"}:
        _check_direction(own, start, stop)
    if "%" in read and own.places and "/" not in read and not in_reply:
        _forbid(BACKWARD + "|included|net" * ("+" in read), _question(own, stop))
        for index, gap in enumerate(own.gaps[1:-1], 1):
            is_forward = "-" in gap.symbols
            if "%" in own.between[index + 1] and not is_forward:
                _forbid(CONTAINED, gap.lexemes[:2])
    if not in_reply and (scope := OPEN_SCOPE.search(" ".join(cue_of(word) for word in words))):
        raise Unexplained(f'"{scope[1]} of" may take the next number, or the whole sum')
    _check_parts(own, stop)
    if "last" in read:
        _forbid(CORRECTING, own.lexemes[:2])
        _forbid(POINTING, own.lexemes)
    if read & {"sin", "cos", "tan"}:
        angles = sum(s in ("sin", "cos", "tan") for symbols in own.between for s in symbols)
        if sum(symbols.count("deg") for symbols in own.between) < angles:
            _forbid("deg|degrees?", own.lexemes)
    if any(lexeme.text == "^" for lexeme in words):
        _forbid(LANGUAGES, words if in_reply else own.lexemes)


def _check_parts(own: Alignment, stop: int) -> None:
    """What is added to an amount as "a third", or taken off it, is as a rule a third of it."""
    spelt = " ".join(" # ".join(map(" ".join, own.between)).split())
    if spelt.count("frac") != 1 or not FRACTION_AS_A_TERM.search(spelt):
        return
    for place, word in enumerate(own.lexemes[:stop]):
        is_part = word.lower.removesuffix("s") in PART_WORDS and own.at(place - 2).lower != "and"
        if is_part or word.lower == "off" or (word.lower, own.at(place + 2).text) == ("by", "/"):
            raise Unexplained("the fraction may be of one, or of the amount")


def _check_direction(own: Alignment, start: int, stop: int) -> None:
    for place in range(start, stop):
        if own.at(place).lower.startswith("round"):
            _forbid(
                "up|down|upwards?|downwards?|towards?|even|away", own.lexemes[place : place + 5]
            )
    _forbid("floor|ceil|ceiling|cut|roundup|rounddown", own.lexemes[start:stop])


def _question(own: Alignment, stop: int) -> Sequence[Lexeme]:
    """The words that say what is wanted: from "what" or "how" to a number or the sentence's end."""
    asked, is_asking = [], False
    for place, lexeme in enumerate(own.lexemes[:stop]):
        opens = lexeme.lower in ("what", "whats", "how", "find") or place == own.places[-1] + 1
        is_asking = opens or (is_asking and lexeme.kind != "number" and lexeme.text not in "?.")
        asked += [lexeme] * is_asking
    return asked


def _forbid(pattern: str, lexemes: Iterable[Lexeme]) -> None:
    for lexeme in lexemes:
        if re.fullmatch(pattern, lexeme.lower):
            raise Unexplained(f'"{lexeme.text}" was not read')
