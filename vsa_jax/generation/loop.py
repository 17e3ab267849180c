"""The decoding loop. Each row has its own length, sampler and stop strings."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from vsa_jax.block.states import Edit
from vsa_jax.block.steering import Steer
from vsa_jax.generation.chances import Chance, chance_of
from vsa_jax.generation.grammar import Grammar
from vsa_jax.generation.guesses import repeated
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.host import Feed, Host, Logits, Prefill
from vsa_jax.hosts.memory import Memory
from vsa_jax.text.prompts import Prompt, Prompter

# Enough of the prompt that a continued reply keeps its leading space.
CONTEXT_TOKENS = 4

Expected = Callable[[int, int], Sequence[int]]
"""From a row and a step to the tokens that the block is about to write."""
Steering = Callable[[int, Sequence[int]], Steer | None]
"""From a row and its reply so far to what the block asks of the next token."""


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    max_new_tokens: int
    stop_ids: Collection[int]
    stop: Sequence[str] = ()
    """The reply ends before the first of these."""
    sampler: Sampler = field(default_factory=Sampler)
    grammar: Grammar | None = None
    alternatives: int | None = None
    """If set, each token's chance is recorded, with those of so many of the likeliest."""


class Draft:
    """One reply, as it is written."""

    def __init__(self, request: Request, prompter: Prompter) -> None:
        self.request, self.prompter = request, prompter
        self.ids: list[int] = []
        """With the token that ended the reply, if one did."""
        self.chances: list[Chance] = []
        """The model's own, before any penalty or grammar. A token of the block's is certain."""
        self.stopped, self.sampler = False, request.sampler
        self._grammar = request.grammar and request.grammar.copy()
        self._random, self._taken = request.sampler.start(), 0
        turns = request.prompt.turns
        is_continued = not turns or turns[-1].role == "assistant"
        self._context = request.prompt.ids[-CONTEXT_TOKENS:] if is_continued else ()

    @property
    def done(self) -> bool:
        return self.stopped or len(self.ids) >= self.request.max_new_tokens

    @property
    def text(self) -> str:
        text = self._decoded()
        return text[: min((text.index(s) for s in self.request.stop if s in text), default=None)]

    def offset(self, step: int) -> int:
        """Where the token of that step starts in the text."""
        return len(self._decoded(step))

    def feed(self, expected: Sequence[int], width: int, shortest_match: int) -> Feed:
        """The last token, and guesses to follow it: so many tokens at most."""
        prompt, room = self.request.prompt.ids, self.request.max_new_tokens - len(self.ids)
        if width == 1 or 0 < len(expected) < shortest_match // 2:
            guesses: Sequence[int] = ()
        elif not self.ids:  # every turn's prompt ends alike, and a guess would delay the first text
            guesses = expected
        else:
            guesses = expected or repeated([*prompt, *self.ids], shortest_match)
        return Feed(len(self.ids), [(self.ids or prompt)[-1], *guesses][: min(width, room)])

    def allows(self, tokens: Sequence[int]) -> bool:
        """Whether the grammar, if there is one, lets these come next."""
        return not self._grammar or self._grammar.allows(tokens)

    def advance(self, logits: Logits, steer: Steer | None = None) -> None:
        request, grammar = self.request, self._grammar
        allowed = grammar.masked(logits) if grammar else logits
        # Steering comes last. It never bars all that the grammar allows.
        adjusted = self.sampler.adjusted(allowed, request.prompt.ids, self.ids)
        token = self.sampler.choose(steer.applied(adjusted) if steer else adjusted, self._random)
        self.ids.append(token)
        if grammar:
            grammar.take(token)
        if request.alternatives is not None and token not in request.stop_ids:
            own = steer.applied(logits) if steer and steer.token is not None else logits
            self.chances.append(chance_of(token, own, request.alternatives))
        text = self._decoded() if self.request.stop else ""
        at_stop_string = any(stop in text for stop in self.request.stop)
        self.stopped = at_stop_string or self.ids[-1] in self.request.stop_ids

    def take_text(self, limit: int | None = None) -> str:
        """The text that has become final since the last call, up to a place in it."""
        text = self.text
        if not self.done:
            # Hold back a character whose bytes are still coming, and what may start a stop string.
            text = text.rstrip("\N{REPLACEMENT CHARACTER}")
            starts = (
                s[:n] for s in self.request.stop for n in range(1, min(len(s), len(text) + 1))
            )
            text = text.removesuffix(max(filter(text.endswith, starts), key=len, default=""))
        text = text[:limit]
        new, self._taken = text[self._taken :], max(self._taken, len(text))
        return new

    def _decoded(self, steps: int | None = None) -> str:
        text = self.prompter.text([*self._context, *self.ids[:steps]])
        return text[len(self.prompter.text(self._context)) :] if self._context else text


class Batch:
    """Each pass runs every draft's last token, and any tokens that are guessed to follow it.

    A guess is kept only where that very token is then chosen, so guessing changes
    neither a greedy reply nor a sampled one.
    """

    def __init__(self, host: Host | Memory, guessing: bool = True) -> None:
        self.replies, self.guessing = host.replies(), guessing
        self.drafts: dict[int, Draft] = {}

    def join(self, prefill: Prefill, drafts: Mapping[int, Draft]) -> None:
        """`drafts` are by row, in the order of the prefill's prompts."""
        self.replies.join(prefill, {row: index for index, row in enumerate(drafts)})
        self.drafts |= drafts

    def leave(self, row: int) -> None:
        self.replies.leave(row)
        del self.drafts[row]

    def step(
        self,
        edit: Edit,
        expected: Expected = lambda row, step: (),
        steering: Steering = lambda row, ids: None,
    ) -> None:
        width = self.replies.width(len(self.drafts)) if self.guessing else 1
        feeds = {
            row: draft.feed(expected(row, len(draft.ids)), width, self.replies.shortest_match)
            for row, draft in self.drafts.items()
        }
        for row, logits in self.replies.step(feeds, edit).items():
            draft = self.drafts[row]
            for own, guess in zip(logits, [*feeds[row].tokens[1:], None], strict=True):
                draft.advance(own, steering(row, draft.ids))
                if draft.done or draft.ids[-1] != guess:
                    break
            if draft.done:
                self.leave(row)


def decode(host: Host, prefill: Prefill, drafts: Sequence[Draft], edit: Edit) -> None:
    """Finish a draft for each of the prefill's prompts, under one fixed edit."""
    batch = Batch(host)
    batch.join(prefill, dict(enumerate(drafts)))
    while batch.drafts:
        batch.step(edit)
