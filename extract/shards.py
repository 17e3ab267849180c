"""Which of an extraction's parts are this process's."""

import os
import re
from dataclasses import dataclass

from vsa_jax.errors import UserError


@dataclass(frozen=True)
class Shard:
    index: int = 0
    count: int = 1
    gpu: int = 0

    @classmethod
    def find(cls, text: str | None) -> "Shard":
        """From `--shard K/N`, or else from torchrun's variables."""
        gpu = os.environ.get("LOCAL_RANK", "")
        if text is None and gpu and {"RANK", "WORLD_SIZE"} <= set(os.environ):
            text = f"{os.environ['RANK']}/{os.environ['WORLD_SIZE']}"
        if text is None:
            return cls()
        match = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text)
        if not match or int(match[1]) >= int(match[2]):
            raise UserError(f"--shard {text!r} is not K/N with K from 0 to N - 1, such as 0/4.")
        return cls(int(match[1]), int(match[2]), int(gpu) if gpu.isdecimal() else 0)
