"""The shares of each sort of message in a split."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from random import Random

from vsa_jax.recipes.reason.data.conversations import Conversations
from vsa_jax.recipes.reason.data.phrasebook import ARROW, DECLINED_FILES, QUESTION_FILES, templates
from vsa_jax.recipes.reason.data.turns import Turns, persist
from vsa_jax.recipes.reason.data.voice import near_misses
from vsa_jax.recipes.wording import turns as wording
from vsa_jax.recipes.wording.sections import Sections, read_sections
from vsa_jax.runtime.console import track
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.tables.examples import Example

HELD_OUT_SHARE = {"train": 0.0, "validation": 0.8, "test": 0.8}
LEAD_IN_SHARE = 0.12
TURNS_A_CONVERSATION = 150
FEWEST_CONVERSATIONS = 10
QUICKLY_DRAWN = 5000

Shares = list[tuple[float, Callable[[], Example]]]


def draw_examples(
    split: str,
    size: int,
    rng: Random,
    own_rules: Sequence[OwnRule] = (),
    pool_size: int = 2000,
    hold_out: Collection[str] = (),
) -> list[Example]:
    """Labelled messages. `hold_out` names built-in rules to leave out; a test has only answers."""
    turns = Turns(rng, HELD_OUT_SHARE[split], own_rules, hold_out)
    wanted = size // TURNS_A_CONVERSATION + FEWEST_CONVERSATIONS
    conversations = Conversations(turns, min(wanted, pool_size or wanted))
    shares: Shares = [
        (8, turns.rule),
        (2, turns.plain),
        (8, turns.respelled),
        (14, turns.symbols),
        (6, turns.worded),
        (36, turns.template),
        (4, conversations.follow_up),
        *((7, partial(turns.rule, rule.name)) for rule in own_rules),
        *((1, partial(turns.rule, rule.name, plain=True)) for rule in own_rules),
    ]
    if split != "test":
        shares += [
            (2, turns.no_answer),
            (20, turns.declined),
            (8, turns.near_miss),
            (8, turns.corrupted),
            (4, turns.system),
            (2, conversations.reply),
            *((3, partial(turns.own_near_miss, rule)) for rule in own_rules),
        ]
    weights, draws = zip(*shares, strict=True)
    examples, chosen = [], rng.choices(draws, weights, k=size)
    for draw in track(chosen, f"Drawing {split}", size) if size > QUICKLY_DRAWN else chosen:
        example = persist(draw)
        if example.role == "user" and not example.context:
            if rng.random() < LEAD_IN_SHARE:
                example = turns.with_lead_in(example)
            example = conversations.place(example)
        examples.append(example)
    return examples


def training_templates() -> list[str]:
    """The text of every template and frame that trains."""

    def lines(*sources: Sections) -> list[str]:
        return [line for sections in sources for section in sections.values() for line in section]

    with_meanings = lines(
        templates(QUESTION_FILES, held_out=False), read_sections("reason_parts", "reason_context")
    )
    return [line.rsplit(ARROW, 1)[0] for line in with_meanings] + lines(
        templates(DECLINED_FILES, held_out=False),
        near_misses(held_out=False),
        read_sections(*wording.QUESTION_FILES, "parts", "chatter", "reason_frames"),
    )
