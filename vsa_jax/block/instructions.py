"""What a prompt's instructions mean for an exact answer. They are read a sentence at a time."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from vsa_jax.block.copying import copied_from, places_of
from vsa_jax.block.pointer import Pointer
from vsa_jax.block.states import View
from vsa_jax.skills.classes import GIVEN, NOTHING, PLACES, WANTS_MORE
from vsa_jax.skills.operands.numbers import parse_places
from vsa_jax.skills.skill import Copied
from vsa_jax.symbolic.rules import Declined
from vsa_jax.text.chat_template import Turn

LONGEST_SENTENCE = 96
# A long prompt has a hundred sentences, and any one of them can shut the gate.
OBJECTS_ABOVE, OBJECTS_ABOVE_WHEN_FEW, FEW_SENTENCES = 0.95, 0.5, 3
ENDS_A_SENTENCE = re.compile(r"[^\W\d]{2}[\"')]?[.?!][\"')*]*\Z|\d\d[.?!]\Z")


class Instructions(NamedTuple):
    given: Copied
    """Operands for every skill that takes them."""
    objection: str | None = None
    """A sentence that a bare answer might break."""

    @property
    def places(self) -> int | None:
        with suppress(Declined, KeyError):
            return parse_places(self.given[PLACES][0])
        return None


def sentences(pieces: Sequence[str], turn: Turn) -> Iterator[slice]:
    start = turn.start
    for token in range(turn.start, turn.stop):
        if token == start and not pieces[token].strip():
            start += 1
            continue
        following = pieces[token + 1] if token + 1 < turn.stop else "\n"
        recent = "".join(pieces[max(start, token - 3) : token + 1])
        is_end = following[:1].isspace() and ENDS_A_SENTENCE.search(recent)
        is_line_end = following.lstrip(" ").startswith("\n") or "\n" in pieces[token]
        if is_end or is_line_end or token + 1 - start == LONGEST_SENTENCE:
            yield slice(start, start := token + 1)


def read_instructions(
    pointer: Pointer, view: View, turns: Sequence[Turn], wanted: Sequence[str] = GIVEN
) -> Instructions:
    """Of the operands that the turns give, only those that are `wanted` are taken."""
    spans = [span for turn in turns for span in sentences(view.pieces, turn)]
    pointings = pointer.point([view.states[span] for span in spans], "instruction")
    given: dict[str, Sequence[str]] = {}
    objection = None
    limit = OBJECTS_ABOVE if len(spans) > FEW_SENTENCES else OBJECTS_ABOVE_WHEN_FEW
    for span, pointing in zip(spans, pointings, strict=True):
        pieces, name = view.pieces[span], pointing.name
        text = "".join(pieces)
        found = copied_from(text, places_of(pieces, pointing.tags)).get(name, ())
        # An operand that is missing, or given in two ways, is not to be guessed.
        is_unclear = name in wanted and (len(found) != 1 or given.setdefault(name, found) != found)
        wants_more = name != NOTHING and pointing.chances[WANTS_MORE] > limit
        if wants_more or (is_unclear and name == PLACES):
            objection = objection or text.strip()
        elif is_unclear:
            given[name] = ()
    return Instructions({name: found for name, found in given.items() if found}, objection)
