"""From a request's body to what the engine runs: one `Request` for each choice."""

import re
import secrets
from collections.abc import Callable
from copy import deepcopy
from inspect import signature
from typing import Any, NamedTuple

from vsa_jax.errors import UserError
from vsa_jax.generation.grammar import Grammar, Grammars, Schema
from vsa_jax.generation.loop import Request
from vsa_jax.server.bodies import ChatBody, CompletionBody, Tool
from vsa_jax.server.faults import Fault
from vsa_jax.server.limits import Limits
from vsa_jax.text.chat_template import THINK, Variables, thinking
from vsa_jax.text.messages import conversation
from vsa_jax.text.prompts import Prompt, Prompter, TooLong
from vsa_jax.text.raw import RawPrompter
from vsa_jax.text.reply_parts import Divider
from vsa_jax.text.tools import ToolSupport

# Enough of a prompt's end to show a thought that the template has opened.
ENDING_TOKENS = 8


class Task(NamedTuple):
    requests: list[Request]
    divider: Divider
    spell: Callable[[list[int]], bytes] | None
    """The bytes of tokens, if logprobs are asked for."""


class Intake:
    """For one thread at a time. It has a tokenizer of its own, so it holds up no running reply."""

    def __init__(self, shared: Prompter, limits: Limits, context: int, think: bool | None) -> None:
        self.prompter = Prompter(deepcopy(shared.tokenizer), shared.stop_ids)
        self.limits, self.context, self.think = limits, context, think
        self.raw, self.support = RawPrompter(self.prompter), ToolSupport(self.prompter)
        self.grammars = Grammars(self.prompter)

    def task(self, body: ChatBody | CompletionBody) -> Task:
        param = "messages" if isinstance(body, ChatBody) else "prompt"
        choices = body.n * (1 if isinstance(body, ChatBody) else len(body.prompt))
        if choices > self.limits.places:
            message = f"This asks for {choices} choices, and the limit is {self.limits.places}."
            raise Fault(400, message, "n" if body.n > 1 else param)
        size = len(self.prompter.tokenizer)
        if any(int(token) >= size for token in body.logit_bias):
            raise Fault(400, f"`logit_bias`: token ids go from 0 to {size - 1}.", "logit_bias")
        try:
            if isinstance(body, ChatBody):
                prompt, grammar, divider = self._chat(body)
                prompts = [prompt]
            else:
                prompts = [self._raw(prompt) for prompt in body.prompt]
                grammar, divider = self._grammar(body.response_format.shape, {}), Divider()
            requests = [self._request(body, p, n, grammar) for p in prompts for n in range(body.n)]
        except UserError as error:
            code = "context_length_exceeded" if isinstance(error, TooLong) else None
            raise Fault(400, str(error), param, code) from error
        spell = None if body.alternatives is None else self.grammars.tokens.decode_bytes
        return Task(requests, divider, spell)

    def _chat(self, body: ChatBody) -> tuple[Prompt, Grammar | None, Divider]:
        if len(body.messages) > self.context:
            raise TooLong(self.context)
        is_forced, answer = body.tool_choice not in ("none", "auto"), body.response_format.shape
        tools = _chosen(body) if is_forced or self.support.offers_tools else []
        schemas = {tool.function.name: tool.function.parameters for tool in tools}
        is_bound = is_forced or answer is not None
        variables = {**thinking(self.think), **self._variables(body)}
        if is_bound:  # the grammar holds from the first token, and leaves no room for a thought
            variables |= thinking(False)
        if tools and self.support.offers_tools:
            variables["tools"] = [tool.model_dump() for tool in tools]
        messages = self.support.fitted(conversation(body.messages))
        prompt = self.prompter.prompt(messages, variables, self.context)
        grammar = self._grammar(None if is_forced else answer, schemas) if is_bound else None
        ending = self.prompter.text(prompt.ids[prompt.turns[-1].stop :][-ENDING_TOKENS:])
        return (
            prompt,
            grammar,
            Divider(set(schemas), not is_bound and ending.rstrip().endswith(THINK)),
        )

    def _variables(self, body: ChatBody) -> Variables:
        """Those that the template reads. Any other has no bearing on the prompt."""
        tokenizer, effort = self.prompter.tokenizer, body.reasoning_effort
        ours = {"messages", "self", "tools", *signature(tokenizer.apply_chat_template).parameters}
        if taken := sorted(ours.intersection(body.chat_template_kwargs)):
            message = f"`chat_template_kwargs` may not set `{taken[0]}`."
            raise Fault(400, message, "chat_template_kwargs")
        given: dict[str, Any] = {}
        if effort:
            given = {**thinking(effort not in ("none", "minimal")), "reasoning_effort": effort}
        read = set(re.findall(r"\w+", str(tokenizer.chat_template)))
        return {k: v for k, v in (given | body.chat_template_kwargs).items() if k in read}

    def _grammar(self, answer: Schema | None, tools: dict[str, Any]) -> Grammar | None:
        if answer is None and not tools:
            return None
        try:
            return self.grammars.grammar(answer, tools)
        except UserError as error:
            raise Fault(
                400, str(error), "tools" if answer is None else "response_format"
            ) from error

    def _raw(self, prompt: str | list[int]) -> Prompt:
        ids = self.raw.ids(prompt, self.context) if isinstance(prompt, str) else prompt
        if len(ids) >= self.context:  # looking for turns in a long text is slow
            raise TooLong(self.context)
        return self.raw.prompt(ids)

    def _request(
        self, body: ChatBody | CompletionBody, prompt: Prompt, choice: int, grammar: Grammar | None
    ) -> Request:
        if (room := self.context - len(prompt.ids)) < 1:
            raise TooLong(self.context)
        wanted = body.max_completion_tokens or body.max_tokens or self.limits.max_new_tokens
        stop = [*filter(None, body.stop), *(self.prompter.stop_strings if prompt.turns else ())]
        # Always seeded, so that a reply that must be begun again comes out the same.
        sampler = body.sampler(secrets.randbits(63) if body.seed is None else body.seed + choice)
        ends = self.prompter.stop_ids
        return Request(prompt, min(wanted, room), ends, stop, sampler, grammar, body.alternatives)


def _chosen(body: ChatBody) -> list[Tool]:
    """The tools that the reply may call."""
    match body.tool_choice:
        case "none":
            return []
        case Tool(function=wanted):
            tools = [tool for tool in body.tools if tool.function.name == wanted.name]
        case _:
            tools = body.tools
    if not tools and body.tool_choice != "auto":
        raise Fault(400, "`tool_choice` asks for a tool that `tools` lacks.", "tool_choice")
    return tools
