"""Conversations and answers as token ids, in the model's own chat template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jinja2 import TemplateError

from vsa_jax.errors import UserError
from vsa_jax.problems.examples import Context, Message, Span

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# Llama 3.2's template inserts today's date, which would change the states from day to day.
FIXED_DATE = "26 Jul 2024"
MARKER = "\ue000"
END = "end"
GROUP_DIGITS = 3
# Several times what 128,000 tokens hold. Beyond it, tokenizing alone would take long.
MAX_PROMPT_CHARACTERS = 2_000_000
# For a model with no template of its own. A line break ends its turn.
PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}"
    "{{ {'user': 'Question: ', 'assistant': 'Answer: '}.get(m.role, '') }}"
    "{{ m.content }}{{ '\\n' }}{% endfor %}{% if add_generation_prompt %}Answer: {% endif %}"
)


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    turn_start: int
    """The first token of the last user turn. The turn runs to the end of the prompt."""
    turn_offsets: tuple[Span, ...]
    """Each of those tokens' characters, counted from the start of the question."""


@dataclass(frozen=True)
class Answer:
    """A number as the model spells it, and then the end of its turn."""

    ids: tuple[int, ...]
    pieces: tuple[str, ...]


class Prompter:
    def __init__(self, tokenizer: "PreTrainedTokenizerBase", stop_ids: frozenset[int]) -> None:
        self.tokenizer = tokenizer
        self.template = None if tokenizer.chat_template else PLAIN_TEMPLATE
        self.own_stop_ids = stop_ids
        """The model's own, for a reply that may run over several lines."""
        if self.template:
            stop_ids |= {self.ids(breaks)[-1] for breaks in ("\n", "\n\n")}
        self.stop_ids = stop_ids
        exchange = self._render((Message("user", "?"), Message("assistant", MARKER)))
        closing = self.ids(exchange.rpartition(MARKER)[2])
        self.end_id = next((i for i in closing if i in stop_ids), min(stop_ids))

    def prompt(self, messages: Context) -> Prompt:
        """Encode a conversation that ends in a user turn."""
        context, question = messages[:-1], messages[-1].content.strip()
        if sum(len(message.content) for message in messages) > MAX_PROMPT_CHARACTERS:
            raise UserError(f"A conversation may hold {MAX_PROMPT_CHARACTERS:,} characters.")
        if any(re.search("[\ud800-\udfff]", message.content) for message in messages):
            raise UserError("The text is not valid Unicode. Save or type it as UTF-8.")
        start = self._render((*context, Message("user", MARKER))).rindex(MARKER)
        text = self._render((*context, Message("user", question)))
        # The template has added BOS already, where the model wants one.
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        offsets = [(left - start, right - start) for left, right in encoded["offset_mapping"]]
        turn_start = next(index for index, (_, right) in enumerate(offsets) if right > 0)
        return Prompt(tuple(encoded["input_ids"]), turn_start, tuple(offsets[turn_start:]))

    def answer(self, solution: int) -> Answer:
        ids = self.ids(str(solution))
        pieces = [self.text([token]).strip() for token in ids]
        return Answer((*ids, self.end_id), (*pieces, END))

    def piece_ids(self) -> dict[str, int]:
        """The token of each piece that an answer can hold."""
        groups = [f"{n:0{size}}" for size in range(1, GROUP_DIGITS + 1) for n in range(10**size)]
        spellings = {piece: self.ids(piece) for piece in ("-", *groups)}
        return {END: self.end_id} | {p: ids[0] for p, ids in spellings.items() if len(ids) == 1}

    def text(self, ids: Sequence[int]) -> str:
        text = str(self.tokenizer.decode(list(ids), skip_special_tokens=True))
        return text.rstrip("\n") if self.template else text

    def ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text, add_special_tokens=False))

    def _render(self, messages: Context) -> str:
        try:
            text = self.tokenizer.apply_chat_template(
                [message._asdict() for message in messages],
                chat_template=self.template,
                tokenize=False,
                add_generation_prompt=messages[-1].role == "user",
                date_string=FIXED_DATE,
                strftime_now=lambda _: FIXED_DATE,
            )
        except TemplateError as error:
            raise UserError(f"The model's chat template refuses these messages: {error}") from error
        return str(text)
