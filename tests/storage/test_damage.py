"""What is broken or stale never passes for finished work, and what is healthy is not refused."""

import json
import resource
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from eval import benchmark
from extract import build, dump
from tests.conftest import FIXTURES, OPEN
from tests.tiny import edit_json
from train.stage import is_finished
from vsa_jax.errors import UserError
from vsa_jax.storage import checkpoint
from vsa_jax.storage.cache import STATES_FILE, Cache
from vsa_jax.storage.files import file_checksum, write_record
from vsa_jax.storage.run import Run

SIZES = {"train_size": 32, "validation_size": 8, "test_size": 10, "dtype": "float32"}


def stored(version, tmp_path):
    return Run(shutil.copytree(FIXTURES / f"format_{version}", tmp_path / "run"))


def truncate(path):
    files = filter(lambda file: file.is_file(), (path, *path.rglob("*")))
    largest = max(files, key=lambda file: file.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: largest.stat().st_size // 2])


def reword(monkeypatch):
    draw = dump.build_splits

    def reworded(*arguments):
        splits = draw(*arguments)
        splits["train"][-1] = replace(splits["train"][-1], question="Put it otherwise?")
        return splits

    monkeypatch.setattr(dump, "build_splits", reworded)


def test_a_write_that_the_system_refuses_is_one_short_message(tmp_path, caplog):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    arrays = {"array": np.random.default_rng(0).random(1 << 18)}
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(UserError, match=r"/a: File too large\. Repeat the command"):
            checkpoint.save_checkpoint(tmp_path / "a", arrays, {})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
    assert "Free some space" in checkpoint._cause(ValueError("Failed [os_error_code='28']"))


@pytest.mark.parametrize("layer", [0, 99])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_an_edited_layer_is_refused_in_every_format(version, layer, tmp_path):
    run = stored(version, tmp_path)
    edit_json(run.encoder / "record.json", layer=layer)
    with pytest.raises(UserError, match=r"record\.json is (truncated or )?damaged"):
        checkpoint.read_checkpoint(run.encoder)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_truncated_checkpoint_is_not_finished(version, tmp_path):
    run = stored(version, tmp_path)
    assert is_finished(run.encoder, {"seed": 0}, "")
    truncate(run.encoder / "arrays")
    with pytest.raises(UserError, match=r"truncated or damaged.*--overwrite"):
        is_finished(run.encoder, {"seed": 0}, "")


@pytest.mark.parametrize("fault", ["states.h5", "train.jsonl", "test.csv", "phrasings"])
def test_a_truncated_or_stale_cache_is_not_finished(fault, tmp_path, monkeypatch):
    run = stored(2, tmp_path)
    flags = {"rules": run.rules_file, "layers": "0-1", "token_layers": "1"}
    options = dump.Options(run.name, OPEN["model"], "chat", **flags, **SIZES)
    dump.dump(options)
    if fault == "phrasings":
        reword(monkeypatch)
    else:
        truncate(run.cache / fault)
    message = "other train examples.*--overwrite" if fault == "phrasings" else f"{fault} is trunc"
    with pytest.raises(UserError, match=message):
        dump.dump(options)


def test_parts_of_other_phrasings_are_not_resumed(tmp_path, monkeypatch):
    folders = []

    def note_the_folder(splits, batch_size, folder):
        folders.append(folder)
        raise KeyboardInterrupt

    monkeypatch.setattr(build, "plan_parts", note_the_folder)
    for attempt in range(3):
        if attempt == 2:
            reword(monkeypatch)
        with pytest.raises(KeyboardInterrupt):
            dump.dump(dump.Options(str(tmp_path), OPEN["model"], **SIZES))
    assert folders[0] == folders[1] != folders[2]


def test_a_benchmark_with_truncated_replies_is_not_finished(tmp_path):
    out, replies = tmp_path / "results.json", tmp_path / "results.replies.jsonl"
    replies.write_text(json.dumps({"reply": "42"}) + "\n")
    write_record(out, {"settings": {}, "replies_crc32": file_checksum(replies)})
    assert benchmark._is_finished(out, {}, overwrite=False)
    truncate(replies)
    with pytest.raises(UserError, match=r"replies\.jsonl is truncated.*--overwrite"):
        benchmark._is_finished(out, {}, overwrite=False)


def test_a_cache_that_this_process_has_open_is_read(tmp_path):
    run = stored(3, tmp_path)
    with h5py.File(run.cache / STATES_FILE, "r") as file:
        assert Cache(run).rows("train") == len(file["train/rule"]) == 24


@pytest.mark.parametrize("second", [None, "benchmarks", "shards"])
@pytest.mark.parametrize("first", [None, "benchmarks", "shards"])
def test_only_one_group_shares_a_run(first, second, tmp_path):
    def admitted():
        try:
            with Run(tmp_path).lock(second):
                return True
        except UserError:
            return False

    (tmp_path / ".lock.shards.killed.member").touch()
    with Run(tmp_path).lock(first):
        assert admitted() == (first is not None and first == second)
    assert admitted()


def test_a_benchmark_keeps_out_a_sharded_overwrite(tmp_path, monkeypatch):
    run = stored(1, tmp_path)
    options = dump.Options(run.name, OPEN["model"], shard="0/2", overwrite=True, **SIZES)
    monkeypatch.setattr(benchmark, "_benchmark", lambda *arguments: dump.dump(options))
    with pytest.raises(UserError, match="another process is writing"):
        benchmark.benchmark(benchmark.Options(run.name))
