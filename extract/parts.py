"""Extraction in parts, which any process may compute, and which end as one cache.

Each part is a file of its own, so a kill loses at most one, and shards never share a file.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Int

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.recipes import RECIPES
from vsa_jax.runtime.console import track
from vsa_jax.storage.cache import SplitWriter, create_cache
from vsa_jax.storage.progress import load_progress
from vsa_jax.storage.settings import RunSettings
from vsa_jax.tables.examples import Example
from vsa_jax.text.packing import Tokens, plan_batches

SLOTS_PER_ROW = 32
BATCHES_PER_PART = 8


@dataclass(frozen=True)
class Split:
    name: str
    examples: Sequence[Example]
    prompts: list[Tokens]
    turn_starts: list[int]
    labels: list[Int[np.ndarray, "_ label"]]
    """Empty unless every token of the turn is cached."""

    @classmethod
    def create(
        cls, name: str, examples: Sequence[Example], files: ModelFiles, settings: RunSettings
    ) -> "Split":
        split, limit = cls(name, examples, [], [], []), files.config.max_position_embeddings
        recipe = RECIPES[settings.data.recipe]
        for example in track(examples, f"Tokenizing {name}", len(examples)):
            prompt = files.prompter.prompt(example.messages)
            if len(prompt.ids) > limit:
                raise UserError(
                    f"The prompt for {example.question[:60]!r} has {len(prompt.ids)} tokens, "
                    f"and the model holds {limit}."
                )
            window = recipe.window(prompt, example)
            split.prompts.append(prompt.ids[: window.stop])
            split.turn_starts.append(window.start)
            if settings.token_layers:
                split.labels.append(recipe.token_labels(example, prompt, files.prompter))
        return split


@dataclass(frozen=True)
class Part:
    split: Split
    path: Path
    batches: list[list[int]]

    @property
    def rows(self) -> list[int]:
        return [row for batch in self.batches for row in batch]

    def states(self, settings: RunSettings) -> int:
        """How many vectors it holds."""
        tokens = sum(len(self.split.labels[row]) for row in self.rows) if self.split.labels else 0
        return len(self.rows) * len(settings.layers) + tokens * len(settings.token_layers)


def plan_parts(splits: Iterable[Split], batch_size: int, folder: Path) -> list[Part]:
    parts = []
    for split in splits:
        batches = plan_batches(split.prompts, batch_size, batch_size * SLOTS_PER_ROW)
        for n, start in enumerate(range(0, len(batches), BATCHES_PER_PART)):
            path = folder / f"{split.name}-{n}.npz"
            parts.append(Part(split, path, batches[start : start + BATCHES_PER_PART]))
    return parts


def join_parts(parts: Sequence[Part], path: Path, settings: RunSettings, dtype: str) -> None:
    first = load_progress(parts[0].path)
    width = first[f"last/{settings.layers[0]}"].shape[1]
    with create_cache(path, settings.model, dtype, first["rope_frequencies"]) as cache:
        writers: dict[str, SplitWriter] = {}
        for part in track(parts, "Joining the parts", len(parts)):
            split = part.split
            if split.name not in writers:
                writers[split.name] = SplitWriter(cache, split.name, split.examples, width)
                if split.labels:
                    writers[split.name].write_token_labels(split.labels)
            _copy(part, load_progress(part.path), writers[split.name], settings)


def _copy(
    part: Part, arrays: Mapping[str, np.ndarray], writer: SplitWriter, settings: RunSettings
) -> None:
    for layer in settings.layers:
        writer.write_last(layer, part.rows, arrays[f"last/{layer}"])
    for layer in settings.token_layers:
        edges = np.cumsum([len(part.split.labels[row]) for row in part.rows])[:-1]
        for row, turn in zip(part.rows, np.split(arrays[f"tokens/{layer}"], edges), strict=True):
            writer.write_turn(layer, row, turn)
