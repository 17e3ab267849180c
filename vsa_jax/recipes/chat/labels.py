"""Training labels for each token of a turn: its part in the problem, and its digits."""

import string
from enum import IntEnum

import numpy as np
from jaxtyping import Int8

from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import Prompt

BLANK = 10
UNLABELLED = -1


class Role(IntEnum):
    """FIRST is the operand that comes first in the text, which may be x or y."""

    OTHER = 0
    FIRST = 1
    SECOND = 2
    FIRST_MINUS = 3
    SECOND_MINUS = 4


def token_labels(example: Example, prompt: Prompt, group: int) -> Int8[np.ndarray, "token label"]:
    """A row for each token: its role, then `group` digits from the right, padded with BLANK."""
    labels = np.full((len(prompt.turn_offsets), 1 + group), BLANK, np.int8)
    labels[:, 0] = Role.OTHER if example.spans else UNLABELLED
    for row, (left, right) in zip(labels, prompt.turn_offsets, strict=True):
        digits = [int(c) for c in example.question[max(left, 0) : right] if c in string.digits]
        digits = digits[::-1][:group]
        row[1 : 1 + len(digits)] = digits
        for order, (start, end) in enumerate(sorted(example.spans or ())):
            if left < end and right > start:
                before = example.question[start:right]
                is_sign = not any(character in string.digits for character in before)
                row[0] = order + (Role.FIRST_MINUS if is_sign else Role.FIRST)
    return labels
