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
    max_new_tokens: int = 1024
    """For a request that sets no limit of its own."""
    max_body_bytes: int = 1 << 20
    """A larger request gets 413."""

    @property
    def places(self) -> int:
        return self.batch_size + self.max_queue
