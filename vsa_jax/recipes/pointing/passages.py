"""What a pointing reader is taught: the states of a lesson's parts, with their labels."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Int

from vsa_jax.block.pointer import ROLES, UNTAGGED, edges
from vsa_jax.block.skill_watcher import WINDOW
from vsa_jax.block.states import Window
from vsa_jax.recipes.pointing.lessons import ANY_SKILL, ANY_SUM, Part, Seen
from vsa_jax.skills.classes import EXPRESSION, GIVEN, NOTHING, SUMS, WANTS_MORE
from vsa_jax.skills.skill import Skill


class Labels(NamedTuple):
    roles: Int[Array | np.ndarray, "*row"]
    allowed: Bool[Array | np.ndarray, "*row classes"]
    tags: Int[Array | np.ndarray, "*row token"]


class Passage(NamedTuple):
    states: Window
    labels: Labels


@dataclass(frozen=True)
class Vocabulary:
    """What a pointer can say."""

    classes: Mapping[str, Collection[str]]
    tags: Sequence[str]

    @classmethod
    def of(cls, skills: Mapping[str, Skill]) -> "Vocabulary":
        classes: dict[str, Collection[str]] = dict.fromkeys((NOTHING, EXPRESSION, WANTS_MORE), ())
        classes |= {name: (name,) for name in GIVEN}
        classes |= {name: tuple(skill.operands) for name, skill in skills.items()}
        return cls(classes, sorted({tag for tags in classes.values() for tag in tags}))

    def passages(self, seen: Iterable[Seen]) -> Iterator[Passage]:
        for lesson, states, offsets in seen:
            for part in lesson.parts:
                inside = np.flatnonzero((offsets[:, 1] > part.start) & (offsets[:, 0] < part.stop))
                read = inside[-WINDOW:] if part.role == "reply" else inside[edges(len(inside))]
                if len(read):
                    is_whole = len(read) == read[-1] + 1 - read[0]
                    window = states[read[0] : read[-1] + 1] if is_whole else states[read]
                    yield Passage(window, self._labels(part, offsets[read]))

    def _labels(self, part: Part, offsets: Int[np.ndarray, "token 2"]) -> Labels:
        names = set(part.classes) | (set(SUMS) if ANY_SUM in part.classes else set())
        if ANY_SKILL in names:
            names |= set(self.classes) - {EXPRESSION, WANTS_MORE, *GIVEN}
        tags = np.full(len(offsets), UNTAGGED, np.int32)
        for operand, start, stop in part.places:
            tags[(offsets[:, 1] > start) & (offsets[:, 0] < stop)] = 1 + self.tags.index(operand)
        allowed = np.array([name in names for name in self.classes])
        return Labels(np.array(ROLES.index(part.role), np.int32), allowed, tags)
