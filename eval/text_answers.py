"""Questions whose answers may be any text, and how such answers are compared."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pint

from eval.scoring import NUMBER, is_close
from vsa_jax.errors import UserError
from vsa_jax.tables.layout import question_rows
from vsa_jax.tables.numbers import readings
from vsa_jax.tables.options import PLAIN, FileOptions
from vsa_jax.tables.rows import Row
from vsa_jax.tables.text_file import TextFile
from vsa_jax.text.messages import Message

TOKEN = re.compile(rf"{NUMBER}|[^\W\d_]+|[:/]")
WHOLE_HOUR = re.compile(r":00(?= ?[ap]m\b)")
# An ordinal's ending, the stops of "p.m.", and what may stand before a date.
FLOURISH = re.compile(
    r"(?<=\d)(?:st|nd|rd|th)(?: of)?\b|(?<=[\d ][ap])\.(?=m\b)"
    r"|^(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? )?(?:the )?(?=(?:[a-z]+ )?\d.* \d{4}$)"
)
DOTTED_TIME = re.compile(r"(?<=\d)\.(?=\d\d ?[ap]m\b)")
EXPONENT_FORM = re.compile(r"-?\d[\d.,]*E[-+]\d+")
QUANTITY = re.compile(rf"({NUMBER}) ?(\D.*)")


class Question(NamedTuple):
    messages: list[dict[str, str]]
    accepted: list[str]
    """Empty where no bare answer is right."""
    kind: str

    @property
    def is_begun(self) -> bool:
        """Then its last message is the start of the reply, and the answer is due at its end."""
        return self.messages[-1]["role"] == "assistant"


def _tokens(text: str) -> list[str]:
    text = WHOLE_HOUR.sub("", DOTTED_TIME.sub(":", FLOURISH.sub("", text.casefold())))
    text = text.replace(" / ", ", ") if text.count(" / ") > 1 else text
    return [token.replace(",", "") for token in TOKEN.findall(text)]


def _is_number(token: str) -> bool:
    return token[-1].isdecimal()


def _are_equal(ours: list[str], theirs: list[str]) -> bool:
    """A plural is the same word."""
    return len(ours) == len(theirs) and all(
        is_close(a, b) if _is_number(a) and _is_number(b) else b in (a, f"{a}s") or a == f"{b}s"
        for a, b in zip(ours, theirs, strict=True)
    )


def is_same(answer: str, accepted: str) -> bool:
    """Case, spacing and trailing zeros aside. Where either is a bare number, a unit is ignored.

    >>> is_same("3.250 KG", "3.25 kg"), is_same("3.25 kg", "3.25"), is_same("3.25 g", "3.25 kg")
    (True, True, False)
    >>> is_same("April 4th 2026", "April 4, 2026"), is_same("1:00 p.m.", "1 pm")
    (True, True)
    >>> is_same("Friday the 3rd of May 2024", "3 May 2024"), is_same("3.25pm", "3:25 pm")
    (True, True)
    >>> is_same("9 / 4 / 1", "9, 4, 1"), is_same("9 / 4", "9, 4")
    (True, False)
    """
    ours, theirs = _tokens(answer), _tokens(accepted)
    if not (ours and theirs):
        return answer == accepted
    if any(len(tokens) == 1 and _is_number(tokens[0]) for tokens in (ours, theirs)):
        ours, theirs = ([*filter(_is_number, tokens)] for tokens in (ours, theirs))
    return _are_equal(ours, theirs) or _is_same_quantity(answer, accepted)


def _is_same_quantity(*texts: str) -> bool:
    """A unit has many names."""
    ours, theirs = (QUANTITY.fullmatch(text) for text in texts)
    if not (ours and theirs and _are_equal(_tokens(ours[1]), _tokens(theirs[1]))):
        return False
    units = [_unit(found[2]) for found in (ours, theirs)]
    return units[0] is not None and units[0] == units[1]


def _unit(name: str) -> object:
    for spelling in (name, name.lower().removeprefix("degrees ")):
        with suppress(Exception):  # pint raises errors of many kinds
            return pint.get_application_registry().Unit(spelling)
    return None


def gives(reply: str, accepted: str) -> bool:
    """Whether the answer stands anywhere in the reply."""
    ours, theirs = _tokens(reply), _tokens(accepted)
    return any(_are_equal(ours[n : n + len(theirs)], theirs) for n in range(len(ours)))


def _answer(row: Row, column: str) -> str:
    """A spreadsheet may have written a number with a decimal comma, or rounded it."""
    text = row.text(column)
    is_number = row.separator and (readings(text) or EXPONENT_FORM.fullmatch(text))
    return str(row.number(column)) if is_number else text


def read_questions(path: Path, options: FileOptions = PLAIN) -> list[Question]:
    """`answer` or `solution`, `also`, `kind`, `system`, `context` and `begun` are all optional."""
    questions = []
    for row in question_rows(TextFile.read(path, options.encoding), options):
        system = [Message("system", row.text("system"))] if row.has("system") else []
        asked = Message("user", row.text("question", may_be_blank=True))
        begun = [Message("assistant", row.text("begun"))] if row.has("begun") else []
        answers = [_answer(row, column) for column in ("answer", "solution") if row.has(column)]
        also = row.cells.get("also")
        questions.append(
            Question(
                [own._asdict() for own in (*system, *row.messages("context"), asked, *begun)],
                [*answers, *map(str, also if isinstance(also, list) else ())],
                row.text("kind") if row.has("kind") else path.stem,
            )
        )
    if not questions:
        raise UserError(f"{path} holds no questions.")
    return questions
