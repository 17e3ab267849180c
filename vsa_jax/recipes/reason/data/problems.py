"""Labels a rule's problem with symbols, given where its operands stand in the question."""

import re
from dataclasses import replace

from vsa_jax.recipes.reason.data.labels import read_off
from vsa_jax.recipes.reason.data.phrase import Phrase, typed
from vsa_jax.recipes.wording.turns import X, Y
from vsa_jax.symbolic.rules import BUILT_IN_RULES, RULES
from vsa_jax.tables.examples import Example

OPERATORS = {
    "modulo": "mod",
    "multiplication": "*",
    "gcd": "gcd",
    "lcm": "lcm",
    "square_mod": "mod",
    "bitwise_and": "&",
    "bitwise_xor": "xor",
    "bitwise_or": "|",
    "addition": "+",
    "division": "//",
    "subtraction": "-",
    "difference": "difference",
    "product": "*",
    "quotient": "/",
    "full_lcm": "lcm",
}
MOD_THOUSAND = ("multiplication", "lcm")
# Calls that are read as typed, as they are in any other expression.
CALLS = {
    "addition": (rf"sum ?\({X} ?[,;] *{Y}\)", f"sum ( {X} ; {Y} )"),
    "product": (rf"prod(uct)?\({X} ?[,;] *{Y}\)", f"product ( {X} ; {Y} )"),
    "difference": (rf"abs\({X} *- *{Y}\)", f"abs ( {X} - {Y} )"),
    "division": (rf"floor\({X} */ *{Y}\)", f"floor ( {X} / {Y} )"),
}
NO_CALL = r"(?<![A-Za-z])"


def label_problem(example: Example) -> Example:
    """The example with symbols and anchors, from its `problem` and `spans`."""
    text, symbols, anchors = read_off(as_phrase(example))
    assert text == example.question
    return replace(example, symbols=symbols, anchors=anchors)


def as_phrase(example: Example, *others: Phrase) -> Phrase:
    """The question with its meaning. Any `others` take the places of its operands."""
    assert example.problem is not None
    assert example.spans is not None
    text, operands = example.question, {}
    for (start, end), stand_in in sorted(zip(example.spans, (X, Y), strict=False), reverse=True):
        operands[stand_in] = _operand(text[start:end])
        text = text[:start] + stand_in + text[end:]
    meaning = _meaning(example.problem.rule, text)
    for stand_in, operand in (operands | dict(zip((X, Y), others, strict=False))).items():
        text = text.replace(stand_in, operand.text)
        meaning = meaning.replace(stand_in, operand.meaning)
    return Phrase(text, meaning)


def _operand(text: str) -> Phrase:
    digits = re.sub(r"^\D+", "", text)
    sign = text.removesuffix(digits)
    return Phrase(sign, "-" if sign else "") + typed(digits)


def _meaning(rule: str, text: str) -> str:
    if RULES[rule].arity == 1:
        return f"rule:{rule} {X}"
    if rule in CALLS and re.search(CALLS[rule][0], text, re.IGNORECASE):
        return CALLS[rule][1]
    first, second = sorted((X, Y), key=text.index)
    terms = {s: f"( {s} )" if re.search(rf"{NO_CALL}\({s}\)", text) else s for s in (X, Y)}
    if rule == "square_mod":
        terms[X] += " ^ 2"
        if re.search(rf"{NO_CALL}\({X}( *(\^|\*\*) *2|²| squared)\)", text, re.IGNORECASE):
            terms[X] = f"( {terms[X]} )"
    operator = OPERATORS[rule] if rule in BUILT_IN_RULES else f"rule:{rule}"
    swap = "swap" if first == Y and not RULES[rule].commutative else ""
    meaning = f"{terms[first]} {swap} {operator} {terms[second]}"
    bracketed = re.search(rf"{NO_CALL}\({first}[^(),]*{second}\)", text)
    if rule not in MOD_THOUSAND:
        return f"( {meaning} )" if bracketed else meaning
    typed_modulus = re.search("1,?000", text)
    modulus = " ".join(typed_modulus[0] if typed_modulus else "1000")
    if typed_modulus and typed_modulus.start() < text.index(first):
        return f"{modulus} swap mod ( {meaning} )"
    return f"( {meaning} ) mod {modulus}" if bracketed else f"{meaning} mod {modulus}"
