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
CARRIES_ON = re.compile(r"[.,]?\d.*|\s*[-+/×÷^]| \*| x")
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


@lru_cache(maxsize=4)
def endings(prompter: Prompter) -> Endings:
    # After a digit: SentencePiece drops the space of a token that stands alone.
    digit, vocabulary = prompter.answer(1).ids[0], prompter.tokenizer.get_vocab()
    likely = [token for stored, token in vocabulary.items() if not WORD.fullmatch(stored)]
    pairs = prompter.tokenizer.backend_tokenizer.decode_batch([[digit, n] for n in likely])
    texts = {token: text[1:] for token, text in zip(likely, pairs, strict=True)}
    carrying = [token for token, text in texts.items() if CARRIES_ON.fullmatch(text)]
    digits = [token for token in carrying if texts[token][0].isdigit()]
    return Endings(Steer(barred=np.array(carrying, int)), Steer(barred=np.array(digits, int)))
