"""The decoding loop. Each row has its own length, sampler and stop strings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from vsa_jax.block.states import Edit
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.host import Logits, Prefill
from vsa_jax.text.prompts import Prompt, Prompter

# Enough of the prompt that a continued reply keeps its leading space.
CONTEXT_TOKENS = 4


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    max_new_tokens: int
    stop_ids: Collection[int]
    stop: Sequence[str] = ()
    """The reply ends before the first of these."""
    sampler: Sampler = field(default_factory=Sampler)


class Draft:
    """One reply, as it is written."""

    def __init__(self, request: Request, prompter: Prompter) -> None:
        self.request, self.prompter = request, prompter
        self.ids: list[int] = []
        """With the token that ended the reply, if one did."""
        self.stopped = False
        self._random, self._taken = request.sampler.start(), 0
        turns = request.prompt.turns
        is_continued = bool(turns) and turns[-1].role == "assistant"
        self._context = request.prompt.ids[-CONTEXT_TOKENS:] if is_continued else ()

    @property
    def done(self) -> bool:
        return self.stopped or len(self.ids) >= self.request.max_new_tokens

    @property
    def text(self) -> str:
        text = self._decoded()
        return text[: min((text.index(s) for s in self.request.stop if s in text), default=None)]

    def advance(self, logits: Logits) -> None:
        self.ids.append(self.request.sampler.choose(logits, self._random))
        text = self._decoded() if self.request.stop else ""
        at_stop_string = any(stop in text for stop in self.request.stop)
        self.stopped = at_stop_string or self.ids[-1] in self.request.stop_ids

    def take_text(self) -> str:
        """The text that has become final since the last call."""
        text = self.text
        if not self.done:
            # Hold back a character whose bytes are still coming, and what may start a stop string.
            text = text.rstrip("\N{REPLACEMENT CHARACTER}")
            starts = (
                s[:n] for s in self.request.stop for n in range(1, min(len(s), len(text) + 1))
            )
            text = text.removesuffix(max(filter(text.endswith, starts), key=len, default=""))
        new, self._taken = text[self._taken :], max(self._taken, len(text))
        return new

    def _decoded(self) -> str:
        text = self.prompter.text([*self._context, *self.ids])
        return text[len(self.prompter.text(self._context)) :] if self._context else text


def decode(
    prefill: Prefill, drafts: Sequence[Draft], edit: Edit, shrink: bool = False
) -> Iterator[None]:
    """Advance every draft until it is done, pausing after each step."""
    replies = prefill.reply(shrink)
    tokens = {row: draft.request.prompt.ids[-1] for row, draft in enumerate(drafts)}
    while tokens:
        for row, logits in replies.step(tokens, edit).items():
            drafts[row].advance(logits)
        tokens = {row: drafts[row].ids[-1] for row in tokens if not drafts[row].done}
        yield
