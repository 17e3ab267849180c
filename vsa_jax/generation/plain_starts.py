"""Lets the watcher read a plain prompt from its first token.

A model makes the first position an attention sink, whose state no longer shows its token. So for
the block alone, the start of a prompt with no BOS is run again behind a token that takes that
place. The reply comes from the prompt as it was given.
"""

from collections.abc import Sequence

import numpy as np

from vsa_jax.block.states import Window
from vsa_jax.hosts.host import Host
from vsa_jax.text.prompts import Prompt, Prompter

TOKENS = 31
# What starts a document in pretraining. After a chat's own marks, a sum is read less well.
SEPARATORS = ("<|begin_of_text|>", "<|endoftext|>", "<s>")


def with_readable_starts(
    states: Sequence[Window], prompts: Sequence[Prompt], host: Host, prompter: Prompter, layer: int
) -> list[Window]:
    tokenizer, states = prompter.tokenizer, list(states)
    plain = [n for n, p in enumerate(prompts) if not p.turns and p.ids[0] != tokenizer.bos_token_id]
    if plain:
        size = min(TOKENS, host.max_positions - 1)
        found = map(tokenizer.backend_tokenizer.token_to_id, SEPARATORS)
        opening = next((token for token in found if token is not None), prompter.end_id)
        starts = [(opening, *prompts[n].ids[:size]) for n in plain]
        again = host.prefill(starts, [layer], layer)
        for row, n in enumerate(plain):
            states[n] = np.concatenate([again.states(layer, row)[1:], states[n][size:]])
    return states
