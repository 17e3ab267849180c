"""The public face: a language model that computes the answers it can."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, overload

from vsa_jax.block.trace import Trace
from vsa_jax.errors import UserError
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft, Request
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.generation.reply import Reply
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.choice import UNNAMED, choose_run
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import open_trained
from vsa_jax.research import HiddenStates, Value, encoding, hidden_states, log_likelihood, patch
from vsa_jax.runtime.hardware import Device, RunningDtype
from vsa_jax.storage.run import DEFAULT_VARIANT
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import Context, conversation
from vsa_jax.text.prompts import Prompt

if TYPE_CHECKING:
    from vsa_jax.algebra.codebook import Codebook
    from vsa_jax.recipes.vectors import Encoding

Messages = Sequence[Mapping[str, Any]]


class Sampling(TypedDict, total=False):
    """How a reply's tokens are chosen. By default the likeliest is taken."""

    temperature: float
    top_p: float
    top_k: int | None
    seed: int | None
    stop: str | Sequence[str] | None


class NeurosymbolicLM:
    """A frozen language model with a trained block. Make one with `load`."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    @classmethod
    def load(
        cls,
        run: str | Path = UNNAMED,
        *,
        variant: str = DEFAULT_VARIANT,
        threshold: float | None = None,
        device: Device = "auto",
        dtype: RunningDtype = "auto",
        model: str | Path | None = None,
        trust_rules: bool = False,
        mesh: str | None = None,
        backend: str = "auto",
        writer: Literal["steer", "decoder"] | None = None,
        audit: bool = True,
        gpu_layers: int | None = None,
        threads: int | None = None,
        show_work: bool = False,
    ) -> "NeurosymbolicLM":
        """Open a run folder, a packaged block or a Hub id. The model is downloaded on first use.

        `model` is the run's model: a folder, a Hub id, or a GGUF as "FILE.gguf", "HUB_ID:QUANT" or
        "ollama:NAME". With no `run`, the packaged block that fits it is taken, or "pretrained".
        `trust_rules` lets a folder from elsewhere run its Python rules. `mesh`, as in "2x4", splits
        batches and weights. By default the `backend` is "llamacpp" for a GGUF, which also takes
        `gpu_layers` and `threads`, "jax" for a LLaMA, and "torch" for any other model.
        `writer="decoder"` has a `reason` block write whole turns with its trained decoder, where it
        would steer. With `audit=False`, no check of the text vetoes what was read.
        `show_work` is the default of `generate` and `stream`.
        """
        options = ModelOptions(
            model=str(model) if model else None,
            trust_rules=trust_rules,
            dtype=dtype,
            device=device,
            mesh=mesh,
            backend=backend,
            writer=writer,
            no_audit=not audit,
            gpu_layers=gpu_layers,
            threads=threads,
        )
        run = choose_run(run, options.model)
        pipeline = Pipeline.load(open_trained(run, variant), variant, threshold, options)
        return cls(replace(pipeline, show_work=show_work))

    @overload
    def generate(  # type: ignore[overload-overlap]  # a str is also a sequence of str
        self,
        prompt: str | Messages,
        *,
        max_new_tokens: int = ...,
        intervene: bool = ...,
        in_reply: bool = ...,
        think: bool | None = ...,
        show_work: bool | None = ...,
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
        intervene: bool | Sequence[bool] = ...,
        in_reply: bool | Sequence[bool] = ...,
        think: bool | Sequence[bool | None] | None = ...,
        show_work: bool | Sequence[bool] | None = ...,
        batch_size: int = ...,
        **sampling: Any,
    ) -> list[Reply]: ...

    def generate(
        self,
        prompt: str | Messages | Sequence[str | Messages],
        *,
        max_new_tokens: int | Sequence[int] = 256,
        intervene: bool | Sequence[bool] = True,
        in_reply: bool | Sequence[bool] = True,
        think: bool | Sequence[bool | None] | None = None,
        show_work: bool | Sequence[bool] | None = None,
        batch_size: int = 16,
        on_text: Callable[[str], None] | None = None,
        **sampling: Any,
    ) -> Reply | list[Reply]:
        """Reply to a question or to chat messages, or to each in a list of those.

        `sampling` is any of `temperature`, `top_p`, `top_k`, `seed` and `stop`. For a list of
        prompts, any option but `batch_size` may be a list with a value for each prompt;
        for `stop` that is a list of lists, as a list of strings applies to all.
        `on_text` is given each new piece of a single reply as it is written.
        With `in_reply=False` the block answers whole turns alone, and leaves longer replies be.
        `think` switches a model's thinking on or off. By default its chat template decides.
        With `show_work`, a computed reply is the reading and its result: "120 + 20% = 144".
        """
        _require_count("batch_size", batch_size)
        settings = dict(sampling, max_new_tokens=max_new_tokens, think=think)
        settings |= {"intervene": intervene, "in_reply": in_reply, "show_work": show_work}
        if not _is_list_of_prompts(prompt):
            return _drain(self._stream(self._job(prompt, **settings)), on_text)
        if on_text:
            raise UserError("on_text streams one reply. Pass one question, not a list.")
        pairs = zip(prompt, _for_each(settings, len(prompt)), strict=True)
        jobs = [self._job(item, **own) for item, own in pairs]
        deque(Engine(self._pipeline, batch_size).run(jobs), maxlen=0)
        return [job.reply for job in jobs]

    def stream(
        self,
        prompt: str | Messages,
        *,
        max_new_tokens: int = 256,
        intervene: bool = True,
        in_reply: bool = True,
        think: bool | None = None,
        show_work: bool | None = None,
        **sampling: Unpack[Sampling],
    ) -> Generator[str | Trace, None, Reply]:
        """Yield one reply's pieces of text, and a `Trace` before each number that is computed."""
        if _is_list_of_prompts(prompt):
            raise UserError("stream writes one reply. Pass one question, not a list.")
        settings = dict(sampling, max_new_tokens=max_new_tokens, think=think)
        return self._stream(self._job(prompt, intervene, in_reply, show_work, **settings))

    def read(self, prompt: str | Messages, *, think: bool | None = None) -> Trace:
        """What the block would do with a question, without generating a reply."""
        views = self._pipeline.inspect([self._prompt(prompt, think)])
        return self._pipeline.block.observe(views)[0]

    @property
    def codebook(self) -> "Codebook":
        """The block's rules, and the symbols that it writes answers in."""
        return self._pipeline.block.reader.codebook

    @property
    def read_layer(self) -> int:
        return self._pipeline.block.reader.layer

    def hidden_states(
        self, prompt: str | Messages, layers: Iterable[int] | None = None
    ) -> HiddenStates:
        """The base model's states at each token of the prompt, by layer. By default, all."""
        return hidden_states(self._pipeline, self._prompt(prompt), layers)

    def encode(self, prompt: str | Messages) -> "Encoding":
        """The vector that the block reads from the last turn, and its parts by unbinding."""
        return encoding(self._pipeline, self._prompt(prompt))

    def patch(
        self,
        prompt: str | Messages,
        value: Value,
        *,
        max_new_tokens: int = 256,
        **sampling: Unpack[Sampling],
    ) -> Reply:
        """Have the block write this value where the prompt ends, whatever it would have read.

        To write in mid-reply, end the messages with the assistant's reply so far.
        """
        request = self._request(conversation(prompt), max_new_tokens, **sampling)
        return patch(self._pipeline, request, value)

    def log_likelihood(
        self,
        prompt: str | Messages,
        answer: Value,
        *,
        intervene: bool = True,
        in_reply: bool = True,
        end: bool = True,
    ) -> float:
        """The natural log of the chance of this reply, and with `end`, of the turn ending there."""
        return log_likelihood(
            self._pipeline, self._prompt(prompt), answer, end, intervene, in_reply
        )

    def _prompt(self, prompt: str | Messages, think: bool | None = None) -> Prompt:
        return self._pipeline.prompter.prompt(conversation(prompt), thinking(think))

    def _request(
        self,
        messages: Context,
        max_new_tokens: Any,
        stop: Any = None,
        think: Any = None,
        **sampler: Any,
    ) -> Request:
        _require_count("max_new_tokens", max_new_tokens)
        stop = [stop] if isinstance(stop, str) else stop or []
        if not (isinstance(stop, list | tuple) and all(s and isinstance(s, str) for s in stop)):
            raise UserError("stop must be a string, or a list of strings, and none may be empty.")
        prompt = self._pipeline.prompter.prompt(messages, thinking(think))
        self._pipeline.require_room(prompt, messages[-1].content, max_new_tokens)
        return self._pipeline.request(prompt, max_new_tokens, Sampler(**sampler), stop)

    def _job(
        self, prompt: Any, intervene: Any, in_reply: Any, show_work: Any = None, **settings: Any
    ) -> Job:
        request = self._request(conversation(prompt), **settings)
        draft = Draft(request, self._pipeline.prompter)
        return Job(draft, intervene, in_reply, show_work=show_work)

    def _stream(self, job: Job) -> Generator[str | Trace, None, Reply]:
        engine = Engine(self._pipeline, 1)
        engine.waiting.append(job)
        while not job.draft.done:
            engine.step()
            yield from job.take_events()
        return job.reply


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
