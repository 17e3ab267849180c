"""Random expressions in symbols."""

from dataclasses import dataclass

from vsa_jax.recipes.reason.data.numbers import Numbers
from vsa_jax.recipes.reason.data.phrase import Phrase, shield, typed

GLYPHS = {
    "+": "+",
    "-": "------------−−\N{EN DASH}\N{FIGURE DASH}",
    "*": "********××××xxxxX·",
    "/": "//////÷÷",
    "^": ("^", "^", "^", "**"),
    "mod": ("%", "%", " mod "),
    "xor": (" xor ", " XOR ", "⊕"),
}
FUNCTIONS = {
    "sqrt": ("sqrt", "sqrt", "sqrt", "√", "√", "SQRT", "math.sqrt"),
    "cbrt": ("cbrt", "∛"),
    "log": ("log",),
    "ceil": ("ceil", "ceiling"),
}
LIST_FUNCTIONS = {
    "sum": ("SUM", "SUM", "sum", "Sum"),
    "mean": ("AVERAGE", "AVERAGE", "average", "mean", "avg", "AVG"),
    "product": ("PRODUCT", "product", "prod"),
    "max": ("MAX", "max"),
    "min": ("MIN", "min"),
    "gcd": ("gcd", "GCD", "hcf", "gcf"),
    "lcm": ("lcm", "LCM"),
}
COUNT_WEIGHTS = {2: 22, 3: 24, 4: 14, 5: 8, 6: 6, 7: 5, 8: 5, 9: 4, 10: 4, 11: 4, 12: 4}
OPEN, CLOSE = Phrase("(", "("), Phrase(")", ")")


@dataclass
class Expressions:
    """One expression's writer: it keeps to one glyph for each operator, as people do."""

    numbers: Numbers

    def __post_init__(self) -> None:
        rng = self.rng = self.numbers.rng
        self.glyphs = {symbol: rng.choice(glyphs) for symbol, glyphs in GLYPHS.items()}
        self.gaps = rng.choices([[" "], [""], [" ", ""]], [55, 33, 12])[0]
        self.fancy = rng.choice([0.0, 0.0, 0.15, 0.4])
        self.decimals = rng.choice([0.0, 0.0, 0.0, 0.3, 0.8])
        self.nesting = rng.choice([0.15, 0.3, 0.6])
        self.longest, self.marks = 18, ",,,,,,, _"

    def draw(self) -> Phrase:
        count = self.rng.choices(list(COUNT_WEIGHTS), list(COUNT_WEIGHTS.values()))[0]
        self.longest = 18 if count < 4 else self.rng.choice([2, 2, 3, 4, 6])
        return self.numbers.one_of(
            (62, lambda: self.chain(count)),
            (3, lambda: self.chain(count, self.rng.choice(["+", "+", "+-", "*"]), brackets=False)),
            (3, self.long_pair),
            (3, self.prices),
            (3, self.percent),
            (7, self.call),
            (5, self.function),
            (4, self.power),
            (2, lambda: Phrase(self.glyphs["-"] + " ", "-") + self.chain(min(count, 3))),
            (5, self.on_integers),
            (3, self.fractions),
            (2, self.other_bases),
        )

    def short(self) -> Phrase:
        self.longest, self.fancy = 4, self.fancy / 2
        return self.chain(self.rng.choice([2, 2, 2, 3]), "+-**///")

    def operator(self, symbol: str) -> Phrase:
        glyph, gap = self.glyphs.get(symbol, symbol), self.rng.choice(self.gaps)
        gap = "" if glyph[0] == " " or (symbol == "^" and self.rng.random() < 0.7) else gap
        return Phrase(gap + glyph + gap, symbol)

    def chain(self, count: int, operators: str = "+++--***/", brackets: bool = True) -> Phrase:
        rng, left, phrase, symbol = self.rng, count, Phrase(""), ""
        while left:
            most = min(left, count - 1)
            size = (
                rng.randint(2, most) if brackets and most > 1 and rng.random() < self.nesting else 1
            )
            term = self.atom() if size == 1 else self.group(size)
            # After a division, 6/2(1+2) has two readings.
            if size > 1 and symbol in ("", "+", "-") and rng.random() < 0.12:
                term = self.numbers.digits(2, 12) + Phrase("", "*") + term
            phrase, left = phrase + term, left - size
            if left:
                symbol = rng.choice(operators)
                phrase += self.operator(symbol)
        return phrase

    def group(self, count: int) -> Phrase:
        inner = self.chain(count, "++++---**/")
        pair = self.rng.choices(["()", "[]", "{}", ("( ", " )")], [88, 7, 1, 4])[0]
        group = inner.between(Phrase(pair[0], "("), Phrase(pair[1], ")"))
        return group + self.exponent() if self.rng.random() < 0.08 else group

    def number(self) -> Phrase:
        if self.rng.random() < self.decimals:
            return self.numbers.decimal(bool(self.marks))
        return self.numbers.integer(self.longest, self.marks)

    def atom(self) -> Phrase:
        numbers = self.numbers
        if self.rng.random() >= self.fancy:
            return typed("0") if self.rng.random() < 0.01 else self.number()
        return numbers.one_of(
            (6, lambda: numbers.negative(self.marks)),
            (3, lambda: numbers.negative(self.marks).between(OPEN, CLOSE)),
            (6, self.power),
            (6, self.function),
            (2, self.factorial),
            (3, self.constant),
            (2, numbers.scaled),
            (2, numbers.scientific),
            (1, numbers.based),
            (1, lambda: numbers.fraction(words=False)),
            (0.5, lambda: self.call(fewest=3, alone=False)),
        )

    def constant(self) -> Phrase:
        if self.rng.random() < 0.25:
            return Phrase(shield("e"), "e")
        pi = Phrase(self.rng.choice(["pi", shield("π")]), "pi")
        return self.numbers.digits(2, 9) + Phrase("", "*") + pi if self.rng.random() < 0.2 else pi

    def factorial(self) -> Phrase:
        return self.numbers.digits(0, self.rng.choice([9, 12, 25])) + Phrase(shield("!"), "!")

    def exponent(self) -> Phrase:
        if self.rng.random() < 0.3:
            power = self.rng.choice("22222333345")
            return Phrase("²³⁴⁵"[int(power) - 2], f"^ {power}")
        return self.operator("^") + self.numbers.digits(2, self.rng.choice([2, 3, 5]))

    def power(self) -> Phrase:
        numbers, rng = self.numbers, self.rng
        if rng.random() < 0.55:
            return numbers.plain(3, "") + self.exponent()
        base = rng.choice([typed("2"), typed("10"), numbers.digits(2, 20), numbers.decimal(False)])
        base = Phrase(shield("e"), "e") if rng.random() < 0.08 else base
        ratio = numbers.digits(1, 3) + Phrase("/", "frac") + numbers.digits(2, 5)
        power = numbers.one_of(
            (12, lambda: numbers.digits(0, rng.choice([10, 20, 64]))),
            (2, lambda: typed(f"-{rng.randint(1, 6)}")),
            (1, lambda: typed(f"-{rng.randint(1, 6)}").between(OPEN, CLOSE)),
            (1, lambda: typed(rng.choice(["0.5", "1.5", "2.5", "0.25"]))),
            (1, lambda: ratio.between(OPEN, CLOSE)),
        )
        return base + self.operator("^") + power

    def function(self) -> Phrase:
        rng, numbers = self.rng, self.numbers
        names = [
            "sqrt",
            "cbrt",
            "ln",
            "log",
            "exp",
            "sin",
            "cos",
            "tan",
            "abs",
            "floor",
            "ceil",
            "factorial",
            "logbase",
        ]
        symbol = rng.choices(names, [12, 2, 3, 3, 2, 3, 3, 2, 2, 1, 1, 1, 2])[0]
        name = Phrase(rng.choice(FUNCTIONS.get(symbol, (symbol,))), symbol)
        inner, bare = numbers.plain(5, ""), rng.random() < (0.7 if len(name.text) == 1 else 0.1)
        if symbol == "logbase":
            base = rng.choice(["2", "2", "10"])
            name, bare = Phrase(f"log{base}", f"{' '.join(base)} logbase"), False
        elif symbol in ("sin", "cos", "tan"):
            inner, bare = numbers.angle(), False
        elif symbol in ("exp", "factorial"):
            inner = numbers.digits(1, 15)
        elif symbol == "abs" and rng.random() < 0.5:
            inner, bare = numbers.negative(""), False
        elif not bare and rng.random() < 0.25:
            marks, self.marks = self.marks, ""
            inner, self.marks = self.chain(2), marks
        if bare:
            return name + Phrase("" if len(name.text) == 1 else " ") + inner
        return name + inner.between(OPEN, CLOSE)

    def call(self, fewest: int = 2, alone: bool = True) -> Phrase:
        rng, numbers = self.rng, self.numbers
        symbol = rng.choices(list(LIST_FUNCTIONS), [6, 5, 1, 1, 1, 3, 3])[0]
        count = max(fewest, rng.choices([2, 3, 4, 5, 6, 8, 12], [14, 44, 22, 11, 5, 3, 1])[0])
        whole = symbol in ("gcd", "lcm")
        item = rng.choices(
            [
                lambda: numbers.integer(4, ""),
                lambda: numbers.digits(100, 999),
                lambda: numbers.integer(3, "") if whole else numbers.plain(3, ""),
                lambda: numbers.negative("") if not whole and rng.random() < 0.3 else self.small(),
            ],
            [4, 2, 3, 1],
        )[0]
        gap = rng.choices([",", ", ", ";", "; "], [46, 46, 4, 4])[0]
        name = rng.choice(LIST_FUNCTIONS[symbol])
        name = f"={name}" if alone and name.isupper() and rng.random() < 0.6 else name
        if whole and count == 2:
            return Phrase(f"{name}(") + item() + Phrase(gap, symbol) + item() + Phrase(")")
        items = Phrase(gap, ";").join(item() for _ in range(count))
        call = Phrase(name, symbol) + items.between(OPEN, CLOSE)
        if alone and rng.random() < 0.12:
            return call + self.operator(rng.choice("+-*/")) + numbers.plain(2)
        return call

    def small(self) -> Phrase:
        return self.numbers.integer(2)

    def long_pair(self) -> Phrase:
        rng, mark = self.rng, self.rng.choice(["", "", "", "", ",", ",", " ", "_"])
        lengths = [rng.randint(7, 18), rng.randint(1, 18)]
        rng.shuffle(lengths)
        pair = (f"{rng.randrange(10 ** (n - 1), 10**n):,}".replace(",", mark) for n in lengths)
        return self.operator(rng.choice("++--**/")).join(map(typed, pair))

    def other_bases(self) -> Phrase:
        other = self.rng.choice([self.numbers.based, self.small])()
        return self.numbers.based() + self.operator(self.rng.choice("++-*/&|")) + other

    def prices(self) -> Phrase:
        rng, phrase = self.rng, self.numbers.money(words=False)
        for _ in range(rng.choice([1, 1, 1, 2, 2, 4])):
            symbol = rng.choice("+++--**/")
            other = self.numbers.money(words=False) if symbol in "+-" else self.numbers.plain(2)
            phrase += self.operator(symbol) + other
        return phrase

    def percent(self) -> Phrase:
        numbers, symbol = self.numbers, self.rng.choice("++--**/")
        amount = self.rng.choice([numbers.plain(5), numbers.plain(3), numbers.money(words=False)])
        if symbol == "*" and self.rng.random() < 0.5:
            return numbers.percentage(False) + self.operator("*") + amount
        phrase = amount + self.operator(symbol) + numbers.percentage(False)
        if self.rng.random() < 0.15:
            return phrase + self.operator(self.rng.choice("+-")) + numbers.percentage(False)
        return phrase

    def fractions(self) -> Phrase:
        self.gaps, self.glyphs["/"] = [" "], self.rng.choice("÷÷/")
        phrase = self.numbers.fraction(words=False)
        for _ in range(self.rng.choice([1, 1, 1, 2])):
            other = self.numbers.fraction(False) if self.rng.random() < 0.8 else self.small()
            phrase += self.operator(self.rng.choice("++-**/")) + other
        return phrase

    def on_integers(self) -> Phrase:
        """Operators of integers, mixed with others only where all conventions agree."""
        rng, numbers = self.rng, self.numbers
        symbol = rng.choice(["<<", "<<", ">>", ">>", "&", "|", "xor", "mod", "mod", "mod", "//"])
        self.decimals = self.fancy = 0.0
        in_bits = symbol not in ("mod", "//")
        number = numbers.based if in_bits and rng.random() < 0.35 else lambda: numbers.integer(5)
        left = self.group(2) if rng.random() < 0.2 else number()
        if symbol in ("<<", ">>"):
            left = typed("1") if symbol == "<<" and rng.random() < 0.3 else left
            return left + self.operator(symbol) + numbers.digits(1, rng.choice([8, 8, 40]))
        if not in_bits and rng.random() < 0.5:
            product = number() + self.operator("*") + number()
            left = rng.choice([product, self.small() + self.operator("^") + self.small()])
        phrase = left + self.operator(symbol) + number()
        if rng.random() < 0.3:
            return phrase + self.operator(symbol if in_bits else rng.choice("+-")) + number()
        return phrase
