"""`python -m vsa_jax ask`: replies go to stdout, and where each came from to stderr."""

import io
import json
import sys
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import tyro

from vsa_jax.console import log
from vsa_jax.errors import UserError, require_positive
from vsa_jax.options import ModelOptions
from vsa_jax.problems.rows import decode_text
from vsa_jax.problems.rules import call_text
from vsa_jax.problems.tables import read_questions
from vsa_jax.storage.run import DEFAULT_VARIANT, PRETRAINED, Run

if TYPE_CHECKING:
    from vsa_jax.lm import Messages, NeurosymbolicLM, Reply


@dataclass(frozen=True)
class Options(ModelOptions):
    """Answer a question, exactly where a rule applies. With no question, start a chat."""

    question: tyro.conf.Positional[str | None] = None
    file: Path | None = None
    """A text file with one question a line, or a table with a `question` column."""
    run: str = PRETRAINED
    """A run folder, or `pretrained` for the packaged block."""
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
    """The similarity that opens the gate. Default: the recipe's."""
    max_new_tokens: int = 256
    batch_size: int = 16


def provenance(reply: "Reply") -> str:
    trace = reply.trace
    cut = " Cut off at --max-new-tokens." if reply.cut_off else ""
    if not trace.fired:
        return f"[not computed: the model alone, since {trace.reason}.{cut}]"
    computed = f"{call_text(trace.rule, trace.operands)} = {trace.solution}"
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
        limit, intervene = options.max_new_tokens, not options.no_intervene
        if options.exact_only:
            replies = self._exact_replies(conversations)
        elif len(conversations) == 1 and sys.stdout.isatty() and not options.json:
            reply = self.lm.generate(
                conversations[0],
                max_new_tokens=limit,
                intervene=intervene,
                on_text=lambda text: print(text, end="", flush=True),
            )
            print(flush=True)
            self._explain(reply)
            return [reply.text]
        else:
            replies = self.lm.generate(
                conversations,
                max_new_tokens=limit,
                intervene=intervene,
                batch_size=options.batch_size,
            )
        return [
            self._print(c[-1]["content"], r) for c, r in zip(conversations, replies, strict=True)
        ]

    def _exact_replies(self, conversations: list["Messages"]) -> list["Reply"]:
        """No time is spent on generating a guess that would be withheld."""
        from vsa_jax.lm import Reply

        traces = [self.lm.read(conversation) for conversation in conversations]
        answerable = [c for c, trace in zip(conversations, traces, strict=True) if trace.fired]
        replies = iter(
            self.lm.generate(
                answerable,
                max_new_tokens=self.options.max_new_tokens,
                batch_size=self.options.batch_size,
            )
        )
        return [next(replies) if trace.fired else Reply("", trace, False) for trace in traces]

    def _print(self, question: str, reply: "Reply") -> str | None:
        text = None if self.options.exact_only and not reply.exact else reply.text
        self.withheld += text is None
        if self.options.json:
            record = {"question": question, "text": text, **asdict(reply.trace)}
            print(json.dumps(record | {"exact": reply.exact, "cut_off": reply.cut_off}), flush=True)
        elif text is not None or self.options.file:
            print(text or "", flush=True)
        self._explain(reply)
        return text

    def _explain(self, reply: "Reply") -> None:
        trace = reply.trace
        withheld = self.options.exact_only and not trace.fired
        log(f"[not computed, so no reply: {trace.reason}.]" if withheld else provenance(reply))
        if self.options.trace and trace.rule:
            log(f"  read {call_text(trace.rule, trace.operands)}; {trace.reason}")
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
    run = Run(options.run)
    if options.exact_only and not run.recipe.reads_turn:
        raise UserError("--exact-only needs a `chat` block: a `paper` one misreads too often.")
    log(f"Model {run.settings.model.name}, block {run.name} ({run.settings.data.recipe} recipe).")

    # After the checks: JAX takes seconds to import.
    from vsa_jax.backend import start_jax
    from vsa_jax.cluster import is_leader
    from vsa_jax.lm import NeurosymbolicLM

    start_jax(options)
    lm = NeurosymbolicLM.load(
        options.run,
        variant=options.name,
        threshold=options.threshold,
        device=options.device,
        dtype=options.dtype,
        model=options.model,
        trust_rules=options.trust_rules,
        mesh=options.mesh,
    )
    session = Session(lm, options)
    with redirect_stdout(sys.stdout if is_leader() else io.StringIO()):
        if questions:
            session.answer_all(questions)
        else:
            session.chat()
    if session.withheld:
        raise UserError(f"--exact-only: no exact answer to {session.withheld} of the questions.")
