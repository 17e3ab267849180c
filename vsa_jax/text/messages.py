"""Chat messages, from the forms in which clients send them."""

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
TOOL_FIELDS = ("tool_calls", "tool_call_id")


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
        raise UserError("The last message must be the user's, a tool's or the assistant's.")
    if not any(message.role == "user" for message in messages):
        raise UserError("The messages hold none of the user's.")
    return messages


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
    if fields := {name: message[name] for name in TOOL_FIELDS if message.get(name)}:
        with_tools = ToolMessage(ROLES[role], content)
        with_tools.fields = fields
        return with_tools
    return Message(ROLES[role], content)


def _text_part(part: Any, index: int) -> str:
    kind = part.get("type") if isinstance(part, Mapping) else None
    if kind != "text" or not isinstance(part.get("text"), str):
        raise UserError(f"Message {index} has a part of type {kind!r}. Only text parts are read.")
    return part["text"]
