"""Renders messages in a model's chat template, and says where each one stands in the text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count, islice
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import TemplateError

from vsa_jax.errors import UserError
from vsa_jax.text.messages import Context
from vsa_jax.text.packing import shared_length

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# Llama 3.2's template inserts today's date, which would change the states from day to day.
FIXED_DATE = "26 Jul 2024"
# A macro, as transformers 5 passes no function to a template.
FIXED_CLOCK = "{% macro strftime_now(format) %}" + FIXED_DATE + "{% endmacro %}\n"
PRIVATE_USE = 0xF0000
THINK, END_OF_THOUGHT = "<think>", "</think>"
# For a model with no template of its own. A line break ends its turn.
PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for m in messages %}"
    "{{ {'user': 'Question: ', 'assistant': 'Answer: '}.get(m.role, '') }}"
    "{{ m.content }}{{ '\\n' }}{% endfor %}{% if add_generation_prompt %}Answer: {% endif %}"
)

Variables = Mapping[str, Any]
"""What a template is given beside the messages, such as `tools` and `enable_thinking`."""
NO_VARIABLES: Variables = MappingProxyType({})


class Turn(NamedTuple):
    """Where a message's content stands, in characters or in tokens."""

    role: str
    start: int
    stop: int


class Rendered(NamedTuple):
    text: str
    turns: tuple[Turn, ...]
    """Without any message that the template leaves out."""
    loose: str = ""
    """What the messages hold outside their turns: the template has dropped or moved it."""


def thinking(think: bool | None) -> Variables:
    """With None, the template decides."""
    if not isinstance(think, bool | None):
        raise UserError(f"think must be True, False or None, not {think!r}.")
    return NO_VARIABLES if think is None else {"enable_thinking": think}


def apply_template(
    tokenizer: "PreTrainedTokenizerBase", messages: Context, variables: Variables = NO_VARIABLES
) -> str:
    """The conversation, up to where the assistant's next reply starts."""
    return _applied(tokenizer, messages, [message.content for message in messages], variables)


def render(
    tokenizer: "PreTrainedTokenizerBase", messages: Context, variables: Variables = NO_VARIABLES
) -> Rendered:
    """The same text, with its turns. They are found by rendering it again, with marks in it."""
    text = apply_template(tokenizer, messages, variables)
    used = set(text).union(*(message.content for message in messages))
    opening, closing = islice((c for c in map(chr, count(PRIVATE_USE)) if c not in used), 2)

    def marked(index: int, role: str, content: str) -> str:
        if not content.strip() and index < len(messages) - 1:
            return content
        # The marks go inside any white space, which a template may trim.
        core, start = content.strip(), f"{opening}{index}{opening}"
        # Many templates drop an earlier reply's thought, and the first mark with it.
        said = core.rpartition(END_OF_THOUGHT)[2].lstrip() if role == "assistant" else core
        inner = core if said == core else f"{core.removesuffix(said)}{start}{said}"
        return content.replace(core, f"{start}{inner}{closing}{index}{closing}", 1)

    contents = [marked(index, *message) for index, message in enumerate(messages)]
    clean, spans = _unmarked(_applied(tokenizer, messages, contents, variables), opening, closing)
    if clean != text:
        spans = list(_realigned(spans, clean, text))
    turns = tuple(Turn(messages[index].role, start, stop) for index, start, stop in spans)
    for role in {"user", "tool"} & {m.role for m in messages if m.content.strip()}:
        if not any(turn.role == role for turn in turns):
            raise UserError(f"The model's chat template leaves out messages of the role {role!r}.")
    shown = {index: text[start:stop] for index, start, stop in spans}
    loose = (m.content.replace(shown.get(n, ""), "", 1).strip() for n, m in enumerate(messages))
    return Rendered(text, turns, "".join(loose))


def _applied(
    tokenizer: "PreTrainedTokenizerBase",
    messages: Context,
    contents: Sequence[str],
    variables: Variables,
) -> str:
    template = PLAIN_TEMPLATE
    if tokenizer.chat_template:
        template = tokenizer.get_chat_template(tools=variables.get("tools"))
    chat = [
        {"role": message.role, "content": content, **getattr(message, "fields", {})}
        for message, content in zip(messages, contents, strict=True)
    ]
    try:
        text = tokenizer.apply_chat_template(
            chat,
            chat_template=FIXED_CLOCK + template,
            tokenize=False,
            add_generation_prompt=True,
            **{"date_string": FIXED_DATE, **variables},
        )
    except (TemplateError, TypeError, ValueError) as error:  # as in adding a number to a text
        raise UserError(f"The model's chat template refuses these messages: {error}") from error
    return str(text)


_Place = tuple[int, int, int]
"""A message's index, and where its content starts and stops."""


def _unmarked(marked: str, opening: str, closing: str) -> tuple[str, list[_Place]]:
    first, *rest = re.split(f"([{opening}{closing}])([0-9]+)\\1", marked)
    length, starts, places = len(first), dict[str, int](), []
    for mark, index, text in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if mark == opening:
            starts.setdefault(index, length)
        elif index in starts:
            places.append((int(index), starts.pop(index), length))
        length += len(text)
    return first + "".join(rest[2::3]), places


def _realigned(places: Sequence[_Place], clean: str, text: str) -> Iterator[_Place]:
    """The marks changed what the template wrote, as when it asks whether a message is empty."""
    same_until = shared_length(clean, text)
    same_from = len(clean) - shared_length(clean[same_until:][::-1], text[same_until:][::-1])
    shift, done = len(text) - len(clean), 0
    for index, start, stop in places:
        content = clean[start:stop].strip()
        if not content and index != places[-1][0]:
            continue
        if start >= same_from:
            start += shift
        elif stop > same_until:
            start = text.find(content, max(done, min(start, same_until)))
        if start >= done:
            yield index, start, (done := start + len(content))
