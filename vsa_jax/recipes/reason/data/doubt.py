"""Corrupts calculations, so that the reader learns to doubt whatever it cannot explain."""

import re
from collections.abc import Callable
from functools import cache

from vsa_jax.recipes.reason.data.phrase import Phrase, Unusable, reveal, shield
from vsa_jax.recipes.reason.data.phrasebook import QUESTION_FILES, THINGS, Phrasebook
from vsa_jax.recipes.reason.data.voice import Voice
from vsa_jax.recipes.wording import turns
from vsa_jax.recipes.wording.sections import read_sections
from vsa_jax.recipes.wording.typing_noise import PADDING
from vsa_jax.symbolic.numerals import ORDINALS, TENS, UNITS

OPERATORS = ("+", "+", "-", "*", "*", "/", "×", "÷", "plus", "minus", "times", "divided by")
GLYPHS = [
    *("@", "#", "~", ":", "::", "±", "∘", "↑", "⊗", "⊙", "\N{UNION}", "∩", "≈", "≠", "<", ">"),
    *("<=", ">=", "==", "!=", "&&", "||", "\\", "¬", "§", "∆", "◊", "★", "..", "->", "<>", ">>>"),
    *("^^", "%%"),
]
FUNCTIONS = [
    *("sinh", "cosh", "tanh", "asin", "acos", "atan", "arctan", "sec", "csc", "cot", "erf"),
    *("gamma", "zeta", "fib", "phi", "f", "g", "h", "foo", "median", "mode", "stdev", "var"),
    *("MEDIAN", "STDEV", "COUNT", "VLOOKUP", "NPV", "PMT", "RAND", "nCr", "perm", "hypot", "sgn"),
    *("len", "det", "norm", "isprime"),
]
# Words that could leave a calculation whole, though no phrasing uses them.
HARMLESS = [
    *("thrice", "tripled", "doubled", "halved", "cubed", "negated", "quadruple", "summing"),
    *("adding", "multiplies", "subtracts", "altogether", "overall", "decimals", "numerals"),
    *("numeral", "integers", "percents", "hundreds", "thousands", "millions", "tens", "dozens"),
    *("halves", "thirds", "quarters", "fifths", "eighths", "tenths", "hundredths", "grand"),
    *("thou", "mil", "cents"),
]
OPERATOR = re.compile(r"(?<=[\d)]) ?(?:[-+*/×÷^]|plus|minus|times|divided by|of) ?(?=[\d($])")
FUNCTION = re.compile(
    r"(?i)\b(sum|product|average|mean|(square |cube )?root|sqrt|gcd|lcm|ln|log|sin|cos|tan|"
    r"factorial|max|min)(?=\(| of [\d$])"
)
# Two numbers side by side are one in "2 000" and in "2 1/2".
ONE_NUMBER = re.compile(r"\d +\d{3}|\d +\d+ ?/")


@cache
def odd_words() -> list[str]:
    """Words that no question, frame or chatter uses."""

    def words(*names: str) -> set[str]:
        lines = (line for section in read_sections(*names).values() for line in section)
        return {word for line in lines for word in re.findall(r"[a-z]{3,}", line.lower())}

    known = words(*turns.QUESTION_FILES, *QUESTION_FILES, "reason_parts", "parts", "chatter")
    known |= {*UNITS, *TENS.values(), *ORDINALS.values(), *THINGS, *PADDING, *HARMLESS}
    odd = words(*turns.NEAR_MISS_FILES) - known
    return sorted(w for w in odd if not w.endswith("ly") and w.removesuffix("s") not in known)


class Doubt:
    def __init__(self, book: Phrasebook, voice: Voice, question: Callable[[], str]) -> None:
        self.book, self.voice, self.question, self.rng = book, voice, question, book.rng
        self.corruptions: dict[Callable[[], str], int] = {
            self.unknown_operator: 14,
            self.unknown_function: 10,
            self.inserted_word: 15,
            self.odd_tail: 15,
            self.stray_number: 8,
            self.dropped_operand: 5,
            self.dropped_operator: 5,
            self.variable: 8,
            self.unbalanced: 5,
            self.shuffled: 5,
            self.equation: 4,
            self.percent_then_number: 3,
            self.bare_pair: 3,
        }

    def pick(self) -> Callable[[], str]:
        return self.rng.choices(list(self.corruptions), list(self.corruptions.values()))[0]

    def _word(self) -> str:
        return self.rng.choice(odd_words())

    def _number(self, longest: int = 5) -> str:
        return reveal(self.book.numbers.plain(longest, ",").text)

    def _pieces(self) -> list[str]:
        """Numbers, with an operator between each two."""
        pieces = [self._number()]
        for _ in range(self.rng.choice([1, 1, 2, 2, 3, 4])):
            pieces += [self.rng.choice(OPERATORS), self._number(3)]
        return pieces

    def _framed(self, pieces: list[str]) -> str:
        text = " ".join(pieces)
        if ONE_NUMBER.search(text):
            raise Unusable
        return self.voice.frame(Phrase(text), bare=0.35).text

    def _edit(self, pattern: re.Pattern[str], new: Callable[[str], str]) -> str:
        text = self.question()
        if not (matches := list(pattern.finditer(text))):
            raise Unusable
        match = self.rng.choice(matches)
        return text[: match.start()] + new(match[0]) + text[match.end() :]

    def _expression(self) -> str:
        book = self.book
        return reveal(self.rng.choice([book.worded, book.short_expression])().text)

    def unknown_operator(self) -> str:
        new = self.rng.choice([self._word(), self._word(), self.rng.choice(GLYPHS)])
        return self._edit(OPERATOR, lambda _: f" {new} ")

    def unknown_function(self) -> str:
        new = self.rng.choice([self._word(), self._word(), self.rng.choice(FUNCTIONS)])
        keeps = self.rng.random() < 0.25
        return self._edit(FUNCTION, lambda old: f"{self._word()} {old}" if keeps else new)

    def inserted_word(self) -> str:
        word, style = self._word(), self.rng.random()
        if style < 0.2:
            before = self.rng.choice([f"the {word} of", f"{word} of"])
            return self.voice.frame(Phrase(f"{before} {self._expression()}"), bare=0.2).text
        pieces = self._expression().split(" ")
        pieces.insert(self.rng.randint(1, len(pieces)), word)
        return self.voice.frame(Phrase(" ".join(pieces)), bare=0.2).text

    def odd_tail(self) -> str:
        tail = self.rng.choice(
            [
                " in @",
                ", in @",
                " as a @",
                " as @",
                " with @",
                " per @",
                " (@)",
                ", @",
                " of @",
                ", then @ it",
                " and @ it",
                " without @",
                " to the nearest @",
                " plus @",
                " times @",
            ]
        ).replace("@", self._word())
        if self.rng.random() < 0.5:
            return self.voice.frame(Phrase(self._expression() + tail), bare=0.2).text
        text = self.question()
        stem = text.rstrip("?.= ")
        return stem + tail + self.rng.choice(["", "?", "."])

    def stray_number(self) -> str:
        pieces = self._pieces()
        pieces.insert(self.rng.randrange(1, len(pieces) + 1, 2), self._number(2))
        return self._framed(pieces)

    def dropped_operand(self) -> str:
        pieces = self._pieces()
        # A sign may follow an operator, and two stars or slashes are one.
        inner = range(2, len(pieces) - 1, 2)
        places = [at for at in inner if pieces[at + 1] in ("×", "÷", "times", "divided by")]
        del pieces[self.rng.choice([*places, -1])]
        return self._framed(pieces)

    def dropped_operator(self) -> str:
        pieces = self._pieces()
        del pieces[self.rng.randrange(1, len(pieces), 2)]
        return self._framed(pieces)

    def variable(self) -> str:
        pieces = self._pieces()
        at = self.rng.randrange(0, len(pieces), 2)
        letter = self.rng.choice("xxxxyyyzntqr")
        pieces[at] = self.rng.choice([letter, f"{self.rng.randint(2, 20)}{letter}", f"{letter}^2"])
        return self._framed(pieces)

    def unbalanced(self) -> str:
        pieces = self._pieces()
        at = self.rng.randrange(0, len(pieces), 2)
        pieces[at] = self.rng.choice(["({}", "{})", "sqrt({}"]).format(pieces[at])
        if len(pieces) > 3 and self.rng.random() < 0.5:
            pieces[0], pieces[2] = f"({pieces[0]}", f"{pieces[2]})"
        return self._framed(pieces)

    def shuffled(self) -> str:
        pieces = self._pieces()
        self.rng.shuffle(pieces)
        shape = "".join("o" if piece in OPERATORS else "n" for piece in pieces)
        if shape == "onn" or not ("nn" in shape or shape.endswith("o")):
            raise Unusable
        return self._framed(pieces)

    def equation(self) -> str:
        sign = self.rng.choice([" = ", " = ", "=", " == ", " equals "])
        return self._expression() + sign + self._number() + self.rng.choice(["", "", "?"])

    def percent_then_number(self) -> str:
        percent = f"{self.book.numbers.whole(3)}{shield('% ')}{self.book.numbers.whole(5)}"
        return self.voice.frame(Phrase(percent), bare=0.4).text

    def bare_pair(self) -> str:
        word = shield(self.rng.choice(["and", "and", "and", "or"]))
        pair = f"{self.book.numbers.whole(6)} {word} {self.book.numbers.whole(6)}"
        start = self.rng.choice(["", "What is ", "what is ", "whats ", "What's "])
        return start + pair + self.rng.choice(["", "?"])
