"""The writer that needs no training: it acts on the logits, and in effect forces its tokens."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from vsa_jax.text.prompts import Prompter

Logits = Float[np.ndarray, " vocabulary"]
Ids = Int[np.ndarray, " _"]

# What would carry a finished number on: more digits, or an operator.
CARRIES_ON = re.compile(r"[.,]?\d.*|\s*[-+/×÷^·\u2212]| \*| x")
LATEX_OPERATORS = ("times", "cdot", "div")
UNIT = re.compile(r"(( ?\\,)? ?\\text\{[^{}]*\}| ?[A-Za-z/]+)?(?P<backslash> ?\\)?")
UNIT_TOKENS = 12
STILL_A_NUMBER = ("", ".", ",")
# Decoding a whole vocabulary would take a second. No token that is stored like this can match.
WORD = re.compile(r"\D*[A-Za-z]{2}\D*")


class Steer(NamedTuple):
    """What the block asks of one token. It holds under any penalty, temperature, top-k or top-p."""

    token: int | None = None
    """The only one that may be chosen."""
    barred: Ids | None = None
    """Or else those that may not. The odds among the others stay the model's own."""

    def applied(self, logits: Logits) -> Logits:
        if self.token is not None:
            steered = np.full_like(logits, -np.inf)
            steered[self.token] = 0
            return steered
        steered = logits.copy()
        if self.barred is not None:
            steered[self.barred[self.barred < len(logits)]] = -np.inf
        return steered if steered.max() > -np.inf else logits


class Endings(NamedTuple):
    after_number: Steer
    after_mark: Steer
    """A full stop or a comma may follow the number, but then no digit."""
    after_backslash: Steer
    """LaTeX may close the formula or add a unit, but not go on with an operator."""
    after_unit: Steer
    """The model may have meant the number as the first part of a sum."""

    def after(self, text: str) -> Steer | None:
        """So that a step stays true. `text` is what the model has written since the number."""
        if text in STILL_A_NUMBER:
            return self.after_mark if text else self.after_number
        if not (found := UNIT.fullmatch(text)):
            return None
        return self.after_backslash if found["backslash"] else self.after_unit


@lru_cache(maxsize=4)
def endings(prompter: Prompter) -> Endings:
    # After a digit: SentencePiece drops the space of a token that stands alone.
    digit, vocabulary = prompter.answer(1).ids[0], prompter.tokenizer.get_vocab()
    likely = [token for stored, token in vocabulary.items() if not WORD.fullmatch(stored)]
    pairs = prompter.tokenizer.backend_tokenizer.decode_batch([[digit, n] for n in likely])
    texts = {token: text[1:] for token, text in zip(likely, pairs, strict=True)}
    carrying = [token for token, text in texts.items() if CARRIES_ON.fullmatch(text)]
    digits = [token for token in carrying if texts[token][0].isdigit()]
    # A single letter may start any other command.
    starts = (name[:size] for name in LATEX_OPERATORS for size in range(2, len(name) + 1))
    operators = [vocabulary[start] for start in starts if start in vocabulary]
    spaced = [token for token in carrying if texts[token][0] == " "]
    barred = carrying, digits, operators, spaced
    return Endings(*(Steer(barred=np.array(own, int)) for own in barred))
