"""The values of a pasted list or receipt. Every line must be understood."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from vsa_jax.skills.operands.amounts import parse_amounts
from vsa_jax.skills.operands.lines import DATE, MONTH, RULE, SIGN, SUMMARY, TOTAL, Line, read_line
from vsa_jax.skills.operands.numbers import CURRENCIES, parse_number
from vsa_jax.skills.operands.units import unit_or_none
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import write

MAX_HEADINGS = 8
_SUBTOTAL = re.compile(r"(?i)sub[- ]?total")
_INDEXED = (
    "week|wk|day|month|year|quarter|room|unit|item|test|quiz|exam|round|game|lap|run|trial|trip"
    "|sample|invoice|inv|receipt|order|ref|reference|bill|table|check|ticket|store|register|no"
    "|student|player|team|chapter|part|phase|stage|sprint|shift|floor|box|batch|payment|guests"
)
_TITLED = (
    r"(?i)\b(?:budget|expenses|sales|report|costs|spending|results|scores|list|for|of|in|fy"
    rf"|q[1-4]|trip|date|{_INDEXED}|{MONTH})\W*$"
)
_NUMBER_OF = re.compile(r"(?i)\b(?:invoice|inv|receipt|order|ref|reference|week|\w+ no)\.?$")
_NUMBER_IN_SHOP = re.compile(r"(?i)table|check|store|register|guests")
_KEY = re.compile(
    r"(?i)(?:date|due|time|invoice|receipt|order|ref|cashier|server|served|customer|client|store"
    r"|bill(?:ed)? to|from|to|tel|address|payment|paid|name|title|subject|project|vendor)\b"
)
_NUMBERED = "invoice|inv|receipt|order|ref|reference|bill|customer|account|transaction|ticket|po"
_REFERENCE = re.compile(
    rf"(?i)(?:#|\b(?:{_NUMBERED}) (?:no|nr|number|id)\b\.?):? ?[a-z-]*\d[\w/-]*(?![.,]?\d)"
    rf"|\b(?:inv-|(?:{_NUMBERED}):? [a-z]+-?)\d[\w/-]*(?![.,]?\d)"
    r"|^(?:tel|phone)\W+\d[\d ()-]{6,}$|\bq[1-4]\b|\(?\d{3}\)?[ -]\d{3}-\d{4}"
    r"|^\d+ [a-z ]+ (?:st|street|rd|road|ave|avenue|lane|blvd)\b\.?(?:,[a-z ,]+)?$"
)
_DURATION = re.compile(r"\D+\d\d?:\d\d")
UNKNOWN = re.compile(r"(?i)\b(?:tb[acd]|n/a|pending|unknown|missing|free)\W*$|[:\s]\?+$|\s-$")
_COURTESY = re.compile(
    r"(?i)\W*(?:thanks?|have a|come again|please come|see you|paid (?:by|with))\D*"
)
_PAYMENT = re.compile(
    r"(?i)(?:cash|change|tender(?:ed)?|(?:amount )?paid|balance|visa|mastercard|card)"
    r"(?: (?:due|tendered|given|payment|by \w+))?"
)
_TAKEN_OFF = re.compile(
    r"(?i)\b(?:discount|refund(?:ed)?|coupon|voucher|rebate|promo|credit(?! card)|return(?:ed)?$"
    r"|less|minus|off|saved|cashback|deposit paid)\b"
)
_CHARGE = re.compile(r"(?i)(?:sales )?(?:tax|vat|gst|tip|service charge)\b")
_FEE = re.compile(r"(?i)(?:shipping|delivery|postage|handling|service)\b")
_OPEN = re.compile(
    r"(?i)\b(?:each|ea|per|apiece|void(?:ed)?|cancell?ed|incl(?:uded|\.)?|of which|not|excluded"
    rf"|about|approx|around|under|over|up to)\b|[@~<>]|{SIGN} ?\d|\d\.\d\d\b(?!%| ?[a-z])"
)
_MULTIPLE = re.compile(r"(?i)(?<![\w.])(?:\d+ ?[x×*](?![a-z])|[x×*] ?\d|qty|\(\d+\))")
_TIMES = re.compile(
    rf"(?i)(?P<name>\D*?)(?<![\w.])(?P<count>[1-9]\d*)(?: ?[x×*]? \D*?@ ?|\s*[x×*@]\s*)"
    rf"(?P<price>{SIGN}\d+(?:\.\d\d)?|\d+\.\d\d)(?: each| ea)?(?:[\s=:]+(?P<amount>\S+))?"
)
_NAMED_NUMBER = re.compile(
    rf"(?i)\b(?:{_INDEXED}|{MONTH})\.? #?\d+\b|#\d+|\b\d\d?/\d\d?\b|^\d+ [a-z]+s\b|^1 "
    r"|[\d.]+ ?(?:%|-?(?:k?g|m?l|oz|lbs?|pack|pk|ct|gb|nights?|days?)\b)"
    r"|\b[a-z]+-?\d\w*|\b\d+-?[a-z]\w*"
)


class Listed(NamedTuple):
    cells: list[str]
    only_sum: bool = False
    """Whether tax, a discount or a multiple is among them, so that only their sum has a meaning."""


def read_receipt(texts: Sequence[str]) -> Listed:
    lines = [_multiplied(read_line(text)) for text in texts if not RULE.fullmatch(text)]
    start = 0
    while start < min(len(lines), MAX_HEADINGS) and _is_heading(
        lines[start], lines[start + 1 :], start
    ):
        start += 1
    entries, stated = _without_totals([own for own in lines[start:] if not _is_aside(own)])
    if len(entries) < 2:
        raise Declined("fewer than two values were found in the list")
    if len({own.bullet for own in entries if not _is_adjustment(own)}) > 1:
        raise Declined("only some lines have a bullet, which may be a sign")
    if all(own.cell[0] == "-" and not (own.parted or own.bullet) for own in entries):
        raise Declined("the hyphens may be bullets or signs")
    if len({_unit_in(own.label) for own in entries} - {None}) > 1:
        raise Declined("the labels name different units")
    is_confirmed = stated is not None and _add_up(entries, stated)
    for own in entries:
        _check_label(own, is_confirmed)
    only_sum = any(_is_adjustment(own) or _MULTIPLE.search(own.text) for own in entries)
    has_fee = any(_SUBTOTAL.fullmatch(own.label) for own in lines) and stated is None
    return Listed([own.cell for own in entries], only_sum or has_fee)


def is_title(text: str) -> bool:
    """Whether the line holds no value, and lacks none."""
    rest = _REFERENCE.sub("", DATE.sub("", text))
    has_value = re.search(r"\d", rest) or UNKNOWN.search(text)
    may_be_value = re.search(r":\s*\w", rest) or _DURATION.fullmatch(text)
    return not has_value and bool(_KEY.match(text) or not may_be_value)


def _is_heading(line: Line, later: list[Line], before: int) -> bool:
    values = [own for own in later if own.cell and not _is_aside(own) and not _is_summary(own)]
    if line.bullet:
        return False
    if is_title(line.text):
        return True
    if not (line.label and line.cell.isdecimal() and values):
        return False
    # A whole number that ends one of the first lines may be a year, a day or an invoice's number.
    rest = [own for own in values if not re.search(_TITLED, own.label)] or values
    stands_out = all(own.bullet or (own.parted and not line.parted) for own in rest)
    is_odd = stands_out or all(own.is_price for own in rest)
    is_year = re.fullmatch(r"20[1-3]\d", line.cell) and not line.parted
    if not re.search(_TITLED, line.label):
        if stands_out or (is_year and is_odd):
            raise Declined(f"{line.text!r} may be a title or a value")
        return False
    if all(re.fullmatch(rf"(?i){MONTH}\.?", own.label) for own in (line, values[0])):
        return False
    is_day = re.search(rf"(?i)\b{MONTH}\.?$", line.label) and int(line.cell) <= 31
    is_number = _NUMBER_OF.search(line.label) or (before and _NUMBER_IN_SHOP.fullmatch(line.label))
    if is_odd and (is_year or is_day or is_number):
        return True
    if (is_year and " " in line.label) or re.fullmatch(
        r"(?i)(invoice|receipt):? \d{4,}", line.text
    ):
        return True
    if line.parted and not (is_number or stands_out):
        return False
    raise Declined(f"{line.text!r} may be a title or a value")


def _is_aside(line: Line) -> bool:
    is_keyed = _KEY.match(line.text) and re.search(r"\d|: ?\w", line.text)
    is_note = is_keyed or DATE.fullmatch(line.text) or _COURTESY.fullmatch(line.text)
    return bool(is_note and not line.bullet and is_title(line.text))


def _is_summary(line: Line) -> bool:
    return bool(SUMMARY.search(line.label) or TOTAL.fullmatch(line.label))


def _is_adjustment(line: Line) -> bool:
    return bool(_CHARGE.match(line.label) or _TAKEN_OFF.search(line.label))


def _multiplied(line: Line) -> Line:
    """`Tea 2 x 1.50` is worth 3.00. An amount after it must agree."""
    if not (found := _TIMES.fullmatch(line.text)):
        return line
    value = int(found["count"]) * parse_number(found["price"]).value
    if found["amount"] and parse_number(found["amount"]).value != value:
        raise Declined(f"{line.text!r} does not multiply out")
    cell = re.sub(r"[\d.]+", write(value, money=True), found["price"])
    cell = cell if "." in cell else f"{cell}.00"
    return line._replace(text=f"{found['count']} x", label=found["name"], cell=cell)


def _without_totals(lines: list[Line]) -> tuple[list[Line], Line | None]:
    """The entries, and the line that gives their total, if there is one."""
    end = next(
        (n for n, own in enumerate(lines) if TOTAL.fullmatch(own.label or own.text.strip(":=?_ "))),
        len(lines),
    )
    entries, stated = lines[:end], lines[end] if end < len(lines) and lines[end].cell else None
    for own in entries:
        if not own.cell:
            raise Declined(f"the line {own.text!r} has no value with one reading")
    for own in lines[end + 1 :]:
        if not _PAYMENT.fullmatch(own.label):
            raise Declined(f"the line {own.text!r} follows the total")
    at = next((n for n, own in enumerate(entries) if _SUBTOTAL.fullmatch(own.label)), None)
    is_adjusted = any(map(_is_adjustment, entries)) or (at and entries[at + 1 :])
    if stated and is_adjusted:
        raise Declined(
            "the total is given, so the sum may be meant with its adjustments or without"
        )
    if at is None:
        return entries, stated
    if not _add_up(entries[:at], entries[at]):
        raise Declined("the subtotal is not the sum of the lines above it")
    if not all(_is_adjustment(own) or _FEE.match(own.label) for own in entries[at + 1 :]):
        raise Declined("a line after the subtotal is no tax, fee or discount")
    return entries[:at] + entries[at + 1 :], stated if entries[at + 1 :] else entries[at]


def _add_up(entries: list[Line], total: Line) -> bool:
    *values, stated = parse_amounts([own.cell for own in (*entries, total)]).values
    return sum(values) == stated


def _unit_in(label: str) -> str | None:
    if (found := re.search(r"\((?:in )?(\D+)\)$", label)) and (unit := unit_or_none(found[1])):
        return unit.simple
    codes = re.findall(rf"\b[A-Z]{{3}}\b|{SIGN}", label)
    return next((CURRENCIES[own.lower()] for own in codes if own.lower() in CURRENCIES), None)


def _check_label(line: Line, is_confirmed: bool) -> None:
    """A total that agrees shows that each value is its line's whole amount."""
    label = DATE.sub("", line.label).strip()
    if is_confirmed:
        return
    if _is_summary(line) or _PAYMENT.fullmatch(label):
        raise Declined(f"{line.text!r} may not be one of the items")
    if _TAKEN_OFF.search(label) and parse_amounts([line.cell]).values[0] > 0:
        raise Declined(f"{line.text!r} may be added or taken off")
    is_numbered = not line.parted and re.search(r"\d", _NAMED_NUMBER.sub("", label))
    is_range = line.parted and re.fullmatch(r"\d+\s[-\u2013]\s\d+", line.text)
    has_two = re.search(r"[:,]\s*\d+(?:,|$)|\d \d+$", label) and not re.search(r"\d{4}$", label)
    if _OPEN.search(label) or _MULTIPLE.search(label) or is_numbered or is_range or has_two:
        raise Declined(f"the value of {line.text!r} may not be that line's whole amount")
