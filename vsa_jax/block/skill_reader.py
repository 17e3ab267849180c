"""A pointing reader with its skills: from a passage to a solved skill, or to why there is none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from vsa_jax.block.copying import copied_from, places_of
from vsa_jax.block.operand_audit import Lexicon, unexplained
from vsa_jax.block.pointer import Pointer, Pointing, Tag
from vsa_jax.block.taggings import has_letters_or_digits
from vsa_jax.block.trace import Trace, explain_decline
from vsa_jax.runtime.console import UNPRINTABLE
from vsa_jax.skills.classes import ALIKE
from vsa_jax.skills.skill import Copied, Result, Skill
from vsa_jax.symbolic.reals import Approximation
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import PLAIN_NUMBER

SURE_OF_A_SKILL = 0.97


def chance_of_its_class(pointing: Pointing) -> float:
    alike = next((group for group in ALIKE if pointing.name in group), [pointing.name])
    return min(1.0, sum(pointing.chances.get(name, 0) for name in alike))


def confidence_of(pointing: Pointing, pieces: Sequence[str]) -> float:
    """Of its class, and of its tags."""
    tags = pointing.tag_chances.max(-1)[has_letters_or_digits(pieces)]
    return min([chance_of_its_class(pointing), *tags.tolist()])


def _solution(result: Result) -> int | Fraction | None:
    """As an expression's: a whole number is an `int`, and an irrational one is as it is written."""
    if (value := result.value) is None:
        return None
    if isinstance(value, Approximation) and PLAIN_NUMBER.fullmatch(result.text):
        value = Fraction(result.text)
    return int(value) if value.denominator == 1 else value


class Reading(NamedTuple):
    name: str
    tags: tuple[Tag, ...]
    similarity: float = 1.0
    """The chance of that class."""
    confidence: float = 1.0

    @classmethod
    def likeliest(cls, pointing: Pointing, pieces: Sequence[str]) -> "Reading":
        chances = chance_of_its_class(pointing), confidence_of(pointing, pieces)
        return cls(pointing.name, tuple(pointing.tags), *chances)


@dataclass(frozen=True)
class SkillReader:
    pointer: Pointer
    skills: Mapping[str, Skill]
    lexicon: Lexicon

    def solve(
        self, reading: Reading, pieces: Sequence[str], given: Copied, threshold: float, audit: bool
    ) -> Trace:
        """`given` has the operands that the system prompt gives."""
        if (skill := self.skills.get(reading.name)) is None:
            return Trace(False, "no calculation was read", confidence=0.0)
        text, places = "".join(pieces), places_of(pieces, reading.tags)
        copied = {name: given[name] for name in given if name in skill.operands}
        copied |= copied_from(text, places)
        similarity, confidence = reading.similarity, reading.confidence
        read = Trace(
            False, "", skill.name, similarity=similarity, confidence=confidence, skill=skill.name
        )
        try:
            if not confidence > threshold:
                raise Declined(f"no calculation is clear ({confidence:.2f}, needs {threshold:g})")
            is_sure = confidence > SURE_OF_A_SKILL
            if audit and (left := unexplained(text, places, skill, self.lexicon, is_sure)):
                raise Declined(left)
            result = skill.solve(copied)
            # An answer may repeat the user's text, and is printed as it is.
            if UNPRINTABLE.search(result.text.replace("\n", "").replace("\t", "")):
                raise Declined("the answer would hold a control character")
        except Declined as declined:
            return replace(read, reason=explain_decline(str(declined), declined))
        return replace(
            read,
            fired=True,
            reason=f"similarity {confidence:.2f} is above {threshold:g}",
            operands=result.operands,
            solution=_solution(result),
            expression=skill.expression(copied),
            rounded=result.rounded,
            written=result.text,
        )
