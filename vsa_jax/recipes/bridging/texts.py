"""The conversations that both models read. Any text will do, as one's states label the other's."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle, islice
from random import Random

from vsa_jax.recipes.pointing.course import built_in_course
from vsa_jax.recipes.reason.data import draw_examples, draw_worked
from vsa_jax.recipes.reason.data.phrasebook import Phrasebook
from vsa_jax.recipes.reason.data.requests import draw_request
from vsa_jax.recipes.reason.data.turns import persist
from vsa_jax.recipes.reason.data.workings import MARKS, Line
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.text.messages import Context, Message

# Of one round.
QUESTIONS, LESSONS, WORKED, STRONG, WORD_LISTS = 110, 220, 24, 14, 10
# Longer ones would be mostly rows of a table, or the system prompt.
LONGEST_QUESTION, LONGEST_SYSTEM_PROMPT = 400, 1000
NUMBER_TOKENS = [f"{n:0{size}}" for size in (1, 2, 3) for n in range(10**size)]
NUMBERS_A_ROUND = 225
BRACES = str.maketrans("«»", "{}", MARKS)


def draw_rounds(rounds: int, words: Sequence[str], seed: int = 0) -> Iterator[list[Context]]:
    """No round depends on how many there are. `words` widen the phrasings' vocabulary."""
    lessons = [own.messages for shard in built_in_course(1, seed, "train") for own in shard]
    Random(seed).shuffle(lessons := [*filter(_is_short, lessons)])
    dealt = cycle(lessons)
    numbers = cycle(Random(seed).sample(NUMBER_TOKENS, len(NUMBER_TOKENS)))
    for index in range(rounds):
        book = Phrasebook(rng := Random(f"{seed}/bridge/{index}"))
        examples = draw_examples("train", QUESTIONS, rng, pool_size=2)
        asked = [(*own.context, Message(own.role, own.question)) for own in examples]
        worked = draw_worked("train", WORKED, rng)
        replies = [_strong_reply(book, words) for _ in range(STRONG)]
        replies += [_sums_of(rng, [*islice(numbers, NUMBERS_A_ROUND // 5)]) for _ in range(5)]
        request = problem(book)
        yield [
            *islice(dealt, LESSONS),
            *filter(_is_short, asked),
            *((*own.context, Message(own.role, own.question)) for own in worked),
            *((request, Message("assistant", reply)) for reply in replies),
            *((Message("user", " ".join(rng.choices(words, k=24))),) for _ in range(WORD_LISTS)),
        ]


def problem(book: Phrasebook) -> Message:
    return Message("user", draw_request(book, False, "problem").question)


def _is_short(messages: Context) -> bool:
    *earlier, last = (len(message.content.strip()) for message in messages)
    longest = LONGEST_SYSTEM_PROMPT if messages[-1].role == "system" else LONGEST_QUESTION
    return 0 < last <= longest and sum(earlier) <= LONGEST_QUESTION


def _sums_of(rng: Random, tokens: Sequence[str]) -> str:
    """Some tokenizers have a token for every three digits, and each must be seen."""
    text = ""
    for index, token in enumerate(tokens):
        if token[0] == "0" or rng.random() < 0.15:
            token = f"{rng.randint(1, 99)}{rng.choice('.,' if len(token) == 3 else '.')}{token}"
        text += token + [rng.choice([" + ", " - ", " × ", " * ", " / "]), " = ", "\n"][index % 3]
    return text.strip()


def _strong_reply(book: Phrasebook, words: Sequence[str]) -> str:
    rng, indent = book.rng, book.rng.choice(["", "", "   "])

    def line(section: str) -> str:
        return persist(partial(_line, book, section, words, indent))

    if rng.random() < 0.2:
        return "<think>\n" + " ".join(line("thought") for _ in range(rng.randint(3, 8)))
    steps = [
        "\n".join([line("heading"), *(line("step") for _ in range(rng.choice([1, 1, 2])))])
        for _ in range(rng.randint(1, 4))
    ]
    opening, closing = ([line(name)] * (rng.random() < 0.4) for name in ("opening", "closing"))
    return "\n\n".join([*opening, *steps, *closing])


def _line(book: Phrasebook, section: str, words: Sequence[str], indent: str) -> str:
    rng, line = book.rng, Line(book, "latex")

    def expression(kind: str) -> str:
        line.kind = kind
        return line.expression()

    def number() -> str:
        size, places = rng.random() * 10 ** rng.randint(1, 5), rng.choice([0, 0, 1, 2, 2])
        return f"{size:{rng.choice(['', ','])}.{places}f}"

    def word() -> str:
        return rng.choice(words) if rng.random() < 0.5 else line.part("unit")

    fillers: dict[str, Callable[[], str]] = line.fillers | {
        "e": partial(expression, "latex"),
        "p": partial(expression, "plain"),
        "v": number,
        "word": word,
        "indent": lambda: indent,
        "latex unit": lambda: rng.choice(["", f" \\text{{ {word()}}}", f" \\, \\text{{{word()}}}"]),
        **{name: partial(str, number()) for name in "abc"},
    }
    template = rng.choice(read_sections("strong_replies")[section])
    return re.sub(r"(?<=\S) (?=[:.])", "", book.text(template, **fillers)).translate(BRACES)
