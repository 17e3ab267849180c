"""Lists, receipts and tables, with the names by which a question may call a column."""

import re
from functools import cache
from random import Random

from vsa_jax.recipes.pointing.fillers import blocks, tiny, values, vocabulary
from vsa_jax.recipes.pointing.fillers.letters import ordinal
from vsa_jax.recipes.pointing.phrasing import marked
from vsa_jax.text.templates import Fillers, expand

# The words for each figure, as a noun and as an adjective. Look-alikes use them all.
NOUN = "{total|sum|average|mean|median|range|maximum|minimum|mode|total|average}"
ADJECTIVE = "{total|average|mean|median|highest|lowest|largest|smallest|total|average}"
PLACES = (
    "{ to|, rounded to|, to| correct to} {{places:=1} decimal place|{places:=one} decimal place|"
    "{places:=2} {decimal places|decimals|dp}|{places:=two} decimal places|{places:=3} decimals|"
    "{places:=three} decimal places}"
)


def fillers(rng: Random) -> Fillers:
    """A name in capitals is the operand itself, with the words or marks around it."""
    table = cache(lambda: blocks.table(rng))
    index = cache(lambda: rng.choice(table().numeric))

    small = cache(lambda: tiny.table(rng, headed=True))
    bare = cache(lambda: tiny.table(rng, headed=False))

    def numbered(number: int) -> str:
        if rng.random() < 0.5:
            return f"the {marked('column', ordinal(rng, number))} column"
        return f"{rng.choice(('column', 'column', 'col'))} {marked('column', str(number))}"

    def name() -> str:
        own = table().header[index()]
        short = re.sub(r"[ _]\(.*", "", own)
        return rng.choice((own, short, short.lower(), short.lower().replace("_", " ")))

    def plural() -> str:
        own = name().lower()
        return own + "s" if re.fullmatch("[a-z ]+[^sy ]", own) else own

    def column() -> str:
        number = index() + 1
        if rng.random() < 0.7:
            own = rng.choice(("{}",) * 5 + ('"{}"', "'{}'", "`{}`")).format(
                marked("column", name())
            )
            return rng.choice(
                ("the {} column",) * 5 + ("column {}", "the {} values", "the {} field", "{}")
            ).format(own)
        forms = [("column {}", str(number)), ("the {} column", ordinal(rng, number))] * 3
        forms += [("col {}", str(number)), ("column {}", "ABCDEFG"[index()])]
        forms += [("the {} column", "last")] * 2 * (number == len(table().header))
        form, own = rng.choice(forms)
        return form.format(marked("column", own))

    def pasted(text: str) -> str:
        return ("```\n{}\n```" if rng.random() < 0.04 else "{}").format(marked("pasted", text))

    def several(draw: values.Draw, least: int = 3, last: str = "and") -> str:
        return values.inline(rng, [draw() for _ in range(values.length(rng, 40, least))], last)

    def repeating() -> list[str]:
        draw = values.whole(rng) if rng.random() < 0.8 else values.decimal(rng)
        found = [draw() for _ in range(values.length(rng, 25))]
        found += [found[0]] * 2 + found[1:2]
        return rng.sample(found, len(found))

    def repeating_table() -> str:
        """The table with one row twice, so that each column has a mode."""
        lines = table().text.splitlines()
        at = len(lines) - 2
        return "\n".join(lines[: at + 1] + lines[at:])

    def any_list() -> str:
        if rng.random() < 0.12:
            return blocks.table(rng, most=1).text
        return blocks.pasted_list(rng, rng.choice((values.amount, values.money))(rng))

    def comparable() -> values.Draw:
        kinds = (values.amount, values.close, values.proportion, values.fraction)
        return rng.choices(kinds, (6, 3, 1, 1))[0](rng)

    def spent() -> str:
        draw, form = values.money(rng), rng.choice(("{} {}", "{}: {}"))
        names = rng.sample(vocabulary.COSTS + vocabulary.GOODS, rng.randint(4, 7))
        return ", ".join(form.format(own, draw()) for own in names)

    places = {
        f"places:={n}": (lambda n=n: marked("places", n))
        for n in ("1", "2", "3", "one", "two", "three")
    }
    return {
        "TABLE": lambda: pasted(table().text),
        "REPEATING_TABLE": lambda: pasted(repeating_table()),
        "TINY": lambda: marked("pasted", small().text),
        "TINY_NAME": lambda: marked("column", small().name),
        "TINY_NUMBER": lambda: numbered(small().number),
        "BARE": lambda: marked("pasted", bare().text),
        "BARE_NUMBER": lambda: numbered(bare().number),
        "PRICES": lambda: marked("pasted", tiny.prices(rng)),
        "COLUMN": column,
        "NAME": lambda: marked("column", name()),
        "NAMES": lambda: marked("column", plural()),
        "LIST": lambda: pasted(any_list()),
        "COSTS": lambda: pasted(blocks.pasted_list(rng, values.money(rng))),
        "SCORES": lambda: pasted(blocks.pasted_list(rng, values.whole(rng))),
        "RECEIPT": lambda: pasted(blocks.receipt(rng)),
        "BILL": lambda: pasted(blocks.receipt(rng, extras=True)),
        "ORDER": lambda: (
            blocks.table(
                rng, (rng.choice(("Qty", "Quantity")), rng.choice(("Price", "Unit Price")))
            ).text
        ),
        "WORD_LINES": lambda: pasted("\n".join(values.bulleted(rng, values.words(rng)))),
        "REPEATING_LINES": lambda: pasted("\n".join(values.bulleted(rng, repeating()))),
        "PLACES": lambda: expand(PLACES, rng, places),
        "list": lambda: several(values.amount(rng)),
        "long": lambda: several(values.amount(rng), least=7),
        "numbers": lambda: several(values.number(rng)),
        "wholes": lambda: several(values.whole(rng)),
        "prices": lambda: several(values.money(rng), least=5),
        "choices": lambda: several(comparable(), last=rng.choice(("or", "and"))),
        "measures": lambda: several(
            values.quantity(rng, rng.choice(("mass", "length")), 0.7), last="or"
        ),
        "dates": lambda: ", ".join(draw() for draw in [values.date(rng)] * rng.randint(3, 5)),
        "repeating": lambda: values.inline(rng, repeating()),
        "spent": spent,
        "words": lambda: values.inline(rng, values.words(rng)),
        "label": lambda: rng.choice(table().labels),
        "key": lambda: table().header[min(table().numeric) - 1].lower(),
        "cost": lambda: rng.choice(vocabulary.COSTS + vocabulary.GOODS),
        "noun": lambda: expand(NOUN, rng, {}),
        "adjective": lambda: expand(ADJECTIVE, rng, {}),
        "gap": lambda: rng.choice(("\n", "\n\n")),
        "n": lambda: str(rng.randint(2, rng.choice((9, 60)))),
    }
