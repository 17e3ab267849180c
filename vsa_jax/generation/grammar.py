"""Holds a reply to a JSON schema, through llguidance."""

import json
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from vsa_jax.errors import UserError
from vsa_jax.hosts.host import Logits
from vsa_jax.text.prompts import Prompter
from vsa_jax.text.reply_parts import CALL, END_OF_CALL

if TYPE_CHECKING:
    from llguidance import LLMatcher, LLTokenizer

Schema = Mapping[str, Any]
# A model writes better in its own layout, but given endless white space it may write nothing else.
LAYOUT = {"whitespace_pattern": r"\x20|\x0A\x20{0,24}", "coerce_one_of": True}


class Grammar:
    """What may still be written, after the tokens that it has taken."""

    def __init__(self, matcher: "LLMatcher") -> None:
        self._matcher = matcher

    def copy(self) -> "Grammar":
        return Grammar(self._matcher.deep_copy())

    def allows(self, tokens: Sequence[int]) -> bool:
        return self._matcher.validate_tokens(list(tokens)) == len(tokens)

    def masked(self, logits: Logits) -> Logits:
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        # A model may have more logits than its tokenizer has tokens.
        return np.where(np.unpackbits(bits, count=len(logits), bitorder="little"), logits, -np.inf)

    def take(self, token: int) -> None:
        if not self._matcher.consume_token(token):
            raise RuntimeError(f"The grammar failed: {self._matcher.get_error()}")


class Grammars:
    def __init__(self, prompter: Prompter) -> None:
        self.prompter = prompter

    @cached_property
    def tokens(self) -> "LLTokenizer":
        from llguidance import LLTokenizer

        described = self.prompter.tokenizer.backend_tokenizer.to_str()
        return LLTokenizer(described, eos_token=sorted(self.prompter.stop_ids))

    def grammar(self, answer: Schema | None, tools: Mapping[str, Schema]) -> Grammar:
        """A reply is such an answer, or one call of one of the tools."""
        from llguidance import LLMatcher

        rules = {} if answer is None else {"answer": _rule(answer)}
        starts = [*rules]
        opening, closing = self._around_a_call()
        for index, (name, parameters) in enumerate(tools.items()):
            head = json.dumps(f'{{"name": {json.dumps(name)}, "arguments": ')
            starts.append(f'{opening} {head} tool{index} "}}" {closing}')
            # A function takes no argument that it has not named, unless its schema says so.
            closed = {"additionalProperties": False} if "properties" in parameters else {}
            rules[f"tool{index}"] = _rule({"type": "object", **closed, **parameters})
        lark = "\n".join(f"{k}: {v}" for k, v in {"start": " | ".join(starts), **rules}.items())
        matcher = LLMatcher(self.tokens, LLMatcher.grammar_from_lark(lark), log_level=0)
        matcher.compute_bitmask()
        if matcher.is_error():
            raise UserError(f"The schema cannot be followed: {matcher.get_error().splitlines()[0]}")
        return Grammar(matcher)

    def _around_a_call(self) -> tuple[str, str]:
        """The model's own tags, or else a list, which cannot be taken for an answer's object."""
        match self.prompter.ids(CALL + END_OF_CALL):
            case [opening, closing]:
                return f'<[{opening}]> "\\n"', f'"\\n" <[{closing}]>'
            case _:
                return '"["', '"]"'


def _rule(schema: Schema) -> str:
    return "%json " + json.dumps({**schema, "x-guidance": LAYOUT})
