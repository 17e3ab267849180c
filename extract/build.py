"""Builds a run's cache: its parts first, and then the one file that they become."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path

from rich.filesize import decimal

from extract.parts import Part, Split, join_parts, plan_parts
from extract.settings import comparable, differences
from extract.shards import Shard
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.recipes import RECIPES
from vsa_jax.runtime.console import log, track
from vsa_jax.runtime.hardware import Device, Dtype
from vsa_jax.storage.cache import STATES_FILE
from vsa_jax.storage.consent import trust
from vsa_jax.storage.files import (
    discard,
    partial_path,
    remove,
    staged,
    write_checksums,
    write_json_lines,
)
from vsa_jax.storage.lock import locked
from vsa_jax.storage.progress import save_progress
from vsa_jax.storage.run import Run
from vsa_jax.storage.settings import RunSettings
from vsa_jax.tables.examples import Example
from vsa_jax.tables.problems import write_problems

STAGE = "extract"
TEXT_BYTES_PER_EXAMPLE = 600


@dataclass(frozen=True)
class Build:
    run: Run
    settings: RunSettings
    files: ModelFiles
    examples: Mapping[str, Sequence[Example]]
    rules_code: bytes | None
    overwrite: bool

    def extract(self, shard: Shard, batch_size: int, device: Device, dtype: Dtype) -> bool:
        """Compute the shard's missing parts. Returns whether the cache is now whole."""
        manifest_at_start = self._manifest_stamp()
        from extract import states  # torch takes seconds to import
        from vsa_jax.hosts.torch.model import choose_hardware

        place, precision = choose_hardware(device, dtype, shard.gpu)
        # Parts hold states by row, so they fit these very examples alone.
        drawn = [examples_digest(examples) for examples in self.examples.values()]
        folder = self.run.unfinished(
            STAGE, [comparable(self.settings), precision, batch_size, drawn]
        )
        splits = [
            Split.create(name, self.examples[name], self.files, self.settings)
            for name in ("validation", "train")
        ]
        parts = plan_parts(splits, batch_size, folder)
        own = parts[shard.index :: shard.count]
        with ExitStack() as stack:
            with self._taking_turns():
                if self._manifest_stamp() != manifest_at_start:
                    return self._require_same_cache()
                stack.enter_context(shard.claim(folder, self.run.name))
                remove(partial_path(self.run.cache))
            self._require_space(parts, precision)
            missing = [part for part in own if not part.path.exists()]
            if len(missing) < len(own):
                log(f"Resuming after {len(own) - len(missing)} of {len(own)} parts.")
            if missing:
                model = states.load_extractor(self.files, place, precision)
                for part in track(missing, "Extracting", len(missing)):
                    save_progress(part.path, states.part_states(model, part, self.settings))
                del model

            with self._taking_turns():
                if self._manifest_stamp() != manifest_at_start:
                    return self._require_same_cache()
                if waiting := sum(not part.path.exists() for part in parts):
                    log(f"This shard is done. {waiting} parts are left; the last shard joins them.")
                    return False
                self._publish(parts, precision)
                self.run.finish(STAGE)
        return True

    def _taking_turns(self) -> AbstractContextManager[None]:
        return locked(self.run.folder / ".join.lock", self.run.name, wait=True)

    def _manifest_stamp(self) -> int | None:
        """When run.json was written, which shows whether another shard has finished the cache."""
        return self.run.manifest.stat().st_mtime_ns if self.run.manifest.exists() else None

    def _require_same_cache(self) -> bool:
        if differences(Run(self.run.folder).settings, self.settings):
            raise UserError(
                f"Another process has just filled {self.run.name}, with other settings."
            )
        return True

    def _require_space(self, parts: Sequence[Part], dtype: str) -> None:
        vector = self.files.config.hidden_size * (2 if dtype == "bfloat16" else 4)
        sizes = {part.path: vector * part.states(self.settings) for part in parts}
        size = sum(sizes.values()) + TEXT_BYTES_PER_EXAMPLE * sum(map(len, self.examples.values()))
        needed = size + sum(part for path, part in sizes.items() if not path.exists())
        free = shutil.disk_usage(self.run.folder).free
        need = f"The cache will take {decimal(size)} of disk, "
        need += f"and needs {decimal(needed)} free to be built"
        if needed > free:
            raise UserError(
                f"{need}, but {decimal(free)} is. Free some space, choose another --run, "
                "or lower --train-size or --layers."
            )
        log(f"{need}; {decimal(free)} is.")

    def _publish(self, parts: Sequence[Part], dtype: str) -> None:
        run, settings = self.run, self.settings
        with staged(run.cache) as folder:
            folder.mkdir()
            self._write_examples(folder)
            try:
                join_parts(parts, folder / STATES_FILE, settings, dtype)
            except RuntimeError as error:  # h5py's, when it cannot close a file
                raise OSError(f"Could not write {folder / STATES_FILE}: {error}") from error
            write_checksums(folder)
            # Otherwise the settings are those that any training here was made with.
            if self.overwrite:
                for stale in (run.watcher, run.decoders, run.loras, run.encoder):
                    discard(stale)
                run.forget_training()
                run.manifest.unlink(missing_ok=True)
        if self.rules_code is not None:
            with staged(run.rules_file) as copy:
                copy.write_bytes(self.rules_code)
            trust(run.rules_file, self.rules_code)
        run.record(settings)

    def _write_examples(self, folder: Path) -> None:
        for split, examples in self.examples.items():
            write_json_lines(folder / f"{split}.jsonl", (e.to_json() for e in examples))
            problems = [*filter(RECIPES[self.settings.data.recipe].holds, examples)]
            write_problems(folder / f"{split}.csv", problems)


def examples_digest(examples: Iterable[Example]) -> str:
    digest = hashlib.sha256()
    for example in examples:
        digest.update(json.dumps(example.to_json()).encode())
    return digest.hexdigest()
