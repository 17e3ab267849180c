"""Conversations and answers as token ids."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from vsa_jax.errors import UserError
from vsa_jax.text.chat_template import NO_VARIABLES, Turn, Variables, apply_template, render
from vsa_jax.text.messages import Context, Message, Span, ToolMessage
from vsa_jax.text.pieces import Pieces

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

END = "end"
# The most digits that one token of an answer holds.
GROUP_DIGITS = 3
# Several times what 128,000 tokens hold. Beyond it, tokenizing alone would take long.
MAX_PROMPT_CHARACTERS = 2_000_000
# More than a token of ordinary text holds.
CHARACTERS_PER_TOKEN = 6

# A tokenizer keeps `split_special_tokens` as its own state, which threads would share.
_encoding_locks: WeakKeyDictionary[object, Lock] = WeakKeyDictionary()


class TooLong(UserError):
    def __init__(self, limit: int) -> None:
        super().__init__(
            f"The prompt leaves no room for a reply: the context holds {limit} tokens."
        )


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    turns: tuple[Turn, ...]
    """The tokens of each message's content."""
    turn_offsets: tuple[Span, ...] = ()
    """The characters of each token from the last turn on, counted from that turn's start."""

    @property
    def turn_start(self) -> int:
        return self.turns[-1].start


@dataclass(frozen=True)
class Answer:
    """A number or a text as the model spells it, and then the end of its turn."""

    ids: tuple[int, ...]
    pieces: tuple[str, ...]


def in_tokens(turns: Iterable[Turn], offsets: Sequence[Span]) -> tuple[Turn, ...]:
    """From turns in characters to the tokens that overlap them: at least one each."""
    lefts, rights = zip(*offsets, strict=True)
    found = ((role, bisect_right(rights, a), bisect_left(lefts, b)) for role, a, b in turns)
    return tuple(Turn(role, start, max(stop, start + 1)) for role, start, stop in found)


def require_encodable(text: str) -> None:
    if len(text) > MAX_PROMPT_CHARACTERS:
        raise UserError(f"A prompt may hold {MAX_PROMPT_CHARACTERS:,} characters.")
    if re.search("[\ud800-\udfff]", text):
        raise UserError("The text is not valid Unicode. Save or type it as UTF-8.")


class Prompter:
    def __init__(self, tokenizer: "PreTrainedTokenizerBase", stop_ids: frozenset[int]) -> None:
        self.tokenizer, self.stop_ids = tokenizer, stop_ids
        self.stop_strings = () if tokenizer.chat_template else ("\n",)
        """A model with no chat template ends its turn at a line break, in whatever token."""
        added = tokenizer.added_tokens_decoder
        self.special_ids = frozenset(index for index, token in added.items() if token.special)

    @cached_property
    def end_id(self) -> int:
        """The token that ends an answer."""
        if self.stop_strings:
            return self.ids(self.stop_strings[0])[-1]
        exchange = Message("user", "?"), Message("assistant", "!"), Message("user", "?")
        text, (_, reply, _), _ = render(self.tokenizer, exchange)
        closing = self.ids(text[reply.stop :])
        return next((i for i in closing if i in self.stop_ids), min(self.stop_ids))

    def prompt(
        self, messages: Context, variables: Variables = NO_VARIABLES, limit: int | None = None
    ) -> Prompt:
        """Encode a conversation. If its last message is the assistant's, it is left open.

        One that is far over `limit` tokens is refused before it has all been encoded.
        """
        given = [*(m.fields for m in messages if isinstance(m, ToolMessage)), *variables.values()]
        fields = json.dumps(given, ensure_ascii=False, default=str) if given else ""
        require_encodable("".join(message.content for message in messages) + fields)
        *earlier, (role, content) = messages
        if limit and len(messages) > limit:
            raise TooLong(limit)
        if role == "assistant":
            shown = tuple(earlier)
        elif role == "system":  # only training ends there, and templates want a user's turn
            shown = (*messages, Message("user", "?"))
        else:
            shown = (*earlier, messages[-1] if role == "tool" else Message(role, content.strip()))
        begun = content if role == "assistant" else ""
        if limit:
            self.require_under(limit, apply_template(self.tokenizer, shown, variables) + begun)
        text, turns, loose = render(self.tokenizer, shown, variables)
        # The template lays these out as it likes, so they cannot be found again and kept as text.
        if (fields or loose) and self.special_ids.intersection(self.ids(fields + loose)):
            raise UserError(
                "A tool, a tool call, or text that the chat template rewrites holds one of the "
                "model's control tokens. Remove it."
            )
        if begun:
            turns = (*turns, Turn(role, len(text), len(text := text + begun)))
        elif role == "system":
            turns = turns[:-1] or turns
        ids, offsets = zip(*self._tokens(text, turns), strict=True)
        start, turns = turns[-1].start, in_tokens(turns, offsets)
        own = offsets[turns[-1].start :]
        return Prompt(ids, turns, tuple((left - start, right - start) for left, right in own))

    def require_under(self, limit: int, text: str) -> None:
        """Refuse a text whose start alone is over the limit. The rest is not encoded."""
        size = CHARACTERS_PER_TOKEN * limit
        while size < len(text):
            # A word that is cut in two may take a few more tokens.
            if len(self.ids(text[:size])) > limit + CHARACTERS_PER_TOKEN:
                raise TooLong(limit)
            size *= 2

    def _tokens(self, text: str, turns: Sequence[Turn]) -> Iterator[tuple[int, Span]]:
        """Each id with its characters. A control token typed in a message stays text."""
        edges = [edge for turn in turns for edge in turn[1:]]
        for token, (left, right) in self.encode(text, split_special_tokens=False):
            middle = right - len(text[left:right].lstrip())
            if token in self.special_ids and bisect_right(edges, middle) % 2:
                for part, (a, b) in self.encode(text[left:right], split_special_tokens=True):
                    yield part, (left + a, left + b)
            else:
                yield token, (left, right)

    def encode(self, text: str, split_special_tokens: bool) -> Iterable[tuple[int, Span]]:
        with _encoding_locks.setdefault(self.tokenizer, Lock()):
            encoded = self.tokenizer(
                text,
                add_special_tokens=False,  # the template has added BOS, where the model wants one
                return_offsets_mapping=True,
                split_special_tokens=split_special_tokens,
                verbose=False,
            )
        return zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)

    def answer(self, solution: int | str) -> Answer:
        """A number is spelt from the left in the longest pieces that the tokenizer has."""
        rest, pieces = str(solution), []
        if not re.fullmatch("-?[0-9][0-9.,]*", rest):
            ids = self._as_text(rest)
            return Answer((*ids, self.end_id), (*self.pieces(ids), END))
        while rest:
            heads = (rest[:size] for size in range(GROUP_DIGITS, 0, -1))
            piece = next((head for head in heads if head in self._pieces), None)
            if piece is None:
                raise UserError(f"The tokenizer has no token for {rest[0]!r}. Use another model.")
            pieces.append(piece)
            rest = rest.removeprefix(piece)
        return Answer((*(self._pieces[piece] for piece in pieces), self.end_id), (*pieces, END))

    def _as_text(self, text: str) -> list[int]:
        """With no control token, and without the space that SentencePiece puts first."""
        context, ids = self.ids("\n"), [token for token, _ in self.encode(f"\n{text}", True)]
        if ids[: len(context)] == context:
            return ids[len(context) :]
        return [token for token, _ in self.encode(text, True)]

    def pieces(self, ids: Sequence[int]) -> Pieces:
        return Pieces(self.tokenizer.backend_tokenizer, ids)

    def piece_ids(self) -> dict[str, int]:
        """The token of each piece that a whole-turn answer can hold: any but the comma."""
        return {END: self.end_id} | {p: token for p, token in self._pieces.items() if p != ","}

    @cached_property
    def _pieces(self) -> dict[str, int]:
        # After a line break: SentencePiece puts a space token before a text that stands alone.
        groups = [f"{n:0{size}}" for size in range(1, GROUP_DIGITS + 1) for n in range(10**size)]
        context = self.ids("\n")
        spellings = {piece: self.ids(f"\n{piece}") for piece in ("-", ".", ",", *groups)}
        return {piece: ids[-1] for piece, ids in spellings.items() if ids[:-1] == context}

    @cached_property
    def most_digits(self) -> int:
        """The longest run of digits that one token holds."""
        plain = (t for t, i in self.tokenizer.get_vocab().items() if i not in self.special_ids)
        return max(len(run) for token in plain for run in re.findall("[0-9]+", token))

    def text(self, ids: Sequence[int]) -> str:
        return str(
            self.tokenizer.decode(
                list(ids), skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )

    def ids(self, text: str) -> list[int]:
        return [token for token, _ in self.encode(text, split_special_tokens=False)]
