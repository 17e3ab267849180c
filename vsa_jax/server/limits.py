"""What one server takes on."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Limits:
    batch_size: int = 16
    """The replies that are written at once."""
    max_queue: int = 64
    """The replies that may wait for a row. Beyond them, a request gets 429."""
    max_context: int = 8192
    """The most tokens in a prompt and its reply, if the model holds so many. Beyond them, 400."""
    cache_tokens: int | None = None
    """The most tokens in the KV cache, over all replies. A reply waits until it is sure to fit.
    Default: 32,768, or four contexts if that is more."""
    max_new_tokens: int = 1024
    """For a request that sets no limit of its own."""
    max_body_bytes: int = 1 << 20
    """A larger request gets 413."""

    @property
    def cache_limit(self) -> int:
        return max(32_768, 4 * self.max_context) if self.cache_tokens is None else self.cache_tokens

    @property
    def places(self) -> int:
        return self.batch_size + self.max_queue
