"""Prompts that a caller has formatted: the text is taken as it stands, control tokens and all."""

from collections.abc import Sequence

from vsa_jax.errors import UserError
from vsa_jax.text.messages import Span
from vsa_jax.text.packing import Tokens
from vsa_jax.text.prompts import Prompt, Prompter, require_encodable
from vsa_jax.text.turn_finder import TurnFinder


class RawPrompter:
    def __init__(self, prompter: Prompter) -> None:
        self.prompter, self._finder = prompter, TurnFinder(prompter)
        tokenizer = prompter.tokenizer
        bos = tokenizer.bos_token_id
        self._opening = [bos] if tokenizer("a")["input_ids"][0] == bos else []
        self.first_id: int = prompter.end_id if bos is None else bos
        """What stands before a text that has no context."""

    def ids(self, text: str, limit: int | None = None) -> list[int]:
        """With one BOS, if the tokenizer adds one. Never empty."""
        require_encodable(text)
        if limit:
            self.prompter.require_under(limit, text)
        ids = self.prompter.ids(text)
        return (ids if ids[:1] == self._opening else self._opening + ids) or [self.first_id]

    def tokens(self, text: str) -> tuple[Tokens, list[Span]]:
        """The ids of a text that holds no control token, and the characters of each."""
        encoded = self.prompter.encode(text, split_special_tokens=True)
        ids, offsets = zip(*[(token, (0, 0)) for token in self._opening], *encoded, strict=True)
        return ids, list(offsets)

    def prompt(self, ids: Sequence[int]) -> Prompt:
        """It has turns if it is a conversation in the model's chat template, with a reply due."""
        size = len(self.prompter.tokenizer)
        if not (ids and all(0 <= token < size for token in ids)):
            raise UserError(f"A prompt needs one or more token ids, each from 0 to {size - 1}.")
        return self._finder.prompt(ids)
