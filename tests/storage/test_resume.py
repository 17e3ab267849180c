"""Each stage, interrupted again and again, ends as an unbroken run does and repeats little."""

import json
import shutil
from dataclasses import replace

import h5py
import jax
import numpy as np
import pytest

from eval import benchmark
from extract import build, dump
from extract.shards import Shard
from tests.commands import python
from tests.conftest import FIXTURES, OPEN, QUICK, SMALL
from tests.faults import counting_writes, interrupt
from train import encoder, finetune, lora
from vsa_jax.errors import UserError
from vsa_jax.storage.checkpoint import load_checkpoint
from vsa_jax.storage.run import Run

pytestmark = pytest.mark.port

FAULTS = ("kill", "ctrl-c", "full disk", "kill")
BRIEF = {"steps": 8, "validate_every": 3, "dtype": "float32"}


def survive(function, options, resumed, last_writes):
    """Faults are spread over the stage, and the last strikes as its result takes its place."""
    with counting_writes() as unbroken:
        function(options)
    stride = (len(unbroken) - last_writes) // (len(FAULTS) - 1)
    assert stride >= 2
    for fault in FAULTS[:-1]:
        interrupt(function, resumed, fault, at=stride + 1)
    interrupt(function, resumed, FAULTS[-1], at=last_writes)
    with counting_writes() as left:
        function(resumed)
    assert len(left) <= len(unbroken) / 2


def datasets(run):
    found = {}
    with h5py.File(run / "cache/states.h5", locking=False) as file:
        file.visititems(lambda n, d: found.update({n: d[:]}) if hasattr(d, "shape") else None)
    return found


def assert_same_checkpoints(first, second, *parts):
    for part in parts:
        (arrays, record), (other_arrays, other) = (
            load_checkpoint(r / part) for r in (first, second)
        )
        jax.tree.map(np.testing.assert_array_equal, arrays, other_arrays)
        assert record | {"command": ""} == other | {"command": ""}
    assert not (second / "unfinished").exists()


@pytest.fixture(scope="module")
def chat_extraction(model_folder, tmp_path_factory):
    run = tmp_path_factory.mktemp("chat")
    options = dump.Options(
        str(run),
        str(model_folder),
        "chat",
        batch_size=2,
        **SMALL | {"train_size": 150, "validation_size": 8},
    )
    dump.dump(options)
    return run, options


def two_copies(run, tmp_path):
    ignore = shutil.ignore_patterns("encoder", "decoders")
    return [shutil.copytree(run, tmp_path / name, ignore=ignore) for name in "ab"]


def test_extraction(chat_extraction, tmp_path):
    first, second = (replace(chat_extraction[1], run=str(tmp_path / name)) for name in "ab")
    survive(dump.dump, first, second, last_writes=6)
    np.testing.assert_equal(datasets(tmp_path / "a"), datasets(tmp_path / "b"))
    assert not (tmp_path / "b/unfinished").exists()


def test_two_shards_equal_one(chat_extraction, tmp_path):
    whole, options = chat_extraction
    dump.dump(replace(options, run=str(tmp_path), shard="1/2"))
    assert not (tmp_path / "cache").exists()
    dump.dump(replace(options, run=str(tmp_path), shard="0/2"))
    np.testing.assert_equal(datasets(tmp_path), datasets(whole))
    assert Run(tmp_path).settings == Run(whole).settings


def test_torchrun_splits_an_extraction(model_folder, paper_run, tmp_path):
    launch = ("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1")
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in SMALL.items()]
    command = ("-m", "extract.dump", "--", f"--run={tmp_path}", f"--model={model_folder}", *flags)
    assert python(*launch, "--nproc-per-node=2", *command).stderr.count("in torch on") == 2
    np.testing.assert_allclose(
        *(datasets(r)["train/last/3"] for r in (tmp_path, paper_run)), atol=1e-5
    )


def test_the_paper_recipes_training(paper_run, tmp_path):
    first, second = two_copies(paper_run, tmp_path)
    options = encoder.Options(run=str(first), fit="adam", epochs=2, overwrite=True, **BRIEF)
    survive(encoder.train, options, replace(options, run=str(second)), last_writes=8)
    assert_same_checkpoints(first, second, "encoder", "decoders/default")


def test_the_chat_recipes_training(tmp_path):
    first, second = two_copies(FIXTURES / "format_2", tmp_path)
    options = encoder.Options(run=str(first), members=1, epochs=14, **BRIEF | OPEN)
    survive(encoder.train, options, replace(options, run=str(second)), last_writes=3)
    assert_same_checkpoints(first, second, "encoder", "decoders/default")


def test_lora(paper_run, tmp_path):
    first, second = two_copies(paper_run, tmp_path)
    options = lora.Options(str(first), rank=8, examples=80, dtype="float32")
    survive(lora.train, options, replace(options, run=str(second)), last_writes=5)
    assert_same_checkpoints(first, second, "lora/default")


def test_the_benchmark(paper_run, tmp_path):
    sizes = {"limit": 24, "batch_size": 4, "max_new_tokens": 3, "cot_limit": 8, "cot_tokens": 3}
    options = benchmark.Options(str(paper_run), methods="ns,cot", dtype="float32", **sizes)
    first, second = (replace(options, out=tmp_path / f"{name}.json") for name in "ab")
    survive(benchmark.benchmark, first, second, last_writes=2)
    a, b = (json.loads(run.out.read_text()) | {"cost": "is timed"} for run in (first, second))
    assert a == b
    assert len({(tmp_path / f"{name}.replies.jsonl").read_text() for name in "ab"}) == 1
    assert len(list(tmp_path.iterdir())) == 4


def test_a_damaged_part_is_named_and_made_again(chat_extraction, tmp_path):
    options = replace(chat_extraction[1], run=str(tmp_path))
    interrupt(dump.dump, options, "ctrl-c", at=4)
    part = next(tmp_path.rglob("validation-0.npz"))
    part.write_bytes(part.read_bytes()[:2000])
    with pytest.raises(UserError, match=r"validation-0\.npz was truncated"):
        dump.dump(options)
    dump.dump(options)
    np.testing.assert_equal(datasets(tmp_path), datasets(chat_extraction[0]))


def test_extraction_states_its_disk_need_first(chat_extraction, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(build.shutil, "disk_usage", lambda path: usage)
    with pytest.raises(UserError, match="Free some space") as caught:
        dump.dump(replace(chat_extraction[1], run=str(tmp_path)))
    assert not list(tmp_path.rglob("*.npz"))
    real = sum(path.stat().st_size for path in (chat_extraction[0] / "cache").iterdir())
    assert float(str(caught.value).split()[4]) * 1e6 == pytest.approx(real, rel=0.15)


def test_a_second_writer_is_told(model_folder, run_copy):
    name = str(run_copy)
    writers = [
        lambda: dump.dump(dump.Options(name, str(model_folder), shard="0/2", **SMALL)),
        lambda: encoder.train(encoder.Options(run=name, **QUICK)),
        lambda: lora.train(lora.Options(name)),
        lambda: benchmark.benchmark(benchmark.Options(name)),
    ]
    with Run(name).lock():
        for writer in writers:
            with pytest.raises(UserError, match="another process is writing"):
                writer()
    writers[1]()


def test_a_loss_that_is_not_finite_keeps_the_last_good_decoder(run_copy):
    before = load_checkpoint(run_copy / "decoders/default")[1]
    wild = {"learning_rate": 1e38, "overwrite": True}
    with pytest.raises(UserError, match=r"not finite at step \d.*last-good-default"):
        finetune.finetune(finetune.Options(run=str(run_copy), **QUICK | wild))
    assert load_checkpoint(run_copy / "decoders/default")[1] == before
    arrays, _ = load_checkpoint(run_copy / "decoders/last-good-default")
    assert all(np.isfinite(array).all() for array in jax.tree.leaves(arrays))


def test_a_shard_of_another_job_is_told(chat_extraction, tmp_path):
    options = replace(chat_extraction[1], run=str(tmp_path), shard="0/2")
    other = Shard(1, 2).claim(Run(tmp_path).unfinished("extract", "other settings"), "run")
    with other, pytest.raises(UserError, match="another process is writing"):
        dump.dump(options)


def test_a_deleted_cache_is_made_again_and_the_training_kept(model_folder, paper_run, run_copy):
    shutil.rmtree(run_copy / "cache")
    dump.dump(dump.Options(str(run_copy), str(model_folder), **SMALL))
    np.testing.assert_equal(datasets(run_copy), datasets(paper_run))
    assert_same_checkpoints(paper_run, run_copy, "encoder", "decoders/default")
