"""The model's states for the lessons of a pointing reader. Each shard's are kept in a file."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event

import numpy as np
from jaxtyping import Float
from rich.filesize import decimal

from vsa_jax.block.states import rms_normalise
from vsa_jax.errors import UserError
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.host import Host
from vsa_jax.recipes.pointing.lessons import Lesson, Seen
from vsa_jax.runtime.ahead import map_ahead
from vsa_jax.runtime.console import track
from vsa_jax.storage.files import digest
from vsa_jax.storage.progress import load_progress, save_progress
from vsa_jax.text.packing import Tokens, plan_batches
from vsa_jax.text.prompts import Prompt, Prompter

ROWS_AT_ONCE = 64
SLOTS_AT_ONCE = 1000
# One shard's small products leave cores idle.
SHARDS_AT_ONCE = 2
SAMPLE_ONE_IN = 101


@dataclass(frozen=True)
class LessonStates:
    host: Host
    prompter: Prompter
    layer: int
    folder: Path

    def require_space(self, course: Sequence[Sequence[Lesson]]) -> None:
        """The states are held twice: by shard, to resume from, and on the training's shelf."""
        sample = [lesson for shard in course for lesson in shard][::SAMPLE_ONE_IN]
        prompts = [self.prompter.prompt(lesson.messages) for lesson in sample]
        tokens = SAMPLE_ONE_IN * sum(p.turns[-1].stop - p.turn_start for p in prompts)
        size = tokens * self._extracted(prompts[:1], [prompts[0].ids], Event())[0].nbytes
        held = sum(path.stat().st_size for path in self.folder.glob("*.npz"))
        needed, free = size + max(0, size - held), shutil.disk_usage(self.folder).free
        if needed > free:
            raise UserError(
                f"The lessons need about {decimal(needed)} of disk while they train, and "
                f"{decimal(free)} is free. Free some space, or lower --rounds."
            )

    def of_course(self, course: Sequence[Sequence[Lesson]]) -> Iterator[Seen]:
        # The other hosts keep a state between calls, and a mesh takes its programs in one order.
        takes_threads = isinstance(self.host, FlaxHost) and self.host.mesh.size == 1
        shards, abandoned = [*filter(None, course)], Event()
        run = partial(self._of_shard, abandoned)
        work = map_ahead(run, shards, SHARDS_AT_ONCE if takes_threads else 1)
        try:
            for seen in track(work, "Running the lessons", len(shards)):
                yield from seen
        finally:
            abandoned.set()  # or Ctrl-C would wait for whole shards

    def _of_shard(self, abandoned: Event, lessons: Sequence[Lesson]) -> list[Seen]:
        prompts = [self.prompter.prompt(lesson.messages) for lesson in lessons]
        ids = [prompt.ids[: prompt.turns[-1].stop] for prompt in prompts]
        path = self.folder / f"{digest([self.layer, ids])}.npz"
        if not path.exists():
            save_progress(path, {"states": self._extracted(prompts, ids, abandoned)})
        ends = np.cumsum([prompt.turns[-1].stop - prompt.turn_start for prompt in prompts])
        windows = np.split(load_progress(path)["states"], ends[:-1])
        return [
            Seen(lesson, states, np.array(prompt.turn_offsets[: len(states)]))
            for lesson, prompt, states in zip(lessons, prompts, windows, strict=True)
        ]

    def _extracted(
        self, prompts: Sequence[Prompt], ids: Sequence[Tokens], abandoned: Event
    ) -> Float[np.ndarray, "token width"]:
        """Once its size is taken out, a state fits float16."""
        windows, prefill = {}, None
        for rows in plan_batches(ids, ROWS_AT_ONCE, SLOTS_AT_ONCE):
            if abandoned.is_set():
                raise CancelledError
            prefill = self.host.prefill([ids[n] for n in rows], [self.layer], self.layer, prefill)
            for index, row in enumerate(rows):
                states = prefill.states(self.layer, index)[prompts[row].turn_start :]
                windows[row] = np.asarray(rms_normalise(states), np.float16)
        return np.concatenate([windows[row] for row in range(len(ids))])
