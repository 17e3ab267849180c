"""What users ask before a worked reply, and which requests want its sums left alone."""

import re
from random import Random

from vsa_jax.block.watcher import LEFT_ALONE, WHOLE_ONLY
from vsa_jax.recipes.reason.data.phrasebook import Phrasebook, templates
from vsa_jax.tables.examples import Example

NONE = ""
KINDS = {
    **dict.fromkeys(("problem", "school", "sum", "numbers", "algebra"), NONE),
    **dict.fromkeys(("verbatim", "code", "other base", "convert"), LEFT_ALONE),
    "whole": WHOLE_ONLY,
}
WEIGHTS = (30, 8, 5, 4, 2, 24, 5, 5, 6, 13)
REQUEST = "request "
WORKED_OUT = ("word_problem", "word_problems", "explain", "system_harmless", "system_format")
OTHER_ARITHMETIC = re.compile(
    "hex|binary|octal|base|remainder|fraction|repeat|quote", re.IGNORECASE
)
# The numbers of steps, and the 100 of a percentage, mean something as they are.
FREE_NUMBER = re.compile(r"(?m)(Step \d+|^\d+\.(?= )|\b100\b)|[\d,.]+")


def objection_to(example: Example) -> str | None:
    """One of `OBJECTIONS`, NONE, or None if it is not known. The reader's turns also serve."""
    if example.family.startswith(REQUEST):
        return KINDS[example.family.removeprefix(REQUEST)]
    is_plain = example.symbols and not {"//", "mod", "frac"} & set(example.symbols)
    is_known = example.role != "assistant" and (is_plain or example.family in WORKED_OUT)
    return NONE if is_known and not OTHER_ARITHMETIC.search(example.question) else None


def with_other_digits(rng: Random, *texts: str) -> list[str]:
    """The same exchange of digits in each text, so that a number that is repeated still is."""
    table = str.maketrans("123456789", "".join(rng.sample("123456789", 9)))
    return [FREE_NUMBER.sub(lambda m: m[1] or m[0].translate(table), text) for text in texts]


def draw_request(book: Phrasebook, held_out: bool, kind: str | None = None) -> Example:
    rng, sections = book.rng, templates(("requests",), False) | templates(("requests",), held_out)
    kind = kind or rng.choices(list(KINDS), WEIGHTS)[0]
    if (lines := sections.get(f"{kind} templates")) and rng.random() < 0.5:
        text = book.text(rng.choice(lines), sum=lambda: book.text("{expr} = {i}"))
    else:
        (text,) = with_other_digits(rng, rng.choice(sections[kind]).replace("⏎", "\n"))
    if rng.random() < 0.3:
        text += " " + book.text("{Work it out step by step.|Show your work.|Explain.|Thanks.}")
    return Example(text.strip(), family=REQUEST + kind, sums=())
