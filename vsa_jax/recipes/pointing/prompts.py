"""System prompts: as lessons, sentence by sentence, and as what stands before a question."""

import re
from datetime import date, timedelta
from functools import cache, partial
from random import Random

from vsa_jax.recipes.pointing.lessons import Lesson, Part
from vsa_jax.recipes.pointing.phrasing import Phrased, with_marks, without_marks
from vsa_jax.recipes.reason.data.phrasebook import NAMES, Phrasebook
from vsa_jax.recipes.reason.data.requests import draw_request
from vsa_jax.recipes.reason.data.turns import harmless_prompts
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.recipes.wording.typing_noise import roughen
from vsa_jax.skills.classes import NOTHING, PLACES, TODAY, WANTS_MORE
from vsa_jax.text.messages import Context, Message
from vsa_jax.text.templates import Fillers

INSTRUCTIONS = ("instructions", "instructions_products")
SHARES = {NOTHING: 64, WANTS_MORE: 25, PLACES: 5, TODAY: 6}
WORDS = {
    "name": NAMES,
    "bot": ["Aria", "Pip", "Orbit", "HelpBot", "Juno", "Scout", "Atlas", "Milo", "Quill", "Echo"],
    "firm": ["Northwind", "Brightpath", "Acme Ltd", "Tidewater Bank", "our company", "Lumo"],
    "city": ["Leeds", "Austin", "Pune", "Toronto", "Lisbon", "Nairobi", "Perth", "Osaka"],
    "month": ["January", "April", "June", "October", "December"],
    "topic": [
        *("billing", "recipes", "travel plans", "scheduling", "writing", "budgeting", "coding"),
        *("gardening", "our products", "shipping", "fitness", "HR policy", "music", "bookings"),
    ],
    "count": ["2", "2", "2", "3", "4", "5", "0", "6", "two", "two", "three", "four"],
    "one": ["1", "one"],
}
DATE_FORMS = (
    *("{0:%Y-%m-%d}", "{0:%Y-%m-%d}", "{0.day} {0:%B %Y}", "{0:%B} {0.day}, {0.year}"),
    *("{0:%d %b %Y}", "{0:%A}, {0.day} {0:%B %Y}", "{0:%A, %B} {0.day}, {0.year}", "{0:%m/%d/%Y}"),
)
SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)", re.MULTILINE)


@cache
def _lines() -> dict[str, list[str]]:
    """The transcriber's own system prompts serve too, but for those that give an operand."""

    def others(lines: list[str]) -> list[str]:
        return [line for line in lines if not re.search("(?i)decimals?\\b|today|date", line)]

    lines = dict(read_sections(*INSTRUCTIONS))
    lines[NOTHING] = lines.pop("harmless") + others(harmless_prompts())
    lines[WANTS_MORE] = lines[WANTS_MORE] + others(read_sections("reason_context")["system format"])
    return lines


class Prompts:
    def __init__(self, rng: Random) -> None:
        self.rng, self.book = rng, Phrasebook(rng)
        ranges = {"n": (2, 12), "nn": (10, 59), "nnn": (100, 999), "year": (2015, 2028)}
        self.fillers: Fillers = {
            **{name: partial(self.book.text, f"{{{name}}}") for name in self.book.makers},
            **self.book.words,
            **{name: partial(rng.choice, words) for name, words in WORDS.items()},
            **{name: partial(self._number, *bounds) for name, bounds in ranges.items()},
            "date": self._date,
        }

    def _number(self, low: int, high: int) -> str:
        return str(self.rng.randint(low, high))

    def _date(self) -> str:
        day = date(2022, 1, 1) + timedelta(self.rng.randrange(3000))
        return self.rng.choice(DATE_FORMS).format(day)

    def _line(self, kind: str, bullet: str = "") -> Phrased:
        text = with_marks(self.rng.choice(_lines()[kind]), self.fillers, self.rng)
        return without_marks(bullet + (text.rstrip(".") if self.rng.random() < 0.15 else text))

    def _prompt(self, kinds: list[str]) -> tuple[str, list[Part]]:
        text, parts = "", []
        for kind in kinds:
            in_prose = text.endswith(".") and self.rng.random() < 0.5
            text += " " if in_prose else self.rng.choice(["\n", "\n", "\n\n"]) if text else ""
            bullet = "" if in_prose else self.rng.choices(["", "- ", "* ", "3. "], [12, 5, 1, 1])[0]
            line = self._line(kind, bullet)
            parts.append(Part.of(line, "instruction", [kind], len(text)))
            text += line.text
        return text, parts

    def lesson(self) -> Lesson:
        if (source := self.rng.random()) < 0.45:
            return self._request() if source < 0.15 else self._earlier_turn()
        count = self.rng.choice([1, 1, 2, 3, 4, 6, 12, 24])
        text, parts = self._prompt(self.rng.choices([*SHARES], [*SHARES.values()], k=count))
        return Lesson((Message("system", text),), tuple(parts))

    def _request(self) -> Lesson:
        """A user may also ask for places, for the sums inside a reply."""
        text = draw_request(self.book, False, "problem").question
        parts = [
            Part("instruction", *found.span(), frozenset({NOTHING}))
            for found in SENTENCE.finditer(text)
            if "decimal" not in found[0]
        ]
        if self.rng.random() < 0.5:
            parts.append(
                Part.of(line := self._line(PLACES), "instruction", [PLACES], len(text) + 1)
            )
            text += f" {line.text}"
        return Lesson((Message("user", text),), tuple(parts))

    def _earlier_turn(self) -> Lesson:
        section, kind = self.rng.choice([("standing", WANTS_MORE), ("passing", NOTHING)])
        template = self.rng.choice(read_sections("earlier_turns")[section])
        line = Phrased(roughen(with_marks(template, self.fillers, self.rng), self.rng))
        return Lesson((Message("user", line.text),), (Part.of(line, "instruction", [kind]),))

    def context(self) -> Context:
        """An app's system prompt, an earlier exchange, or both."""
        rng, messages = self.rng, []
        if rng.random() < 0.7:
            count = rng.choice([1, 2, 3, 5, 8, 14, 30, 60])
            text, _ = self._prompt(rng.choices([NOTHING, TODAY, PLACES], [30, 3, 1], k=count))
            messages.append(Message("system", text))
        if not messages or rng.random() < 0.2:
            exchange = self.book.text(rng.choice(read_sections("chatter")["exchange"]))
            question, _, reply = exchange.partition(" => ")
            messages += [Message("user", question), Message("assistant", reply)]
        return tuple(messages)
