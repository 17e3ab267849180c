"""The public face: a language model that computes the answers it can."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from vsa_jax.block.gate import SWITCHED_OFF, Trace
from vsa_jax.block.stored import load_writer
from vsa_jax.block.writer import Writer
from vsa_jax.console import log
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hardware import Device, Dtype
from vsa_jax.options import ModelOptions
from vsa_jax.pipeline import Pipeline, plan
from vsa_jax.problems.examples import Context, Message
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED, Run

Messages = Sequence[Mapping[str, str]]
ROLES = ("system", "user", "assistant")
PAPER_WARNING = (
    "warning: a `paper` block expects two worked examples before the question, and even then "
    "misreads many operands. Check what it read, or use a `chat` block."
)


@dataclass(frozen=True)
class Reply:
    text: str
    trace: Trace
    cut_off: bool
    """Whether `max_new_tokens` ended the reply."""

    @property
    def exact(self) -> bool:
        """Whether the text is the solution that the block computed."""
        return self.trace.fired and self.text.strip() == str(self.trace.solution)


class NeurosymbolicLM:
    """A frozen LLaMA with a trained block. Make one with `load`."""

    def __init__(self, pipeline: Pipeline, writer: Writer) -> None:
        self._pipeline, self._writer = pipeline, writer

    @classmethod
    def load(
        cls,
        run: str | Path = PRETRAINED,
        *,
        variant: str = DEFAULT_VARIANT,
        threshold: float | None = None,
        device: Device = "auto",
        dtype: Dtype = "auto",
        model: str | Path | None = None,
        trust_rules: bool = False,
        mesh: str | None = None,
    ) -> "NeurosymbolicLM":
        """Open a run folder, or the packaged block. The model is downloaded on first use.

        `model` says where the run's model is, if it has moved. `trust_rules` lets a folder from
        elsewhere run its Python rules. `mesh`, as in "2x4", splits batches and weights.
        """
        folder = Run(run)
        if not folder.recipe.reads_turn:
            log(PAPER_WARNING)
        folder.trained_decoder(variant)
        options = ModelOptions(
            model=str(model) if model else None,
            trust_rules=trust_rules,
            dtype=dtype,
            device=device,
            mesh=mesh,
        )
        pipeline = Pipeline.load(folder, threshold, options)
        return cls(pipeline, load_writer(folder, variant))

    @overload
    def generate(  # type: ignore[overload-overlap]  # a str is also a sequence of str
        self,
        prompt: str | Messages,
        *,
        max_new_tokens: int = ...,
        intervene: bool = ...,
        batch_size: int = ...,
        on_text: Callable[[str], None] | None = ...,
    ) -> Reply: ...

    @overload
    def generate(
        self,
        prompt: Sequence[str | Messages],
        *,
        max_new_tokens: int = ...,
        intervene: bool = ...,
        batch_size: int = ...,
    ) -> list[Reply]: ...

    def generate(
        self,
        prompt: str | Messages | Sequence[str | Messages],
        *,
        max_new_tokens: int = 256,
        intervene: bool = True,
        batch_size: int = 16,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply | list[Reply]:
        """Reply greedily to a question or to chat messages, or to each in a list of those.

        `on_text` is given each new piece of a single reply as it is written.
        """
        require_positive(max_new_tokens=max_new_tokens, batch_size=batch_size)
        conversations, single = _conversations(prompt)
        if on_text and not single:
            raise UserError("on_text streams one reply. Pass one question, not a list.")
        pipeline, prompter = self._pipeline, self._pipeline.prompter
        prompts = [prompter.prompt(conversation) for conversation in conversations]
        pipeline.require_room(prompts, [c[-1].content for c in conversations], max_new_tokens)
        stream = _Stream(prompter.text, on_text) if on_text else None
        on_token = stream.advance if stream else None
        replies = {}
        for rows in plan(prompts, batch_size):
            batch = [prompts[row] for row in rows]
            prefilled = pipeline.prefill(batch)
            traces = pipeline.read(batch, prefilled) if intervene else [SWITCHED_OFF] * len(rows)
            edit = pipeline.edit(self._writer, [trace.solution for trace in traces])
            written = pipeline.reply(prefilled, edit, max_new_tokens, on_token)
            for row, trace, ids in zip(rows, traces, written, strict=True):
                replies[row] = Reply(prompter.text(ids), trace, ids[-1] not in prompter.stop_ids)
        if stream:
            stream.show(replies[0].text)
        return replies[0] if single else [replies[row] for row in range(len(prompts))]

    def read(self, prompt: str | Messages) -> Trace:
        """What the block would do with a question, without generating a reply."""
        return self._pipeline.inspect([self._pipeline.prompter.prompt(_conversation(prompt))])[0]


@dataclass
class _Stream:
    decode: Callable[[list[int]], str]
    on_text: Callable[[str], None]
    shown: int = 0

    def advance(self, ids: list[int]) -> None:
        # Hold back a character whose bytes are still coming.
        self.show(self.decode(ids).rstrip("\N{REPLACEMENT CHARACTER}"))

    def show(self, text: str) -> None:
        if len(text) > self.shown:
            self.on_text(text[self.shown :])
            self.shown = len(text)


def _conversations(prompt: Any) -> tuple[list[Context], bool]:
    """The conversations in `prompt`, and whether it is a single one."""
    if isinstance(prompt, list | tuple) and not (prompt and isinstance(prompt[0], Mapping)):
        return [_conversation(item) for item in prompt], False
    return [_conversation(prompt)], True


def _conversation(prompt: Any) -> Context:
    if isinstance(prompt, str):
        return (Message("user", prompt),)
    if not isinstance(prompt, list | tuple) or not all(
        isinstance(m, Mapping) and m.get("role") in ROLES and isinstance(m.get("content"), str)
        for m in prompt
    ):
        raise UserError(f"Expected a string, or messages with a role in {ROLES} and text content.")
    if not prompt or prompt[-1]["role"] != "user":
        raise UserError("The last message must be the user's.")
    return tuple(Message(message["role"], message["content"]) for message in prompt)
