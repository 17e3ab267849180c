"""A model's lowest layers, and their states for a bridge's texts, in a file for each shard."""

import json
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vsa_jax.block.states import rms_normalise
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.host import Host
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host
from vsa_jax.recipes.bridging.pairs import Seen
from vsa_jax.storage.files import digest
from vsa_jax.storage.progress import load_progress, save_progress
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import Context
from vsa_jax.text.packing import plan_batches
from vsa_jax.text.prompts import Prompt

ROWS_AT_ONCE = 64
SLOTS_AT_ONCE = 1000


@dataclass(frozen=True)
class _Cut(ModelFiles):
    """The same files, read as a model of fewer layers."""

    depth: int = field(kw_only=True)

    @cached_property
    def fields(self) -> dict[str, Any]:
        whole = ModelFiles(self.name, self.folder, self.revision)
        count = whole.config.attribute_map.get("num_hidden_layers", "num_hidden_layers")
        kinds = whole.fields.get("layer_types")
        cut = {"layer_types": kinds[: self.depth]} if kinds else {}
        return whole.fields | cut | {count: self.depth}


@dataclass(frozen=True)
class LowerLayers:
    """Those below `layer`. No other is loaded, and none until a shard is missing."""

    files: ModelFiles
    layer: int
    options: ModelOptions
    folder: Path

    @cached_property
    def host(self) -> Host:
        files = self.files
        # The layer itself is there to be hooked into, and is never run.
        cut = _Cut(files.name, files.folder, files.revision, depth=self.layer + 1)
        # It would list every weight that is left out.
        logging.getLogger("transformers.modeling_utils").setLevel(logging.ERROR)
        return open_host(cut, self.options)

    def path(self, shard: Sequence[Context]) -> Path:
        return self.folder / f"{digest([self.files.identity.fingerprints, self.layer, shard])}.npz"

    def extract(self, shard: Sequence[Context]) -> None:
        prompts = dict(self._prompts(shard))
        rows, ids = [*prompts], [own.ids[: own.turns[-1].stop] for own in prompts.values()]
        windows, records, known, prefill = [], [], set(), None
        for batch in plan_batches(ids, ROWS_AT_ONCE, SLOTS_AT_ONCE):
            prefill = self.host.prefill([ids[n] for n in batch], [self.layer], self.layer, prefill)
            for index, n in enumerate(batch):
                states, messages = prefill.states(self.layer, index), shard[rows[n]]
                pieces = self.files.prompter.pieces(ids[n])
                for turn, (role, start, stop) in enumerate(prompts[rows[n]].turns):
                    # Many conversations begin alike.
                    if (key := digest(messages[: turn + 1])) not in known:
                        known.add(key)
                        span = slice(start - (role == "assistant"), stop)
                        # Once its size is taken out, a state fits float16.
                        windows.append(np.asarray(rms_normalise(states[span]), np.float16))
                        records.append((key, role, pieces[span]))
        text = np.frombuffer(json.dumps(records).encode(), np.uint8)
        save_progress(self.path(shard), {"states": np.concatenate(windows), "records": text})

    def seen(self, shard: Sequence[Context]) -> dict[str, Seen]:
        """Each turn, by a key that is the same for every model."""
        arrays = load_progress(self.path(shard))
        records = json.loads(arrays["records"].tobytes())
        windows = np.split(arrays["states"], np.cumsum([len(own[2]) for own in records])[:-1])
        return {
            key: Seen(role, states, pieces)
            for (key, role, pieces), states in zip(records, windows, strict=True)
        }

    def _prompts(self, shard: Sequence[Context]) -> Iterator[tuple[int, Prompt]]:
        """A template that can think is shown both ways. One may also refuse a role."""
        limit = self.host.max_positions
        for row, messages in enumerate(shard):
            with suppress(UserError):
                thinks = row % 4 == 0 or messages[-1].content.startswith("<think>")
                prompt = self.files.prompter.prompt(messages, thinking(thinks))
                if len(prompt.turns) == len(messages) and len(prompt.ids) <= limit:
                    yield row, prompt
