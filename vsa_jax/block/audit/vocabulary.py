"""The words that spell each symbol in the training phrasings."""

from functools import cache
from importlib.resources import files

FILE = "vocabulary.txt"


@cache
def vocabulary() -> dict[str, frozenset[str]]:
    lines = (files(__package__) / FILE).read_text(encoding="utf-8").splitlines()
    entries = (line.split(": ", 1) for line in lines if not line.startswith("#"))
    return {symbol: frozenset(words.split()) for symbol, words in entries}
