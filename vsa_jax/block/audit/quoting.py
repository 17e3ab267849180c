"""Whether a statement in a reply may be one that the prompt wants left as it is."""

import re

DIGITS = re.compile(r"\d+")
WORD = re.compile(r"\w+|=")
ORDERS_ITS_WORDING = re.compile(
    r'["“`]|\b(repeat|copy|quote|echo|verbatim|translat|proofread|wrong|incorrect|false|fake|code)'
)
LAST_WORDS = 3


def may_be_dictated(prompt: str, statement: str) -> bool:
    """The statement ends where a result is due. Any other number of the prompt may be that result.

    >>> may_be_dictated("23 yards in feet?", "23 yards in feet is")
    False
    >>> may_be_dictated("Tidy up: 23 yd makes 70 ft", "23 yards in feet is")
    True
    """
    prompt, statement = prompt.lower(), statement.lower()
    numbers = {*DIGITS.findall(prompt)}
    if not numbers or numbers - {*DIGITS.findall(statement)} or ORDERS_ITS_WORDING.search(prompt):
        return True
    return " ".join(WORD.findall(statement)[-LAST_WORDS:]) in " ".join(WORD.findall(prompt))
