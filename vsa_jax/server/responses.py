"""Replies as OpenAI's JSON, whole or as server-sent events."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterable, Sequence
from typing import Any, ClassVar
from uuid import uuid4

from vsa_jax.block.trace import Trace
from vsa_jax.generation.loop import Request
from vsa_jax.server.bodies import Body
from vsa_jax.server.exchange import Exchange
from vsa_jax.server.faults import Fault
from vsa_jax.server.worker import Finished

Json = dict[str, Any]


class Responder(ABC):
    prefix: ClassVar[str]
    whole_object: ClassVar[str]
    chunk_object: ClassVar[str]
    opening: ClassVar[Json | None] = None
    """What a stream says of each choice before its text."""

    def __init__(self, model: str, body: Body, requests: Sequence[Request]) -> None:
        self.head = {"id": self.prefix + uuid4().hex, "created": int(time.time()), "model": model}
        self.choices, self.with_usage = len(requests), body.stream_options.include_usage
        self.prompt_tokens = sum(len(request.prompt.ids) for request in requests[:: body.n])

    @abstractmethod
    def text(self, text: str) -> Json:
        """A choice's fields for all of its text."""

    @abstractmethod
    def piece(self, text: str) -> Json:
        """And for a piece of it, which may be empty."""

    async def whole(self, exchange: Exchange) -> Json:
        ends = {n: end async for n, end in exchange.events() if isinstance(end, Finished)}
        choices = [
            _choice(n, self.text(ends[n].reply.text) | _ending(ends[n])) for n in sorted(ends)
        ]
        usage = self._usage(ends.values())
        return self.head | {"object": self.whole_object, "choices": choices, "usage": usage}

    async def stream(self, exchange: Exchange) -> AsyncIterator[str]:
        ends = []
        if self.opening:
            for index in range(self.choices):
                yield self._chunk([_choice(index, self.opening)])
        try:
            async for index, event in exchange.events():
                if isinstance(event, Finished):
                    ends.append(event)
                    fields = self.piece("") | _ending(event)
                elif isinstance(event, Trace):
                    fields = self.piece("") | {"computed": event.to_json()}
                else:
                    fields = self.piece(event)
                yield self._chunk([_choice(index, fields)])
        except Fault as fault:  # the status has been sent, so clients look for it in the stream
            yield _event(fault.to_json())
            return
        if self.with_usage:
            yield self._chunk([], self._usage(ends))
        yield "data: [DONE]\n\n"

    def _chunk(self, choices: list[Json], usage: Json | None = None) -> str:
        chunk = self.head | {"object": self.chunk_object, "choices": choices}
        return _event(chunk | {"usage": usage} if self.with_usage else chunk)

    def _usage(self, ends: Iterable[Finished]) -> Json:
        written = sum(end.tokens for end in ends)
        return {
            "prompt_tokens": self.prompt_tokens,
            "completion_tokens": written,
            "total_tokens": self.prompt_tokens + written,
        }


class ChatResponder(Responder):
    prefix, whole_object, chunk_object = "chatcmpl-", "chat.completion", "chat.completion.chunk"
    opening: ClassVar[Json] = {"delta": {"role": "assistant", "content": ""}}

    def text(self, text: str) -> Json:
        return {"message": {"role": "assistant", "content": text, "refusal": None}}

    def piece(self, text: str) -> Json:
        return {"delta": {"content": text} if text else {}}


class CompletionResponder(Responder):
    prefix, whole_object, chunk_object = "cmpl-", "text_completion", "text_completion"

    def text(self, text: str) -> Json:
        return {"text": text}

    def piece(self, text: str) -> Json:
        return {"text": text}


def _choice(index: int, fields: Json) -> Json:
    return {"index": index, "logprobs": None, "finish_reason": None} | fields


def _ending(end: Finished) -> Json:
    reply = end.reply
    return {
        "finish_reason": "length" if reply.cut_off else "stop",
        "exact": reply.exact,
        "trace": reply.trace.to_json(),
        "traces": [trace.to_json() for trace in reply.traces],
    }


def _event(content: Json) -> str:
    return f"data: {json.dumps(content)}\n\n"
