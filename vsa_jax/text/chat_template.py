"""Renders messages in a model's chat template, and says where each one stands in the text."""

import re
from itertools import count, islice
from typing import TYPE_CHECKING, NamedTuple

from jinja2 import TemplateError

from vsa_jax.errors import UserError
from vsa_jax.text.messages import Context

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# Llama 3.2's template inserts today's date, which would change the states from day to day.
FIXED_DATE = "26 Jul 2024"
# A macro, as transformers 5 passes no function to a template.
FIXED_CLOCK = "{% macro strftime_now(format) %}" + FIXED_DATE + "{% endmacro %}\n"
PRIVATE_USE = 0xF0000
# For a model with no template of its own. A line break ends its turn.
PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}"
    "{{ {'user': 'Question: ', 'assistant': 'Answer: '}.get(m.role, '') }}"
    "{{ m.content }}{{ '\\n' }}{% endfor %}{% if add_generation_prompt %}Answer: {% endif %}"
)


class Turn(NamedTuple):
    """Where a message's content stands, in characters or in tokens."""

    role: str
    start: int
    stop: int


class Rendered(NamedTuple):
    text: str
    turns: tuple[Turn, ...]
    """Without any message that the template leaves out."""


def render(tokenizer: "PreTrainedTokenizerBase", messages: Context) -> Rendered:
    """The conversation, up to where the assistant's next reply starts."""
    used = set("".join(message.content for message in messages))
    opening, closing = islice((c for c in map(chr, count(PRIVATE_USE)) if c not in used), 2)

    def marked(index: int, content: str) -> str:
        # The marks go inside any white space, which a template may trim.
        core = content.strip()
        if not core and index < len(messages) - 1:
            return content
        return content.replace(core, f"{opening}{core}{closing}{index}{closing}", 1)

    template = tokenizer.get_chat_template() if tokenizer.chat_template else PLAIN_TEMPLATE
    try:
        text = tokenizer.apply_chat_template(
            [
                {"role": m.role, "content": marked(n, m.content), **getattr(m, "fields", {})}
                for n, m in enumerate(messages)
            ],
            chat_template=FIXED_CLOCK + template,
            tokenize=False,
            add_generation_prompt=True,
            date_string=FIXED_DATE,
        )
    except TemplateError as error:
        raise UserError(f"The model's chat template refuses these messages: {error}") from error

    # A template that shortens a message drops its opening mark: the turn then takes in its header.
    *parts, rest = re.split(f"{closing}([0-9]+){closing}", str(text))
    clean, turns = "", []
    for part, index in zip(parts[::2], parts[1::2], strict=True):
        header, _, content = part.rpartition(opening)
        start = len(clean := clean + header.replace(opening, ""))
        turns.append(Turn(messages[int(index)].role, start, len(clean := clean + content)))
    for role in {"user", "tool"} & {m.role for m in messages if m.content.strip()}:
        if not any(turn.role == role for turn in turns):
            raise UserError(f"The model's chat template leaves out messages of the role {role!r}.")
    return Rendered(clean + rest.replace(opening, ""), tuple(turns))
