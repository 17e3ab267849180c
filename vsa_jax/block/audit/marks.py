"""The rule of marks: the reading spells each one, in order, and none has two readings."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from vsa_jax.block.audit.alignment import Alignment, Unexplained
from vsa_jax.block.audit.lexemes import CURRENCY_SIGNS, NOTHING, POWER, Lexeme
from vsa_jax.symbolic.vocabulary import INFIX, PREFIX, ROUNDINGS, SYMBOLS

TIMES, OVER = ("*", "product"), ("/", "frac", "//")
# "The remainder of 7 / 2" and "3/4 in percent" name another result of the division.
OTHER_QUOTIENTS = ("mod", "share")
MARKS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys("([{", ("(",)),
    **dict.fromkeys(")]}", (")",)),
    **dict.fromkeys("*×·⋅\u2217✕✖", TIMES),
    **dict.fromkeys("/÷\u2215", OVER),
    "+": ("+", ";"),
    "-": ("-", "difference"),
    "%": ("%", "mod"),
    **dict.fromkeys(("^", POWER), ("^",)),
    "⊕": ("xor",),
    "√": ("sqrt",),
    "∛": ("cbrt",),
    "∜": ("root",),
    "π": ("pi",),
    "°": ("deg",),
    **{mark: (mark,) for mark in ("//", "<<", ">>", "!", "|")},
}
# These words count as marks where they touch an operand.
INFIX_WORDS = {
    "plus": ("+", ";"),
    "minus": ("-", "difference"),
    "negative": ("-",),
    "times": TIMES,
    "x": TIMES,
    "multiplied": TIMES,
    "divided": OVER,
    "mod": ("mod",),
    "modulo": ("mod",),
    "xor": ("xor",),
    "percent": ("%",),
    "pct": ("%",),
    "pi": ("pi",),
    "e": ("e", "exp"),
}
BRACKETS = tuple("()[]{}")
LISTING = {"sum", "total", "product", "average", "mean", "numbers", "integers"}
SILENT = ("then", "swap", "last", ";", "and")
PUNCTUATION = (*"=.,;:?\"'&@#_~\n\\", *CURRENCY_SIGNS, *"←\u2018\u2019\u201c\u201d\u2014…")


def is_operator(lexeme: Lexeme) -> bool:
    return (lexeme.text in MARKS and lexeme.text not in BRACKETS) or lexeme.lower in INFIX_WORDS


def is_formula(own: Alignment) -> bool:
    """Whether an operator stands in every gap between two numbers."""
    inner = own.gaps[1:-1]
    return bool(inner) and all(
        any(map(is_operator, gap.lexemes)) and len(gap.lexemes) <= 4 for gap in inner
    )


def check_marks(own: Alignment, in_reply: bool) -> tuple[list[str], list[Lexeme]]:
    """Gives the symbols that no mark spells, and the marks that spell one."""
    unspelt, spent = [], []
    for index, gap in enumerate(own.gaps):
        is_first, is_last = index == 0, index == len(own.places)
        marks = _marks(own, index, in_reply)
        if is_first:
            marks = _inner_brackets(marks[::-1], gap.symbols)[::-1]
        elif is_last:
            marks = _inner_brackets(marks, gap.symbols)
        left = _left_over(marks, gap.symbols)
        if not (is_first or is_last):
            left = _check_joint(own, index, marks, left, in_reply)
        _check_sign(gap.symbols, marks, is_first)
        spent += marks
        is_part = bool(own.symbols & {"%", "frac"}) and "of" in (o.lower for o in gap.lexemes)
        if is_part or "pi" in gap.symbols:
            left = [symbol for symbol in left if symbol != "*"]
        swapped = dict(zip(gap.symbols[1:], gap.symbols, strict=False))
        unspelt += [
            f"swap {symbol}" if swapped.get(symbol) == "swap" else symbol
            for symbol in left
            if symbol not in (*SILENT, *BRACKETS)
        ]
    _check_sign_under_power(own)
    return unspelt, spent


def _check_sign(symbols: Sequence[str], marks: Sequence[Lexeme], is_first: bool) -> None:
    """Words may spell a subtraction from afar, but a sign stands beside its number."""
    before = ["+" if is_first else "", *symbols]
    signs = sum(s == "-" and b in (*INFIX, *PREFIX, ";", "(") for b, s in pairwise(before))
    if signs > sum(mark.lower in ("-", "minus", "negative") for mark in marks):
        raise Unexplained("the text has no such minus sign")


def _inner_brackets(marks: Sequence[Lexeme], symbols: Sequence[str]) -> list[Lexeme]:
    """The marks at one end, from the number outwards. Further brackets enclose the whole."""
    kept, left = [], Counter(symbols)
    for mark in marks:
        if mark.text in BRACKETS:
            left[MARKS[mark.text][0]] -= 1
        if mark.text not in BRACKETS or left[MARKS[mark.text][0]] >= 0:
            kept.append(mark)
    return kept


def _left_over(marks: Sequence[Lexeme], symbols: Sequence[str]) -> list[str]:
    left: list[str] = []
    rest = list(symbols)
    for mark in marks:
        spellings = MARKS.get(mark.text) or INFIX_WORDS.get(mark.lower, ())
        # In "the difference between 3 and -4" the minus is the sign.
        found = next((rest.index(symbol) for symbol in spellings if symbol in rest), None)
        if found is None:
            raise Unexplained(f'"{mark.text}" was not read')
        left, rest = left + rest[:found], rest[found + 1 :]
    return left + rest


def _marks(own: Alignment, index: int, in_reply: bool) -> list[Lexeme]:
    """Those of a gap that belong to the calculation, and not to the prose around it."""
    lexemes = own.gaps[index].lexemes
    start = own.places[index - 1] + 1 if index else 0
    places = _without_asides(own, range(start, start + len(lexemes)))
    if in_reply and 0 < index < len(own.places):
        # A model's units run to several words, as in "5 square metres per roll * 3".
        return [own.at(place) for place in places if _counts(own, place, index)]
    leading = _touching(own, places, after_number=True) if index else []
    is_last = index == len(own.places)
    trailing = [] if is_last else _touching(own, places[::-1], after_number=False)
    chosen = sorted({*leading, *trailing})
    return [own.at(place) for place in chosen if _is_mark(own, place, index, in_reply)]


def _counts(own: Alignment, place: int, index: int) -> bool:
    lexeme = own.at(place)
    is_sign = lexeme.kind == "mark" or lexeme.lower in INFIX_WORDS
    return is_sign and _is_mark(own, place, index, in_reply=True)


def _without_asides(own: Alignment, places: range) -> list[int]:
    """Brackets that hold only words are a note."""
    kept: list[int] = []
    for place in places:
        kept.append(place)
        opening = max((at for at in kept if own.at(at).text == "("), default=None)
        if own.at(place).text == ")" and opening is not None:
            inside = own.lexemes[opening + 1 : place]
            if any(other.kind == "word" and len(other.text) > 2 for other in inside):
                kept = kept[: kept.index(opening)]
    return kept


def _touching(own: Alignment, places: Sequence[int], after_number: bool) -> list[int]:
    """The run of marks beside a number. It reaches over a unit and over a function's name."""
    run, words = [], 0
    for place in places:
        lexeme = own.at(place)
        if lexeme.text in (*"=.,;:?\n",):
            break
        if lexeme.kind == "mark" or lexeme.lower in INFIX_WORDS or _is_unknown(own, place):
            run.append(place)
        elif lexeme.lower != "by" and own.at(place + 1).text != "(":
            words += 1
            if words > after_number or lexeme.kind == "number":
                break
    return run


def _is_unknown(own: Alignment, place: int) -> bool:
    """A letter that is multiplied by what follows."""
    after = own.at(place + 1)
    return len(own.at(place).text) == 1 and after.tight and after.text in ("(", "π", "√")


def _is_mark(own: Alignment, place: int, index: int, in_reply: bool) -> bool:
    before, lexeme, after = own.at(place - 1), own.at(place), own.at(place + 1)
    symbols, text = own.between[index], lexeme.lower
    follows_operand = place - 1 in own.places or before.text in (")", "]")
    is_edge = index in (0, len(own.places))
    if text in PUNCTUATION:
        return False
    if text not in MARKS and text not in INFIX_WORDS:
        is_digit = unicodedata.category(text[0]) in ("No", "Nd")
        is_sign = unicodedata.category(text[0]) in ("Sm", "Po", "Ll") and text not in "<>•"
        # A picture between two operands may be a unit.
        may_count = text in "<>" or (unicodedata.category(text[0]) == "So" and not in_reply)
        return is_digit or is_sign or (may_count and not is_edge)
    if set(symbols) & set(MARKS.get(text) or INFIX_WORDS[text]):
        is_unit = text == "/" and after.kind == "word" and after.lower not in SYMBOLS
        is_unit = is_unit and after.value is None
        is_prose = text in "-!" and before.kind == "word" and lexeme.tight and after.kind == "word"
        is_bullet = text == "-" and before.text in ("", "\n") and not after.tight
        is_listed = in_reply or any(other.text == "\n" for other in own.lexemes[place:])
        if is_bullet and is_listed and index == 0:
            raise Unexplained("a bullet was read as a minus")
        is_exclamation = text == "!" and not follows_operand
        return not (is_unit or is_prose or is_exclamation)
    return not _is_prose(own, place, follows_operand, is_edge, in_reply)


def _is_prose(
    own: Alignment, place: int, follows_operand: bool, is_edge: bool, in_reply: bool
) -> bool:
    """Whether a mark that the reading lacks has another use here."""
    before, lexeme, after = own.at(place - 1), own.at(place), own.at(place + 1)
    is_bullet = before.text in ("", "\n") and not after.tight
    before_word = after.kind == "word" and len(after.text) > 1 and not is_operator(after)
    match lexeme.lower:
        case "-":
            is_dash = not (after.tight or lexeme.tight) and (before.kind == "word" or is_edge)
            is_hyphen = lexeme.tight and after.tight and after.kind == "word"
            return is_bullet or is_hyphen or (not in_reply and (is_dash or after.kind == "word"))
        case "*" | "+":
            return is_bullet
        case "/" | "÷" | "divided" if own.symbols & set(OTHER_QUOTIENTS) and not own.symbols & set(
            OVER
        ):
            return True
        case "mod" | "modulo" | "xor" | ">>" if is_edge:
            return not in_reply and (lexeme.kind == "mark" or lexeme.lower[:3] in own.symbols)
        case "/":
            return after.kind == "word" and (after.tight or before.kind == "word" or before_word)
        case "!":
            return not (follows_operand and lexeme.tight and is_formula(own) and _has_sign(own))
        case "%" | "percent" | "pct":
            # In "a / b * 100%" the result is a number of percent.
            return not follows_operand or (in_reply and before.text == "100" and is_edge)
        case "|":
            return is_edge and (in_reply or bool(own.symbols & {"abs", "difference"}))
        case "°":
            return not own.symbols & {"sin", "cos", "tan"}
        case "(" | ")":
            return bool(
                own.symbols & {"places", "figures", "nearest", "gcd", "lcm", "logbase", "mod"}
            )
        case "times" | "multiplied" | "divided" | "plus" | "minus":
            # As in "6 and 7 multiplied", where the rule of words takes over.
            return not in_reply and (is_edge or not _is_short(own, place))
    return False


def _has_sign(own: Alignment) -> bool:
    return any(lexeme.text in "+-*/×÷^" for gap in own.gaps[1:-1] for lexeme in gap.lexemes)


def _is_short(own: Alignment, place: int) -> bool:
    return place - 1 in own.places and bool({place + 1, place + 2} & set(own.places))


def _check_joint(
    own: Alignment, index: int, marks: Sequence[Lexeme], left: list[str], in_reply: bool
) -> list[str]:
    """The gap between two numbers. Gives what is still left for words to spell."""
    lexemes, place = own.gaps[index].lexemes, own.places[index - 1]
    texts = [lexeme.lower for lexeme in lexemes if lexeme.text not in CURRENCY_SIGNS]
    if texts == ["-"] and lexemes[0].tight and lexemes[-1].tight and own.at(place + 2).tight:
        _check_hyphen(own, index)
    is_bare = all(lexeme in marks or lexeme.lower in ("by", *CURRENCY_SIGNS) for lexeme in lexemes)
    turns = texts[-1:] in (["from"], ["than"]) or texts in (["off"], ["%", "off"])
    if turns and left == ["-"]:
        raise Unexplained(f'"{texts[-1]}" turns the subtraction round')
    if [text for text in texts if text != "%"] in (["is"], ["="]) and set(left) & {"+", "-", "*"}:
        raise Unexplained(f'"{texts[-1]}" makes an equation of it')
    opening = {lexeme.lower for lexeme in own.gaps[index - 1].lexemes[-4:]}
    if texts in (["to"], ["through"]) and set(left) & {"+", "*", ";"} and opening & LISTING:
        raise Unexplained(f'"{texts[0]}" may span a range of numbers')
    if not (is_bare or (in_reply and any(mark.text in "+-*/×÷" for mark in marks))):
        return left
    if "*" in left and any(mark.lower in ("(", "[", "{", "π", "pi", "√", "e") for mark in marks):
        left.remove("*")
    if "frac" in left and own.at(own.places[index]).kind == "word":
        left.remove("frac")
    has_operator = any(is_operator(mark) and mark.text != "%" for mark in marks) and texts[
        :1
    ] not in (["by"], ["and"])
    extra = [symbol for symbol in left if symbol in MARKS and symbol != "^"]
    if has_operator and extra and not own.symbols & {"half", "double", "sin", "cos", "tan"}:
        raise Unexplained(f'the text has no "{extra[0]}" after {own.at(place).text}')
    return left


def _check_hyphen(own: Alignment, index: int) -> None:
    """A tight hyphen also joins the ends of a range, and a whole number to its fraction."""
    low, high = own.at(own.places[index - 1]), own.at(own.places[index])
    after, symbols = own.gaps[index + 1]
    inner = [gap for gap in own.gaps[1:-1] if not set(gap.symbols) & set(ROUNDINGS)]
    words = [lexeme for gap in inner for lexeme in gap.lexemes if lexeme.kind == "word"]
    is_spoken = any(len(word.text) > 1 and word.lower not in SYMBOLS for word in words)
    is_spaced = any(not gap.lexemes[0].tight for gap in inner if gap.lexemes)
    rises = (low.value or 0) < (high.value or 0)
    is_range = rises and (is_spoken or (after or [NOTHING])[0].text == "%")
    is_mixed = (
        symbols[:1] == ("frac",)
        and index + 1 < len(own.places)
        and (high.value or 0) < (own.at(own.places[index + 1]).value or 0)
        and own.between[index - 1][-1:] != ("frac",)
        and (is_spaced or is_spoken)
    )
    if (is_range or is_mixed) and "-" in own.between[index]:
        raise Unexplained(f"the hyphen in {low.text}-{high.text} may be no minus")


def _check_sign_under_power(own: Alignment) -> None:
    for index, place in enumerate(own.places):
        before, after = own.between[index], own.between[index + 1]
        is_sign = before[-1:] == ("-",) and (index == 0 or len(before) > 1) and "last" not in before
        is_spoken = own.at(place - 1).kind == "word" or own.at(place + 1).kind == "word"
        if is_sign and after[:1] == ("^",) and is_spoken and before[-2:-1] not in ((")",), ("2",)):
            raise Unexplained(f"the power may or may not take the sign of {own.at(place).text}")
        # A product with no sign may bind more tightly than the division before it.
        nearest = own.at(place + 1)
        is_implicit = nearest.lower in ("(", "[", "π", "pi", "√", "e") and after[:1] == ("*",)
        if is_implicit and before[-1:] in (("/",), ("frac",)):
            raise Unexplained(f"it is unclear how much is divided by {own.at(place).text}")
