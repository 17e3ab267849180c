"""Runs each method on the questions. All but the LoRAs take the path that users' requests do."""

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
from vsa_jax.block.trace import Trace
from vsa_jax.errors import UserError
from vsa_jax.generation.engine import Engine, Job
from vsa_jax.generation.loop import Draft
from vsa_jax.generation.pipeline import Pipeline, plan
from vsa_jax.hosts.host import require_edits, takes_edits
from vsa_jax.opening import uses_decoder
from vsa_jax.recipes.decoder import Writer
from vsa_jax.recipes.stored import load_writer
from vsa_jax.runtime.arrays import as_numpy
from vsa_jax.runtime.console import track
from vsa_jax.runtime.hardware import release_freed_memory
from vsa_jax.storage.files import digest, read_record
from vsa_jax.storage.run import DEFAULT_VARIANT, RECORD, Run
from vsa_jax.tables.examples import Example
from vsa_jax.text.prompts import Prompt

Part = Writer | Lora | None
"""What a method has trained for it. A block that steers needs nothing."""
ByMethod = dict[str, list[Outcome]]
WRITING = ("ns", "oracle")


@dataclass(frozen=True)
class Method:
    kind: str
    variant: str = DEFAULT_VARIANT

    def checkpoint(self, run: Run) -> Path | None:
        if self.kind == "lora":
            return run.trained_lora(self.variant)
        if self.kind not in WRITING:
            return None
        needed = uses_decoder(run, self.variant, None) or run.decoder(self.variant).exists()
        return run.trained_decoder(self.variant) if needed else None

    def load(self, run: Run, writer: str | None) -> Part:
        if self.kind == "lora":
            return load_lora(run, self.variant)
        decodes = self.kind in WRITING and uses_decoder(run, self.variant, writer)
        return load_writer(run, self.variant) if decodes else None


def parse_methods(text: str) -> dict[str, Method]:
    methods = {}
    for name in map(str.strip, text.split(",")):
        if not re.fullmatch(r"standard|cot|calculator|tools|(ns|oracle|lora)(:.+)?", name):
            raise UserError(
                f"--methods: {name!r} is not standard, ns, oracle, cot, lora, calculator, tools, "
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
        for method in (name for name, part in parts.items() if part):
            require_edits(self.pipeline.host, f"The method {method}")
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

    def probe(self, name: str, examples: Sequence[Example], writer: Writer | None) -> list[Outcome]:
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
        # Under steering a loss is 0 or infinite, which the score tells already.
        with_loss = [m for m, part in parts.items() if part or not m.startswith(WRITING)]
        with_loss = with_loss if takes_edits(base.host) else []
        shared: Any = base.prefill(prompts) if with_loss else None
        views = base.views(prompts, shared) if shared else base.inspect(prompts)
        traces, candidates = base.block.observe(views), self._eager.observe(views)
        layers = [n for part in parts.values() for n in _edited_layers(part)]
        shared_forced = cache(lambda: shared.force(answers, min(layers, default=0)))

        outcomes = {}
        for method, part in parts.items():
            own, prefill, read = self._with(part), shared, traces
            due: list[str | None] = [None] * len(batch)
            with watch.timing("replies"):
                if isinstance(part, Lora):
                    host = part.adapt(base.host) if part.adapters else base.host
                    prefill = host.prefill([prompt.ids for prompt in prompts])
                    requests = [base.request(prompt, self.max_new_tokens) for prompt in prompts]
                    drafts = base.reply(prefill, requests, part.edit())
                else:
                    jobs = self._run(own, method, batch)
                    drafts, due = [job.draft for job in jobs], [job.trace.answer for job in jobs]
                    read = [job.trace for job in jobs] if method.startswith("ns") else traces
            losses: Sequence[float | None] = [None] * len(batch)
            if method in with_loss:
                edit = part.edit() if isinstance(part, Lora) else own.edit(due) if part else {}
                forced = shared_forced() if prefill is shared else prefill.force(answers)
                losses = as_numpy(forced.judge(edit)[0]).tolist()
            outcomes[method] = [
                Outcome(
                    batch[n],
                    read[n],
                    fired=due[n] is not None,
                    reply=draft.text,
                    cut_off=not draft.stopped,
                    loss=losses[n],
                    first_token_right=draft.ids[0] == answers[n][0],
                    tokens=len(draft.ids),
                    seconds=watch["replies"] / len(batch),
                    candidate=candidates[n].answer,
                )
                for n, draft in enumerate(drafts)
            ]
        return outcomes

    @property
    def _eager(self) -> TrainedBlock:
        """The block with its gate at the lowest threshold of the curve."""
        return replace(self.pipeline.block, threshold=min(CURVE_THRESHOLDS))

    def _with(self, part: Part) -> Pipeline:
        """A new pipeline, which has kept no prefill that would flatter a method's time."""
        writer = part if isinstance(part, Writer) else None
        return replace(self.pipeline, block=replace(self.pipeline.block, writer=writer))

    def _run(self, pipeline: Pipeline, method: str, batch: Sequence[Example]) -> list[Job]:
        jobs = []
        for example, prompt in zip(batch, self._prompts(batch), strict=True):
            draft = Draft(pipeline.request(prompt, self.max_new_tokens), pipeline.prompter)
            given = self._truth(example) if method.startswith("oracle") else None
            jobs.append(Job(draft, intervene=method.startswith("ns") or bool(given), given=given))
        list(Engine(pipeline, self.batch_size).run(jobs))
        return jobs

    def _truth(self, example: Example) -> Trace | None:
        known = not example.problem or example.rule in self.pipeline.block.reader.rule_names
        return Trace(True, "oracle", written=str(example.solution)) if known else None

    def _inspect(self, batch: list[Example]) -> ByMethod:
        views = self.pipeline.inspect(self._prompts(batch))
        found = zip(
            batch, self.pipeline.block.observe(views), self._eager.observe(views), strict=True
        )
        return {"gate": [Outcome(e, t, t.fired, None, candidate=c.answer) for e, t, c in found]}

    def _answer_fires(
        self, writer: Writer | None, read: Mapping[Example, Outcome], batch: list[Example]
    ) -> ByMethod:
        pairs = zip(batch, self._run(self._with(writer), "ns", batch), strict=True)
        return {"gate": [replace(read[example], reply=job.draft.text) for example, job in pairs]}


def _edited_layers(part: Part) -> list[int]:
    if isinstance(part, Writer):
        return list(part.decoders)
    return list(part.edit()) if part else []
