"""A model's states on a few fixed tokens. A quantised file has no other likeness to its source."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jaxtyping import Float
from safetensors.numpy import load_file, save

from vsa_jax.hosts.host import Host
from vsa_jax.hosts.identity import CONVERSATION
from vsa_jax.storage.files import read_record, require_intact, write_checksums, write_record
from vsa_jax.storage.run import RECORD
from vsa_jax.text.prompts import Prompter

LANDMARKS = "landmarks"
"""Their folder in an export."""
ARRAYS = "arrays.safetensors"
# The end of a chat, whose control tokens are where a tuned model differs most from its base.
TOKENS = 24


@dataclass(frozen=True)
class Landmarks:
    ids: tuple[int, ...]
    text: str
    depth: int
    layer: int
    states: Float[np.ndarray, "token width"]

    @classmethod
    def of(cls, host: Host, prompter: Prompter, layer: int | None = None) -> "Landmarks":
        ids, layer = prompter.prompt(CONVERSATION).ids[-TOKENS:], layer or max(1, host.depth // 3)
        text = str(prompter.tokenizer.decode(ids, clean_up_tokenization_spaces=False))
        return cls(ids, text, host.depth, layer, _states(host, ids, layer))

    @classmethod
    def load(cls, block: Path) -> "Landmarks | None":
        """None for a run folder, and for an export of release 0.3 or before."""
        if not (folder := block / LANDMARKS).exists():
            return None
        for name in (RECORD, ARRAYS):
            require_intact(folder, name, "Export the block again.")
        record, states = read_record(folder / RECORD), load_file(folder / ARRAYS)["states"]
        return cls(tuple(record["ids"]), record["text"], record["depth"], record["layer"], states)

    def save(self, block: Path) -> None:
        record = {"ids": self.ids, "text": self.text, "depth": self.depth, "layer": self.layer}
        write_record((folder := block / LANDMARKS) / RECORD, record)
        (folder / ARRAYS).write_bytes(save({"states": self.states}))
        write_checksums(folder)

    def distance(self, host: Host) -> float:
        """The median token's error, as a share of the length of its state."""
        errors = np.linalg.norm(_states(host, self.ids, self.layer) - self.states, axis=1)
        return float(np.median(errors / np.linalg.norm(self.states, axis=1)))


def _states(host: Host, ids: tuple[int, ...], layer: int) -> Float[np.ndarray, "token width"]:
    return np.array(host.prefill([ids], [layer], layer).states(layer, 0), np.float32)
