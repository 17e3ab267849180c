"""Expressions as a model writes them in its working: with units and notes, or in LaTeX."""

from collections.abc import Callable
from dataclasses import dataclass

from vsa_jax.recipes.reason.data.numbers import Numbers
from vsa_jax.recipes.reason.data.phrase import Phrase, shield, typed

GLYPHS = {"+": ["+"], "-": ["-"] * 9 + ["−"], "*": [*"******××xx·"], "/": [*"////÷"]}
LATEX_GLYPHS = {"+": ["+"], "-": ["-"], "*": ["\\times"] * 3 + ["\\cdot"], "/": ["\\div", "/"]}
OPEN, CLOSE = Phrase("(", "("), Phrase(")", ")")


@dataclass
class Quantities:
    """One expression's writer."""

    numbers: Numbers
    part: Callable[[str], str]
    """Expands a section of workings.txt."""
    latex: bool = False

    def __post_init__(self) -> None:
        rng = self.rng = self.numbers.rng
        glyphs = LATEX_GLYPHS if self.latex else GLYPHS
        self.glyphs = {symbol: rng.choice(own) for symbol, own in glyphs.items()}
        self.units, self.money = rng.choice([0, 0, 0.5, 1]), rng.random() < 0.45
        self.notes, self.gap = rng.random() < 0.08, " " if rng.random() < 0.92 else ""
        self.sign = "\\$" if self.latex else rng.choice("$$$$$$$€£")
        # Amounts are added, so they keep to one unit.
        self.unit = self.part("unit") + (self.part("per") if rng.random() < 0.3 else "")

    def draw(self) -> Phrase:
        rng, amount, count, of = self.rng, self.amount, self.count, self.joined
        return self.numbers.one_of(
            (30, lambda: of("*", *rng.sample([amount(), count()], 2))),
            (14, lambda: of("/", amount(), rng.choice([count, count, amount])())),
            (20, lambda: of(rng.choice("+-"), amount(), amount())),
            (
                8,
                lambda: of(
                    rng.choice("+++-"), *(amount() for _ in range(rng.choice([3, 3, 4, 5, 7])))
                ),
            ),
            (4, lambda: of("*", count(), count(), amount())),
            (4, lambda: of("*", *rng.sample([amount(), self.rate()], 2))),
            (6, self.percentage),
            (7, self.products),
            (4, lambda: of(rng.choice("*//"), self.group(), count())),
            (3, lambda: of("*", amount(), self.growth())),
            (2, self.share),
            (2, lambda: of("*", self.numbers.plain(2, ""), self.power())),
            (1, lambda: of(rng.choice("+-*"), self.numbers.negative(), count())),
            (12 * self.latex, self.fraction),
            (
                2 * self.latex,
                lambda: count().between(Phrase("\\sqrt{", "sqrt ("), Phrase("}", ")")),
            ),
        )

    def joined(self, symbol: str, *operands: Phrase) -> Phrase:
        gap = " " if self.latex or self.units or self.glyphs[symbol] == "x" else self.gap
        return Phrase(gap + self.glyphs[symbol] + gap, symbol).join(operands)

    def signed(self) -> Phrase:
        """A short sum of bare numbers, any of which may be negative."""
        rng, numbers = self.rng, self.numbers

        def operand(is_first: bool) -> Phrase:
            size = numbers.plain(rng.choice([2, 3, 5]), ",")
            if rng.random() > (0.55 if is_first else 0.2):
                return size
            negative = Phrase(shield("-"), "-") + size
            return negative if is_first or rng.random() < 0.6 else self._bracketed(negative)

        phrase = operand(is_first=True)
        for _ in range(rng.choice([1, 1, 1, 1, 2])):
            phrase = self.joined(rng.choice("++--**/"), phrase, operand(is_first=False))
        return phrase

    def count(self) -> Phrase:
        return self._named(self.numbers.plain(self.rng.choice([2, 3, 4]), ","), self.part("unit"))

    def amount(self) -> Phrase:
        rng = self.rng
        longest = rng.choices([3, 4, 6, 12], [10, 10, 6, 1])[0]
        whole = rng.randrange(1, 10 ** rng.randint(1, longest))
        places = rng.choice([0, 0, 2, 2, 2, 4] if self.money else [0, 0, 0, 0, 1, 2, 3, 6])
        fraction = f".{rng.randrange(10**places):0{places}}" if places else ""
        number = typed((f"{whole:,}" if rng.random() < 0.65 else str(whole)) + fraction)
        if self.latex and rng.random() < 0.3:
            number = Phrase(number.text.replace(shield(","), "{,}"), number.meaning)
        if not self.money:
            return self._named(number, self.unit)
        per = self.part("per") if rng.random() < self.units / 2 else ""
        return Phrase(self.sign, "$") + number + self._aside(per)

    def rate(self) -> Phrase:
        rng = self.rng
        return typed(f"{rng.choice('0001')}.{rng.choice(['', '', '0'])}{self.numbers.whole(3)}")

    def percentage(self) -> Phrase:
        rate = self.numbers.percentage(words=False)
        if self.latex:
            rate = Phrase(rate.text.replace(shield("%"), "\\%"), rate.meaning)
        if self.rng.random() < 0.5:
            return rate + Phrase(" \\text{ of } " if self.latex else " of ", "*") + self.amount()
        return self.joined(self.rng.choice("****+-"), self.amount(), rate)

    def products(self) -> Phrase:
        def term() -> Phrase:
            product = self.joined(self.rng.choice("****/"), self.count(), self.amount())
            return self._bracketed(product) if bracketed else product

        bracketed = self.rng.random() < 0.6
        terms = self.rng.sample([term(), self.rng.choice([term, self.amount])()], 2)
        return self.joined(self.rng.choice("++-"), *terms)

    def group(self) -> Phrase:
        amounts = (self.amount() for _ in range(self.rng.choice([2, 2, 2, 3, 4])))
        return self._bracketed(self.joined(self.rng.choice("++-*"), *amounts))

    def growth(self) -> Phrase:
        factor = self._bracketed(self.joined(self.rng.choice("+-"), typed("1"), self.rate()))
        return factor + self._exponent() if self.rng.random() < 0.3 else factor

    def share(self) -> Phrase:
        """The result of "a / b * 100%" is written as a number of percent."""
        ratio = self._bracketed(self.joined("/", self.amount(), self.amount()))
        return self.joined("*", ratio, typed("100")) + Phrase(self.rng.choice(["", "%"]))

    def power(self) -> Phrase:
        return self.numbers.plain(2, "") + self._exponent()

    def fraction(self) -> Phrase:
        above = (
            self.joined("+", self.amount(), self.amount())
            if self.rng.random() < 0.2
            else self.amount()
        )
        opening = Phrase(self.rng.choice(["\\frac{"] * 5 + ["\\dfrac{"]), "( (")
        bar = opening + above + Phrase("}{", ") / (") + self.count() + Phrase("}", ") )")
        if self.rng.random() < 0.6:
            return bar
        return self.joined(self.rng.choice("**+"), *self.rng.sample([bar, self.amount()], 2))

    def _exponent(self) -> Phrase:
        power = self.numbers.digits(2, self.rng.choice([2, 3, 10]))
        return power.between(*(map(Phrase, ("^{", "}") if self.latex else ("^", ""), ("^", ""))))

    def _bracketed(self, phrase: Phrase) -> Phrase:
        if self.latex and self.rng.random() < 0.4:
            return phrase.between(Phrase("\\left(", "("), Phrase("\\right)", ")"))
        return phrase.between(OPEN, CLOSE)

    def _named(self, number: Phrase, unit: str) -> Phrase:
        if self.rng.random() >= self.units:
            return number + self._aside("")
        return number + self._aside(f" {unit}")

    def _aside(self, text: str) -> Phrase:
        if self.latex:
            return Phrase(f" \\text{{{text}}}" if text else "")
        return Phrase(text + (f" {self.part('note')}" if self.notes else ""))
