"""Learns which words bear on an answer, and with which skills each was seen, for the audit."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable

from vsa_jax.block.operand_audit import OPERAND, Around, Lexicon, words_of
from vsa_jax.recipes.pointing.lessons import Lesson, Part
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.skills.classes import EXPRESSION, NOTHING

# A word bears on an answer from anywhere if nearly all of its many questions are to be left alone.
FEWEST_USES = 20
LEAST_SHARE_DECLINED = 0.85
LEAD_END = re.compile(r"[.:!?]\s|\n")


def _words_of_a_statement(reply: str, part: Part) -> set[str]:
    """The sentences before it were drawn at random, and vouch for nothing."""
    blanked = Around.of(reply, part.places).whole
    breaks = LEAD_END.finditer(blanked, 0, blanked.index(OPERAND))
    return words_of(blanked[max((found.end() for found in breaks), default=0) :])


def learn_lexicon(
    lessons: Iterable[Lesson], among: Container[str] | None = None, start: Lexicon | None = None
) -> Lexicon:
    """If `among` is given, no other word bears on an answer from anywhere.

    A short course draws few of the rare marks, and few of the expressions' phrasings. So what
    `start` knows of those stays known.
    """
    uses, declined = Counter[str](), Counter[str]()
    near: dict[str, set[str]] = defaultdict(set)
    anywhere: dict[str, set[str]] = defaultdict(set)
    for messages, parts in lessons:
        for part in (part for part in parts if part.role == "question"):
            text, is_answered = messages[-1].content, NOTHING not in part.classes
            around = Around.of(text, part.places) if part.places else Around.of_numbers(text)
            uses.update(words := words_of(text))
            declined.update(words if part.classes == {NOTHING} else ())
            for seen, own in zip((near, anywhere), around, strict=True):
                for word in words_of(own) if is_answered else ():
                    seen[word] |= part.classes if part.places else {EXPRESSION}
        for part in (part for part in parts if part.role == "reply" and part.places):
            for word in _words_of_a_statement(messages[-1].content, part):
                near[word] |= part.classes
                anywhere[word] |= part.classes
    for word, classes in start.near.items() if start else ():
        near[word].update({EXPRESSION} & {*classes} if word.isalpha() else classes)
    sections = read_sections("bearing_words")
    strong, mild = (set(" ".join(sections[name]).split()) for name in ("strong", "mild"))
    marks = {word for word in near if not word.isalpha()}
    warning = (
        w for w, n in uses.items() if declined[w] >= max(FEWEST_USES, LEAST_SHARE_DECLINED * n)
    )
    return Lexicon(
        {word: sorted(near[word]) for word in sorted(strong | mild | marks)},
        {
            word: sorted(anywhere[word])
            for word in sorted(warning)
            if among is None or word in among
        },
        sorted(mild),
    )
