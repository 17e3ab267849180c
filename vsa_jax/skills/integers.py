"""The paper's rules on two integers, for wordings that the transcriber is unsure of."""

import re
from typing import Annotated

from vsa_jax.skills.skill import Result, Skill
from vsa_jax.symbolic.calculation import calculate
from vsa_jax.symbolic.rules import Declined

FORMS = {
    "modulo": "{x} mod {y}",
    "gcd": "{x} gcd {y}",
    "full_lcm": "{x} lcm {y}",
    "difference": "{x} difference {y}",
    "bitwise_and": "{x} & {y}",
    "bitwise_or": "{x} | {y}",
    "bitwise_xor": "{x} xor {y}",
    "multiplication": "( {x} * {y} ) mod 1000",
    "lcm": "( {x} lcm {y} ) mod 1000",
    "square_mod": "( {x} ^ 2 ) mod {y}",
}


def _digits(text: str) -> str:
    if not re.fullmatch(r"[0-9][0-9,]*", text):
        raise Declined(f"{text!r} is not a whole number in digits")
    return text


Digits = Annotated[str, _digits]


def _skill(name: str, form: str) -> Skill:
    def solve(x: Digits, y: Digits) -> Result:
        """As an expression, so that it is declined wherever that one would be."""
        found = calculate(re.findall(r"[a-z]+|\S", form.format(x=x, y=y)))
        return Result(found.text, found.value, operands=found.operands)

    return Skill.of(name, solve, form.replace("( ", "(").replace(" )", ")"))


SKILLS = [_skill(name, form) for name, form in FORMS.items()]
