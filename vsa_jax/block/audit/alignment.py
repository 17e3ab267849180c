"""Lays a reading's numbers on those of the text."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from vsa_jax.block.audit.lexemes import NOTHING, Lexeme
from vsa_jax.symbolic.numerals import NUMBER_SYMBOLS, value_of

# The numbers that a word may stand for with no numeral, as 2 is in "squared".
MOST_IMPLIED = 3


class Unexplained(Exception):
    """What the reading leaves unexplained, as a full clause."""


class Gap(NamedTuple):
    """What lies between two numbers, or before the first or after the last."""

    lexemes: Sequence[Lexeme]
    symbols: Sequence[str]


class Alignment(NamedTuple):
    lexemes: Sequence[Lexeme]
    places: tuple[int, ...]
    """Where the reading's numbers stand among the lexemes."""
    between: tuple[tuple[str, ...], ...]
    """The reading's other symbols, by gap. A number with no numeral is one such symbol."""

    @property
    def gaps(self) -> list[Gap]:
        bounds = zip((-1, *self.places), (*self.places, len(self.lexemes)), strict=True)
        return [
            Gap(self.lexemes[start + 1 : stop], symbols)
            for (start, stop), symbols in zip(bounds, self.between, strict=True)
        ]

    @property
    def symbols(self) -> set[str]:
        return {symbol for symbols in self.between for symbol in symbols}

    def at(self, place: int) -> Lexeme:
        return self.lexemes[place] if 0 <= place < len(self.lexemes) else NOTHING


def items_of(symbols: Sequence[str]) -> list[Fraction | str]:
    """The reading's operators, and the value of each run of its other symbols."""
    items: list[Fraction | str] = []
    run: list[str] = []
    for symbol in (*symbols, ""):
        if symbol in NUMBER_SYMBOLS or (run[-1:] == ["E"] and symbol in ("+", "-")):
            run.append(symbol)
            continue
        if run:
            value = value_of(run)
            items.append("".join(run) if value is None else value)
        items += [symbol] if symbol not in ("", "$") else []
        run = []
    return items


def alignments(lexemes: Sequence[Lexeme], symbols: Sequence[str]) -> Iterator[Alignment]:
    """Each way to find the numbers in order, with no numeral of the text between two of them.

    Those come first that leave the fewest numbers implied.
    """
    items = items_of(symbols)

    def extend(done: int, own: Alignment, implied: int) -> Iterator[Alignment]:
        if done == len(items):
            if implied == 0:
                yield own
            return
        item, (*earlier, gap) = items[done], own.between
        if isinstance(item, Fraction):
            for place in _candidates(lexemes, own.places):
                if lexemes[place].value == item:
                    placed = Alignment(lexemes, (*own.places, place), (*own.between, ()))
                    yield from extend(done + 1, placed, implied)
            implied -= 1
        if implied >= 0:
            yield from extend(
                done + 1, own._replace(between=(*earlier, (*gap, str(item)))), implied
            )

    for implied in range(MOST_IMPLIED + 1):
        yield from extend(0, Alignment(lexemes, (), ((),)), implied)


def _candidates(lexemes: Sequence[Lexeme], places: Sequence[int]) -> Iterator[int]:
    if not places:
        yield from reversed(range(len(lexemes)))
        return
    for place in range(places[-1] + 1, len(lexemes)):
        yield place
        if lexemes[place].kind == "number":
            return
