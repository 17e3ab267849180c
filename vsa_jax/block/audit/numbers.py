"""The rule of numbers: none that belongs to the calculation is left out, or has two readings."""

import re
from collections.abc import Sequence

from vsa_jax.block.audit.alignment import Alignment, Unexplained
from vsa_jax.block.audit.lexemes import CURRENCY_SIGNS, Lexeme
from vsa_jax.block.audit.marks import is_formula, is_operator
from vsa_jax.block.audit.units import measure_at

STOPS = (".", "?", "!", "\n")
# Between two numbers, these make one amount, or a choice or a range of amounts.
LINKS = ("to", "or", "of", "by", "point", ".", ",", ":", "'", *CURRENCY_SIGNS)
# Beside these, 5k may be five kilometres.
DISTANCES = {"km", "kilometres", "kilometers", "miles", "distance", "ran", "race"}


def check_numbers(own: Alignment, in_reply: bool) -> None:
    for place, lexeme in enumerate(own.lexemes):
        if place in own.places:
            _check_spelling(own, place)
        elif _is_numeral(own, place) and not _stands_apart(own, place, in_reply):
            raise Unexplained(f'"{lexeme.text}" was not read')


def sentence_start(own: Alignment) -> int:
    """Where the sentence begins that holds the first number."""
    before = range(own.places[0] if own.places else 0)
    return max((place + 1 for place in before if own.at(place).text in STOPS), default=0)


def _is_numeral(own: Alignment, place: int) -> bool:
    lexeme = own.at(place)
    if lexeme.lower == "one":
        beside = own.at(place - 1), own.at(place + 1)
        counts = measure_at(own, place + 1) and not own.symbols & {"/", "places", "figures"}
        return bool(counts) or any(is_operator(other) and not other.tight for other in beside)
    # "Two thirds" is one number, and "the second" is none.
    is_part = lexeme.value and place - 1 in own.places and not measure_at(own, place)
    return lexeme.kind == "number" or bool(is_part and lexeme.lower.endswith("s"))


def _stands_apart(own: Alignment, place: int, in_reply: bool) -> bool:
    if not own.places:
        return "last" not in own.symbols and any(o.text in STOPS for o in own.lexemes[place:-1])
    if place > own.places[0]:
        return in_reply and place > own.places[-1] and _is_in_label(own, place)
    between = own.lexemes[place + 1 : own.places[0]]
    is_linked = _is_linked(between, own.at(own.places[0])) or _is_larger_part(own, place)
    if in_reply:
        return _is_list_number(own, place) or not is_linked
    if place < sentence_start(own):
        return not (is_linked or _is_story(own))
    ends_clause = any(other.text in (",", ":", ";", ")") for other in between)
    if ends_clause and own.at(place).value == len(own.places):
        return True  # As in "these three numbers: ...".
    return is_formula(own) and ends_clause and not is_linked


def _is_larger_part(own: Alignment, place: int) -> bool:
    """As 2 is in "2 hours 30 minutes"."""
    rest = [other.lower for other in own.lexemes[place + 2 : own.places[0]]]
    return bool(measure_at(own, place + 1)) and rest in ([], ["and"])


def _is_story(own: Alignment) -> bool:
    """Whether the question comes in a later sentence than the first operand, so that all count."""
    rest = [lexeme.lower for lexeme in own.lexemes[own.places[0] :]]
    later = rest[next((at for at, text in enumerate(rest) if text in STOPS), len(rest)) :]
    return not is_formula(own) and bool({"how", "what", "whats"} & set(later))


def _is_linked(between: Sequence[Lexeme], first: Lexeme) -> bool:
    """Whether so little stands between two numbers that they belong together."""
    if between and between[0].text in ".:," and not [*between, first][1].tight:
        return False
    if len(between) == 1 and between[0].text == "(" and between[0].tight:
        return True
    return all(own.lower in LINKS or own.text == "%" for own in between)


def _is_list_number(own: Alignment, place: int) -> bool:
    starts_line = own.at(place - 1).lower in ("", "\n", "#", "step")
    return starts_line and own.at(place + 1).text in (".", ")", ":") and not own.at(place + 2).tight


def _is_in_label(own: Alignment, place: int) -> bool:
    """As 3 is in "Cost of 3 days = 3 * 8, Cost of 3 days =", or in a heading between the two."""
    between = [other.text for other in own.lexemes[own.places[-1] : place]]
    is_worded = own.at(place - 1).kind == "word" or own.at(place + 1).kind == "word"
    line = [other.text for other in own.lexemes[:place]][::-1]
    is_result = "=" in line[: line.index("\n")] if "\n" in line else True
    in_prose = is_worded or own.at(place - 2).kind == "word" or _is_list_number(own, place)
    return "\n" in between and in_prose and not is_result


def _check_spelling(own: Alignment, place: int) -> None:
    text, before, after = own.at(place).text, own.at(place - 1), own.at(place + 1)
    following = own.at(place + 2)
    is_joined = after.tight and following.tight and following.kind == "number"
    if is_joined and after.text in (".", ":", "'"):
        raise Unexplained(f"{text}{after.text}{following.text} is no plain number")
    point = place - 1 - (before.lower in ("oh", "o"))
    if own.at(point).lower == "point" and own.at(point - 1).lower not in ("this", "that", "price"):
        raise Unexplained(f'"point" before {text} was not read')
    in_euros = before.text == "€" or after.lower in ("€", "eur", "euro", "euros")
    if in_euros and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
        raise Unexplained(f"the point in {text} may mark thousands")
    # Bytes and kelvins share their letters with billions and thousands.
    is_unit = text.endswith("B") or (text.endswith("K") and own.symbols <= {"+", "-"})
    alone = sum(own.at(other).text[-1].isalpha() for other in own.places) == 1
    is_money = before.text in tuple(CURRENCY_SIGNS)
    if is_unit and alone and re.fullmatch(r"\d{3,}[BK]", text) and not is_money:
        raise Unexplained(f"the letter in {text} may be a unit")
    is_bare = not (is_money or measure_at(own, place + 1))
    if (
        is_bare
        and re.fullmatch(r"\d\d?[kK]", text)
        and DISTANCES & {other.lower for other in own.lexemes}
    ):
        raise Unexplained(f"the letter in {text} may be a unit")
