"""Runs each method on the questions. Those that leave the prompt's states alone share them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import jax

from eval import chain_of_thought
from eval.journal import Journal
from eval.outcome import Outcome, Stopwatch
from vsa_jax.block.gate import Trace
from vsa_jax.block.stored import load_writer
from vsa_jax.block.writer import Writer
from vsa_jax.console import track
from vsa_jax.errors import UserError
from vsa_jax.hardware import release_freed_memory
from vsa_jax.llama import Continuation
from vsa_jax.lora import Lora, load_lora
from vsa_jax.mesh import to_host
from vsa_jax.pipeline import Pipeline, plan
from vsa_jax.problems.examples import Example
from vsa_jax.storage.files import digest, read_record
from vsa_jax.storage.run import DEFAULT_VARIANT, RECORD, Run

Part = Writer | Lora | None
ByMethod = dict[str, list[Outcome]]


@dataclass(frozen=True)
class Method:
    kind: str
    variant: str = DEFAULT_VARIANT

    def checkpoint(self, run: Run) -> Path | None:
        if self.kind == "lora":
            return run.trained_lora(self.variant)
        return run.trained_decoder(self.variant) if self.kind in ("ns", "oracle") else None

    def load(self, run: Run) -> Part:
        if self.kind == "lora":
            return load_lora(run, self.variant)
        return load_writer(run, self.variant) if self.checkpoint(run) else None


def parse_methods(text: str) -> dict[str, Method]:
    methods = {}
    for name in map(str.strip, text.split(",")):
        if not re.fullmatch(r"standard|cot|(ns|oracle|lora)(:.+)?", name):
            raise UserError(
                f"--methods: {name!r} is not standard, ns, oracle, cot, lora, ns:VARIANT "
                "or lora:VARIANT."
            )
        methods[name] = Method(*name.split(":", 1))
    return methods


def trained_digest(run: Run, methods: Iterable[Method]) -> str:
    """It changes when anything that these methods use is trained again."""
    checkpoints = [run.require(run.encoder, "train.encoder"), *(m.checkpoint(run) for m in methods)]
    return digest([read_record(path / RECORD) for path in checkpoints if path])


@dataclass(frozen=True)
class Runner:
    pipeline: Pipeline
    journal: Journal
    batch_size: int
    max_new_tokens: int

    def solve(self, examples: Sequence[Example], parts: Mapping[str, Part]) -> ByMethod:
        """By method, an outcome for each problem."""
        self._require_room(examples, self.max_new_tokens)
        return self._each_batch("Answering", examples, partial(self._solve, parts))

    def reason(self, examples: Sequence[Example], max_new_tokens: int) -> ByMethod:
        asked = [*map(chain_of_thought.asked_to_reason, examples)]
        self._require_room(asked, max_new_tokens)
        return self._each_batch(
            "Reasoning",
            asked,
            lambda batch: {"cot": chain_of_thought.reason(self.pipeline, batch, max_new_tokens)},
        )

    def probe(self, name: str, examples: Sequence[Example], writer: Writer) -> list[Outcome]:
        """Read each near miss, and generate a reply only where the gate opens."""
        read = self._each_batch(f"Testing the gate on {name}", examples, self._inspect)["gate"]
        fired = [outcome.example for outcome in read if outcome.fired]
        traces = {outcome.example: outcome.trace for outcome in read}
        answer = partial(self._answer_fires, writer, traces)
        answered = iter(self._each_batch(f"Answering its fires on {name}", fired, answer)["gate"])
        return [next(answered) if outcome.fired else outcome for outcome in read]

    def _require_room(self, examples: Sequence[Example], max_new_tokens: int) -> None:
        pipeline = self.pipeline
        prompts = [pipeline.prompter.prompt(example.messages) for example in examples]
        pipeline.require_room(prompts, [example.question for example in examples], max_new_tokens)

    def _each_batch(
        self, task: str, examples: Sequence[Example], work: Callable[[list[Example]], ByMethod]
    ) -> ByMethod:
        def recorded(batch: list[Example]) -> dict[str, list[dict[str, Any]]]:
            return {name: [o.to_json() for o in group] for name, group in work(batch).items()}

        prompts = [self.pipeline.prompter.prompt(example.messages) for example in examples]
        batches = plan(prompts, self.batch_size)
        found: dict[str, dict[int, Outcome]] = defaultdict(dict)
        for index, rows in enumerate(track(batches, task, len(batches))):
            release_freed_memory()
            batch = [examples[row] for row in rows]
            for name, group in self.journal.once(
                f"{task} {index}", partial(recorded, batch)
            ).items():
                found[name].update(zip(rows, map(Outcome.from_json, batch, group), strict=True))
        ordered = {name: [by_row[n] for n in sorted(by_row)] for name, by_row in found.items()}
        return defaultdict(list, ordered)

    def _solve(self, parts: Mapping[str, Part], batch: list[Example]) -> ByMethod:
        base, prompter, watch = self.pipeline, self.pipeline.prompter, Stopwatch()
        prompts = [prompter.prompt(example.messages) for example in batch]
        answers = [prompter.answer(e.solution).ids[:-1] for e in batch if e.solution is not None]
        with watch.timing("prefill"):
            shared = base.prefill(prompts)
            jax.block_until_ready(shared.cache)
        with watch.timing("read"):
            traces = base.read(prompts, shared)
        layers = [n for part in parts.values() for n in _edited_layers(part)]
        shared_forced = Continuation.create(base.llama, shared, answers, min(layers, default=0))
        jax.block_until_ready(shared_forced.states)

        outcomes = {}
        for method, part in parts.items():
            solutions = [self._solution(method, *pair) for pair in zip(batch, traces, strict=True)]
            pipeline, prefilled, forced = base, shared, shared_forced
            edit = base.edit(part, solutions) if isinstance(part, Writer) else {}
            with watch.timing("own"):
                if isinstance(part, Lora):
                    pipeline, edit = replace(base, llama=part.adapt(base.llama)), part.edit()
                    prefilled = pipeline.prefill(prompts) if part.adapters else shared
                replies = pipeline.reply(prefilled, edit, self.max_new_tokens)
            seconds = watch["own"] + watch["read"] * method.startswith("ns")
            if prefilled is shared:
                seconds += watch["prefill"]
            else:
                forced = Continuation.create(pipeline.llama, prefilled, answers)
            losses = to_host(forced.judge(pipeline.llama, edit)[0])
            outcomes[method] = [
                Outcome(
                    batch[n],
                    traces[n],
                    fired=solutions[n] is not None,
                    reply=prompter.text(ids),
                    cut_off=ids[-1] not in prompter.stop_ids,
                    loss=float(losses[n]),
                    first_token_right=ids[0] == answers[n][0],
                    tokens=len(ids),
                    seconds=seconds / len(batch),
                )
                for n, ids in enumerate(replies)
            ]
        return outcomes

    def _inspect(self, batch: list[Example]) -> ByMethod:
        prompts = [self.pipeline.prompter.prompt(example.messages) for example in batch]
        pairs = zip(batch, self.pipeline.inspect(prompts), strict=True)
        return {"gate": [Outcome(example, trace, trace.fired, None) for example, trace in pairs]}

    def _answer_fires(
        self, writer: Writer, traces: Mapping[Example, Trace], batch: list[Example]
    ) -> ByMethod:
        pipeline, prompter = self.pipeline, self.pipeline.prompter
        edit = pipeline.edit(writer, [traces[example].solution for example in batch])
        prefilled = pipeline.prefill([prompter.prompt(example.messages) for example in batch])
        pairs = zip(batch, pipeline.reply(prefilled, edit, self.max_new_tokens), strict=True)
        return {"gate": [Outcome(e, traces[e], True, prompter.text(ids)) for e, ids in pairs]}

    def _solution(self, method: str, example: Example, trace: Trace) -> int | None:
        if method.startswith("ns"):
            return trace.solution
        known = not example.problem or example.rule in self.pipeline.reader.codebook.rules
        return example.solution if method.startswith("oracle") and known else None


def _edited_layers(part: Part) -> list[int]:
    if isinstance(part, Writer):
        return list(part.decoders)
    return list(part.edit()) if part else []
