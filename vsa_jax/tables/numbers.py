"""Numbers as people and spreadsheets write them in a cell."""

import re

CURRENCY = re.compile(r"(?<![0-9]) ?(?:US)?[$€£¥₹] ?| ?[$€£¥₹]$")


def _spelling(mark: str, separator: str) -> re.Pattern[str]:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{separator} '\u2019][0-9]{{3}}){{1,32}}"
    return re.compile(rf"([+-]?)(?=.?[0-9])([0-9]{{0,100}}|{grouped})(?:[{mark}]([0-9]{{1,200}}))?")


SPELLINGS = {"point": _spelling(".", ","), "comma": _spelling(",", ".")}


def readings(text: str) -> dict[str, int | str]:
    """By decimal mark, the value that the text has with it. A decimal is text.

    >>> readings("-$1,234.50"), readings("1.023")
    ({'point': '-1234.50'}, {'point': '1.023', 'comma': 1023})
    """
    text = CURRENCY.sub("", text.replace("\N{MINUS SIGN}", "-"), count=1)
    found: dict[str, int | str] = {}
    for mark, spelling in SPELLINGS.items():
        if match := spelling.fullmatch(text):
            sign, places = match[1].strip("+"), match[3] or ""
            whole = int(re.sub("[^0-9]", "", match[2]) or 0)
            found[mark] = f"{sign}{whole}.{places}" if places.strip("0") else int(f"{sign}{whole}")
    return found
