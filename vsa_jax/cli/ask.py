"""`python -m vsa_jax ask`: replies go to stdout, and where each came from to stderr."""

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from vsa_jax.cli.display import highlighted, print_stream, provenance
from vsa_jax.cli.thinking import ThinkingOptions
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.files import locate_model
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import choose_backend, reopen_files, uses_gguf
from vsa_jax.opening import caveat_of
from vsa_jax.runtime.console import log, printable
from vsa_jax.storage.hub import open_run
from vsa_jax.storage.run import DEFAULT_VARIANT, Run
from vsa_jax.tables.options import FileOptions
from vsa_jax.tables.problems import Questions
from vsa_jax.tables.text_file import CHUNK_BYTES, decode_lines
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import conversation

if TYPE_CHECKING:
    from vsa_jax.lm import Messages, NeurosymbolicLM, Reply


@dataclass(frozen=True)
class Options(ThinkingOptions, ModelOptions, FileOptions):
    """Answer a question, exactly where a rule applies. With no question, start a chat."""

    question: tyro.conf.Positional[str | None] = None
    file: Path | None = None
    """A text file with one question a line, or a table with a `question` column."""
    run: str | None = None
    """A run folder, a Hub id or a packaged block. Default: `pretrained`, or the packaged block
    that fits --model."""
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
    no_in_reply: bool = False
    """Answer whole turns alone, and leave the sums inside a longer reply to the model."""
    show_work: bool = False
    """Give a computed reply as the reading and its result: 120 + 20% = 144."""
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
    def opening(self) -> list[dict[str, str]]:
        return [{"role": "system", "content": self.system}] if self.system else []

    @property
    def generation(self) -> dict[str, Any]:
        """The arguments of `generate`."""
        # The processes of a cluster must all choose the same tokens.
        seed = 0 if self.distributed and self.seed is None else self.seed
        names = (
            "max_new_tokens",
            "batch_size",
            "temperature",
            "top_p",
            "top_k",
            "stop",
            "show_work",
        )
        chosen = {name: getattr(self, name) for name in names}
        switches = {"intervene": not self.no_intervene, "in_reply": not self.no_in_reply}
        return chosen | switches | {"seed": seed, "think": self.thinks}


class Session:
    def __init__(self, lm: "NeurosymbolicLM", options: Options) -> None:
        self.lm, self.options = lm, options
        self.opening = options.opening
        self.withheld = 0

    def answer_all(self, questions: Iterable[tuple[int | None, str]]) -> None:
        """Each question comes after its line number, if it is from a file."""
        left = iter(questions)
        while batch := list(islice(left, self.options.batch_size)):
            chats: list[Messages] = [
                [*self.opening, {"role": "user", "content": q}] for _, q in batch
            ]
            self._answer(chats, [line for line, _ in batch])

    def chat(self) -> None:
        history: list[dict[str, str]] = []
        for question in _typed_lines(self.options.encoding):
            turn = {"role": "user", "content": question}
            try:
                (text,) = self._answer([[*self.opening, *history, turn]], [None])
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

    def _answer(self, conversations: list["Messages"], lines: list[int | None]) -> list[str | None]:
        options = self.options
        if options.exact_only:
            replies = self._exact_replies(conversations)
        elif lines == [None] and sys.stdout.isatty() and not options.json:
            settings = {k: v for k, v in options.generation.items() if k != "batch_size"}
            reply = print_stream(self.lm.stream(conversations[0], **settings))
            self._explain(reply)
            return [reply.text]
        else:
            replies = self.lm.generate(conversations, **options.generation)
        answered = zip(conversations, replies, lines, strict=True)
        return [self._print(chat[-1]["content"], reply, line) for chat, reply, line in answered]

    def _exact_replies(self, conversations: list["Messages"]) -> list["Reply"]:
        """Generate only where the gate opens, as any other reply would be withheld."""
        from vsa_jax.lm import Reply

        traces = [self.lm.read(chat, think=self.options.thinks) for chat in conversations]
        answerable = [c for c, trace in zip(conversations, traces, strict=True) if trace.fired]
        replies = iter(self.lm.generate(answerable, **self.options.generation))
        return [next(replies) if trace.fired else Reply("", trace, False) for trace in traces]

    def _print(self, question: str, reply: "Reply", line: int | None) -> str | None:
        text = None if self.options.exact_only and not reply.exact else reply.text
        if text is None:
            self.withheld += 1
        if self.options.json:
            record = {"question": question, "text": text, **reply.trace.to_json()}
            record |= {"exact": reply.exact, "cut_off": reply.cut_off}
            record["traces"] = [trace.to_json() for trace in reply.traces]
            print(json.dumps(record | ({"line": line} if line else {})), flush=True)
        elif line:
            print(printable(text or ""), flush=True)  # one line out for each question in
        elif text is not None:
            print(highlighted(text, reply.traces), flush=True)
        self._explain(reply, line)
        return text

    def _explain(self, reply: "Reply", line: int | None = None) -> None:
        trace = reply.trace
        withheld = self.options.exact_only and not trace.fired
        note = f"[not computed, so no reply: {trace.reason}.]" if withheld else provenance(reply)
        log(printable(f"line {line}: {note}" if line else note))
        if self.options.trace and trace.expression:
            log(printable(f"  read {trace.expression}; {trace.reason}"))
            for rule, similarity in sorted(trace.similarities.items(), key=lambda item: -item[1]):
                log(f"  {rule:<15}{similarity:6.2f}")


def _typed_lines(encoding: str) -> Iterator[str]:
    if not sys.stdin.isatty():
        chunks = iter(partial(sys.stdin.buffer.readline, CHUNK_BYTES), b"")
        yield from filter(None, map(str.strip, decode_lines(chunks, "Standard input", encoding)))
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
    if uses_gguf(options):
        return
    backend = choose_backend(locate_model(run.settings.model, options.model), options.backend)
    if backend == "jax" and "transformers" not in sys.modules:
        os.environ.setdefault("USE_TORCH", "0")


def _require_room(questions: Questions, run: Run, options: Options) -> None:
    """Refuse a question that the model cannot take, before any is answered."""
    from vsa_jax.hosts.host import require_room

    files = reopen_files(run, options)
    for line, question in questions:
        messages = conversation([*options.opening, {"role": "user", "content": question}])
        try:
            prompt = files.prompter.prompt(messages, thinking(options.thinks))
            tokens = len(prompt.ids) - 1 + options.max_new_tokens
            if not options.exact_only:  # which declines a long question, and carries on
                require_room(files.max_positions, tokens, "The question")
        except UserError as error:
            raise UserError(f"{questions.file.place(line)}: {error}") from error


def ask(options: Options) -> None:
    require_positive(max_new_tokens=options.max_new_tokens, batch_size=options.batch_size)
    if options.file and options.question is not None:
        raise UserError("Give a question or --file, not both.")
    if options.exact_only and options.no_intervene:
        raise UserError("--exact-only needs the block, which --no-intervene switches off.")
    questions: Iterable[tuple[int | None, str]] = []
    if options.file:
        questions = Questions(options.file, options)
    elif options.question is not None:
        questions = [(None, options.question.strip())]
    if options.distributed and not questions:
        raise UserError(
            "--distributed needs a question or --file: the processes share no keyboard."
        )
    run = open_run(block := choose_run(options.run, options.model))
    if options.exact_only and (caveat := caveat_of(run)):
        raise UserError(f"--exact-only needs a block that can be relied on. {caveat}")
    log(f"Model {run.settings.model.name}, block {run.name} ({run.settings.data.recipe} recipe).")

    # After the checks: JAX takes seconds to import.
    from vsa_jax.generation.sampler import Sampler
    from vsa_jax.lm import NeurosymbolicLM
    from vsa_jax.runtime.cluster import is_leader

    Sampler(options.temperature, options.top_p, options.top_k, options.seed)  # checks them
    skip_torch_if_unused(run, options)
    if isinstance(questions, Questions):
        _require_room(questions, run, options)
    lm = NeurosymbolicLM.load(
        block,
        variant=options.name,
        threshold=options.threshold,
        device=options.device,
        dtype=options.dtype,
        model=options.model,
        trust_rules=options.trust_rules,
        mesh=options.mesh,
        backend=options.backend,
        writer=options.writer,
        audit=not options.no_audit,
        gpu_layers=options.gpu_layers,
        threads=options.threads,
    )
    session = Session(lm, options)
    with redirect_stdout(sys.stdout if is_leader() else io.StringIO()):
        if questions:
            session.answer_all(questions)
        else:
            session.chat()
    if session.withheld:
        raise UserError(f"--exact-only: no exact answer to {session.withheld} of the questions.")
