"""Numbers in all their spellings."""

from collections.abc import Callable
from random import Random

from vsa_jax.recipes.reason.data.phrase import Phrase, shield, typed
from vsa_jax.recipes.wording.operands import draw_number
from vsa_jax.symbolic.numerals import ORDINALS, TENS, UNITS

SUFFIXES = {
    "thousand": ("k", "k", "k", "K", " thousand"),
    "million": ("M", " million", " million", " million", " mil"),
    "billion": ("bn", "B", " billion", " billion"),
    "trillion": (" trillion",),
    "hundred": (" hundred",),
    "dozen": (" dozen",),
}
VULGAR = {"½": "12", "¼": "14", "¾": "34", "⅓": "13", "⅔": "23", "⅛": "18", "⅜": "38", "⅕": "15"}
CURRENCIES = {
    "$": (" dollars", " dollars", " bucks", " USD"),
    "€": (" euros", " euros", " euro", " EUR"),
    "£": (" pounds", " pounds", " quid", " GBP"),
    "¥": (" yen", " yen", " JPY"),
    "₹": (" rupees", " rupees", " INR"),
}
MINUS_SIGNS = ("-",) * 10 + ("−", "−", "\N{EN DASH}", "\N{FIGURE DASH}")
# Of numbers of 1, 2, ... 18 digits. Every digit is a token, so long ones are few.
LENGTH_WEIGHTS = (170, 330, 260, 120, 35, 20, 9, 8, 7, 7, 7, 10, 3, 2, 2, 2, 2, 5)
GAP = shield(" ")


class Numbers:
    def __init__(self, rng: Random) -> None:
        self.rng, self.currency = rng, "$"

    def one_of(self, *weighted: tuple[float, Callable[[], Phrase]]) -> Phrase:
        weights, makers = zip(*weighted, strict=True)
        return self.rng.choices(makers, weights)[0]()

    def whole(self, longest: int = 18) -> int:
        length = self.rng.choices(range(1, longest + 1), LENGTH_WEIGHTS[:longest])[0]
        return draw_number(length, self.rng) or self.rng.randint(1, 9)

    def integer(self, longest: int = 18, marks: str = ",,,,,,, _") -> Phrase:
        number = self.whole(longest)
        if marks and self.rng.random() < 0.3:
            return typed(f"{number:,}".replace(",", self.rng.choice(marks)))
        return typed(str(number))

    def digits(self, low: int, high: int) -> Phrase:
        return typed(str(self.rng.randint(low, high)))

    def decimal(self, commas: bool = True) -> Phrase:
        rng = self.rng
        whole = 0 if rng.random() < 0.2 else self.whole(rng.choice([2, 2, 3, 4, 7]))
        count = rng.choices([1, 2, 3, 4, 5, 6, 9], [36, 40, 12, 7, 2, 2, 1])[0]
        places = "".join(rng.choices("001234556789", k=count))
        before = f"{whole:,}" if commas and rng.random() < 0.4 else str(whole)
        return typed(f"{'' if not whole and rng.random() < 0.15 else before}.{places}")

    def plain(self, longest: int = 18, marks: str = ",,,,,,, _") -> Phrase:
        if self.rng.random() < 0.25:
            return self.decimal("," in marks)
        return self.integer(longest, marks)

    def negative(self, marks: str = ",", words: bool = False) -> Phrase:
        sign = shield(self.rng.choice(MINUS_SIGNS))
        if words and self.rng.random() < 0.3:
            sign = self.rng.choice(["negative ", "negative ", "minus "])
        return Phrase(sign, "-") + self.plain(6, marks)

    def scaled(self) -> Phrase:
        scale = self.rng.choices(list(SUFFIXES), [10, 8, 3, 1, 1, 1])[0]
        number = self.integer(3 if scale in ("thousand", "million") else 2)
        if scale not in ("hundred", "dozen") and self.rng.random() < 0.35:
            number = typed(f"{self.whole(2)}.{self.whole(2)}")
        suffix = self.rng.choice(SUFFIXES[scale])
        return number + Phrase(suffix if suffix[0] == " " else shield(suffix), scale)

    def scientific(self) -> Phrase:
        rng = self.rng
        lead = typed(f"{rng.randint(1, 9)}{rng.choice(['', f'.{self.whole(3)}'])}")
        power = typed(rng.choice(["", "", "", "-", "-", "+"]) + str(rng.randint(1, 12)))
        return lead + Phrase(shield(rng.choice("eeeE")), "E") + power

    def based(self) -> Phrase:
        rng = self.rng
        if rng.random() < 0.35:
            return Phrase("0" + shield("b"), "bin") + typed(f"{rng.randrange(1, 256):b}")
        digits = f"{rng.randrange(1, 16 ** rng.choice([1, 2, 2, 2, 3, 4, 4, 8])):x}"
        case = rng.choice([str.upper, str.upper, str.lower])
        digits = digits.replace(rng.choice(digits), rng.choice("f0" + digits))
        parts = (typed(d) if d.isdigit() else Phrase(shield(case(d)), f"x{d}") for d in digits)
        return sum(parts, Phrase("0" + shield("x"), "hex"))

    def spell(self, number: int) -> Phrase:
        if number < 20:
            return Phrase(UNITS[number], " ".join(str(number)))
        if number < 100:
            head, rest = Phrase(TENS[number // 10], f"{number // 10} ten"), number % 10
            return head + Phrase(self.rng.choice("-- ")) + self.spell(rest) if rest else head
        size, scale = (100, "hundred") if number < 1000 else (1000, "thousand")
        size, scale = (10**6, "million") if number >= 10**6 else (size, scale)
        head, rest = self.spell(number // size) + Phrase(f" {scale}", scale), number % size
        link = f"{GAP}and{GAP}" if rest < 100 and self.rng.random() < 0.6 else " "
        return head + Phrase(link) + self.spell(rest) if rest else head

    def words(self) -> Phrase:
        rng, style = self.rng, self.rng.random()
        if style < 0.1:
            scale = rng.choice(["hundred", "thousand", "million", "dozen", "dozen", "billion"])
            count = Phrase("a", "1") if rng.random() < 0.6 else self.spell(rng.randint(1, 9))
            return count + Phrase(f" {scale}", scale)
        if style < 0.17:
            places = (self.spell(rng.randint(1, 9)) for _ in range(rng.choice([1, 1, 2])))
            return (
                self.spell(rng.randint(0, 30)) + Phrase(" point ", ".") + Phrase(" ").join(places)
            )
        if style < 0.27:
            return self.spell(self.whole(3) * rng.choice([100, 1000, 1000, 10**6]))
        return self.spell(rng.randint(1, rng.choice([12, 20, 20, 99, 99, 99, 999, 999, 9999])))

    def small(self) -> Phrase:
        number = self.rng.choice([2, 2, 3, 3, 4, self.rng.randint(2, 12), self.rng.randint(5, 12)])
        return self.spell(number) if self.rng.random() < 0.3 else typed(str(number))

    def ordinal(self) -> Phrase:
        number = self.rng.choice([3, 4, 4, 5, 6, self.rng.randint(2, 12), self.rng.randint(2, 12)])
        if self.rng.random() < 0.5:
            return Phrase(ORDINALS[number], " ".join(str(number)))
        return typed(str(number)) + Phrase(ORDINALS[number][-2:])

    def fraction(self, words: bool = True) -> Phrase:
        rng, style = self.rng, self.rng.random()
        below = rng.choice([2, 3, 4, 4, 5, 6, 8, 8, 10, rng.randint(2, 12)])
        above, link = rng.randint(1, below - 1), Phrase(GAP, "and")
        if style < 0.08:
            glyph = rng.choice(list(VULGAR))
            part, link = Phrase(glyph, " frac ".join(VULGAR[glyph])), Phrase("", "and")
        elif words and style < 0.35:
            name = {2: "half", 4: rng.choice(["quarter"] * 3 + ["fourth"])}.get(below)
            name = (name or ORDINALS[below]) + ("s" if above > 1 else "")
            count = self.spell(above) + Phrase(rng.choice("   -"))
            if above == 1 and rng.random() < 0.6:
                count = Phrase("an " if name[0] == "e" else "a ", "1")
            part = count + Phrase(name, "frac " + " ".join(str(below)))
            if rng.random() < 0.3:
                whole = rng.choice([self.spell, lambda n: typed(str(n))])(rng.randint(1, 12))
                return whole + Phrase(f"{GAP}and{GAP}", "and") + part
            return part
        else:
            below = rng.choice([below, below, below, 16, rng.randint(7, 64)])
            above = rng.randint(1, below - 1)
            part = typed(str(above)) + Phrase(shield("/"), "frac") + typed(str(below))
        return self.digits(1, 12) + link + part if rng.random() < 0.18 else part

    def money(self, commas: bool = True, words: bool = True) -> Phrase:
        rng = self.rng
        # It seldom changes, since a question in two currencies has no answer.
        if rng.random() < 0.05:
            self.currency = rng.choices(list(CURRENCIES), [13, 3, 3, 1, 1])[0]
        sign, names = self.currency, CURRENCIES[self.currency]
        whole = self.whole(rng.choice([2, 3, 3, 4, 6]))
        cents = rng.choice(["", "", "", ".99", ".50", *[f".{rng.randrange(100):02}"] * 2])
        amount = typed((f"{whole:,}" if commas and rng.random() < 0.7 else str(whole)) + cents)
        if rng.random() < 0.05:
            amount = self.scaled()
        elif words and rng.random() < 0.02:
            return Phrase("", "$") + self.words() + Phrase(rng.choice(names))
        if rng.random() < (0.75 if words else 0.95):
            return Phrase(rng.choice([sign] * 20 + [f"{sign} ", names[-1][1:] + " "]), "$") + amount
        after = rng.choice([sign, f" {sign}", *(names * 2 if words else ())])
        return Phrase("", "$") + amount + Phrase(after)

    def percentage(self, words: bool = True) -> Phrase:
        rng = self.rng
        number = self.one_of(
            (8, lambda: typed(str(5 * rng.randint(1, 16)))),
            (8, lambda: self.digits(1, rng.choice([25, 99]))),
            (1, lambda: self.digits(100, 300)),
            (3, lambda: typed(f"{rng.randint(0, 30)}.{rng.choice([5, 25, 75, self.whole(3)])}")),
        )
        if words and rng.random() < 0.22:
            number = self.spell(5 * rng.randint(1, 18)) if rng.random() < 0.2 else number
            return number + Phrase(rng.choice([" percent"] * 6 + [" per cent", " pct"]), "%")
        return number + Phrase(shield(rng.choice(["%"] * 15 + [" %"])), "%")

    def angle(self) -> Phrase:
        rng, style = self.rng, self.rng.random()
        if style < 0.6:
            degrees = rng.choice([15 * rng.randint(0, 24), 15 * rng.randint(1, 6), self.whole(2)])
            unit = rng.choice(["°", "°", "°", " degrees", " degrees", " deg"])
            return typed(str(degrees)) + Phrase(unit, "deg")
        if style < 0.8:
            return self.plain(1, "") + Phrase(rng.choice(["", "", " radians", " rad"]))
        turn = Phrase(rng.choice(["pi", shield("π")]), "pi")
        if rng.random() < 0.25:
            turn = self.digits(2, 5) + Phrase("", "*") + turn
        return turn + Phrase("/", "/") + self.digits(2, 8) if rng.random() < 0.8 else turn

    def unsigned(self) -> Phrase:
        return self.one_of(
            (80, self.plain), (11, self.words), (6, self.scaled), (3, self.scientific)
        )

    def any(self) -> Phrase:
        return self.one_of(
            (91, self.unsigned), (6, lambda: self.negative(words=True)), (3, self.fraction)
        )

    def respelled(self) -> Phrase:
        """Anything but a plain integer."""
        return self.one_of(
            (26, self.decimal),
            (16, self.money),
            (24, self.words),
            (12, self.scaled),
            (11, self.fraction),
            (8, lambda: self.negative(words=True)),
            (6, self.scientific),
            (6, self.based),
            (8, lambda: typed(f"{self.whole(6) * 1000:,}".replace(",", self.rng.choice(" _")))),
        )

    def listed(self, kind: str = "any") -> Phrase:
        """3 to 8 numbers, or now and then 12. `kind` is any, integer or money."""
        rng = self.rng
        count = rng.choices([3, 4, 5, 6, 7, 8, 10, 12], [40, 26, 16, 7, 4, 3, 1, 1])[0]
        gap = rng.choices([", ", " ", " and ", "; ", "\n"], [80, 11, 5, 2, 2])[0]
        marks, longest = "," if gap != " " else "", rng.choice([2, 2, 2, 3, 3, 4, 5])
        makers = [lambda: self.integer(longest, marks)]
        if kind == "money":
            makers = [lambda: self.money(gap != " ", words=False)]
        elif kind == "any" and rng.random() < 0.35:
            makers += [lambda: self.decimal(gap != " ")] * 2
            if gap == ", " and rng.random() < 0.4:
                makers += [rng.choice([self.negative, self.negative, self.small, self.scaled])]
        *items, final = (rng.choice(makers)() for _ in range(count))
        last = rng.choice([", ", ", ", " and ", " and ", " and ", ", and "]) if gap == ", " else gap
        return Phrase(gap, ";").join(items) + Phrase(last, ";") + final
