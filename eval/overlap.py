"""`python -m eval.overlap SET`: the questions that match a template of the `reason` recipe.

A question matches if, but for case, spacing and final punctuation, a template expands to it with
any numbers in its number slots, and any formula in its expression slots.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import tyro

from eval.questions import BUILT_IN
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError
from vsa_jax.recipes.reason.data import training_templates
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.symbolic.numerals import TENS, UNITS
from vsa_jax.tables.problems import read_questions
from vsa_jax.text.templates import parse

NUMBER_WORDS = "|".join([*UNITS, *TENS.values(), "hundred", "thousand", "million", "billion"])
NUMBER = re.compile(
    rf"[$€£¥₹]?(?:0x[0-9a-f]+|\.?\d[\d,._]*(?:e-?\d+|k\b|st\b|nd\b|rd\b|th\b)?|\b(?:{NUMBER_WORDS})\b)"
    r"(?: ?(?:%|percent\b|°|degrees\b|dollars\b|euros\b))?"
)
# With spaces gone, and each number as #.
ANY_NUMBER = "-?#+(?:(?:[-/]|and|point)#+)*"
FORMULA = r"[(\-]*#(?:[-#+*/^×÷x()!%²³]|plus|minus|times|dividedby|multipliedby)*"
# Characters. A shorter question may begin a request by chance.
SENTENCE = 30
SLOTS = {
    **dict.fromkeys(("expr", "expression"), FORMULA),
    **dict.fromkeys(("list", "intlist", "moneylist"), "#(?:(?:,|and|,and)?-?#)+"),
    **dict.fromkeys(("name", "thing"), "[a-z]+"),
    "bar": r"\|",
    "newline": "",
}


@dataclass(frozen=True)
class Options:
    """List a set's questions that match a training template, and fail if there are any."""

    data: tyro.conf.Positional[str]
    """A file of questions, or a built-in set."""


def _skeleton(text: str) -> str:
    return re.sub(r"[\s?.]", "", NUMBER.sub("#", text.lower()))


def _pattern(template: str) -> str:
    patterns, literal = [], ""
    for part in (*parse(template), [""] * 2):
        if isinstance(part, str):
            literal += part
            continue
        patterns.append(re.escape(_skeleton(literal)))
        literal = ""
        if len(part) > 1:
            patterns.append(
                f"(?:{'|'.join(_pattern(option) if option else '' for option in part)})"
            )
        elif part[0] in SLOTS:
            patterns.append(f"(?:{SLOTS[part[0]]})")
        elif lines := read_sections("parts").get(part[0]):
            patterns.append(f"(?:{'|'.join(map(_pattern, lines))})")
        else:
            patterns.append(ANY_NUMBER)
    return "".join(patterns)


def shared_with_training(questions: Iterable[str]) -> list[str]:
    templates = re.compile("|".join(map(_pattern, dict.fromkeys(training_templates()))))
    # A request may go on after its question, as with "Show your work".
    requests = [_skeleton(line) for lines in read_sections("requests").values() for line in lines]
    return [
        question
        for question in questions
        if templates.fullmatch(own := _skeleton(question))
        or any(request.startswith(own) for request in requests if len(own) > SENTENCE)
    ]


def overlap(options: Options) -> None:
    questions = read_questions(BUILT_IN.get(options.data, Path(options.data)))
    if shared := shared_with_training(questions):
        print(*map(ascii, shared), sep="\n")
        raise UserError(f"{len(shared)} of {len(questions)} questions match a training template.")
    print(f"None of {len(questions)} questions matches a training template.")


if __name__ == "__main__":
    run_command(overlap, Options)
