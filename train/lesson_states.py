"""The model's states for the lessons of a pointing reader. Each shard's are kept in a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float

from vsa_jax.block.states import rms_normalise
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


@dataclass(frozen=True)
class LessonStates:
    host: Host
    prompter: Prompter
    layer: int
    folder: Path

    def of_course(self, course: Sequence[Sequence[Lesson]]) -> Iterator[Seen]:
        # The other hosts keep a state between calls.
        threads = SHARDS_AT_ONCE if isinstance(self.host, FlaxHost) else 1
        shards = [*filter(None, course)]
        for seen in track(map_ahead(self.of, shards, threads), "Running the lessons", len(shards)):
            yield from seen

    def of(self, lessons: Sequence[Lesson]) -> list[Seen]:
        prompts = [self.prompter.prompt(lesson.messages) for lesson in lessons]
        ids = [prompt.ids[: prompt.turns[-1].stop] for prompt in prompts]
        path = self.folder / f"{digest([self.layer, ids])}.npz"
        if not path.exists():
            save_progress(path, {"states": self._extracted(prompts, ids)})
        ends = np.cumsum([prompt.turns[-1].stop - prompt.turn_start for prompt in prompts])
        windows = np.split(load_progress(path)["states"], ends[:-1])
        return [
            Seen(lesson, states, np.array(prompt.turn_offsets[: len(states)]))
            for lesson, prompt, states in zip(lessons, prompts, windows, strict=True)
        ]

    def _extracted(
        self, prompts: Sequence[Prompt], ids: Sequence[Tokens]
    ) -> Float[np.ndarray, "token width"]:
        """Once its size is taken out, a state fits float16."""
        windows, prefill = {}, None
        for rows in plan_batches(ids, ROWS_AT_ONCE, SLOTS_AT_ONCE):
            prefill = self.host.prefill([ids[n] for n in rows], [self.layer], self.layer, prefill)
            for index, row in enumerate(rows):
                states = prefill.states(self.layer, index)[prompts[row].turn_start :]
                windows[row] = np.asarray(rms_normalise(states), np.float16)
        return np.concatenate([windows[row] for row in range(len(ids))])
