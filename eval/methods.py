"""Runs each method on the questions. Those that leave the prompt's states alone share them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from eval import chain_of_thought
from eval.figures import CURVE_THRESHOLDS
from eval.journal import Journal
from eval.outcome import Outcome, Stopwatch
from train.adapters import Lora, load_lora
from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.states import Edit
from vsa_jax.block.trace import Trace
from vsa_jax.errors import UserError
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.hosts.host import Prefill
from vsa_jax.recipes.decoder import Writer
from vsa_jax.recipes.stored import load_writer
from vsa_jax.runtime.console import track
from vsa_jax.runtime.hardware import release_freed_memory
from vsa_jax.runtime.mesh import to_host
from vsa_jax.storage.files import digest, read_record
from vsa_jax.storage.run import DEFAULT_VARIANT, RECORD, Run
from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import Prompt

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
        if not re.fullmatch(r"standard|cot|calculator|(ns|oracle|lora)(:.+)?", name):
            raise UserError(
                f"--methods: {name!r} is not standard, ns, oracle, cot, lora, calculator, "
                "ns:VARIANT or lora:VARIANT."
            )
        methods[name] = Method(*name.split(":", 1))
    return methods


def trained_digest(run: Run, methods: Iterable[Method]) -> str:
    """A hash of the records of all that these methods use, which retraining changes."""
    checkpoints = [run.require(run.encoder, "train.encoder"), *(m.checkpoint(run) for m in methods)]
    checkpoints.append(run.watcher if run.watcher.exists() else None)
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
        answer = partial(self._answer_fires, writer, {o.example: o for o in read})
        answered = iter(self._each_batch(f"Answering its fires on {name}", fired, answer)["gate"])
        return [next(answered) if outcome.fired else outcome for outcome in read]

    def _require_room(self, examples: Sequence[Example], max_new_tokens: int) -> None:
        for example, prompt in zip(examples, self._prompts(examples), strict=True):
            self.pipeline.require_room(prompt, example.question, max_new_tokens)

    def _prompts(self, examples: Sequence[Example]) -> list[Prompt]:
        return [self.pipeline.prompter.prompt(example.messages) for example in examples]

    def _each_batch(
        self, task: str, examples: Sequence[Example], work: Callable[[list[Example]], ByMethod]
    ) -> ByMethod:
        def recorded(batch: list[Example]) -> dict[str, list[dict[str, Any]]]:
            return {name: [o.to_json() for o in group] for name, group in work(batch).items()}

        batches = plan(self._prompts(examples), self.batch_size)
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
        base, prompts, watch = self.pipeline, self._prompts(batch), Stopwatch()
        solutions = [example.solution for example in batch]
        answers = [base.prompter.answer(s).ids[:-1] for s in solutions if s is not None]
        with watch.timing("prefill"):
            shared = base.prefill(prompts)
            shared.wait()
        with watch.timing("read"):
            traces = base.read(prompts, shared)
        candidates = self._eager.observe(base.views(prompts, shared))
        layers = [n for part in parts.values() for n in _edited_layers(part)]
        # Made when first needed, which is outside every timing.
        shared_forced = cache(partial(shared.force, answers, min(layers, default=0)))

        outcomes = {}
        for method, part in parts.items():
            due = [self._solution(method, *pair) for pair in zip(batch, traces, strict=True)]
            prefill, edit = shared, self._edit(part, due)
            with watch.timing("own"):
                if isinstance(part, Lora) and part.adapters:
                    prefill = part.adapt(base.host).prefill([prompt.ids for prompt in prompts])
                drafts = self._reply(prompts, prefill, edit)
            seconds = watch["own"] + (watch["read"] if method.startswith("ns") else 0)
            seconds += watch["prefill"] if prefill is shared else 0
            forced = shared_forced() if prefill is shared else prefill.force(answers)
            losses = to_host(forced.judge(edit)[0])
            outcomes[method] = [
                Outcome(
                    batch[n],
                    traces[n],
                    fired=due[n] is not None,
                    reply=draft.text,
                    cut_off=not draft.stopped,
                    loss=float(losses[n]),
                    first_token_right=draft.ids[0] == answers[n][0],
                    tokens=len(draft.ids),
                    seconds=seconds / len(batch),
                    candidate=candidates[n].answer,
                )
                for n, draft in enumerate(drafts)
            ]
        return outcomes

    @property
    def _eager(self) -> TrainedBlock:
        """The block with its gate at the lowest threshold of the curve."""
        return replace(self.pipeline.block, threshold=min(CURVE_THRESHOLDS))

    def _edit(self, part: Part, due: Sequence[int | str | None]) -> Edit:
        if isinstance(part, Writer):
            return replace(self.pipeline, block=replace(self.pipeline.block, writer=part)).edit(due)
        return part.edit() if part else {}

    def _reply(self, prompts: Sequence[Prompt], prefill: Prefill, edit: Edit) -> list[Draft]:
        requests = [self.pipeline.request(prompt, self.max_new_tokens) for prompt in prompts]
        return self.pipeline.reply(prefill, requests, edit)

    def _inspect(self, batch: list[Example]) -> ByMethod:
        views = self.pipeline.inspect(self._prompts(batch))
        found = zip(
            batch, self.pipeline.block.observe(views), self._eager.observe(views), strict=True
        )
        return {"gate": [Outcome(e, t, t.fired, None, candidate=c.answer) for e, t, c in found]}

    def _answer_fires(
        self, writer: Writer, read: Mapping[Example, Outcome], batch: list[Example]
    ) -> ByMethod:
        prompts, edit = (
            self._prompts(batch),
            self._edit(writer, [read[e].trace.answer for e in batch]),
        )
        pairs = zip(batch, self._reply(prompts, self.pipeline.prefill(prompts), edit), strict=True)
        return {"gate": [replace(read[example], reply=draft.text) for example, draft in pairs]}

    def _solution(self, method: str, example: Example, trace: Trace) -> int | str | None:
        if method.startswith("ns"):
            return trace.answer
        known = not example.problem or example.rule in self.pipeline.block.reader.codebook.rules
        return example.solution if method.startswith("oracle") and known else None


def _edited_layers(part: Part) -> list[int]:
    if isinstance(part, Writer):
        return list(part.decoders)
    return list(part.edit()) if part else []
