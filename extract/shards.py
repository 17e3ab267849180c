"""Which of an extraction's parts are this process's."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.storage.lock import locked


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

    @contextmanager
    def claim(self, folder: Path, run: str) -> Iterator[None]:
        """Refused if this shard is running already, or any shard of another job is."""
        for lock in folder.parent.glob("*/*.lock"):
            if lock.parent != folder or not lock.name.endswith(f"-of-{self.count}.lock"):
                with locked(lock, run):
                    pass
        for other in set(folder.parent.glob("*")) - {folder}:
            log(
                f"warning: {other} holds parts made with other settings, phrasings, --dtype or "
                "--batch-size. They are not used, and take disk space until this extraction ends."
            )
        with locked(folder / f"{self.index}-of-{self.count}.lock", run):
            yield
