"""Twins of a user's questions that ask for something else, so that a key word is not enough."""

import re
from collections.abc import Iterable

from vsa_jax.recipes.pointing.own_frames import filled, framed, words_under
from vsa_jax.recipes.pointing.own_wording import OwnWording
from vsa_jax.recipes.reason.data.doubt import odd_words
from vsa_jax.recipes.wording.turns import Wording

ALL_REPLACED_SHARE, DROPPED_SHARE, QUALIFIED_SHARE, MENTION_SHARE = 0.3, 0.2, 0.35, 0.4
FEWEST_WORDS = 5


class OwnNearMisses:
    def __init__(self, wording: OwnWording, others: Iterable[OwnWording]) -> None:
        """None of them may be a question of the user's `others`."""
        self.wording, self.rng, self.messages = wording, wording.rng, Wording(wording.rng, places=4)
        theirs = {word for other in others for word in other.key_words}
        self.has_a_sibling = not theirs.isdisjoint(wording.key_words)
        taken = theirs.union(wording.key_words)
        self.other_words = [
            [word for word in sorted(words) if word.lower() not in taken]
            for words in (words_under("other subjects"), odd_words())
        ]

    def draw(self) -> str:
        makers, weights = zip(
            (self._declared, 2),
            (self._other_subject, 8),
            (self._other_intent, 4),
            (self._other_use, 5),
            (self._other_message, 3),
            (self._other_operand, 1),
            strict=True,
        )
        (make,) = self.rng.choices(makers, weights)
        return self.wording.told(make() or self._other_operand())

    def _declared(self) -> str | None:
        wording, rng = self.wording, self.rng
        if not (misses := wording.own.near_misses):
            return None
        return wording.framed_anew(filled(rng.choice(misses), rng, **wording.stand_ins))

    def _other_subject(self) -> str | None:
        """The more of the phrasings hold a word, the likelier it is to be what they are about."""
        rng, uses, text = self.rng, self.wording.key_words, self.wording.reworded()
        if not (words := self.wording.key_words_in(text)):
            return None
        if rng.random() > ALL_REPLACED_SHARE:
            words = rng.choices(words, [uses[word.lower()] ** 2 for word in words])
        for word in words:
            other = rng.choice(rng.choice(self.other_words))
            other = other.title() if word.istitle() else other
            if uses[word.lower()] >= 1 and not self.has_a_sibling and rng.random() < DROPPED_SHARE:
                other = ""
            elif rng.random() < QUALIFIED_SHARE:
                other = framed("qualified", rng, key=word, other=other)
            text = re.sub(rf"\b{word}\b", other, text)
        return text.replace("  ", " ")

    def _other_intent(self) -> str | None:
        if not (core := self.wording.core(text := self.wording.phrasing())):
            return None
        topic = self.wording.topic(text)
        if core.kind == "thing" and topic and self.rng.random() < MENTION_SHARE:
            return framed(
                "mention", self.rng, thing=core.text, topic=topic, operand=self._operand()
            )
        return framed(f"not the {core.kind}", self.rng, thing=core.text, task=core.text)

    def _other_use(self) -> str | None:
        topic = self.wording.topic(self.wording.phrasing())
        if not (topic and self.wording.gives_its_topic) or self.has_a_sibling:
            return None
        section = self.rng.choice(["not by topic", "not by topic in a story"])
        text = framed(section, self.rng, topic=topic, operand=self._operand())
        # A skill may itself decode, or say whether a thing is valid.
        return None if self.wording.key_words_in(text.replace(topic, "")) else text

    def _other_message(self) -> str | None:
        """One about something else, with a key word or the whole topic dropped into it."""
        rng, text = self.rng, self.wording.phrasing()
        words = re.sub("[{}]", "", self.messages.near_miss().question).split(" ")
        if len(words) < FEWEST_WORDS or not (keys := self.wording.key_words_in(text)):
            return None
        dropped_in = rng.choice([rng.choice(keys), self.wording.topic(text) or keys[0]])
        words.insert(rng.randrange(1, len(words)), dropped_in)
        return " ".join(words)

    def _other_operand(self) -> str:
        operand = self._operand()
        other = framed("other operand", self.rng, operand=operand)
        return self.wording.reworded().replace(operand, other)

    def _operand(self) -> str:
        return self.rng.choice([*self.wording.stand_ins.values()])
