"""Chat messages, from the forms in which clients send them."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from vsa_jax.errors import UserError

Span = tuple[int, int]
# Chat templates know no `developer`, which is OpenAI's newer name for `system`.
ROLES = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
}


class Message(NamedTuple):
    role: str
    content: str


class ToolMessage(Message):
    """A call of a tool, or its result."""

    fields: dict[str, Any]
    """What the chat template is given beside the role and the content."""


Context = tuple[Message, ...]


def conversation(prompt: Any) -> Context:
    """A question, or a list of messages. A last message of the assistant's is to be continued."""
    if isinstance(prompt, str):
        return (Message("user", prompt),)
    if not isinstance(prompt, list | tuple) or not prompt:
        raise UserError("Expected a string, or a list of one or more messages.")
    messages = tuple(_message(message, index) for index, message in enumerate(prompt))
    if messages[-1].role == "system":
        messages = _with_a_reply_due(messages)
    if not any(message.role == "user" for message in messages):
        raise UserError("The messages hold none of the user's.")
    return messages


def _with_a_reply_due(messages: Context) -> Context:
    """Many templates refuse or drop a system message at the end.

    After a question it joins the first system message. Anywhere else it is the question.
    """
    count = max((n + 1 for n, m in enumerate(messages) if m.role != "system"), default=0)
    earlier, last = messages[:count], [message.content for message in messages[count:]]
    if not earlier or earlier[-1].role == "assistant":
        return (*earlier, Message("user", "\n\n".join(last)))
    first = [earlier[0].content] if earlier[0].role == "system" else []
    return (Message("system", "\n\n".join(first + last)), *earlier[len(first) :])


def _message(message: Any, index: int) -> Message:
    role = message.get("role") if isinstance(message, Mapping) else None
    if not isinstance(role, str) or role not in ROLES:
        raise UserError(f"Message {index} needs a role: one of {', '.join(ROLES)}.")
    content = message.get("content")
    if content is None and role == "assistant":  # it only called a tool
        content = ""
    if isinstance(content, list | tuple):
        content = "\n".join(_text_part(part, index) for part in content)
    if not isinstance(content, str):
        raise UserError(f"The content of message {index} must be text, or a list of text parts.")
    fields = {"tool_call_id": message["tool_call_id"]} if message.get("tool_call_id") else {}
    if calls := message.get("tool_calls"):
        fields["tool_calls"] = _tool_calls(calls, index)
    if fields:
        with_tools = ToolMessage(ROLES[role], content)
        with_tools.fields = fields
        return with_tools
    return Message(ROLES[role], content)


def _tool_calls(calls: Any, index: int) -> list[dict[str, Any]]:
    """Clients send the arguments as JSON text, and templates expect a mapping."""
    try:
        named = [(call, call["function"]["name"], call["function"]["arguments"]) for call in calls]
        parsed = [(c, n, json.loads(a or "{}") if isinstance(a, str) else a) for c, n, a in named]
        return [
            {**call, "function": {"name": str(name), "arguments": {**arguments}}}
            for call, name, arguments in parsed
        ]
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise UserError(
            f"Each tool call of message {index} needs a `function`, with a `name`, "
            "and `arguments` that are a JSON object."
        ) from error


def _text_part(part: Any, index: int) -> str:
    kind = part.get("type") if isinstance(part, Mapping) else None
    if kind != "text" or not isinstance(part.get("text"), str):
        raise UserError(f"Message {index} has a part of type {kind!r}. Only text parts are read.")
    return part["text"]
