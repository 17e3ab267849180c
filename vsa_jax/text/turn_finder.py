"""Finds where the turns start and end in a prompt that someone else has tokenized."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from tokenizers.decoders import DecodeStream

from vsa_jax.errors import UserError
from vsa_jax.text.chat_template import FIXED_DATE, Turn, Variables, render, thinking
from vsa_jax.text.messages import Message, Span
from vsa_jax.text.prompts import Prompt, Prompter, in_tokens


class TurnFinder:
    def __init__(self, prompter: Prompter) -> None:
        self.prompter = prompter
        layouts = [_Layout(prompter, thinking(think)) for think in (None, True, False)]
        distinct = {(layout.opening, layout.closing): layout for layout in layouts}.values()
        # With thinking off a reply starts after an empty thought, which is no begun reply.
        self._layouts = sorted(distinct, key=lambda layout: -len(layout.closing.pattern))

    def prompt(self, ids: Sequence[int]) -> Prompt:
        """It has turns if it is a conversation in the template, with a reply due or begun."""
        text, offsets = self._decoded(ids)
        special = self.prompter.special_ids
        for layout in self._layouts:
            turns = in_tokens((_trimmed(turn, text) for turn in layout.turns(text)), offsets)
            # A control token inside a turn means a message of a role that is not looked for.
            if turns and all(special.isdisjoint(ids[a:b]) for _, a, b in turns if b > a + 1):
                return Prompt(tuple(ids), turns)
        return Prompt(tuple(ids), ())

    def _decoded(self, ids: Sequence[int]) -> tuple[str, list[Span]]:
        """The text, and each token's characters. Callers add BOS once, twice or never: drop it."""
        tokenizer, stream = self.prompter.tokenizer, DecodeStream(skip_special_tokens=False)
        rest = list(dropwhile(lambda token: token == tokenizer.bos_token_id, ids))
        text, offsets = "", [(0, 0)] * (len(ids) - len(rest))
        for done, token in enumerate(rest, start=len(offsets) + 1):
            # The bytes of one character give no text until its last, and all share its place.
            if piece := stream.step(tokenizer.backend_tokenizer, token):
                offsets += [(len(text), len(text + piece))] * (done - len(offsets))
                text += piece
        return text, offsets or [(0, 0)]


class _Layout:
    """Learns what the chat template writes between messages, by rendering a few."""

    def __init__(self, prompter: Prompter, variables: Variables) -> None:
        self.prompter, self.variables = prompter, variables
        opening, to_assistant, to_user, closing = self._separators("user", "assistant", "user")
        self.separators = {"user": re.compile(to_assistant), "assistant": re.compile(to_user)}
        self.closing = re.compile(closing)
        try:
            before, *after, _ = self._separators("system", "user")
        except UserError:  # some templates have no system role
            before, after = "", []
        with_system = [f"{before}(?P<system>.*?){between}" for between in after]
        # One may begin with the other: a default system prompt, or one inside the user's turn.
        options = [*with_system, opening] if len(before) > len(opening) else [opening, *with_system]
        self.opening = re.compile("|".join(options), re.DOTALL)

    def _separators(self, *roles: str) -> list[str]:
        """A pattern for the text before each message, and for that after the last."""
        tokenizer = self.prompter.tokenizer
        messages = tuple(Message(role, "?") for role in roles)
        text, turns, _ = render(tokenizer, messages, self.variables)
        edges = [0, *(edge for turn in turns for edge in turn[1:]), len(text)]
        first, *others = (text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        return [*map(_pattern, (first.removeprefix(tokenizer.bos_token or ""), *others))]

    def turns(self, text: str) -> list[Turn]:
        opening = self.opening.match(text)
        *_, closing = None, *self.closing.finditer(text)
        if not (opening and closing and opening.end() <= closing.start()):
            return []
        turns = [Turn("system", *opening.span("system"))] if opening.lastgroup else []
        role, start = "user", opening.end()
        while separator := self.separators[role].search(text, start, closing.start()):
            turns.append(Turn(role, start, separator.start()))
            role, start = "assistant" if role == "user" else "user", separator.end()
        begun = (
            [Turn("assistant", closing.end(), len(text))] if text[closing.end() :].strip() else []
        )
        return [*turns, Turn(role, start, closing.start()), *begun] if role == "user" else []


def _trimmed(turn: Turn, text: str) -> Turn:
    content = text[turn.start : turn.stop]
    start = turn.stop - len(content.lstrip())
    return Turn(turn.role, start, start + len(content.strip()))


def _pattern(literal: str) -> str:
    """Any date will do, and spaces may come and go: SentencePiece adds some as it decodes."""
    parts = (" *".join(map(re.escape, part.replace(" ", ""))) for part in literal.split(FIXED_DATE))
    return " *" + "[^\n]*?".join(parts) + " *"
