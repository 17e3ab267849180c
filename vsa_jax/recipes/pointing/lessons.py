"""What the pointing reader learns from: a message, and how parts of it are to be read."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from vsa_jax.block.copying import Place
from vsa_jax.recipes.pointing.phrasing import Phrased
from vsa_jax.skills.classes import NOTHING
from vsa_jax.text.messages import Context, Message

AS_EARLIER_TURN_ONE_IN = 24
ANY_SKILL = "any skill"
ANY_SUM = "any skill that an expression may stand for"
"""Among a part's classes, these two stand for several."""


class Part(NamedTuple):
    """Characters of the last message that are read in one go."""

    role: str
    start: int
    stop: int
    classes: frozenset[str]
    """Any of these is right. With one alone, its operands are at `places`."""
    places: tuple[Place, ...] = ()

    @classmethod
    def of(cls, phrased: Phrased, role: str, classes: Collection[str], start: int = 0) -> "Part":
        places = tuple(Place(name, start + a, start + b) for name, a, b in phrased.places)
        return cls(role, start, start + len(phrased.text), frozenset(classes), places)


class Lesson(NamedTuple):
    messages: Context
    parts: tuple[Part, ...]

    @classmethod
    def of_question(
        cls, phrased: Phrased, classes: Collection[str], context: Context = ()
    ) -> "Lesson":
        messages = (*context, Message("user", phrased.text))
        parts = [Part.of(phrased, "question", classes)]
        # Once it has been answered, a question is an earlier turn, which orders nothing.
        if NOTHING not in classes and len(phrased.text) % AS_EARLIER_TURN_ONE_IN == 0:
            parts.append(Part.of(Phrased(phrased.text), "instruction", [NOTHING]))
        return cls(messages, tuple(parts))


class Seen(NamedTuple):
    """A lesson, as the model saw its last message."""

    lesson: Lesson
    states: Float[np.ndarray, "token width"]
    offsets: Int[np.ndarray, "token 2"]
    """Where each token starts and stops in the message."""
