"""The paper's data (section 4.1): three-digit operands, after two worked examples."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import count
from random import Random

from vsa_jax.recipes.wording.operands import draw_own_problem
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.symbolic.rules import PAPER_RULES, RULES, Problem
from vsa_jax.tables.examples import Example
from vsa_jax.text.messages import Context, Message

SYSTEM_PROMPT = Message("system", "You are a math solver. Reply with the answer alone.")
EXEMPLARS = 2
PLACES = 3


def draw_problem(rule: str, rng: Random) -> Problem:
    """Uniform operands of up to three digits, for which the rule has an answer."""
    if isinstance(own := RULES[rule], OwnRule):
        return draw_own_problem(own, rng)
    while True:
        problem = Problem(rule, rng.randrange(10**PLACES), rng.randrange(10**PLACES))
        if problem.solution is not None:
            return problem


def draw_examples(
    rules: Sequence[str], size: int, taken: set[Problem], rng: Random
) -> list[Example]:
    """Problems spread evenly over the rules, none of them in `taken`, which they join."""
    examples: list[Example] = []
    while len(examples) < size:
        problem = draw_unused(rules[len(examples) % len(rules)], taken, rng)
        taken.add(problem.canonical())
        examples.append(Example(problem.question, problem))
    return examples


def draw_unused(rule: str, used: Collection[Problem], rng: Random) -> Problem:
    """A user's rule may have none left, and then repeats one."""
    for repeats in count():
        problem = draw_problem(rule, rng)
        if problem.canonical() not in used or problem.may_repeat(repeats):
            break
    return problem


def worked_examples(problems: Sequence[Problem]) -> Context:
    return tuple(
        message
        for problem in problems
        for message in (
            Message("user", problem.question),
            Message("assistant", str(problem.solution)),
        )
    )


def with_exemplars(examples: Sequence[Example], pool_size: int, rng: Random) -> list[Example]:
    """Put two worked examples of the same rule before each question.

    Questions share `pool_size` prefixes, so that each is computed once; 0 gives every
    question its own. A turn that is no problem follows the examples of any rule.
    """
    rules = [e.problem.rule if e.problem else rng.choice(PAPER_RULES) for e in examples]
    per_rule = max(1, pool_size // len(set(rules))) if pool_size else len(examples)
    asked = {example.problem.canonical() for example in examples if example.problem}

    pool: dict[tuple[str, int], Context] = {}
    uses: dict[str, int] = defaultdict(int)
    result = []
    for example, rule in zip(examples, rules, strict=True):
        key = (rule, uses[rule] % per_rule)
        uses[rule] += 1
        if key not in pool:
            # An exemplar that is also a question would give its answer away.
            exemplars = [draw_unused(rule, asked, rng) for _ in range(EXEMPLARS)]
            pool[key] = (SYSTEM_PROMPT, *worked_examples(exemplars))
        result.append(replace(example, context=pool[key]))
    return result
