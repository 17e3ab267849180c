"""The peer that users would pick: the model calls a calculator, through its own chat template."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from eval.worked.sums import value_of
from vsa_jax.errors import UserError
from vsa_jax.generation.engine import Job
from vsa_jax.generation.grammar import Grammar, Grammars
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.symbolic.writing import write
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import Context, Message
from vsa_jax.text.prompts import Prompter
from vsa_jax.text.reply_parts import Divider
from vsa_jax.text.tools import ToolSupport

NAME, ARGUMENT = "calculator", "expression"
PARAMETERS = {
    "type": "object",
    "properties": {
        ARGUMENT: {
            "type": "string",
            "description": "Numbers, brackets and + - * / ^, such as (12.5 + 3) * 1.08",
        }
    },
    "required": [ARGUMENT],
}
TOOL = {
    "type": "function",
    "function": {
        "name": NAME,
        "description": "Works out an arithmetic expression exactly.",
        "parameters": PARAMETERS,
    },
}
SYSTEM = (
    "You make mistakes in arithmetic, so never calculate yourself. Write one expression for the "
    "whole problem, and call the calculator with it. When you have its result, give the final "
    "answer in one sentence."
)
NOT_AN_EXPRESSION = "Error: give only numbers, brackets and + - * / ^."
MOST_TURNS = 6


def calculated(arguments: str) -> str:
    """The tool's result.

    >>> calculated('{"expression": "$1,200 * 15% + 2**3"}')
    '188'
    """
    expression = re.sub(r"[$€£]|(?<=\d),(?=\d{3})", "", str(json.loads(arguments).get(ARGUMENT)))
    value = value_of(expression, {}) if re.fullmatch(r"[-+*/^%().\d ]+", expression) else None
    return NOT_AN_EXPRESSION if value is None else write(value)


def required_call(prompter: Prompter) -> Grammar:
    """As `tool_choice="required"`. Left to itself, a small model often breaks the call's JSON."""
    if not ToolSupport(prompter).offers_tools:
        raise UserError("--methods tools: this model's chat template takes no tools.")
    return Grammars(prompter).grammar(None, {NAME: PARAMETERS})


@dataclass
class ToolChat:
    """One problem's turns, which share its `max_new_tokens`."""

    pipeline: Pipeline
    messages: Context
    max_new_tokens: int
    think: bool | None
    jobs: list[Job] = field(default_factory=list)

    @property
    def tokens(self) -> int:
        return sum(len(job.draft.ids) for job in self.jobs)

    def first_job(self, call: Grammar | None = None) -> Job:
        self.messages = (Message("system", SYSTEM), *self.messages)
        return self._job(None if self.think else call)  # a grammar leaves no room for a thought

    def next_job(self) -> Job | None:
        """After a turn that calls the tool, the turn that has its results."""
        text = self.jobs[-1].draft.text
        parts = Divider([NAME]).parts(text)
        calls = [text[start:stop] for kind, start, stop, _ in parts if kind == "tool_calls"]
        if not calls or len(self.jobs) == MOST_TURNS or self.tokens >= self.max_new_tokens:
            return None
        self.messages = (*self.messages, Message("assistant", text), *_results(calls))
        return self._job()

    def _job(self, grammar: Grammar | None = None) -> Job:
        pipeline, prompter = self.pipeline, self.pipeline.prompter
        messages = ToolSupport(prompter).fitted(self.messages)
        prompt = prompter.prompt(messages, {"tools": [TOOL], **thinking(self.think)})
        request = pipeline.request(prompt, self.max_new_tokens - self.tokens)
        self.jobs.append(Job(Draft(replace(request, grammar=grammar), prompter), intervene=False))
        return self.jobs[-1]


def _results(calls: Sequence[str]) -> Context:
    return tuple(Message("tool", calculated(arguments)) for arguments in calls)
