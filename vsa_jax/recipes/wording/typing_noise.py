"""How people really type: case, spacing, punctuation, slips, and the look of numbers."""

import re
import string
from random import Random

# Shorter words are left alone: one letter turns "or" into "nor", and "and" into "nand".
MISSPELLABLE = re.compile(r"[A-Za-z]{4,}")
SYMBOL = r"[-+*/×÷%&|^=<>−·⊕]+|(?<= )[xX](?= )"
DROPPABLE = re.compile(r"\b(?:the|you|me) ")
PADDING = ("again", "exactly", "please", "pls", "actually", "here", "quickly", "today", "lol")


def misspell(text: str, rng: Random) -> str:
    words = list(MISSPELLABLE.finditer(text))
    if not words:
        return text
    word = rng.choice(words)
    at = rng.randrange(word.start() + 1, word.end() - 1)
    first, second = text[at], text[at + 1]
    stray = rng.choice(string.ascii_lowercase)
    slips = [second + first, second + first, first, second, first + first + second, stray + second]
    return text[:at] + rng.choice(slips) + text[at + 2 :]


def roughen(text: str, rng: Random) -> str:
    if rng.random() < 0.16:
        text = misspell(text, rng)
    if rng.random() < 0.08:
        text = DROPPABLE.sub("", text, count=1)
    if rng.random() < 0.05:
        stem = text.rstrip("?.!")
        text = f"{stem}{rng.choice(['', ','])} {rng.choice(PADDING)}{text[len(stem) :]}"
    if rng.random() < 0.25:
        spacing = rng.choice([r"\1", r"\1", r"\1", r" \1", r"\1 "])
        text = re.sub(rf" ({SYMBOL}) ", spacing, text)
    if rng.random() < 0.06:
        text = re.sub(" ", lambda _: rng.choice([" ", " ", "  ", "   "]), text)
    if rng.random() < 0.25:
        text = text.rstrip("?.") + rng.choice(["", "", "", "?", " ?", "??", ".", "...", "?!"])
    if rng.random() < 0.1:
        text = text.replace("'", rng.choice(["", "\N{RIGHT SINGLE QUOTATION MARK}"]))
    cases = [text, text.lower(), text.upper(), text.title(), text[:1].upper() + text[1:]]
    return rng.choices(cases, weights=[55, 25, 6, 3, 11])[0].strip()


def write_number(number: int, commas: bool, rng: Random) -> tuple[str, str, str]:
    """The number as typed, between what stands before and after it."""
    digits = f"{abs(number):,}" if commas else str(abs(number))
    if number >= 0:
        return "", digits, ""
    sign = rng.choices(["-", "\N{MINUS SIGN}", "negative "], weights=[8, 1, 1])[0]
    return ("(", sign + digits, ")") if rng.random() < 0.2 else ("", sign + digits, "")
