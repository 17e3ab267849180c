"""Whether a row's question asks the problem that its other columns state."""

import re

from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES, Problem, call_text

DIGITS = re.compile(r"[0-9]+")
GROUPED = re.compile(r"(?<![0-9])[0-9]{1,3}(?:[,. '_\u2019][0-9]{3})+(?![0-9])")
# With any of these, an operand need not stand in the question as its decimal digits.
OTHER_SPELLINGS = re.compile(
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|[mb]illion|trillion|dozen"
    r"|half|halve|double|twice|triple|squared?|cubed?)\b|\b0[xb]|[0-9](?:[km]\b|bn\b|e[-+0-9])",
    re.IGNORECASE,
)


def _plain_wording(template: str) -> re.Pattern[str]:
    pattern = re.escape(template.removesuffix("?"))
    return re.compile(re.sub(r"\\\{([xy])\\\}", r"(?P<\1>-?[0-9]{1,100})", pattern) + r"\??", re.I)


PLAIN_WORDINGS = {name: _plain_wording(rule.question) for name, rule in BUILT_IN_RULES.items()}


def contradiction(question: str, problem: Problem) -> str | None:
    """What the question has in place of the problem, where that is plain to see.

    >>> contradiction("What is 3 minus 10?", Problem("subtraction", 10, 3))
    'asks for subtraction(3, 10)'
    >>> contradiction("take 3 from 12", Problem("subtraction", 10, 3))
    'holds 12 and not 10'
    """
    if question == problem.question:
        return None
    for name, wording in PLAIN_WORDINGS.items():
        if problem.rule in BUILT_IN_RULES and (match := wording.fullmatch(question)):
            asked = Problem(name, int(match["x"]), int(match["y"]))
            is_same = {*asked.operands} == {
                *problem.operands
            } and asked.solution == problem.solution
            return None if is_same else f"asks for {call_text(name, asked.operands)}"
    joined = GROUPED.sub(lambda match: "".join(DIGITS.findall(match[0])), question)
    held = [digits.lstrip("0") or "0" for digits in DIGITS.findall(f"{joined} {question}")]
    operands = [str(abs(operand)) for operand in problem.operands]
    expected = {*operands, *DIGITS.findall(RULES[problem.rule].question)}
    missing = [operand for operand in operands if operand not in held]
    others = [digits for digits in DIGITS.findall(joined) if digits not in expected]
    if missing and others and not OTHER_SPELLINGS.search(question):
        return f"holds {others[0][:40]} and not {missing[0]}"
    return None
