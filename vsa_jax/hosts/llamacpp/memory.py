"""The llama.cpp host's `Memory`. Its store keeps the prefixes."""

import weakref
from collections.abc import Hashable, Mapping, Sequence

from vsa_jax.hosts.host import Host, Prefill, Replies
from vsa_jax.hosts.llamacpp.store import FIRST_CELLS, Line, Run, Store
from vsa_jax.hosts.memory import IDLE_SHARE
from vsa_jax.text.packing import Tokens

# Enough for every chat of a full batch to keep its earlier turns.
SEQUENCES = 64


class LlamaCppMemory:
    piece = 4

    def __init__(self, host: Host, store: Store, limit: int) -> None:
        self.host, self.store = host, store
        store.most_cells, store.spare_cells = limit, max(FIRST_CELLS, int(limit * IDLE_SHARE))
        # Moving to a larger context pauses every reply, so the spare room is there from the start.
        with store.lock:
            old = store.context
            store.context = old.resized(
                max(old.cells, store.spare_cells), max(old.sequences, SEQUENCES)
            )
        self._held: dict[Hashable, Line] = {}
        weakref.finalize(self, _release, store, self._held)  # a failed pass leaves them held

    def slots(self, lengths: Sequence[int]) -> int:
        return max(FIRST_CELLS, sum(lengths))

    def known(self, tokens: Tokens) -> int:
        return self.store.known(tokens)[0]

    def hold(self, owner: Hashable, tokens: Tokens) -> None:
        with self.store.lock:
            self.release(owner)
            line = self._held[owner] = self.store.claim(tokens)
            self.store.run([Run(line, len(line.tokens), tokens[len(line.tokens) :], 0)])

    def release(self, owner: Hashable) -> None:
        if line := self._held.pop(owner, None):
            self.store.release(line)

    def prefill(self, prompts: Sequence[Tokens]) -> Prefill:
        return self.host.prefill(prompts, self.store.plan.layers)

    def replies(self) -> Replies:
        return self.host.replies()

    def rest(self) -> None:
        with self.store.lock:
            self.store.shrink()


def _release(store: Store, held: Mapping[Hashable, Line]) -> None:
    for line in held.values():
        store.release(line)
