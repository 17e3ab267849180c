"""Operands of up to 12 digits, with the shapes that uniform drawing would miss."""

from random import Random

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.symbolic.own_rules import OwnRule
from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES, Declined, Faulty, Problem, call_text

ATTEMPTS = 10_000
_warned_of: set[OwnRule] = set()


def draw_number(length: int, rng: Random) -> int:
    """Mostly uniform; sometimes round, one repeated digit, or full of zeros."""
    shape, first = rng.random(), str(rng.randint(1, 9))
    if length == 1:
        return rng.randrange(10)
    if shape < 0.09:
        kept = rng.randint(1, min(3, length - 1))
        lead = rng.choice([10 ** (kept - 1), rng.randrange(10 ** (kept - 1), 10**kept)])
        return int(lead * 10 ** (length - kept))
    if shape < 0.13:
        return int(first * length)
    if shape < 0.19:
        return int(first + "".join(rng.choices(first + "00", k=length - 1)))
    return rng.randrange(10 ** (length - 1), 10**length)


def draw_problem(rule: str, longest: int, rng: Random) -> Problem:
    """A problem with an answer. Its longer operand has 1 to `longest` digits, evenly."""
    if isinstance(own := RULES[rule], OwnRule):
        return draw_own_problem(own, rng)
    length = rng.randint(1, longest)
    while True:
        x, y = (
            draw_number(length, rng),
            draw_number(rng.choice([length, rng.randint(1, length)]), rng),
        )
        shape = rng.random()
        if rule == "quotient":
            x -= x % max(y, 1)
        elif shape < 0.04:
            y = x
        elif shape < (0.5 if "gcd" in rule or "lcm" in rule else 0.1):
            factor = max(2, draw_number(rng.randint(1, len(str(y))), rng))
            x, y = x - x % factor, y - y % factor
        if rule != "quotient" and rng.random() < (0.2 if BUILT_IN_RULES[rule].divides else 0.5):
            x, y = y, x
        if BUILT_IN_RULES[rule].signed and rng.random() < 0.2:
            x, y = rng.choice([(-x, y), (x, -y), (-x, -y)])
        problem = Problem(rule, x, y)
        if problem.solution is not None and len(str(max(abs(x), abs(y)))) == length:
            return problem


def draw_in_range(low: int, high: int, rng: Random) -> int:
    """Mostly by length, since a uniform draw holds almost no short numbers."""
    number = draw_number(rng.randint(1, len(str(max(-low, high)))), rng)
    number *= rng.choice([1, -1]) if low < 0 else 1
    return number if low <= number <= high and rng.random() < 0.8 else rng.randint(low, high)


def draw_own_problem(rule: OwnRule, rng: Random) -> Problem:
    cause = ""
    for _ in range(ATTEMPTS):
        problem = Problem(rule.name, *(draw_in_range(*bounds, rng) for bounds in rule.ranges))
        try:
            rule.solve(problem.x, problem.y)
        except Declined as declined:
            cause = f"{call_text(rule.name, problem.operands)} {declined}"
            if isinstance(declined, Faulty) and rule not in _warned_of:
                _warned_of.add(rule)
                log(f"warning: {cause}. Such problems are left out, and will shut the gate.")
        else:
            return problem
    raise UserError(f"{rule.name} answered none of {ATTEMPTS:,} problems in its ranges: {cause}.")


def spoil(problem: Problem, places: int, rng: Random) -> Problem:
    """A problem to be read truly and then declined: too long, negative, inexact, or over zero."""
    too_long = draw_number(places + rng.choice([1, 1, 2, 3, 5, 8]), rng)
    x, y = problem.x, problem.y
    other = draw_number(rng.randint(1, places), rng)
    options = [(too_long, y), (x, too_long), (-x, y), (x, -y), (x, 0), (other, y)]
    return Problem(problem.rule, *rng.choice(options)[: len(problem.operands)])
