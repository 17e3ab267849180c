"""The `chat` recipe's data: free wording, long operands, near misses, and varied conversations."""

import re
from collections.abc import Sequence
from dataclasses import replace

from vsa_jax.errors import UserError
from vsa_jax.recipes.paper import examples as paper_data
from vsa_jax.recipes.wording.operands import draw_problem, spoil
from vsa_jax.recipes.wording.turns import COMMON_RULES, Wording
from vsa_jax.symbolic.rules import BUILT_IN_RULES, Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Context, Message

PLACES = 12
NEAR_MISS_SHARE = {"train": 0.5, "validation": 0.5, "test": 0.0}
HELD_OUT_SHARE = {"train": 0.0, "validation": 0.7, "test": 0.25}
# Training adds short operands to the even draw: people ask those most, and they cost least.
SHORT_SHARE = 0.6
SHORT_DIGITS = 4
PLAIN_SHARE = 0.05
UNANSWERABLE_SHARE = 0.05
NO_CONTEXT_SHARE = 0.5
# A run with a rule of the user's is made for that rule.
OWN_RULE_EXTRA_TURNS = 5
# The exponent of a square is no operand.
TYPED_NUMBER = re.compile(
    r"(?P<sign>-|−|negative )?(?!(?:(?<=\^)|(?<=\*\*))2\b)"
    r"(?P<digits>[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)",
    re.IGNORECASE,
)


def draw_examples(
    split: str, rules: Sequence[str], size: int, taken: set[Problem], wording: Wording
) -> list[Example]:
    """Problems that are not in `taken`, which they then join, and the split's near misses."""
    rng, training = wording.rng, split == "train"
    misses = int(size * NEAR_MISS_SHARE[split])
    if training:
        rules = [*rules, *(rule for rule in rules if rule in COMMON_RULES)]
        rules += [rule for rule in rules if rule not in BUILT_IN_RULES] * OWN_RULE_EXTRA_TURNS
    # One split may ask a problem again in other words: there are few of one digit.
    others = frozenset(taken)
    examples: list[Example] = []
    repeats = 0
    while len(examples) < size - misses:
        longest = SHORT_DIGITS if training and rng.random() < SHORT_SHARE else wording.places
        problem = draw_problem(rules[len(examples) % len(rules)], longest, rng)
        if training and rng.random() < UNANSWERABLE_SHARE:
            problem = spoil(problem, wording.places, rng)
        repeats = repeats + 1 if problem.canonical() in others else 0
        if not repeats or problem.may_repeat(repeats):
            taken.add(problem.canonical())
            held_out, plain = rng.random() < HELD_OUT_SHARE[split], rng.random() < PLAIN_SHARE
            examples.append(wording.ask(problem, held_out, plain))
    examples += [wording.near_miss(held_out=not training) for _ in range(misses)]
    rng.shuffle(examples)
    return examples


def with_spans(example: Example) -> Example:
    """Label a user's own training row with the places of its operands."""
    assert example.problem is not None
    numbers = list(TYPED_NUMBER.finditer(example.question))
    spans = []
    for operand in example.problem.operands:
        candidates = (m for m in numbers if int(m["digits"].replace(",", "")) == abs(operand))
        match = next((m for m in candidates if m["sign"] or operand >= 0), None)
        if match is None:
            raise UserError(f"{example.question!r} does not hold its operand {operand}.")
        numbers.remove(match)
        spans.append(match.span() if operand < 0 else match.span("digits"))
    return replace(example, spans=tuple(spans))


def with_contexts(
    examples: Sequence[Example], rules: Sequence[str], pool_size: int, wording: Wording
) -> list[Example]:
    """Half of the questions stand alone; the rest share `pool_size` conversations."""
    rng = wording.rng
    # With under 16 questions to a conversation, the conversations would be most of the work.
    size = min(pool_size, len(examples) // 32 + 8) if pool_size else len(examples)
    pool = [_draw_context(rules, wording) for _ in range(size)]
    return [
        example if rng.random() < NO_CONTEXT_SHARE else replace(example, context=rng.choice(pool))
        for example in examples
    ]


def _draw_context(rules: Sequence[str], wording: Wording) -> Context:
    rng, style = wording.rng, wording.rng.random()
    system = (Message("system", wording.part("system")),)
    if style < 0.25:
        return system
    if style < 0.55:
        rule = rng.choice(rules)
        exemplars = [paper_data.draw_problem(rule, rng) for _ in range(paper_data.EXEMPLARS)]
        opening = rng.choice([(), system, (paper_data.SYSTEM_PROMPT,)])
        return (*opening, *paper_data.worked_examples(exemplars))
    messages = list(rng.choice([(), system]))
    for _ in range(rng.choice([1, 1, 1, 2, 2, 4])):
        if rng.random() < 0.5:
            question, _, reply = wording.part("exchange").partition(" => ")
        else:
            earlier = wording.ask(draw_problem(rng.choice(rules), wording.places, rng))
            question, reply = earlier.question, str(earlier.solution)
        messages += [Message("user", question), Message("assistant", reply)]
    return tuple(messages)
