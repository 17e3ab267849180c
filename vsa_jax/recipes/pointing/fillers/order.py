"""Pairs to compare, and lists to sort."""

from collections.abc import Callable
from functools import cache, partial
from random import Random

from vsa_jax.recipes.pointing.fillers import values, vocabulary
from vsa_jax.recipes.pointing.fillers.values import Draw
from vsa_jax.text.templates import Fillers


def _unusual(rng: Random) -> Draw:
    forms = ("{}.{} million", "{}{}0,000", "{}.{}e5", "{} {}/9", "{}.{} × 10^4", "{}{}0k")
    return lambda: rng.choice(forms).format(rng.randint(1, 9), rng.randint(1, 8))


def fillers(rng: Random) -> Fillers:
    """All values that one filler gives in a question are of one kind."""
    quantity = partial(values.quantity, mixed=0.9)
    numeric = (values.close, values.number, values.fraction, values.proportion)
    kinds: dict[str, Callable[[], Draw]] = {
        "number": lambda: rng.choices((*numeric, _unusual), (8, 5, 4, 2, 1))[0](rng),
        "value": lambda: rng.choices((*numeric, quantity, values.money), (6, 4, 3, 2, 5, 1))[0](
            rng
        ),
        "sortable": lambda: rng.choices((values.amount, *numeric, quantity), (9, 3, 3, 1, 1, 1))[0](
            rng
        ),
        "fraction": lambda: values.fraction(rng),
        "decimal": lambda: values.close(rng),
        "money": lambda: values.money(rng),
        "date": lambda: values.date(rng),
        **{kind: partial(quantity, rng, kind) for kind in values.UNITS},
    }
    draw = cache(lambda kind: kinds[kind]())

    def several(kind: str) -> list[str]:
        count = rng.randint(3, 5) if kind == "date" else values.length(rng, 40)
        return [draw(kind)() for _ in range(count)]

    def lines(texts: list[str]) -> str:
        return "\n".join(values.bulleted(rng, texts))

    return {
        **{kind: partial(lambda own: draw(own)(), kind) for kind in kinds},
        **{f"{k}_list": partial(lambda own: values.inline(rng, several(own)), k) for k in kinds},
        "list": lambda: values.inline(rng, several("sortable")),
        "lines": lambda: lines(several("sortable")),
        "date_lines": lambda: lines(several("date")),
        "words": lambda: values.inline(rng, values.words(rng)),
        "word_lines": lambda: lines(values.words(rng)),
        "names": lambda: values.inline(rng, rng.sample(vocabulary.NAMES, rng.randint(3, 8))),
        "word": lambda: rng.choice(vocabulary.WORDS),
        "name": lambda: rng.choice(vocabulary.NAMES),
        "place": lambda: rng.choice(vocabulary.PLACES),
        "n": lambda: str(rng.randint(2, rng.choice((9, 40)))),
    }
