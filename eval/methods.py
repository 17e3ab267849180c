"""Runs each method on the questions. All of them share one prefill of each batch."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import optax

from vsa_jax.block.gate import Trace
from vsa_jax.block.writer import Writer
from vsa_jax.console import track
from vsa_jax.errors import UserError
from vsa_jax.llama import Continuation
from vsa_jax.pipeline import Pipeline, plan
from vsa_jax.problems.examples import Example
from vsa_jax.storage.run import DEFAULT_VARIANT


@dataclass(frozen=True)
class Outcome:
    example: Example
    trace: Trace
    """What the encoder read, whatever the method."""
    fired: bool
    reply: str | None
    """None for a near miss that the gate left alone, which is not generated."""
    cut_off: bool = False
    loss: float | None = None
    first_token_right: bool = False


def parse_methods(text: str) -> dict[str, str | None]:
    """Each method, with the decoder variant that it needs."""
    methods = {}
    for method in map(str.strip, text.split(",")):
        match = re.fullmatch(r"standard|(ns|oracle)(?::(.+))?", method)
        if not match:
            raise UserError(f"--methods: {method!r} is not standard, ns, oracle or ns:VARIANT.")
        methods[method] = (match[2] or DEFAULT_VARIANT) if match[1] else None
    return methods


@dataclass(frozen=True)
class Runner:
    pipeline: Pipeline
    batch_size: int
    max_new_tokens: int

    def solve(
        self, examples: Sequence[Example], writers: Mapping[str, Writer | None]
    ) -> dict[str, list[Outcome]]:
        """By method, an outcome for each problem."""
        pipeline, prompter = self.pipeline, self.pipeline.prompter
        prompts = [prompter.prompt(example.messages) for example in examples]
        outcomes: dict[str, dict[int, Outcome]] = {method: {} for method in writers}
        batches = plan(prompts, self.batch_size)
        for rows in track(batches, "Answering", len(batches)):
            batch, batch_prompts = [examples[row] for row in rows], [prompts[row] for row in rows]
            prefilled = pipeline.prefill(batch_prompts)
            traces = pipeline.read(batch_prompts, prefilled)
            answers = [
                prompter.answer(e.solution).ids[:-1] for e in batch if e.solution is not None
            ]
            first_edit = min((n for w in writers.values() if w for n in w.decoders), default=0)
            forced = Continuation.create(pipeline.llama, prefilled, answers, first_edit)
            for method, writer in writers.items():
                solutions = [
                    self._solution(method, *pair) for pair in zip(batch, traces, strict=True)
                ]
                edit = pipeline.edit(writer, solutions) if writer else {}
                replies = pipeline.reply(prefilled, edit, self.max_new_tokens)
                logits = forced.logits(pipeline.llama, edit)
                losses = optax.softmax_cross_entropy_with_integer_labels(logits, forced.targets)
                totals = np.bincount(forced.rows, np.asarray(losses) * forced.real)
                for n, (row, ids) in enumerate(zip(rows, replies, strict=True)):
                    outcomes[method][row] = Outcome(
                        batch[n],
                        traces[n],
                        fired=solutions[n] is not None,
                        reply=prompter.text(ids),
                        cut_off=ids[-1] not in prompter.stop_ids,
                        loss=float(totals[n]),
                        first_token_right=ids[0] == answers[n][0],
                    )
        return {method: [by_row[n] for n in sorted(by_row)] for method, by_row in outcomes.items()}

    def probe(self, examples: Sequence[Example], writer: Writer) -> list[Outcome]:
        """Read each near miss, and generate a reply only where the gate opens."""
        pipeline, prompter = self.pipeline, self.pipeline.prompter
        prompts = [prompter.prompt(example.messages) for example in examples]
        traces: dict[int, Trace] = {}
        batches = plan(prompts, self.batch_size)
        for rows in track(batches, "Testing the gate", len(batches)):
            read = pipeline.inspect([prompts[row] for row in rows])
            traces.update(zip(rows, read, strict=True))

        fired = [row for row, trace in traces.items() if trace.fired]
        replies: dict[int, str] = {}
        batches = plan([prompts[row] for row in fired], self.batch_size)
        for indices in track(batches, "Answering its fires", len(batches)):
            rows = [fired[index] for index in indices]
            edit = pipeline.edit(writer, [traces[row].solution for row in rows])
            prefilled = pipeline.prefill([prompts[row] for row in rows])
            written = pipeline.reply(prefilled, edit, self.max_new_tokens)
            replies.update(zip(rows, map(prompter.text, written), strict=True))
        return [
            Outcome(example, traces[row], traces[row].fired, replies.get(row))
            for row, example in enumerate(examples)
        ]

    def _solution(self, method: str, example: Example, trace: Trace) -> int | None:
        if method.startswith("ns"):
            return trace.solution
        known = example.problem and example.problem.rule in self.pipeline.reader.codebook.rules
        return example.solution if method.startswith("oracle") and known else None
