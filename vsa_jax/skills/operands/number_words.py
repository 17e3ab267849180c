"""Numbers in English words."""

import re
from fractions import Fraction

SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
SCALES = {
    "dozen": 12,
    "hundred": 100,
    **dict.fromkeys(("thousand", "grand"), 10**3),
    **dict.fromkeys(("lakh", "lakhs", "lac", "lacs"), 10**5),
    "million": 10**6,
    **dict.fromkeys(("crore", "crores"), 10**7),
    "billion": 10**9,
    "trillion": 10**12,
}
_BELOW_100 = {word: n for n, word in enumerate(SMALL)} | {
    f"{word} {SMALL[ones] if ones else ''}".strip(): 10 * tens + ones
    for tens, word in enumerate(TENS, 2)
    for ones in range(10)
}
_ORDINALS = {"first": "one", "second": "two", "third": "three", "fifth": "five"}
_ORDINALS |= {"eighth": "eight", "ninth": "nine", "twelfth": "twelve"}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fourth": 4, "fifth": 5, "eighth": 8, "tenth": 10}
_PART = re.compile(rf"(?:(.+) and )?(\w+) ({'|'.join(_PARTS)})s?")


def in_words(text: str) -> Fraction | None:
    """The value of lower-case words parted by single spaces, or None."""
    if text in ("half", "quarter"):
        return Fraction(1, _PARTS[text])
    if part := _PART.fullmatch(text):
        before, count = whole(part[1]) if part[1] else 0, whole(part[2])
        # "Twenty third" is an ordinal.
        if before is None or count is None or count >= _PARTS[part[3]]:
            return None
        return before + Fraction(count, _PARTS[part[3]])
    first, point, last = f" {text}".partition(" point ")
    value = whole(first.strip() or "zero") if text else None
    digits = [_BELOW_100.get(word, 10) for word in last.split()]
    if value is None or (point and max(digits, default=10) > 9):
        return None
    return Fraction(f"{value}.{''.join(map(str, digits))}0")


def whole(text: str, ceiling: int = 10**15) -> int | None:
    """What stands before the largest scale word multiplies it, and what follows is added."""
    words = text.split()
    scale = max((word for word in words if word in SCALES), key=SCALES.__getitem__, default=None)
    if scale is None:
        return 1 if text in ("a", "an") else int(text) if text.isdecimal() else _BELOW_100.get(text)
    before, _, after = (part.strip() for part in text.partition(scale))
    size = SCALES[scale]
    count = whole(before or "a", size)
    rest = whole(after.removeprefix("and "), size) if after else 0
    if not count or rest is None or size >= ceiling or rest >= size or after in ("a", "an"):
        return None
    # "Two grand five" may be 2,500.
    return None if after and scale in ("dozen", "grand") else count * size + rest


def cardinal(text: str) -> str:
    """An ordinal as the number that it counts to; other text is unchanged."""
    if digits := re.fullmatch(r"(\d+)(?:st|nd|rd|th)", text):
        return digits[1]
    first, space, last = text.rpartition(" ")
    return first + space + _ORDINALS.get(last, re.sub("ieth$", "y", last).removesuffix("th"))
