"""A chat client from the standard library: it shares the server's cores, so it must be light."""

import json
import time
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from typing import Any, NamedTuple

from vsa_jax.errors import UserError

Json = dict[str, Any]


class Written(NamedTuple):
    text: str
    tokens: int
    first_seconds: float
    """Until the first text."""


def user(text: str) -> Json:
    return {"role": "user", "content": text}


@contextmanager
def posted(port: int, content: str) -> Iterator[HTTPResponse]:
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", "/v1/chat/completions", content)
        with connection.getresponse() as response:
            yield response


def chunks(port: int, messages: list[Json], **fields: Any) -> Generator[Json, None, None]:
    """Closing it hangs up."""
    body = {"messages": messages, "stream": True, "stream_options": {"include_usage": True}}
    with posted(port, json.dumps(body | fields)) as response:
        for line in filter(bytes.strip, response):
            if (data := line.removeprefix(b"data: ").strip()) == b"[DONE]":
                return
            if "error" in (chunk := json.loads(data)):
                raise UserError(f"The server refused a request: {chunk['error']['message']}")
            yield chunk
    raise UserError("The server broke off a reply.")


def text_of(chunk: Json) -> str:
    return "".join(choice["delta"].get("content", "") for choice in chunk["choices"])


def ask(port: int, messages: list[Json], **fields: Any) -> Written:
    started, text, first = time.perf_counter(), "", 0.0
    for chunk in chunks(port, messages, **fields):
        if not text:
            first = time.perf_counter() - started
        text += text_of(chunk)
    return Written(text, chunk["usage"]["completion_tokens"], first)
