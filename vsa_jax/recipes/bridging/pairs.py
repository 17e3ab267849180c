"""Lays two models' states for one text side by side, by the character at which they end."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from vsa_jax.block.bridge import Cuts, parts_of
from vsa_jax.block.states import Window
from vsa_jax.text.packing import shared_length

UNPAIRED = -1
# A token that is rarer in training is cut by the general rule alone.
LEAST_USES = 3


class Seen(NamedTuple):
    """One turn, as a model saw it. A reply starts with the token before it."""

    role: str
    states: Window
    pieces: Sequence[str]


def learn_cuts(turns: Iterable[Seen], tokenize: Callable[[str], Sequence[str]]) -> Cuts:
    """How the block's own tokenizer cuts up the new one's common tokens."""
    uses = Counter(part for turn in turns for own in turn.pieces for part in parts_of(own, {}))
    common = sorted(part for part, count in uses.items() if count >= LEAST_USES)
    cuts = {part: [*filter(None, tokenize(part))] for part in common}
    return {part: own for part, own in cuts.items() if len(own) > 1 and "".join(own) == part}


def pair(parts: Sequence[Sequence[str]], theirs: Seen) -> Int[np.ndarray, " part"]:
    """For each part of each of the new model's tokens, their token that ends where it does.

    >>> pair([["1", "2"], [" k"], ["g"]], Seen("user", None, ["1", "2", " kg"])).tolist()
    [0, 1, -1, 2]
    """
    lead = int(theirs.role == "assistant")
    ours = [part for own in parts[lead:] for part in own]
    # Templates differ in the spaces that they put around a turn.
    texts = ["".join(own) for own in (ours, theirs.pieces[lead:])]
    same = shared_length(*(tuple(map(ord, text.lstrip())) for text in texts))
    our_start, their_start = (len(text.lstrip()) - len(text) for text in texts)
    _, *ends = accumulate(map(len, theirs.pieces[lead:]), initial=their_start)
    # A character that is split over tokens leaves some with no text.
    tokens = {end: n for n, end in enumerate(ends, lead) if theirs.pieces[n] and 0 < end <= same}
    _, *ends = accumulate(map(len, ours), initial=our_start)
    found = [
        tokens.get(end, UNPAIRED) if own else UNPAIRED for own, end in zip(ours, ends, strict=True)
    ]
    return np.array([*[UNPAIRED] * (len(parts[0]) - 1), 0, *found] if lead else found)
