"""Settles a pointing that is in doubt, by weighing the answers of all its likely readings.

Doubt between readings that give one answer is no doubt. Nor does a reading count that its solver
refuses, unless it is much the likelier. The chance of no skill always counts against an answer.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from vsa_jax.block.copying import places_of
from vsa_jax.block.operand_audit import drops_a_unit
from vsa_jax.block.pointer import Pointing
from vsa_jax.block.skill_reader import SURE_OF_A_SKILL, Reading, SkillReader, chance_of_its_class
from vsa_jax.block.taggings import taggings_of
from vsa_jax.block.trace import Trace
from vsa_jax.skills.classes import SUMS
from vsa_jax.skills.skill import Copied

# Taggings that are less likely than this, all together, do not win by being the only ones left.
LEAST_SUPPORT = 0.3
# A likelier rival may be what was meant, and have been refused for good reason.
MOST_DROPPED = 0.3


class _Solved(NamedTuple):
    reading: Reading
    answer: str
    share: float
    """Of its class's chance."""


def solve_by_weight(
    reader: SkillReader,
    pointing: Pointing,
    pieces: Sequence[str],
    given: Copied,
    threshold: float,
    audit: bool,
) -> Trace:
    """Only the likeliest class can answer. The audit vetoes an answer, and lends none weight."""
    plain = reader.solve(Reading.likeliest(pointing, pieces), pieces, given, threshold, audit)
    if plain.fired or not plain.skill:
        return plain
    skills = (own for own in (pointing, *pointing.rivals) if own.name in reader.skills)
    solved = {own.name: _solvable(reader, own, pieces, given) for own in skills}
    refused = (pointing.chances[name] for name, found in solved.items() if not found)
    possible = 1 - sum(chance for chance in refused if chance < MOST_DROPPED)
    weights: dict[str, float] = defaultdict(float)
    for name, found in solved.items():
        for _, answer, share in found:
            weights[answer] += share * pointing.chances[name] / possible
    similarity = chance_of_its_class(pointing)
    for reading, answer, _ in solved[pointing.name]:
        places = places_of(pieces, reading.tags)
        is_vetoed = audit and reading.name in SUMS and drops_a_unit("".join(pieces), places)
        if weights[answer] > threshold and not is_vetoed:
            # It is never sure: the word in doubt may have been a condition.
            confidence = min(SURE_OF_A_SKILL, weights[answer])
            reading = reading._replace(similarity=similarity, confidence=confidence)
            if (trace := reader.solve(reading, pieces, given, threshold, audit)).fired:
                return trace
    return plain


def _solvable(
    reader: SkillReader, pointing: Pointing, pieces: Sequence[str], given: Copied
) -> list[_Solved]:
    """The likeliest comes first."""
    chances, certainty = taggings_of(pointing, pieces)
    readings = (Reading(pointing.name, tags) for tags in sorted(chances, key=lambda t: -chances[t]))
    traces = {own: reader.solve(own, pieces, given, 0, audit=False) for own in readings}
    answers = {own: trace.answer for own, trace in traces.items() if trace.answer}
    refused = [chances[own.tags] for own in traces if own not in answers]
    support = max(LEAST_SUPPORT, sum(chances[own.tags] for own in answers), *refused)
    return [
        _Solved(own, answer, certainty * chances[own.tags] / support)
        for own, answer in answers.items()
    ]
