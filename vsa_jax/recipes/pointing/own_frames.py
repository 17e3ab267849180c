"""Sentences that can hold the question of any skill: those of `own_skills.txt`, and the sums'."""

from functools import cache, partial
from random import Random

from vsa_jax.recipes.reason.data.doubt import odd_words
from vsa_jax.recipes.wording.sections import Sections, read_sections
from vsa_jax.text.templates import choices_in, expand

# The built-in near misses of these kinds are not particular to sums.
INTENTS = ("explain", "code", "quoted", "yes_no")


@cache
def frames() -> Sections:
    def borrowed(lines: list[str], theirs: str, ours: str) -> list[str]:
        fitting = (line for line in lines if choices_in(line) == {(theirs,)})
        return [line.replace(f"{{{theirs}}}", f"{{{ours}}}") for line in fitting]

    chatter, misses = read_sections("chatter"), read_sections("near_misses_intent")
    intents = [line for name in INTENTS for line in misses[name]]
    return read_sections("own_skills") | {
        "rare thing": borrowed(chatter["frame"], "expression", "thing"),
        "rare task": borrowed(chatter["command_frame"], "command", "task"),
        "not the thing": borrowed(intents, "expression", "thing"),
        "not the task": borrowed(intents, "command", "task"),
    }


@cache
def words_under(*sections: str) -> frozenset[str]:
    return frozenset(word for name in sections for line in frames()[name] for word in line.split())


def filled(template: str, rng: Random, /, **texts: str) -> str:
    fillers = {name: partial(framed, name, rng) for name in ("purpose", "form")}
    fillers["odd"] = partial(rng.choice, odd_words())
    return expand(template, rng, fillers | {name: partial(str, texts[name]) for name in texts})


def framed(section: str, rng: Random, /, **texts: str) -> str:
    return filled(rng.choice(frames()[section]), rng, **texts)
