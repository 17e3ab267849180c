"""Many ways to ask a skill's question, from the few that its user wrote.

From those alone, a reader learns their every word, and not which of them matter.
"""

import re
from collections import Counter
from random import Random
from typing import Literal, NamedTuple, get_type_hints

from vsa_jax.recipes.pointing.own_frames import filled, framed, frames, words_under
from vsa_jax.skills.own import OwnSkill

STAND_INS = 0xE100
WORD = re.compile(r"\w+(?:['-]\w+)*")
QUOTE = r"[\"'`\u2018-\u201d]"
SENTENCE_BREAK = re.compile(r"[?.!] |\\n|\n")
DRAWS_FOR_KEY_WORDS = 200
COMMON_SHARE = 0.125
UNCHANGED_SHARE, BY_TOPIC_SHARE, APART_SHARE, STORY_SHARE = 0.1, 0.55, 0.25, 0.2
SWAPPED_SHARE, INFLECTED_SHARE = 0.25, 0.3


class Core(NamedTuple):
    """A question without its asking: a thing ("12 in binary") or a task ("write 12 in binary")."""

    kind: Literal["thing", "task"]
    text: str


def _after(lead: str, text: str) -> str | None:
    found = re.match(f"(?i)(?:{'|'.join(frames()[lead])}) (.+)", text)
    return found[1] if found else None


class OwnWording:
    """In its texts, one character stands in for each operand."""

    def __init__(self, own: OwnSkill, rng: Random) -> None:
        self.own, self.rng = own, rng
        self.stand_ins = {name: chr(STAND_INS + n) for n, name in enumerate(own.types)}
        plain = words_under("verbs", "joins", "plain")
        drawn = [self.phrasing() for _ in range(DRAWS_FOR_KEY_WORDS)]
        uses = Counter(word for word in WORD.findall(" ".join(drawn).lower()) if word not in plain)
        self.key_words = {word: count / DRAWS_FOR_KEY_WORDS for word, count in uses.items()}
        """The words that say what is asked, each with its uses to a phrasing."""
        self.common_words = {word for word in uses if self.key_words[word] >= COMMON_SHARE}
        is_yes_or_no = get_type_hints(own.declared).get("return") in (bool, bool | None)
        self.gives_its_topic = not (is_yes_or_no or any(map(self._starts_from_its_topic, drawn)))
        """As "12 in binary" does, and neither "12 from binary" nor "is 12 binary?"."""

    def question(self) -> str:
        is_unchanged = self.rng.random() < UNCHANGED_SHARE
        return self.told(self.phrasing() if is_unchanged else self.reworded())

    def phrasing(self) -> str:
        return filled(self.rng.choice(self.own.phrasings), self.rng, **self.stand_ins)

    def reworded(self) -> str:
        text, (operand, *others) = self.phrasing(), self.stand_ins.values()
        is_by_topic = self.gives_its_topic and not others and self.rng.random() < BY_TOPIC_SHARE
        if is_by_topic and (topic := self.topic(text)):
            section = self.rng.choice(["by topic", "by topic in a story"])
            return framed(section, self.rng, topic=topic, operand=operand)
        return self.framed_anew(text)

    def framed_anew(self, text: str) -> str:
        rng = self.rng
        text = WORD.sub(lambda word: self._alike(word[0]), text)
        if core := self.core(text):
            section = rng.choice([core.kind, core.kind, f"rare {core.kind}"])
            text = framed(section, rng, thing=core.text, task=core.text)
        (name, operand), *others = self.stand_ins.items()
        if not others and operand in text and rng.random() < APART_SHARE:
            typed = f"apart {self.own.types[name].__name__}"
            section = typed if typed in frames() and rng.random() < 0.4 else "apart"
            named = rf"(the \w+ )?{QUOTE}?{operand}{QUOTE}?"
            question = re.sub(named, rng.choice(["it", "that", "this"]), text)
            text = framed(section, rng, operand=operand, question=question)
        return text[:1].upper() + text[1:]

    def told(self, text: str) -> str:
        """Now and then with a few words on why it is asked."""
        if self.rng.random() > STORY_SHARE:
            return text
        return framed("story", self.rng, question=text, topic=self.topic(self.phrasing()) or "this")

    def core(self, text: str) -> Core | None:
        if SENTENCE_BREAK.search(stem := text.rstrip("?.! ")):
            return None
        task = _after("before a task", stem)
        if thing := _after("before a thing", task or stem):
            return Core("thing", thing)
        verb, _, rest = (task or stem).partition(" ")
        verb = verb.lower()
        alike = next((own for own in map(str.split, frames()["verbs"]) if verb in own), None)
        if alike and self.key_words_in(rest):  # or else the verb is all that names the skill
            if self.rng.random() < 0.3:
                return Core("thing", rest)
            return Core("task", f"{self.rng.choice(alike)} {rest}")
        if task or alike or (text.endswith(".") and verb in self.key_words):
            return Core("task", f"{verb} {rest}")
        return None if verb in words_under("plain") - {"the"} else Core("thing", stem)

    def key_words_in(self, text: str) -> list[str]:
        return [word for word in WORD.findall(text) if word.lower() in self.key_words]

    def topic(self, text: str) -> str | None:
        """From its first common key word to its last, if no operand stands between them."""
        common = [word for word in WORD.finditer(text) if word[0].lower() in self.common_words]
        if not common:
            return None
        topic = text[common[0].start() : common[-1].end()]
        return None if any(operand in topic for operand in self.stand_ins.values()) else topic

    def _starts_from_its_topic(self, text: str) -> bool:
        key, operand = "|".join(self.common_words), "|".join(self.stand_ins.values())
        starts = rf"\bfrom (an? |the )?({key})\b|\b(the|is) (({key}) )+{QUOTE}?({operand})"
        return bool(key and re.search(starts, text.lower()))

    def _alike(self, word: str) -> str:
        rng = self.rng
        if rng.random() > SWAPPED_SHARE:
            return word
        if word.lower() in self.key_words and rng.random() < INFLECTED_SHARE:
            return word[:-1] if word.endswith("s") else word + rng.choice(["s", "s", "ed"])
        for joins in map(str.split, frames()["joins"]):
            if word in joins:
                return rng.choice(joins)
        return framed("for the", rng) if word == "the" else word
