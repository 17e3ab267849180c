"""Guesses a reply's next tokens from text that it may be repeating."""

from collections.abc import Sequence

import numpy as np

LONGEST_MATCH = 6
GUESSED = 7


def repeated(context: Sequence[int], shortest: int) -> Sequence[int]:
    """What followed the latest of the longest earlier matches of the context's end.

    >>> repeated([1, 2, 3, 4, 5, 9, 1, 2, 3], 3), repeated([1, 2, 3, 4, 2, 3], 3)
    ([4, 5, 9, 1, 2, 3], ())
    """
    tokens = np.array(context)
    ends, length = np.arange(len(tokens) - 1), 0
    while length < min(max(LONGEST_MATCH, shortest), len(tokens)):
        longer = ends[(ends >= length) & (tokens[ends - length] == tokens[-1 - length])]
        if not len(longer):
            break
        ends, length = longer, length + 1
    return context[ends[-1] + 1 :][:GUESSED] if length >= shortest else ()
