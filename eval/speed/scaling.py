"""`python -m eval.speed.scaling`: how training's time and memory grow with its data."""

import json
import os
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from pathlib import Path

import h5py
import numpy as np

from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.runtime.console import log
from vsa_jax.storage.cache import STATES_FILE
from vsa_jax.storage.files import write_checksums
from vsa_jax.storage.run import DEFAULT_RUN, Run

ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Options:
    """Run train.encoder on a copy of a run's cache, and on one with its training rows repeated."""

    run: str = DEFAULT_RUN
    times: int = 10
    flags: str = ""
    """For train.encoder, as in --flags='--steps 20'."""


def repeat_cache(source: Run, target: Run, times: int) -> None:
    """A synthetic cache: the same states, so many times over."""
    target.cache.mkdir(parents=True)
    for split in ("train", "validation"):
        with (target.cache / f"{split}.jsonl").open("wb") as file:
            file.writelines(
                [(source.cache / f"{split}.jsonl").read_bytes()]
                * (times if split == "train" else 1)
            )
    with (
        h5py.File(source.cache / STATES_FILE, locking=False) as old,
        h5py.File(target.cache / STATES_FILE, "w") as new,
    ):
        new.attrs.update(old.attrs)
        for name in set(old) - {"train"}:
            old.copy(name, new)
        old["train"].visititems(lambda name, item: _repeat(item, new, f"train/{name}", times))
    write_checksums(target.cache)
    data = replace(source.settings.data, train_size=source.settings.data.train_size * times)
    target.record(replace(source.settings, data=data))
    if source.rules_file.exists():
        shutil.copy(source.rules_file, target.rules_file)


def _repeat(item: h5py.HLObject, file: h5py.File, name: str, times: int) -> None:
    if name.endswith("token_offsets"):
        file[name] = np.cumsum([0, *np.tile(np.diff(item[:]), times)])
    elif isinstance(item, h5py.Dataset):
        copy = file.create_dataset(name, (len(item) * times, *item.shape[1:]), item.dtype)
        for start in range(0, len(item), ROWS_AT_ONCE):
            rows = item[start : start + ROWS_AT_ONCE]
            for first in range(start, len(copy), len(item)):
                copy[first : first + len(rows)] = rows


def _train(run: Run, flags: str) -> dict[str, float]:
    command = [sys.executable, "-m", "train.encoder", "--run", run.name, *flags.split()]
    started = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawn(sys.executable, command, os.environ), 0)
    if status:
        raise UserError("train.encoder failed; its message is above.")
    kibibytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return {"seconds": round(time.perf_counter() - started, 1), "peak_mib": round(kibibytes / 1024)}


def scaling(options: Options) -> None:
    require_positive(times=options.times)
    source, results = Run(options.run), {}
    source.require(source.cache / STATES_FILE, "extract.dump")
    for times in (1, options.times):
        with tempfile.TemporaryDirectory(dir=source.folder.parent) as folder:
            log(f"Writing the cache {times} times over, and training on it.")
            repeat_cache(source, Run(Path(folder)), times)
            results[source.settings.data.train_size * times] = _train(Run(folder), options.flags)
    print(json.dumps(results))


if __name__ == "__main__":
    run_command(scaling, Options)
