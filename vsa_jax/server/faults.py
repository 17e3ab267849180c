"""Errors, in the shape that OpenAI's clients read."""

from typing import Any

KINDS = {401: "authentication_error", 429: "rate_limit_error", 500: "server_error"}


class Fault(Exception):
    def __init__(
        self, status: int, message: str, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.param, self.code = status, param, code

    def to_json(self) -> dict[str, Any]:
        kind = KINDS.get(self.status, "invalid_request_error")
        fields = {"message": str(self), "type": kind, "param": self.param, "code": self.code}
        return {"error": fields}


def internal_fault() -> Fault:
    """The cause is for the server's log alone: it may quote another client's prompt."""
    return Fault(500, "The server failed on this request. Its log says why.")
