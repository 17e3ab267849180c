"""`python -m vsa_jax.recipes.reason.data.cues` writes the audit's vocabulary from the phrasings."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from vsa_jax.block.audit import vocabulary
from vsa_jax.block.audit.alignment import items_of
from vsa_jax.block.audit.lexemes import lex
from vsa_jax.block.audit.marks import INFIX_WORDS, MARKS, SILENT
from vsa_jax.block.audit.words import cues_in, key_of
from vsa_jax.recipes.reason.data.phrasebook import ARROW, LITERALS, QUESTION_FILES, templates
from vsa_jax.recipes.reason.data.problems import MOD_THOUSAND, OPERATORS
from vsa_jax.recipes.wording import turns as wording
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.symbolic.rules import BUILT_IN_RULES
from vsa_jax.text.templates import expand

EXPANSIONS = 10
# A cue spells a symbol if this share of the phrasings that have the cue have the symbol.
SURE = 0.6
FEWEST_PHRASINGS = 3
HEADING = "# Written by `python -m vsa_jax.recipes.reason.data.cues`. In a cue, # is a number."
# What the number and formula writers spell with no phrasing, and common words that many symbols
# share, so that none is sure of them.
WRITTEN = {
    "+": "sum",
    "*": "product prod",
    "/": "half quarter quarters fourth fourths tenths eighths / out_of %_of",
    "swap /": "divisor %_is %_of_which divide per",
    "swap -": "off decrease drop fall discount than below",
    "difference": "difference",
    "max": "top highest largest greatest",
    "min": "lowest",
    "-": "profit exceed reduce withhold",
    "log": "logarithm",
    "share": "percent percentage",
    "change": "delta move",
    "fall": "discount",
    "root": "root",
    "rise": "rise raise",
    "//": "remainder",
    "mod": "left",
    "<<": "shift shifted left",
    ">>": "shift shifted right",
    "^": "to_the",
    "%": "percent percentage",
    "1": "half quarter third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "deg": "degrees deg",
    "mean": "average avg",
    "gcd": "hcf gcf",
    "ceil": "ceiling",
    "logbase": "log",
    "&": "&",
}
STAND_INS = defaultdict(
    lambda: "77", LITERALS | {"p": "77%", "p2": "77%", "f": "77/77", "name": "", "thing": "things"}
)


class Phrasing(NamedTuple):
    wordings: list[set[str]]
    """The cues of each of some expansions."""
    needs: list[set[str]]
    """For each, the symbols that no mark or numeral spells."""
    symbols: set[str]


def derive() -> str:
    phrasings = [_phrasing(*line) for line in _lines()]
    seen: Counter[str] = Counter()
    with_symbol: dict[str, Counter[str]] = defaultdict(Counter)
    for phrasing in phrasings:
        cues = set().union(*phrasing.wordings)
        seen.update(cues)
        for symbol in phrasing.symbols:
            with_symbol[symbol].update(cues)
    found: dict[str, set[str]] = defaultdict(set)
    for symbol, counts in with_symbol.items():
        found[symbol] = {
            cue
            for cue, count in counts.items()
            if "_" not in cue and count >= max(FEWEST_PHRASINGS, SURE * seen[cue])
        }
    for symbol, words in WRITTEN.items():
        found[symbol] |= set(words.split())
    for word, symbols in INFIX_WORDS.items():
        found[key_of(symbols[0])].add(word)
    # A phrasing that none of those covers adds its own best cue.
    for phrasing in phrasings:
        for cues, needs in zip(phrasing.wordings, phrasing.needs, strict=True):
            for symbol in needs:
                counts = with_symbol[symbol]
                if cues and not cues & found[symbol]:
                    found[symbol].add(
                        max(sorted(cues), key=lambda c: _merit(counts[c], seen[c], c))
                    )
    for symbol in ("sqrt", "cbrt", "ln", "log", "exp", "sin", "cos", "tan", "abs", "floor", "ceil"):
        found[symbol].add(symbol)
    found["short words"] = _short_words(seen)
    lines = [f"{key}: {' '.join(sorted(cues))}" for key, cues in sorted(found.items()) if cues]
    return "\n".join([HEADING, fingerprint(), *lines, ""])


def fingerprint() -> str:
    """A line that changes with what the vocabulary is derived from. Deriving takes seconds."""
    sources = [*_lines()], read_sections("parts", "chatter"), WRITTEN, INFIX_WORDS
    return f"# {zlib.crc32(repr((*sources, EXPANSIONS, SURE, FEWEST_PHRASINGS)).encode()):08x}"


def _merit(count: int, seen: int, cue: str) -> float:
    return count / (seen + 2) - 0.05 * cue.count("_")


def _short_words(seen: Counter[str]) -> set[str]:
    chatter = " ".join(line for lines in read_sections("chatter").values() for line in lines)
    words = {*seen, *re.findall("[a-z]+", chatter.lower().replace("'", ""))}
    return {word for word in words if word.isalpha() and len(word) == 2} | {*"adinu"}


def _lines() -> Iterator[tuple[str, str]]:
    """Each training phrasing with its meaning."""
    parts = read_sections("reason_parts") | {"": read_sections("workings")["command parts"]}
    for sections in (templates(QUESTION_FILES, held_out=False), parts):
        for lines in sections.values():
            yield from (line.rpartition(ARROW)[::2] for line in lines)
    for section, lines in read_sections(*wording.QUESTION_FILES, "parts").items():
        if (rule := section.split()[-1]) in BUILT_IN_RULES:
            more = "mod 1 0 0 0" if rule in MOD_THOUSAND else "^ 2" * (rule == "square_mod")
            for line in lines:
                is_swapped = 0 <= line.find("{y}") < line.find("{x}")
                swap = "swap" if is_swapped and not BUILT_IN_RULES[rule].commutative else ""
                yield line, f"{swap} {OPERATORS[rule]} {more}"


def _phrasing(template: str, meaning: str) -> Phrasing:
    rng, parts = Random(template), read_sections("parts")
    items = list(map(str, items_of(re.sub(r"\{\w+\}", ";", meaning).split())))
    keys = {
        key_of(f"swap {item}" if before == "swap" else item): item
        for before, item in zip(["", *items], items, strict=False)
        if item not in (*SILENT, "(", ")")
    }

    def filler(name: str) -> str:
        is_part = name in parts and name != "name"
        return text(rng.choice(parts[name])) if is_part else STAND_INS[name]

    def text(line: str) -> str:
        names = re.findall(r"\{([^{}|]+)\}", line)
        return expand(line, rng, {name: lambda name=name: filler(name) for name in names})

    wordings, needs = [], []
    for expansion in sorted({text(template) for _ in range(EXPANSIONS)}):
        lexemes = lex(expansion)
        spelt = {symbol for own in lexemes for symbol in MARKS.get(own.text, ()) if symbol != "mod"}
        spelt |= {str(own.value) for own in lexemes}
        wordings.append(set(cues_in(lexemes)))
        needs.append({key for key, item in keys.items() if item not in spelt})
    return Phrasing(wordings, needs, set(keys))


if __name__ == "__main__":
    Path(vocabulary.__file__).with_name(vocabulary.FILE).write_text(derive(), encoding="utf-8")
