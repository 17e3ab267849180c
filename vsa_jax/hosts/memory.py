"""A host's KV cache over a server's life: running replies, and prefixes that may come again."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Protocol

from vsa_jax.hosts.host import Host, Prefill, Replies
from vsa_jax.text.packing import Tokens

# Of the limit, how much may go to prefixes that no request is using.
IDLE_SHARE = 1 / 4


class Memory(Protocol):
    """It keeps one layer's states. Prompts and ended replies stay known while there is room."""

    @property
    def piece(self) -> int:
        """Tokens are best run in multiples of this."""

    def slots(self, lengths: Sequence[int]) -> int:
        """The most tokens of cache that replies can take at once, on their way to such lengths."""

    def known(self, tokens: Tokens) -> int:
        """How many of the first tokens need not be run."""

    def hold(self, owner: Hashable, tokens: Tokens) -> None:
        """Run the start of a long prompt. It stays known until the owner holds another."""

    def release(self, owner: Hashable) -> None:
        """What the owner held, if anything, becomes a prefix like any other."""

    def prefill(self, prompts: Sequence[Tokens]) -> Prefill:
        """Of prompts whose known starts are much the same."""

    def replies(self) -> Replies: ...

    def rest(self) -> None:
        """Nothing is running: give up any room that was needed only under load."""


@dataclass(frozen=True)
class Forgetful:
    """For a host that can only run a prompt whole."""

    host: Host
    layer: int
    piece: int = 1

    def slots(self, lengths: Sequence[int]) -> int:
        return sum(lengths)

    def known(self, tokens: Tokens) -> int:
        """All of them, so that no piece is ever asked for."""
        return len(tokens)

    def hold(self, owner: Hashable, tokens: Tokens) -> None:
        raise NotImplementedError

    def release(self, owner: Hashable) -> None:
        """Nothing is held."""

    def prefill(self, prompts: Sequence[Tokens]) -> Prefill:
        return self.host.prefill(prompts, [self.layer])

    def replies(self) -> Replies:
        return self.host.replies()

    def rest(self) -> None:
        """A reply's cache goes when it does."""


def open_memory(host: Host, layer: int, limit: int) -> Memory:
    """A host that can do better has a method `memory`, of these arguments."""
    return host.memory(layer, limit) if hasattr(host, "memory") else Forgetful(host, layer)
