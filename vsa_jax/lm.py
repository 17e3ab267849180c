"""The public face: a language model that computes the answers it can."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, TypedDict, Unpack, overload

from vsa_jax.block.trace import SWITCHED_OFF, Trace
from vsa_jax.errors import UserError
from vsa_jax.generation.loop import Draft, Request, decode
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.host import Prefill
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.recipes import open_trained
from vsa_jax.runtime.hardware import Device, Dtype
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED
from vsa_jax.text.messages import Context, conversation

Messages = Sequence[Mapping[str, Any]]


class Sampling(TypedDict, total=False):
    """How a reply's tokens are chosen. By default the likeliest is taken."""

    temperature: float
    top_p: float
    top_k: int | None
    seed: int | None
    stop: str | Sequence[str] | None


@dataclass(frozen=True)
class Reply:
    text: str
    trace: Trace
    cut_off: bool
    """Whether `max_new_tokens` ended the reply."""

    @property
    def exact(self) -> bool:
        """Whether the text is the solution that the block computed."""
        return self.text.strip() == self.trace.answer

    @property
    def traces(self) -> list[Trace]:
        """Every computed number in the text."""
        return [self.trace.placed_in(self.text)] if self.exact else []


class NeurosymbolicLM:
    """A frozen language model with a trained block. Make one with `load`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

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
        backend: str = "auto",
    ) -> "NeurosymbolicLM":
        """Open a run folder, or a packaged block. The model is downloaded on first use.

        `model` says where the run's model is, if it has moved. `trust_rules` lets a folder from
        elsewhere run its Python rules. `mesh`, as in "2x4", splits batches and weights. `backend`
        is "jax" or "torch"; by default a LLaMA runs in JAX, and any other model in torch.
        """
        options = ModelOptions(
            model=str(model) if model else None,
            trust_rules=trust_rules,
            dtype=dtype,
            device=device,
            mesh=mesh,
            backend=backend,
        )
        return cls(Pipeline.load(open_trained(run, variant), variant, threshold, options))

    @overload
    def generate(  # type: ignore[overload-overlap]  # a str is also a sequence of str
        self,
        prompt: str | Messages,
        *,
        max_new_tokens: int = ...,
        intervene: bool = ...,
        batch_size: int = ...,
        on_text: Callable[[str], None] | None = ...,
        **sampling: Unpack[Sampling],
    ) -> Reply: ...

    @overload
    def generate(
        self,
        prompt: Sequence[str | Messages],
        *,
        max_new_tokens: int | Sequence[int] = ...,
        intervene: bool = ...,
        batch_size: int = ...,
        **sampling: Any,
    ) -> list[Reply]: ...

    def generate(
        self,
        prompt: str | Messages | Sequence[str | Messages],
        *,
        max_new_tokens: int | Sequence[int] = 256,
        intervene: bool = True,
        batch_size: int = 16,
        on_text: Callable[[str], None] | None = None,
        **sampling: Any,
    ) -> Reply | list[Reply]:
        """Reply to a question or to chat messages, or to each in a list of those.

        `sampling` is any of `temperature`, `top_p`, `top_k`, `seed` and `stop`. For a list of
        prompts, each of these and `max_new_tokens` may be a list with a value for each prompt;
        for `stop` that is a list of lists, as a list of strings applies to all.
        `on_text` is given each new piece of a single reply as it is written.
        """
        _require_count("batch_size", batch_size)
        settings = {"max_new_tokens": max_new_tokens, **sampling}
        if not _is_list_of_prompts(prompt):
            events = self._stream(self._request(conversation(prompt), **settings), intervene)
            return _drain(events, on_text)
        if on_text:
            raise UserError("on_text streams one reply. Pass one question, not a list.")
        pairs = zip(prompt, _for_each(settings, len(prompt)), strict=True)
        requests = [self._request(conversation(item), **own) for item, own in pairs]
        replies: dict[int, Reply] = {}
        for rows in plan([request.prompt for request in requests], batch_size):
            batch = [requests[row] for row in rows]
            prefill, traces = self._observe(batch, intervene)
            edit = self._pipeline.edit([trace.answer for trace in traces])
            drafts = self._pipeline.reply(prefill, batch, edit)
            replies |= dict(zip(rows, map(_reply, drafts, traces), strict=True))
        return [replies[row] for row in range(len(requests))]

    def stream(
        self,
        prompt: str | Messages,
        *,
        max_new_tokens: int = 256,
        intervene: bool = True,
        **sampling: Unpack[Sampling],
    ) -> Generator[str | Trace, None, Reply]:
        """Yield one reply's pieces of text, and a `Trace` before each number that is computed."""
        if _is_list_of_prompts(prompt):
            raise UserError("stream writes one reply. Pass one question, not a list.")
        request = self._request(conversation(prompt), max_new_tokens, **sampling)
        return self._stream(request, intervene)

    def read(self, prompt: str | Messages) -> Trace:
        """What the block would do with a question, without generating a reply."""
        views = self._pipeline.inspect([self._pipeline.prompter.prompt(conversation(prompt))])
        return self._pipeline.block.observe(views)[0]

    def _request(
        self, messages: Context, max_new_tokens: Any, stop: Any = None, **sampler: Any
    ) -> Request:
        _require_count("max_new_tokens", max_new_tokens)
        stop = [stop] if isinstance(stop, str) else stop or []
        if not (isinstance(stop, list | tuple) and all(s and isinstance(s, str) for s in stop)):
            raise UserError("stop must be a string, or a list of strings, and none may be empty.")
        prompt = self._pipeline.prompter.prompt(messages)
        self._pipeline.require_room(prompt, messages[-1].content, max_new_tokens)
        return self._pipeline.request(prompt, max_new_tokens, Sampler(**sampler), stop)

    def _observe(self, requests: Sequence[Request], intervene: bool) -> tuple[Prefill, list[Trace]]:
        prompts = [request.prompt for request in requests]
        prefill = self._pipeline.prefill(prompts)
        if not intervene:
            return prefill, [SWITCHED_OFF] * len(prompts)
        return prefill, self._pipeline.read(prompts, prefill)

    def _stream(self, request: Request, intervene: bool) -> Generator[str | Trace, None, Reply]:
        prefill, (trace,) = self._observe([request], intervene)
        if trace.fired:
            yield trace
        draft = Draft(request, self._pipeline.prompter)
        for _ in decode(prefill, [draft], self._pipeline.edit([trace.answer])):
            if piece := draft.take_text():
                yield piece
        return _reply(draft, trace)


def _reply(draft: Draft, trace: Trace) -> Reply:
    return Reply(draft.text, trace, cut_off=not draft.stopped)


def _drain(
    events: Generator[str | Trace, None, Reply], on_text: Callable[[str], None] | None
) -> Reply:
    while True:
        try:
            event = next(events)
        except StopIteration as end:
            return end.value
        if on_text and isinstance(event, str):
            on_text(event)


def _is_list_of_prompts(prompt: Any) -> bool:
    return isinstance(prompt, list | tuple) and not (prompt and isinstance(prompt[0], Mapping))


def _require_count(name: str, value: Any) -> None:
    if not (isinstance(value, Integral) and int(value) > 0):
        raise UserError(f"{name} must be a whole number above 0, not {value!r}.")


def _for_each(settings: Mapping[str, Any], count: int) -> list[dict[str, Any]]:
    """Split the settings into a dict for each prompt."""
    each: list[dict[str, Any]] = [{} for _ in range(count)]
    for name, value in settings.items():
        is_list = isinstance(value, list | tuple)
        if not is_list or (name == "stop" and all(isinstance(item, str) for item in value)):
            value = [value] * count
        if len(value) != count:
            raise UserError(f"{name} has {len(value)} values, and there are {count} prompts.")
        for own, item in zip(each, value, strict=True):
            own[name] = item
    return each
