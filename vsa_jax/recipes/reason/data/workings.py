"""Worked replies with their sums labelled, and the requests that a watcher learns from."""

import re
import zlib
from collections.abc import Callable
from functools import partial
from random import Random

from vsa_jax.block.watcher import THE_ANSWER
from vsa_jax.recipes.reason.data.expressions import Expressions
from vsa_jax.recipes.reason.data.labels import Label, is_ambiguous, read_off
from vsa_jax.recipes.reason.data.phrase import Phrase, Unusable, reveal
from vsa_jax.recipes.reason.data.phrasebook import HELD_OUT_ONE_IN, Phrasebook
from vsa_jax.recipes.reason.data.quantities import Quantities
from vsa_jax.recipes.reason.data.recorded import find_sums, recorded_replies
from vsa_jax.recipes.reason.data.requests import draw_request, with_other_digits
from vsa_jax.recipes.reason.data.turns import persist
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Declined
from vsa_jax.symbolic.writing import like_its_operands
from vsa_jax.tables.examples import Example, Sum
from vsa_jax.text.messages import Context, Message

LINES = {"plain": 52, "latex": 9, "worded": 4, "command": 3, "gerund": 2, "no sum": 30}
PLAIN_PROMPTS = {"bare": 28, "signed": 22, "worded": 8, "plain": 17, "no sum": 25}
RECORDED_SHARE = 0.25
ANSWER_SHARE = 0.1
REQUESTS_A_REPLY = 0.4
REPLIES_A_CONTEXT = 12
LONGEST_EXPRESSION = 90
LONGEST_RESULT = 16
# They mark places while a line is composed.
FROM, EXPRESSION, DUE, ANSWER = MARKS = "\ue010\ue011\ue012\ue013"
GERUNDS = {"multiply": "Multiplying", "divide": "Dividing", "add": "Adding"}
GERUNDS |= {"subtract": "Subtracting", "take": "Taking"}

Labelled = tuple[str, list[Sum]]


class Line:
    """Fills one template of workings.txt."""

    def __init__(self, book: Phrasebook, kind: str) -> None:
        self.book, self.rng, self.kind = book, book.rng, kind
        self.readings: list[Label] = []
        self.fillers: dict[str, Callable[[], str]] = {
            **{name: partial(self.part, name) for name in ("lead", "heading")},
            "from": lambda: FROM,
            "due": lambda: DUE,
            "e": self.expression,
            "r": self.result,
            "x": lambda: reveal(self.phrase().text),
            "v": lambda: reveal(self.rng.choice([book.numbers.plain, self.price])(4).text),
            "solution": lambda: ANSWER + reveal(book.numbers.plain(7, ",").text),
            "label": lambda: self.label,
            "other": self.new_label,
            "sibling": self.sibling,
            "lower": lambda: self.new_label().lower(),
            "unit": lambda: self.rng.choice(["", f" {self.part('unit')}"]),
            "op": partial(self.rng.choice, "**/+-×"),
            "letter": partial(self.rng.choice, "xxxxynab"),
            "bullet": lambda: self.rng.choice(
                ["", "- ", "- ", "* ", f"{self.rng.randint(1, 6)}. "]
            ),
            "fence": partial(self.rng.choice, ["", "", "```json\n", "Here is the JSON:\n\n"]),
            "name": partial(self.rng.choice, ["x", "y", "total", "result", "count", "max_size"]),
            "n": lambda: str(self.rng.randint(1, 12)),
            "nn": lambda: str(self.rng.randint(13, 99)),
            "year": lambda: str(self.rng.randint(1900, 2030)),
        }
        self.label, self.value, self.currency = self.new_label(), "", ""

    def part(self, section: str) -> str:
        line = self.rng.choice(read_sections("workings")[section])
        return self.book.text(line, **self.fillers)

    def price(self, longest: int) -> Phrase:
        return Phrase("$") + self.book.numbers.plain(longest, ",")

    def new_label(self) -> str:
        chances = {"qualifier": 0.55, "quantity": 1, "complement": 0.45}
        words = " ".join(
            self.part(s) for s, chance in chances.items() if self.rng.random() < chance
        )
        return words.title() if self.rng.random() < 0.15 else words.capitalize()

    def sibling(self) -> str:
        """The label with one word changed."""
        words, other = self.label.split(), self.rng.choice(self.new_label().lower().split())
        place = self.rng.choice([0, -1, self.rng.randrange(len(words))])
        if words[place].lower() == other:
            raise Unusable
        words[place] = other.capitalize() if words[place].istitle() else other
        return " ".join(words)

    def phrase(self) -> Phrase:
        book = self.book
        if self.kind == "worded":
            return book.worded()
        if self.kind in ("command", "gerund"):
            phrase = book.fill(self.rng.choice(read_sections("workings")["command parts"]))
            verb, rest = phrase.text.split(" ", 1)
            return (
                Phrase(f"{GERUNDS[verb]} {rest}", phrase.meaning)
                if self.kind == "gerund"
                else phrase
            )
        if self.kind == "signed":
            return Quantities(book.numbers, self.part).signed()
        if self.kind in ("plain", "bare") and self.rng.random() < 0.12:
            return Expressions(book.numbers).draw()
        return Quantities(book.numbers, self.part, self.kind == "latex").draw()

    def expression(self) -> str:
        reading = read_off(phrase := self.phrase())
        if len(reading.text) > LONGEST_EXPRESSION or is_ambiguous(phrase, reading):
            raise Unusable
        try:
            result = calculate(reading.symbols)
        except Declined:
            raise Unusable from None
        self.readings.append(reading)
        self.value = like_its_operands(result.text, reading.symbols, result.money)
        signs = re.findall(r"\\?[$€£]", reading.text)
        self.currency = signs[0] if signs and result.money else self.rng.choice([""] * 19 + ["$"])
        if len(self.value) > LONGEST_RESULT:
            raise Unusable
        if self.kind == "signed":
            # A small model often writes the wrong sign, so the reading must not rest on it.
            self.value = self.rng.choice([self.value, self.value, self.value.lstrip("-")])
        elif self.value[0] == "-" and self.rng.random() < 0.6:
            raise Unusable
        return EXPRESSION + reading.text

    def result(self) -> str:
        return DUE + self.currency + self.value

    def labelled(self) -> Labelled:
        text, sums, evidence, readings = "", [], [], iter(self.readings)
        marked = self.part(self.kind).replace(" ,", ",")
        for piece in re.split(f"(?=[{MARKS}])", marked):
            mark, piece = (piece[0], piece[1:]) if piece[:1] in tuple(MARKS) else ("", piece)
            if mark == FROM:
                evidence.append(len(text))
            elif mark == EXPRESSION:
                start, (_, symbols, anchors) = len(text), next(readings)
                anchors = tuple(start + at if at >= 0 else at for at in anchors)
                due = Sum(evidence.pop(0) if evidence else start, 0, symbols, anchors)
            elif mark:
                sums.append((due if mark == DUE else Sum(0, 0, THE_ANSWER, (-1,)), len(text)))
            text += piece
        numbers = ((own, re.compile(r"(\\?[$€£])?-?(?=\d)").match(text, at)) for own, at in sums)
        return text, [own._replace(result=number.end()) for own, number in numbers if number]


def draw_worked(split: str, size: int, rng: Random) -> list[Example]:
    book, held_out = Phrasebook(rng), split != "train"
    recorded = [
        record
        for record in recorded_replies()
        if (zlib.crc32(record["request"].encode()) % HELD_OUT_ONE_IN == 0) == held_out
    ]
    rng.shuffle(recorded)
    count = max(1, size // REPLIES_A_CONTEXT)
    problems = [
        _context(book, held_out, rng.choice(["problem"] * 4 + ["sum"])) for _ in range(count)
    ]
    questions = [_formatted_question(book) for _ in range(max(1, count // 4))]
    examples = [draw_request(book, held_out) for _ in range(int(size * REQUESTS_A_REPLY))]
    context: Context
    for index in range(size):
        if index < RECORDED_SHARE * size:
            record = recorded[index % len(recorded)]
            request, text = with_other_digits(rng, record["request"], record["reply"])
            context, sums = (Message("user", request),), list(find_sums(text))
        elif rng.random() < ANSWER_SHARE:
            context, (text, sums) = rng.choice(questions), _line(book, "answer")
        else:
            context, (text, sums) = rng.choice(problems), _composed(book)
        examples.append(Example(text, None, context, "worked", role="assistant", sums=tuple(sums)))
    return examples


def draw_plain_prompts(size: int, rng: Random) -> list[Example]:
    """Lines that open a text, as a caller of `/v1/completions` sends them."""
    book, examples = Phrasebook(rng), []
    for kind in rng.choices(list(PLAIN_PROMPTS), list(PLAIN_PROMPTS.values()), k=size):
        text, sums = _line(book, kind)
        text = text[: sums[-1].result + 1] if sums else text
        examples.append(Example(text, None, (), "plain", role="assistant", sums=tuple(sums)))
    return examples


def _context(book: Phrasebook, held_out: bool, kind: str) -> Context:
    harmless = book.rng.choice(read_sections("reason_context")["system harmless"])
    system = (Message("system", book.text(harmless)),) if book.rng.random() < 0.25 else ()
    return (*system, Message("user", draw_request(book, held_out, kind).question))


def _formatted_question(book: Phrasebook) -> Context:
    system = book.text(book.rng.choice(read_sections("reason_context")["system format"]))
    return Message("system", system), Message("user", book.text("{What is {expr}?|{expr}}"))


def _line(book: Phrasebook, kind: str) -> Labelled:
    return persist(lambda: Line(book, kind).labelled())


def _composed(book: Phrasebook) -> Labelled:
    rng, text, sums = book.rng, "", []
    for kind in rng.choices(list(LINES), list(LINES.values()), k=rng.choice([2, 3, 3, 4])):
        if rng.random() < 0.3:
            text += _line(book, "prose")[0] + rng.choice(["\n", "\n", "\n\n"])
        line, own = _line(book, kind)
        for start, result, symbols, anchors in own:
            moved = tuple(at + len(text) if at >= 0 else at for at in anchors)
            sums.append(Sum(start + len(text), result + len(text), symbols, moved))
        text += line + rng.choice(["\n", "\n\n", " " if line.endswith(".") else "\n"])
    return text.rstrip(), sums
