"""Tools on their way into a chat template."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.text.chat_template import NO_VARIABLES, Variables, apply_template
from vsa_jax.text.messages import Context, Message, conversation
from vsa_jax.text.prompts import Prompter
from vsa_jax.text.reply_parts import CALL, END_OF_CALL

PROBE = "probe_7f3"
QUESTION = {"role": "user", "content": "?"}


class ToolSupport:
    """Learns what the template does with tools, by rendering a few."""

    def __init__(self, prompter: Prompter) -> None:
        self.tokenizer = prompter.tokenizer

    @cached_property
    def offers_tools(self) -> bool:
        """Whether the model is told of them. If not, it cannot choose to call one."""
        parameters = {"type": "object", "properties": {}}
        function = {"name": PROBE, "description": "", "parameters": parameters}
        return self._shows([QUESTION], {"tools": [{"type": "function", "function": function}]})

    def fitted(self, messages: Context) -> Context:
        """With the calls and the results that the template would leave out put as plain text."""
        fitted: list[Message] = []
        for index, message in enumerate(messages):
            calls = getattr(message, "fields", {}).get("tool_calls")
            if calls and not self._shows_calls:
                written = [message.content, *(_written(call["function"]) for call in calls)]
                message = Message(message.role, "\n".join(filter(None, written)))
            elif message.role == "tool" and not self._shows_results:
                # As one turn, since such a template may also want the roles to alternate.
                follows = index > 0 and messages[index - 1].role == "tool"
                before = [fitted.pop().content] if follows else []
                message = Message("user", "\n".join([*before, message.content]))
            fitted.append(message)
        return tuple(fitted)

    @cached_property
    def _shows_calls(self) -> bool:
        return self._shows(_exchange(PROBE, "4"))

    @cached_property
    def _shows_results(self) -> bool:
        return self._shows(_exchange("f", PROBE))

    def _shows(self, messages: list[Any], variables: Variables = NO_VARIABLES) -> bool:
        try:
            return PROBE in apply_template(self.tokenizer, conversation(messages), variables)
        except UserError:
            return False


def _exchange(name: str, result: str) -> list[Any]:
    label = "123456789"  # Mistral's template wants nine characters
    call = {"id": label, "type": "function", "function": {"name": name, "arguments": {}}}
    called = {"role": "assistant", "tool_calls": [call]}
    return [QUESTION, called, {"role": "tool", "content": result, "tool_call_id": label}]


def _written(function: Mapping[str, Any]) -> str:
    return f"{CALL}\n{json.dumps(function, ensure_ascii=False)}\n{END_OF_CALL}"
