"""Divides a reply into its thought, its words and its calls of tools."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from vsa_jax.text.chat_template import END_OF_THOUGHT, THINK

CALL, END_OF_CALL = "<tool_call>", "</tool_call>"
# Calls stand in tags (SmolLM3, Qwen), in a list (Mistral, Phi) or bare (Llama 3).
BETWEEN_CALLS = re.compile(rf"(?:\s|[\[\],;]|{CALL}|{END_OF_CALL})*")
BARE_CALL = re.compile(r'\[?\s*(\{\s*(".*)?)?', re.DOTALL)
BEFORE_VALUE = re.compile(r'\s*[{,]\s*"(\w+)"\s*:\s*')
AFTER_VALUES = re.compile(r"\s*\}")
MISSING = None, 0, 0


class Part(NamedTuple):
    kind: Literal["reasoning_content", "content", "tool_calls"]
    start: int
    stop: int
    """Of a call, these bound the arguments. They stay as written, so no number is rounded."""
    name: str = ""


@dataclass(frozen=True)
class Divider:
    tools: Collection[str] = ()
    """The names that may be called. Any other call stays words."""
    thinking: bool = False
    """Whether the prompt has opened a thought."""

    def parts(self, text: str, done: bool = True) -> list[Part]:
        """Until the reply is done, only what no later text can change: parts only ever grow."""
        start = _after_space(text, 0)
        opened = text.startswith(THINK, start)
        if not done and not opened and THINK.startswith(text[start:]):
            return []
        if not (opened or self.thinking):
            return list(self._said(text, 0, done))
        start = _after_space(text, start + len(THINK) * opened)
        stop = _before(END_OF_THOUGHT, text, start, done)
        parts = [Part("reasoning_content", start, start + len(text[start:stop].rstrip()))]
        if text.startswith(END_OF_THOUGHT, stop):
            parts += self._said(text, _after_space(text, stop + len(END_OF_THOUGHT)), done)
        return parts

    def _said(self, text: str, start: int, done: bool) -> Iterator[Part]:
        if not self.tools:
            yield Part("content", start, len(text))
            return
        is_bare = BARE_CALL.fullmatch(text, _after_space(text, start))
        first = start if is_bare else _before(CALL, text, start, done)
        calls = self._calls(text, first) if done else []
        stop = start + len(text[start:first].rstrip()) if calls or not done else len(text)
        yield from (Part("content", start, stop), *calls)

    def _calls(self, text: str, place: int) -> list[Part]:
        """None at all, unless the rest of the text is calls and nothing else."""
        calls = []
        while (place := _end(BETWEEN_CALLS, text, place)) < len(text):
            values: dict[str, tuple[object, int, int]] = {}
            while key := BEFORE_VALUE.match(text, place):
                try:
                    value, place = json.JSONDecoder().raw_decode(text, key.end())
                except (ValueError, RecursionError):
                    return []
                values[key[1]] = value, key.end(), place
            name, *_ = values.get("name", MISSING)
            arguments, start, stop = values.get("arguments") or values.get("parameters", MISSING)
            end = AFTER_VALUES.match(text, place)
            if not (end and isinstance(arguments, dict) and str(name) in self.tools):
                return []
            calls.append(Part("tool_calls", start, stop, str(name)))
            place = end.end()
        return calls


def _end(pattern: re.Pattern[str], text: str, place: int) -> int:
    return found.end() if (found := pattern.match(text, place)) else place


def _after_space(text: str, place: int) -> int:
    return len(text) - len(text[place:].lstrip())


def _before(tag: str, text: str, start: int, done: bool) -> int:
    """Where the tag starts, or may yet turn out to. Without it, the text's end."""
    if (place := text.find(tag, start)) >= 0:
        return place
    begun = (size for size in range(len(tag)) if text.endswith(tag[:size], start))
    return len(text) - (0 if done else max(begun))
