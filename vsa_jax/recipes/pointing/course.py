"""All the lessons of one training, in shards that are drawn and cached one by one."""

from collections.abc import Iterator
from random import Random

from vsa_jax.recipes.pointing.expressions import expression_lessons
from vsa_jax.recipes.pointing.integers import integer_lessons
from vsa_jax.recipes.pointing.lessons import Lesson
from vsa_jax.recipes.pointing.phrasing import Phrased
from vsa_jax.recipes.pointing.prompts import Prompts
from vsa_jax.recipes.pointing.questions import REPLY, Questions, Topic
from vsa_jax.skills.classes import NOTHING

# Of one round, in training and in validation.
EXPRESSIONS = {"train": 3000, "validation": 400}
INTEGERS = {"train": 1400, "validation": 200}
PROMPTS = {"train": 1500, "validation": 50}
# The built-in lessons that a user's skills are told apart from, and their own for validation.
OTHERS = {"train": 5000, "validation": 200}
OWN_TO_CHECK = 200


def built_in_course(rounds: int, seed: int, split: str, replies: int = 1) -> Iterator[list[Lesson]]:
    """A round draws each phrasing once, or `replies` times if it is of a reply, as those are few.

    No shard depends on another, or on how many there are.
    """
    for index in range(rounds if split == "train" else 1):
        key = f"{seed}/{split}/{index}"
        yield expression_lessons(split, EXPRESSIONS[split], Random(key))
        yield [*integer_lessons(split, INTEGERS[split], Random(key))]
        prompts = Prompts(Random(key))
        yield [prompts.lesson() for _ in range(PROMPTS[split])]
        for name, topic in Topic.built_in().items():
            templates = topic.templates(held_out=split != "train")
            templates += [own for own in templates if own[0].startswith(REPLY)] * (replies - 1)
            yield [*Questions(topic, Random(f"{key}/{name}")).lessons(templates)]


def own_course(topic: Topic, seed: int, split: str) -> Iterator[list[Lesson]]:
    """A user has few phrasings, so none is held out: validation only draws them anew."""
    rng, templates = Random(f"{seed}/{split}/own"), topic.templates()
    templates = templates if split == "train" else rng.sample(templates, OWN_TO_CHECK)
    yield [*Questions(topic, rng).lessons(templates)]
    questions = [
        Lesson.of_question(Phrased(messages[-1].content), [NOTHING], messages[:-1])
        for shard in built_in_course(1, seed, split)
        for messages, parts in shard
        if parts and parts[0].role == "question"
    ]
    yield Random(f"{seed}/{split}").sample(questions, min(len(questions), OTHERS[split]))
