"""Words, phrases and sentences, with a letter and a position that suit them."""

import string
from functools import cache
from random import Random

from vsa_jax.recipes.pointing.fillers import vocabulary
from vsa_jax.recipes.pointing.phrasing import marked
from vsa_jax.skills.operands.words import ORDINALS
from vsa_jax.text.templates import Fillers, expand

QUOTES = ('""', '""', '""', '""', "''", "''", "“”", "\u2018\u2019", "``")
SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


def ordinal(rng: Random, number: int) -> str:
    if number <= 20 and rng.random() < 0.5:
        return ORDINALS.split()[number - 1]
    return f"{number}{SUFFIXES.get(number if number < 20 else number % 10, 'th')}"


def fillers(rng: Random) -> Fillers:
    """A name in capitals is the operand itself, in the quotes that it may have."""
    parts = {
        "word": lambda: rng.choice(vocabulary.WORDS),
        "name": lambda: rng.choice(vocabulary.NAMES),
        "place": lambda: rng.choice(vocabulary.PLACES),
    }

    @cache
    def word() -> str:
        if rng.random() < 0.05:
            return "".join(rng.choices(string.ascii_lowercase, k=rng.randint(5, 16)))
        pools = (vocabulary.WORDS, vocabulary.PLACES, vocabulary.NAMES, vocabulary.ACCENTED)
        own = rng.choice(rng.choices(pools, (78, 10, 5, 7))[0])
        return rng.choices((own, own.upper(), own.capitalize()), (86, 7, 7))[0]

    def phrase() -> str:
        own = expand(vocabulary.PHRASE, rng, parts)
        return rng.choice((own, own, own.title(), own[0].upper() + own[1:]))

    def sentence() -> str:
        own = expand(vocabulary.SENTENCE, rng, parts)
        return own[0].upper() + own[1:] + rng.choice(("", ".", ".", "!", "?"))

    def code() -> str:
        shapes = (
            "{word}{_|-|.|#|}{number}{||!}",
            "{name}{number}{word}{|!|$}",
            "{word}@example.com",
            "{word} {emoji}",
            "{name}{emoji}{emoji}",
            "{word}{_|-}{word}",
        )
        more = {"number": number, "emoji": lambda: rng.choice(vocabulary.EMOJI)}
        return expand(rng.choice(shapes), rng, parts | more)

    def number() -> str:
        return str(rng.randint(2, rng.choice((12, 99, 3000))))

    def letter() -> str:
        own = rng.choice(word().replace(" ", "") if rng.random() < 0.9 else string.ascii_lowercase)
        return own.upper() if rng.random() < 0.3 else own.lower()

    def plural() -> str:
        own = letter()
        if rng.random() < 0.3:
            return quoted("letter", own, 1) + rng.choice(("s", "s", "'s", ""))
        return marked("letter", own + rng.choice(("'s", "'s", "\u2019s", "s", "s", "")))

    def quoted(operand: str, text: str, chance: float) -> str:
        pair = rng.choice(QUOTES) if rng.random() < chance else ""
        return pair[:1] + marked(operand, text) + pair[1:]

    def position() -> int:
        return rng.randint(1, len(word()))

    def paragraph() -> str:
        return " ".join(sentence().rstrip(".!?") + "." for _ in range(rng.randint(2, 3)))

    return parts | {
        "WORD": lambda: quoted("word", word(), 0.55),
        "QUOTED": lambda: quoted("word", word(), 1),
        "PHRASE": lambda: quoted("word", rng.choice((phrase, phrase, sentence))(), 1),
        "SENTENCE": lambda: quoted("word", rng.choice((phrase, sentence, sentence))(), 1),
        "TAIL": lambda: quoted("word", rng.choice((phrase, sentence))(), 0.4),
        "SHORT": lambda: quoted("word", phrase(), 1),
        "SHORT_TAIL": lambda: quoted("word", phrase(), 0.4),
        "PARAGRAPH": lambda: quoted("word", paragraph(), 0.3),
        "CODE": lambda: quoted("word", code(), 0.9),
        "LETTER": lambda: quoted("letter", letter(), 0.5),
        "LETTERS": plural,
        "digits": lambda: str(rng.randrange(10**4, 10 ** rng.randint(6, 14))),
        "digit": lambda: rng.choice(string.digits),
        "nth": lambda: ordinal(rng, position()),
        "position": lambda: str(position()),
        "small_nth": lambda: ordinal(rng, rng.randint(2, 4)),
        "n": number,
    }
