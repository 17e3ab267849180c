"""One reply as the fields of a choice: whole, or in the chunks of a stream."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, ClassVar
from uuid import uuid4

from vsa_jax.block.trace import Trace
from vsa_jax.generation.chances import Chance
from vsa_jax.server.intake import Task
from vsa_jax.server.worker import Finished, Piece
from vsa_jax.text.reply_parts import Part

Json = dict[str, Any]


class Choice(ABC):
    opening: ClassVar[Json | None] = None
    """What a stream says before the text."""
    nothing: ClassVar[Json]
    """The fields of a chunk with no text."""

    def __init__(self, task: Task) -> None:
        self.divider, self.spell = task.divider, task.spell
        self._text, self._is_answer = "", False
        self._sent: Counter[str] = Counter()
        self._chances: list[Chance] = []

    @abstractmethod
    def parts(self, text: str, done: bool) -> list[Part]: ...

    @abstractmethod
    def all_of(self, text: str, parts: Sequence[Part]) -> Json: ...

    @abstractmethod
    def piece(self, part: Part, text: str) -> Json:
        """The fields for more of a part's text."""

    @abstractmethod
    def logprobs(self, chances: Sequence[Chance]) -> Json: ...

    def whole(self, end: Finished) -> Json:
        self._is_answer, self._chances = end.reply.trace.fired, list(end.chances)
        parts = self.parts(end.reply.text, True)
        return self.all_of(end.reply.text, parts) | _ending(end, parts) | self._take_logprobs()

    def chunks(self, event: Piece | Finished) -> Iterator[Json]:
        match event:
            case Chance():
                self._chances.append(event)
            case Trace(start=None):
                self._is_answer = True
                yield self.nothing | {"computed": _described(event)}
            case Trace():
                parts = self.parts(self._text + (event.answer or ""), False)
                yield from (self.nothing | {"computed": own} for own in _placed([event], parts))
            case str():
                self._text += event
                yield from self._new(self.parts(self._text, False))
            case Finished():
                yield from self._new(parts := self.parts(self._text, True))
                yield self.nothing | _ending(event, parts) | self._take_logprobs()

    def _new(self, parts: Sequence[Part]) -> Iterator[Json]:
        for part in parts:
            sent = 0 if part.name else self._sent[part.kind]
            if new := self._text[part.start + sent : part.stop]:
                yield self.piece(part, new) | self._take_logprobs()
                self._sent[part.kind] += 1 if part.name else len(new)

    def _take_logprobs(self) -> Json:
        chances, self._chances = self._chances, []
        return {"logprobs": self.logprobs(chances)} if self.spell else {}

    def _token(self, token: int, logprob: float) -> Json:
        assert self.spell
        spelt = self.spell([token])
        return {"token": spelt.decode(errors="replace"), "logprob": logprob, "bytes": list(spelt)}


class ChatChoice(Choice):
    opening: ClassVar[Json] = {"delta": {"role": "assistant", "content": ""}}
    nothing: ClassVar[Json] = {"delta": {}}

    def parts(self, text: str, done: bool) -> list[Part]:
        """A whole-turn answer is no thought, even where the template has opened one."""
        return (
            [Part("content", 0, len(text))] if self._is_answer else self.divider.parts(text, done)
        )

    def all_of(self, text: str, parts: Sequence[Part]) -> Json:
        message: Json = {"role": "assistant", "content": "", "refusal": None}
        message |= {part.kind: text[part.start : part.stop] for part in parts if not part.name}
        if calls := [_call(part, text[part.start : part.stop]) for part in parts if part.name]:
            message |= {"content": message["content"] or None, "tool_calls": calls}
        return {"message": message}

    def piece(self, part: Part, text: str) -> Json:
        if part.name:
            return {"delta": {part.kind: [{"index": self._sent[part.kind]} | _call(part, text)]}}
        return {"delta": {part.kind: text}}

    def logprobs(self, chances: Sequence[Chance]) -> Json:
        content = [
            self._token(token, logprob) | {"top_logprobs": [self._token(*own) for own in top]}
            for token, logprob, top in chances
        ]
        return {"content": content, "refusal": None}


class CompletionChoice(Choice):
    nothing: ClassVar[Json] = {"text": ""}
    _offset = 0

    def parts(self, text: str, done: bool) -> list[Part]:
        return [Part("content", 0, len(text))]

    def all_of(self, text: str, parts: Sequence[Part]) -> Json:
        return {"text": text}

    def piece(self, part: Part, text: str) -> Json:
        return {"text": text}

    def logprobs(self, chances: Sequence[Chance]) -> Json:
        tokens = [self._token(token, logprob)["token"] for token, logprob, _ in chances]
        *offsets, self._offset = accumulate(map(len, tokens), initial=self._offset)
        return {
            "tokens": tokens,
            "token_logprobs": [chance.logprob for chance in chances],
            "top_logprobs": [
                {self._token(*own)["token"]: own[1] for own in chance.top} for chance in chances
            ],
            "text_offset": offsets,
        }


def _call(part: Part, arguments: str) -> Json:
    label = uuid4().hex[:9]  # Mistral's template takes no other length
    return {
        "id": label,
        "type": "function",
        "function": {"name": part.name, "arguments": arguments},
    }


def _described(trace: Trace) -> Json:
    computed = {"answer": trace.answer, "equation": trace.equation} if trace.fired else {}
    return trace.to_json() | computed


def _placed(traces: Sequence[Trace], parts: Sequence[Part]) -> Iterator[Json]:
    """Each with the field that holds it, and its place in that field's text."""
    calls = [part for part in parts if part.name]
    for trace in traces:
        start, end = trace.start or 0, trace.end or 0
        for part in parts:
            if part.start <= start and end <= part.stop:
                field = f"{part.kind}.{calls.index(part)}" if part.name else part.kind
                place = {"field": field, "start": start - part.start, "end": end - part.start}
                yield _described(trace) | place


def _ending(end: Finished, parts: Sequence[Part]) -> Json:
    reply = end.reply
    reason = "tool_calls" if any(part.name for part in parts) else "stop"
    return {
        "finish_reason": "length" if reply.cut_off else reason,
        "exact": reply.exact,
        "trace": _described(reply.trace),
        "traces": list(_placed(reply.traces, parts)),
    }
