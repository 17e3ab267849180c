"""The audit of a skill's reading: what the text holds beside its operands. It can only veto."""

import re
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from vsa_jax.block.audit.asides import without_asides
from vsa_jax.block.audit.units import MEASURES
from vsa_jax.block.copying import Place, splits_a_word
from vsa_jax.skills.classes import SUMS
from vsa_jax.skills.operands.zones import parse_zone
from vsa_jax.skills.skill import Skill
from vsa_jax.symbolic.rules import Declined

OPERAND = "\N{OBJECT REPLACEMENT CHARACTER}"
# These show a mood. Any other picture may be a unit.
FACES = "😀-🙏🤐-🤯🥰-🥺👍🎂🎉🎊❤✨🏻-🏿\N{VARIATION SELECTOR-16}"
MARK = rf"[^\w\s{OPERAND}{FACES}.,;:?!'\"“”‘’()]"  # noqa: RUF001
# A word, or marks beside an operand. A long run of marks is tried from its start alone.
WORD = re.compile(rf"[^\W\d_]+|(?<={OPERAND}) ?{MARK}+|(?<!{MARK}){MARK}+(?= ?{OPERAND})")
NUMBER = re.compile(r"\d+(?:,\d{3})*")
# By a factorial, by more digits, or by an operator that the message ends in.
CARRIED_ON = re.compile(r"\d(!\s*[-+*/×÷=?]|[.,:]\d|\s*[-+*/×÷^][\s?.=]*\Z)")
# After a list of words, this may be one more of them.
LAST_ITEM = re.compile(r", (?!please|pls|thanks)[^\W\d]+[.?]?\s*\Z")
WORDS_LISTED = re.compile(r"(?:[^\W\d]+, ){2,}[^\W\d]+")
UNREAD_TERM = re.compile(rf"\A[^{OPERAND}]*\w [+×*] {OPERAND}|{OPERAND} [+×*] \w[^{OPERAND}\n]*\Z")
ROW_AFTER = re.compile(r"[^\w\n]*\w|[^\n]*\n\s*[-*•|] ")
ROW_BEFORE = re.compile(r"(\A|\n) *[-*•|] [^\n]*\n\s*\Z")
# It makes 9:50 a later time than it seems.
AFTER_NOON = re.compile(
    r"(?<!\d)(?:\d|1[01]):\d\d (?:tonight|(?:\w+ ){1,2}(?:afternoon|evening|night)\b)", re.I
)
# A sign, and no subtraction: no term stands before it.
SIGN_BEFORE = re.compile(r"(?:\A|[\n(=:]) *[-\N{MINUS SIGN}]\Z")
UNIT_AFTER = re.compile(r"\d ?([^\W\d]+?)s?\b")
REGION_AFTER = re.compile(r", ([A-Z][a-z]+(?: [A-Z][a-z]+)*)")
SENTENCE_END = re.compile(r"(?<=[.?!])\s+|\n\s*\n")


class Around(NamedTuple):
    """A message with its operands blanked out."""

    near: str
    """The sentences that hold an operand, or that ask."""
    whole: str

    @classmethod
    def of(cls, text: str, places: Sequence[Place]) -> "Around":
        # A row that was left out of a pasted block would stand in a sentence of its own.
        is_pasted = any("\n" in text[start:stop] for _, start, stop in places)
        for _, start, stop in sorted(places, key=lambda place: -place.start):
            text = text[:start] + OPERAND + text[stop:]
        near = (own for own in SENTENCE_END.split(text) if OPERAND in own or own.endswith("?"))
        return cls(text if is_pasted else " ".join(near), text)

    @classmethod
    def of_numbers(cls, text: str) -> "Around":
        """For an expression, whose marks its own audit has checked."""
        numbers = [Place("", *found.span()) for found in NUMBER.finditer(text)]
        return cls(*(part.replace(OPERAND, " ") for part in cls.of(text, numbers)))


def words_of(text: str) -> set[str]:
    plain = text.lower().replace("\N{MINUS SIGN}", "-").replace("→", "->")
    return {word.strip() for word in WORD.findall(plain)}


class Lexicon(NamedTuple):
    """Words that bear on an answer, each with the classes that training showed it with."""

    near: Mapping[str, Collection[str]]
    anywhere: Mapping[str, Collection[str]]
    mild: Collection[str] = ()
    """Near words that are as often small talk. They veto only a reading that is in doubt."""

    def unread(self, around: Around, name: str, is_sure: bool = False) -> str | None:
        for known, text in zip((self.near, self.anywhere), around, strict=True):
            passed = self.mild if is_sure and known is self.near else ()
            for word in sorted(words_of(text).difference(passed)):
                is_new_mark = known is self.near and not word.isalpha()
                if name not in known.get(word, () if is_new_mark else (name,)):
                    return f'"{word}" may bear on the answer, and was not read'
        return None


def unexplained(
    text: str, places: Sequence[Place], skill: Skill, lexicon: Lexicon, is_sure: bool = False
) -> str | None:
    """Why the reading does not account for the text, if it does not."""
    for _, start, stop in places:
        for edge in (start, stop):
            if splits_a_word(text[max(0, edge - 1) : edge + 1]):
                return f'"{text[start:stop]}" is only part of a word or a number'
        if text[start].isdecimal() and SIGN_BEFORE.search(text, max(0, start - 4), start):
            return f'the sign before "{text[start:stop]}" was not read'
        goes_on = WORDS_LISTED.fullmatch(text, start, stop) and LAST_ITEM.match(text, stop)
        if goes_on or CARRIED_ON.match(text, stop - 1):
            return f'what follows "{text[start:stop]}" was not read'
        if (late := AFTER_NOON.match(text, start)) and late.end() > stop and "time" in skill.name:
            return f'"{late[0]}" was read only in part'
        if "\n" in text[start:stop] and (
            ROW_AFTER.match(text[stop:]) or ROW_BEFORE.search(text[max(0, start - 200) : start])
        ):
            return "the pasted lines were read only in part"
    for first, second in pairwise(places):
        if first.stop == second.start:
            return f'nothing joins the parts of "{text[first.start : second.stop]}"'
        both = text[first.start : second.stop]
        if text[first.stop : second.start] == "/" and both.count("/") > 1:
            return f'"{both}" may divide by a fraction, or twice'
        if skill.name == "divide" and re.fullmatch(r"\d+/\d+", both):
            return f'"{both}" may be a date or a score'
    if skill.name == "time_in_zone" and (place := _namesake(text, places)):
        return f'"{place}" may be another place of that name'
    around = Around.of(text, places)
    constants = NUMBER.findall(skill.shown) if isinstance(skill.shown, str) else []
    for number in NUMBER.findall(
        without_asides(around.near, skill.name) if is_sure else around.near
    ):
        if number.replace(",", "") not in constants:
            return f"the number {number} was not read"
    if skill.name in SUMS and UNREAD_TERM.search(around.whole):
        return "a word is a term of the calculation, and was not read"
    return lexicon.unread(around, skill.name, is_sure)


def _namesake(text: str, places: Sequence[Place]) -> str | None:
    """A city with a region that was not read, and that it is not known to lie in."""
    for operand, start, stop in places:
        after = REGION_AFTER.match(text, stop) if operand in ("y", "z") else None
        if after and all(other.start != after.start(1) for other in places):
            try:
                parse_zone(text[start : after.end()])
            except Declined:
                return text[start : after.end()]
    return None


def drops_a_unit(text: str, places: Sequence[Place]) -> bool:
    """A solver refuses a unit that it does not know, which is no reason to leave it out."""
    after = (UNIT_AFTER.match(text, stop - 1) for *_, stop in places)
    return any(own and own[1].lower() in MEASURES for own in after)
