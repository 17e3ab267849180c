"""A family's phrasings as lessons, with chatter, typing noise and changes that spoil them."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from random import Random
from typing import NamedTuple

from vsa_jax.recipes.pointing.lessons import ANY_SUM, Lesson, Part
from vsa_jax.recipes.pointing.phrasing import (
    MARKED,
    Phrased,
    fillers_of,
    marked,
    phrasing_files,
    phrasings_of,
    with_marks,
    without_marks,
)
from vsa_jax.recipes.pointing.prompts import Prompts
from vsa_jax.recipes.reason.data.doubt import odd_words
from vsa_jax.recipes.reason.data.phrasebook import Phrasebook
from vsa_jax.recipes.reason.data.recorded import recorded_replies
from vsa_jax.recipes.wording.sections import Sections, read_sections
from vsa_jax.recipes.wording.typing_noise import roughen
from vsa_jax.skills import FAMILIES
from vsa_jax.skills.classes import EXPRESSION, NOTHING
from vsa_jax.text.messages import Message
from vsa_jax.text.templates import Fillers, expand

HELD_OUT_ONE_IN = 25
STAND_INS = 0xF000
CHANGED_SHARE = 0.09
CONTEXT_SHARE = 0.25
CONTEXTS = 5
CHATTY_LEAD_SHARE = 0.2
BARE_REQUEST_SHARE = 0.3
BARE_REQUESTS = ("Work it out.", "Can you help me plan this?", "Go on.", "What do you suggest?")
REPLY = "reply "
# The last has no skill: it shows what the transcriber is to read, and what only looks like that.
TOPICS = (*FAMILIES, "expressions")
SECTION_CLASSES = {"sum": (EXPRESSION, ANY_SUM)}
# Where a reply is cut to show that no result is due: after words that often come before one.
LIKELY_CUT = re.compile(r"(?:\b(?:is|be|was|equals|on|at|to|gives|get)|[=:])(?= )")


class Topic(NamedTuple):
    """Phrasings of a family of skills, or of a user's own."""

    sections: Sections
    fillers: Callable[[Random], Fillers]
    requests: Sequence[str] = ()
    """Questions of the family, to stand before its replies."""

    @classmethod
    def built_in(cls) -> dict[str, "Topic"]:
        """One for each file of phrasings."""
        return {
            name: cls(read_sections(name), partial(fillers_of, family), _questions_of(family))
            for family in TOPICS
            for name in phrasing_files(family)
        }

    def templates(self, held_out: bool | None = None) -> list[tuple[str, str]]:
        """Each with its section. By default all of them."""
        return [
            (section, line)
            for section, lines in self.sections.items()
            for line in lines
            if held_out in (None, zlib.crc32(line.encode()) % HELD_OUT_ONE_IN == 0)
        ]


@cache
def _questions_of(family: str) -> list[str]:
    sections = phrasings_of(family).items()
    return [line for name, lines in sections if not name.startswith(REPLY) for line in lines]


def class_of(section: str) -> str:
    return section.removeprefix(REPLY).split()[0]


class Questions:
    def __init__(self, topic: Topic, rng: Random) -> None:
        self.topic, self.rng, self.book = topic, rng, Phrasebook(rng)
        prompts = Prompts(rng)
        self.contexts = [prompts.context() for _ in range(CONTEXTS)]
        self.chatter = read_sections("chatter", "reason_context", "reason_frames", "changes")

    def lessons(self, templates: list[tuple[str, str]]) -> Iterator[Lesson]:
        """One for each template, and some more that are spoilt."""
        for section, template in templates:
            name, text = class_of(section), self._expanded(template)
            if section.startswith(REPLY):
                yield self._reply(name, text)
                continue
            yield self._question(name, text)
            if name != NOTHING and self.rng.random() < CHANGED_SHARE:
                yield self._question(NOTHING, self._changed(self._expanded(template)))

    def _expanded(self, template: str) -> str:
        return with_marks(template, self.topic.fillers(self.rng), self.rng)

    def _part(self, name: str) -> str:
        return self.book.text(self.rng.choice(self.chatter[name])).strip()

    def _changed(self, text: str) -> str:
        fillers = {
            "question": lambda: text,
            "stem": lambda: text.rstrip("?.= "),
            "odd": lambda: self.rng.choice(odd_words()),
            "n": lambda: str(self.rng.randint(2, 16)),
        }
        template = self.rng.choice(self.chatter["changed"]).replace("\\n", "\n")
        return expand(template, self.rng, fillers)

    def _question(self, name: str, text: str) -> Lesson:
        phrased = without_marks(self._dressed(text))
        context = self.rng.choice(self.contexts) if self.rng.random() < CONTEXT_SHARE else ()
        classes = SECTION_CLASSES.get(name, [name])
        return Lesson.of_question(
            Phrased(phrased.text) if name == NOTHING else phrased, classes, context
        )

    def _dressed(self, text: str) -> str:
        """Operands stand aside, as a slip of the finger would change them."""
        rng = self.rng
        operands: dict[int, tuple[str, ...]] = {}

        def stand_in(found: re.Match[str]) -> str:
            operands[STAND_INS + len(operands)] = found.groups()
            return chr(STAND_INS + len(operands) - 1)

        text = MARKED.sub(stand_in, text)
        gap = "\n" if "\n" in text else rng.choices(" \n", [9, 1])[0]
        for part, share in (("opener", 0.14), ("context", 0.1)):
            text = self._part(part) + gap + text if rng.random() < share else text
        text = roughen(text + gap + self._part("closer") if rng.random() < 0.12 else text, rng)
        case = str.lower if text.islower() and rng.random() < 0.5 else str
        return text.translate({n: marked(name, case(own)) for n, (name, own) in operands.items()})

    def _reply(self, name: str, text: str) -> Lesson:
        """The statement after a model's own words, and places in both where nothing is due."""
        rng, phrased = self.rng, without_marks(text)
        recorded = rng.choice(recorded_replies())
        sentences = re.findall(r"(?s).+?(?:[.:]\s+|\n+)", recorded["reply"])
        first = rng.randrange(len(sentences) + 1)
        lead = "".join(sentences[first : first + rng.choice([0, 1, 1, 2])]).lstrip()
        if rng.random() < CHATTY_LEAD_SHARE:
            lead = self._part("context") + rng.choice([" ", " ", "\n\n"])
        reply = lead + phrased.text
        due = Part.of(
            Phrased(phrased.text) if name == NOTHING else phrased, "reply", [name], len(lead)
        )
        cuts = [found.end() for found in LIKELY_CUT.finditer(lead)][-1:]
        last_operand = max((place.stop for place in phrased.places), default=0)
        early = [len(lead) + n for n, c in enumerate(phrased.text[:last_operand]) if c == " "]
        cuts += rng.sample(early, min(1, len(early)))
        others = (Part("reply", 0, cut, frozenset([NOTHING])) for cut in cuts)
        messages = Message("user", self._request()), Message("assistant", reply)
        return Lesson(messages, (due._replace(start=0), *others))

    def _request(self) -> str:
        """What a reply answers. It colours the reply's states, so it must tell nothing of them."""
        if self.rng.random() < BARE_REQUEST_SHARE:
            return self.rng.choice(BARE_REQUESTS)
        return without_marks(self._expanded(self.rng.choice(self.topic.requests))).text
