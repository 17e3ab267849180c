"""The frames, chatter and near misses of `Wording`, as far as they suit expressions."""

import re
from collections.abc import Callable
from functools import cache

from vsa_jax.recipes.reason.data.phrase import Phrase, Unusable
from vsa_jax.recipes.wording.sections import Sections, read_sections, sections_under
from vsa_jax.recipes.wording.turns import NEAR_MISS_FILES, Wording
from vsa_jax.symbolic.numerals import ORDINALS, TENS, UNITS
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.text.templates import expand

STILL_DECLINED = [
    *("yes_no", "explain", "code", "estimate", "quoted", "dates", "times", "versions"),
    *("phone_numbers", "screen_sizes", "other_languages", "two_questions", "algebra"),
    *("conversation", "word_problems"),
]
NOW_COMPUTED = {
    "estimate": r"nearest|closest|sig(nificant)? fig|figures|round",
    "explain": r"decimal places|as a percent\b|as a percentage",
    "word_problems": r"percent|%|\btip\b|mean|average|split|share|each\b|per \w+\?|win \{rate",
}
# A typo in one of these may make another word: plus and pls, sixty and six.
KEY_WORDS = re.compile(
    "|".join([*UNITS, *TENS.values(), *ORDINALS.values()])
    + "|plus|minus|half|mean|sqrt|cbrt|cube|root|ceil|over|less|more|that|down|cent|sine|prod"
    + "|sinh|cosh|tanh|asin|acos|atan|xnor|nand",
    re.IGNORECASE,
)
SLOT = "\ue002"


@cache
def near_misses(held_out: bool) -> Sections:
    """The near misses of two-operand rules that no expression answers either."""
    sources = [read_sections(*NEAR_MISS_FILES), sections_under(read_sections("edits"), "turn")]
    if held_out:
        # Its word problems take one step, and many such are now calculations.
        sources = [read_sections("held_out_near_misses") | {"word_problems": []}]
    sections = {
        kind: [
            line
            for source in sources
            for line in source.get(kind, [])
            if not re.search(NOW_COMPUTED.get(kind, "(?!)"), line, re.IGNORECASE)
        ]
        for kind in STILL_DECLINED
    }
    return {kind: lines for kind, lines in sections.items() if lines}


class Voice(Wording):
    def frame(self, phrase: Phrase, bare: float = 0.0) -> Phrase:
        """The expression in a question, or with the chance `bare` by itself."""
        if self.rng.random() < bare:
            ending = self.rng.choice(["", "", "", "", "", "?", "=", " =", " = ?"])
            return phrase + Phrase(ending)
        sources = (
            self.parts["frame"],
            self.parts["plain_frame"],
            read_sections("reason_frames")["frame"],
        )
        (frames,) = self.rng.choices(sources, [3, 2, 5])
        return self._around(phrase, self.rng.choice(frames).replace("{expression}", SLOT))

    def command(self, phrase: Phrase) -> Phrase:
        frame = self.rng.choice([self.rng.choice(self.parts["command_frame"]), "{command}{.|}"])
        return self._around(phrase, frame.replace("{command}", SLOT))

    def _around(self, phrase: Phrase, frame: str) -> Phrase:
        return Phrase(self._expand(frame).replace(SLOT, phrase.text), phrase.meaning)

    def dress(self, text: str) -> str:
        """With chatter and typing noise."""
        dressed = self._dress(text)
        kept = iter(KEY_WORDS.findall(dressed.lower()))
        if not all(word in kept for word in KEY_WORDS.findall(text.lower())):
            raise Unusable
        return dressed

    def old_near_miss(self, held_out: bool, **fillers: Callable[[], str]) -> tuple[str, str]:
        """Its kind and its text, before any chatter."""
        kind, template = self._pick(near_misses(held_out))
        return kind, expand(template, self.rng, self.fillers | fillers)

    def own_near_miss(self, rule: OwnRule) -> tuple[str, str]:
        example = self._own_near_miss(rule)
        return f"near_{rule.name}", example.question
