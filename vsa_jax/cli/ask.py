"""`python -m vsa_jax ask`: replies go to stdout, and where each came from to stderr."""

import io
import json
import os
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.files import locate_model
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import choose_backend
from vsa_jax.recipes import recipe_of
from vsa_jax.runtime.console import log
from vsa_jax.storage.hub import open_run
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED, Run
from vsa_jax.symbolic.rules import call_text
from vsa_jax.tables.problems import read_questions
from vsa_jax.tables.rows import decode_text

if TYPE_CHECKING:
    from vsa_jax.lm import Messages, NeurosymbolicLM, Reply


@dataclass(frozen=True)
class Options(ModelOptions):
    """Answer a question, exactly where a rule applies. With no question, start a chat."""

    question: tyro.conf.Positional[str | None] = None
    file: Path | None = None
    """A text file with one question a line, or a table with a `question` column."""
    run: str = PRETRAINED
    """A run folder, a Hub id, or a packaged block: `pretrained` or `pretrained-chat`."""
    name: str = DEFAULT_VARIANT
    """The run's decoder variant."""
    system: str | None = None
    """A system prompt."""
    json: bool = False
    """Print one JSON object a line, with the whole trace."""
    trace: bool = False
    """Also show what was read, and each rule's similarity."""
    no_intervene: bool = False
    """Switch the block off."""
    exact_only: bool = False
    """Withhold any reply that was not computed, and exit with status 1."""
    threshold: float | None = None
    """The similarity that opens the gate. Default: the block's own."""
    max_new_tokens: int = 256
    batch_size: int = 16
    temperature: float = 0.0
    """Above 0, tokens are sampled. At 0 the likeliest is taken."""
    top_p: float = 1.0
    """Sample from the likeliest tokens that together have this probability."""
    top_k: int | None = None
    """Sample from so many of the likeliest tokens."""
    seed: int | None = None
    """Makes sampling repeatable."""
    stop: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = ()
    """End the reply before this text. May be given several times."""

    @property
    def generation(self) -> dict[str, Any]:
        """The arguments of `generate`."""
        # The processes of a cluster must all choose the same tokens.
        seed = 0 if self.distributed and self.seed is None else self.seed
        names = ("max_new_tokens", "batch_size", "temperature", "top_p", "top_k", "stop")
        chosen = {name: getattr(self, name) for name in names}
        return chosen | {"seed": seed, "intervene": not self.no_intervene}


def provenance(reply: "Reply") -> str:
    trace = reply.trace
    cut = " Cut off at --max-new-tokens." if reply.cut_off else ""
    if not trace.fired:
        return f"[not computed: the model alone, since {trace.reason}.{cut}]"
    expression = trace.expression or call_text(trace.rule, trace.operands)
    computed = f"{expression} {'≈' if trace.rounded else '='} {trace.answer}"
    if reply.exact:
        return f"[computed: {computed}]"
    return f"[warning: the reply differs from the solution, {computed}.{cut}]"


class Session:
    def __init__(self, lm: "NeurosymbolicLM", options: Options) -> None:
        self.lm, self.options = lm, options
        self.opening = [{"role": "system", "content": options.system}] if options.system else []
        self.withheld = 0

    def answer_all(self, questions: list[str]) -> None:
        size = self.options.batch_size
        for start in range(0, len(questions), size):
            batch = questions[start : start + size]
            self._answer([[*self.opening, {"role": "user", "content": q}] for q in batch])

    def chat(self) -> None:
        history: list[dict[str, str]] = []
        for question in _typed_lines():
            turn = {"role": "user", "content": question}
            try:
                (text,) = self._answer([[*self.opening, *history, turn]])
            except (UserError, KeyboardInterrupt) as error:
                if not sys.stdin.isatty():
                    raise
                if isinstance(error, UserError):
                    log(f"error: {error} The chat starts afresh.")
                    history = []
                print(flush=True)
                continue
            if text is not None:
                history += [turn, {"role": "assistant", "content": text}]

    def _answer(self, conversations: list["Messages"]) -> list[str | None]:
        options = self.options
        if options.exact_only:
            replies = self._exact_replies(conversations)
        elif len(conversations) == 1 and sys.stdout.isatty() and not options.json:
            reply = self.lm.generate(
                conversations[0],
                on_text=lambda text: print(text, end="", flush=True),
                **options.generation,
            )
            print(flush=True)
            self._explain(reply)
            return [reply.text]
        else:
            replies = self.lm.generate(conversations, **options.generation)
        return [
            self._print(c[-1]["content"], r) for c, r in zip(conversations, replies, strict=True)
        ]

    def _exact_replies(self, conversations: list["Messages"]) -> list["Reply"]:
        """Generate only where the gate opens, as any other reply would be withheld."""
        from vsa_jax.lm import Reply

        traces = [self.lm.read(conversation) for conversation in conversations]
        answerable = [c for c, trace in zip(conversations, traces, strict=True) if trace.fired]
        replies = iter(self.lm.generate(answerable, **self.options.generation))
        return [next(replies) if trace.fired else Reply("", trace, False) for trace in traces]

    def _print(self, question: str, reply: "Reply") -> str | None:
        text = None if self.options.exact_only and not reply.exact else reply.text
        if text is None:
            self.withheld += 1
        if self.options.json:
            record = {"question": question, "text": text, **reply.trace.to_json()}
            record |= {"exact": reply.exact, "cut_off": reply.cut_off}
            record["traces"] = [trace.to_json() for trace in reply.traces]
            print(json.dumps(record), flush=True)
        elif text is not None or self.options.file:
            print(text or "", flush=True)
        self._explain(reply)
        return text

    def _explain(self, reply: "Reply") -> None:
        trace = reply.trace
        withheld = self.options.exact_only and not trace.fired
        log(f"[not computed, so no reply: {trace.reason}.]" if withheld else provenance(reply))
        if self.options.trace and trace.expression:
            log(f"  read {trace.expression}; {trace.reason}")
            for rule, similarity in sorted(trace.similarities.items(), key=lambda item: -item[1]):
                log(f"  {rule:<15}{similarity:6.2f}")


def _typed_lines() -> Iterator[str]:
    if not sys.stdin.isatty():
        lines = (decode_text(line, "Standard input").strip() for line in sys.stdin.buffer)
        yield from filter(None, lines)
        return
    with suppress(ImportError):
        import readline  # noqa: F401  (gives input() line editing and history)
    log("Ask away. Ctrl-D ends the chat.")
    with suppress(EOFError):
        while True:
            if not sys.stdout.isatty():
                print("> ", end="", file=sys.stderr, flush=True)
            if line := input("> " if sys.stdout.isatty() else "").strip():
                yield line


def skip_torch_if_unused(run: Run, options: ModelOptions) -> None:
    """transformers 4 would import it, which takes seconds."""
    backend = choose_backend(locate_model(run.settings.model, options.model), options.backend)
    if backend == "jax" and "transformers" not in sys.modules:
        os.environ.setdefault("USE_TORCH", "0")


def ask(options: Options) -> None:
    require_positive(max_new_tokens=options.max_new_tokens, batch_size=options.batch_size)
    if options.file and options.question is not None:
        raise UserError("Give a question or --file, not both.")
    if options.exact_only and options.no_intervene:
        raise UserError("--exact-only needs the block, which --no-intervene switches off.")
    questions = read_questions(options.file) if options.file else []
    if options.question is not None:
        questions = [options.question.strip()]
    if options.distributed and not questions:
        raise UserError(
            "--distributed needs a question or --file: the processes share no keyboard."
        )
    run = open_run(options.run)
    if options.exact_only and (caveat := recipe_of(run).caveat):
        raise UserError(f"--exact-only needs a block that can be relied on. {caveat}")
    log(f"Model {run.settings.model.name}, block {run.name} ({run.settings.data.recipe} recipe).")

    # After the checks: JAX takes seconds to import.
    from vsa_jax.generation.sampler import Sampler
    from vsa_jax.lm import NeurosymbolicLM
    from vsa_jax.runtime.cluster import is_leader
    from vsa_jax.runtime.jax_setup import start_jax

    Sampler(options.temperature, options.top_p, options.top_k, options.seed)  # checks them
    skip_torch_if_unused(run, options)
    start_jax(options.device, options.distributed)
    lm = NeurosymbolicLM.load(
        options.run,
        variant=options.name,
        threshold=options.threshold,
        device=options.device,
        dtype=options.dtype,
        model=options.model,
        trust_rules=options.trust_rules,
        mesh=options.mesh,
        backend=options.backend,
    )
    session = Session(lm, options)
    with redirect_stdout(sys.stdout if is_leader() else io.StringIO()):
        if questions:
            session.answer_all(questions)
        else:
            session.chat()
    if session.withheld:
        raise UserError(f"--exact-only: no exact answer to {session.withheld} of the questions.")
