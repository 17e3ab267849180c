"""Replies as OpenAI's JSON, whole or as server-sent events."""

import json
import time
from collections.abc import AsyncIterator, Iterable
from typing import ClassVar
from uuid import uuid4

from vsa_jax.server.bodies import Body
from vsa_jax.server.choices import ChatChoice, Choice, CompletionChoice, Json
from vsa_jax.server.exchange import Exchange
from vsa_jax.server.faults import Fault
from vsa_jax.server.intake import Task
from vsa_jax.server.worker import Finished


class Responder:
    prefix: ClassVar[str]
    whole_object: ClassVar[str]
    chunk_object: ClassVar[str]
    choice: ClassVar[type[Choice]]

    def __init__(self, model: str, body: Body, task: Task) -> None:
        self.head = {"id": self.prefix + uuid4().hex, "created": int(time.time()), "model": model}
        self.choices = [self.choice(task) for _ in task.requests]
        self.with_usage = body.stream_options.include_usage
        self.prompt_tokens = sum(len(request.prompt.ids) for request in task.requests[:: body.n])

    async def whole(self, exchange: Exchange) -> Json:
        ends = {n: end async for n, end in exchange.events() if isinstance(end, Finished)}
        choices = [_choice(n, choice.whole(ends[n])) for n, choice in enumerate(self.choices)]
        usage = self._usage(ends.values())
        return self.head | {"object": self.whole_object, "choices": choices, "usage": usage}

    async def stream(self, exchange: Exchange) -> AsyncIterator[str]:
        ends = []
        for index, choice in enumerate(self.choices):
            if choice.opening:
                yield self._chunk([_choice(index, choice.opening)])
        try:
            async for index, event in exchange.events():
                if isinstance(event, Finished):
                    ends.append(event)
                for fields in self.choices[index].chunks(event):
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
    choice = ChatChoice


class CompletionResponder(Responder):
    prefix, whole_object, chunk_object = "cmpl-", "text_completion", "text_completion"
    choice = CompletionChoice


def _choice(index: int, fields: Json) -> Json:
    return {"index": index, "logprobs": None, "finish_reason": None} | fields


def _event(content: Json) -> str:
    return f"data: {json.dumps(content)}\n\n"
