"""Tables and price lists of a few lines, as people type them by hand."""

from random import Random
from typing import NamedTuple

from vsa_jax.recipes.pointing.fillers import vocabulary

_LABELS = {
    "name who player student": vocabulary.NAMES,
    "item product part": vocabulary.GOODS,
    "city town site": vocabulary.PLACES,
    "day": [day[:3] for day in vocabulary.WEEKDAYS],
    "month": [month[:3] for month in vocabulary.MONTHS],
    "team region group": vocabulary.TEAMS,
    "key row type": list("abcdwxyz"),
    "code ref bin": [f"{letter}{n}" for letter in "ABCKP" for n in range(1, 10)],
    "id no ticket": [str(n) for n in range(100, 1100)],
}
_HEADERS = (
    "qty price cost age score hours km temp amount count sales units points weight height stock "
    "goals mins rain fee pay marks size speed steps votes value rate miles kg laps pages calls"
)


class Tiny(NamedTuple):
    text: str
    name: str
    number: int


def _cells(rng: Random, count: int) -> list[str]:
    form = rng.choice(("{:.0f}",) * 6 + ("{:.1f}", "{:.2f}", "${:.2f}"))
    most = rng.choice((12, 60, 99, 500))
    return [form.format(rng.uniform(1, most)) for _ in range(count)]


def table(rng: Random, headed: bool) -> Tiny:
    """With the name and the number of one column of figures."""
    count, (names, pool) = rng.randint(2, 4), rng.choice(list(_LABELS.items()))
    header = [rng.choice(names.split()), *rng.sample(_HEADERS.split(), rng.choice((1, 2, 2, 3)))]
    case = rng.choice((str, str.lower))
    columns = [[case(own) for own in rng.sample(pool, count)]]
    columns += [_cells(rng, count) for _ in header[1:]]
    rows = [header] * headed + [list(row) for row in zip(*columns, strict=True)]
    form = rng.choice((",", ",", ",", ", ", "\t", "\t", "|", " | ") + ("markdown",) * 2 * headed)
    if form == "markdown":
        lines = [f"| {' | '.join(row)} |" for row in rows]
        lines.insert(1, "|---" * len(header) + "|")
    else:
        lines = [form.join(row) for row in rows]
    at = rng.randrange(1, len(header))
    return Tiny("\n".join(lines), header[at], at + 1)


def prices(rng: Random) -> str:
    form = rng.choice(("", "", "- ", "• ", "* ")) + rng.choice(("{} {}", "{} {}", "{}: {}"))
    sign, pool = rng.choice(("$", "$", "£", "€", "")), (vocabulary.GOODS, vocabulary.COSTS)
    most = rng.choice((9, 30, 200))
    names = rng.sample(rng.choice(pool), rng.randint(3, 5))
    return "\n".join(form.format(name, f"{sign}{rng.uniform(1, most):.2f}") for name in names)
