"""One line of a pasted list: its bullet, its label and its value."""

import re
from typing import NamedTuple

from vsa_jax.skills.operands.amounts import CENTS, is_amount
from vsa_jax.skills.operands.number_words import SCALES
from vsa_jax.skills.operands.numbers import CURRENCIES

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
DATE = re.compile(
    rf"(?i)(?<![\w.,/$€£])(?:\d{{1,4}}([-./])(?:\d\d?|[a-z]{{3}})\1\d{{2,4}}"
    rf"|{MONTH}\.? {_DAY},? \d{{4}}"
    rf"|{_DAY} (?:of )?{MONTH}\.?(?:,? (?:19|20)\d\d(?=\W+\w|$))?"
    r"|\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?)(?![.,]?\w)"
)
TOTAL = re.compile(
    r"(?i)(?:(?:grand|order|invoice|overall|final|sum) )?(?:totals?|sum|gesamt|summe)"
    r"(?: (?:due|amount|cost|paid|price|spent|to pay|expenses))?(?: \(\w+\))?"
    r"|(?:amount|balance) due"
)
SUMMARY = re.compile(r"(?i)\b(?:sub-?)?totals?\b|^(?:sum|average|avg|mean|median|overall)$")
RULE = re.compile(r"[-=_*+|:~.─━═│┼ \t]*")
SIGN = "[$€£¥₹₩₽₺₦₱₪฿]"
_CODES = "|".join(re.escape(own) for own in CURRENCIES if len(own) <= 3)
_BULLET = re.compile(
    r"(?:[-*+\u2013\u2014>]\s+(?:\[[ x]\]\s+)?|[•·▪◦‣●]\s*|[-*](?=[^\W\d]))"
    r"|(?P<counted>(?:\(?(?:\d{1,3}|[a-z])\)|\d{1,3}\.)(?:\s+|(?=[^\W\d])))"
)
_SEPARATOR = re.compile(r"\s*(?:(?<!\d):|:(?!\d)|=|->|→|\.{2,}|…+|_{2,}|\s[-\u2013]\s|\u2014)\s*")
_VALUE = rf"[-+\u2212]?(?:(?i:{_CODES}) ?)?-?\.?\d(?:[\d.,'/]*\d)?"
_LAST = re.compile(rf"(?P<label>.*?\S)(?:,?\s+|(?={SIGN}))(?P<cell>{_VALUE}(?: ?[^\d\s]+){{0,2}})")
_FIRST = re.compile(rf"(?P<cell>{_VALUE}(?: ?{SIGN})?)\s+(?P<label>[^\W\d]\D*)")
LONGEST = 200


class Line(NamedTuple):
    text: str
    """Without its bullet."""
    bullet: str = ""
    label: str = ""
    cell: str = ""
    """Empty if the line has no value."""
    parted: bool = False
    """Whether a mark, and no mere space, parts the label from the value."""

    @property
    def is_price(self) -> bool:
        return bool(re.search(rf"{SIGN}|\b[A-Z]{{3}}\b", self.cell) or CENTS.search(self.cell))


def read_line(text: str) -> Line:
    text = text.replace("**", "").strip()
    found = _BULLET.match(text)
    bullet = "" if not found else "1." if found["counted"] else found[0][0]
    line = Line(text[found.end() if found else 0 :].rstrip(",;"), bullet)
    if len(line.text) > LONGEST or not re.search(r"\d", DATE.sub("", line.text)):
        return line
    if is_amount(line.text) and not re.match(r"[^\W\d]+ \d+$", line.text):
        return line._replace(cell=line.text)
    if marks := list(_SEPARATOR.finditer(line.text)):
        left, right = line.text[: marks[-1].start()], line.text[marks[-1].end() :]
        if is_amount(right):
            return line._replace(label=left, cell=right, parted=True)
        if is_amount(left) and not re.search(r"\d", right):
            return line._replace(label=right, cell=left, parted=True)
    if (last := _LAST.fullmatch(line.text)) and is_amount(last["cell"]):
        return line._replace(label=last["label"], cell=last["cell"])
    if (first := _FIRST.fullmatch(line.text)) and first["label"].split()[0].lower() not in SCALES:
        priced = line._replace(label=first["label"], cell=first["cell"])
        return priced if priced.is_price else line
    return line
