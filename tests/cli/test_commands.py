import json
from dataclasses import replace
from unittest.mock import Mock

import huggingface_hub
import pytest
from huggingface_hub.errors import GatedRepoError

from eval import benchmark, plot
from extract import dump
from tests.commands import python
from tests.conftest import QUICK, SMALL
from train import encoder, finetune
from vsa_jax.cli import export
from vsa_jax.errors import UserError
from vsa_jax.recipes.stored import load_writer
from vsa_jax.storage.run import Run
from vsa_jax.symbolic.rules import PAPER_RULES


def contents(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_the_three_commands(model_folder, tmp_path):
    sizes = ("--train-size=300", "--validation-size=32", "--test-size=20")
    # No such backend exists, so starting one would fail.
    extraction = ("-m", "extract.dump", "--model", model_folder, "--layers", "0-3", *sizes)
    assert "--recipe chat" in python(*extraction, cwd=tmp_path, JAX_PLATFORMS="none").stderr
    python("-m", "train.encoder", "--steps=40", cwd=tmp_path)
    table = python("-m", "eval.benchmark", "--limit=20", "--max-new-tokens=4", cwd=tmp_path).stdout

    run = tmp_path / "runs/default"
    curve = json.loads((run / "decoders/default/record.json").read_text())["curve"]
    assert curve[-1]["validation_loss"] < 0.6 * curve[0]["validation_loss"]
    methods = json.loads((run / "results.json").read_text())["methods"]
    assert list(methods) == ["standard", "ns", "oracle"]
    assert tuple(methods["ns"]) == PAPER_RULES
    assert all(rule in table for rule in PAPER_RULES)
    assert methods["oracle"]["gcd"]["loss"] < methods["standard"]["gcd"]["loss"]
    assert methods["oracle"]["addition"] == methods["standard"]["addition"]
    replies = map(json.loads, (run / "results.replies.jsonl").read_text().splitlines())
    assert sum(reply["set"] == "problems" for reply in replies) == 3 * 20


def test_the_plot_shows_the_benchmarks_scores(paper_run, tmp_path):
    out = tmp_path / "results.json"
    options = {"methods": "oracle", "limit": 30, "max_new_tokens": 3}
    benchmark.benchmark(benchmark.Options(str(paper_run), "paper", out=out, **options))
    by_length = json.loads(out.read_text())["summary"]["oracle"]["by_length"]
    (line,) = plot.draw((out,)).axes[0].lines
    assert line.get_xydata().tolist() == [[int(n), row["score"]] for n, row in by_length.items()]


def test_the_light_modules_import_neither_jax_nor_torch():
    modules = "vsa_jax, vsa_jax.recipes.splits, vsa_jax.storage.cache, extract.dump"
    code = f"import sys, {modules}; print({{'jax', 'torch'}} & set(sys.modules))"
    assert python("-c", code).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("extract.dump", "--model=nobody/nothing"), "Check the name"),
        (("vsa_jax", "ask", "--run=nowhere", "1+1"), "python -m extract.dump --run nowhere"),
        (("vsa_jax", "ask", "--file=nothing.txt"), "Cannot read nothing.txt"),
    ],
)
def test_bad_input_ends_in_one_message(tmp_path, arguments, message):
    assert message in python("-m", *arguments, status=1, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def test_a_gated_model_says_how_to_log_in(monkeypatch):
    def refuse(*args, **kwargs):
        raise GatedRepoError("401", response=Mock(headers={}))

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(UserError, match=r"gated.*hf auth login"):
        dump.dump(dump.Options(model="nobody/gated"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"layers": "0-31"}, "layer 31 is out of range"),
        ({"hold_out": "powers"}, "'powers'"),
        ({"train_size": 0}, "--train-size"),
        ({"seed": 1}, "another seed.*--overwrite"),
    ],
)
def test_extraction_refuses_before_it_changes_anything(model_folder, run_copy, changes, message):
    before = contents(run_copy)
    with pytest.raises(UserError, match=message):
        dump.dump(dump.Options(str(run_copy), str(model_folder), **SMALL | changes))
    assert contents(run_copy) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"read_layer": 9}, "not cached"),
        ({"read_layer": 3, "write_layers": "2"}, "below the read layer"),
        ({"mix": "2"}, "--mix"),
        ({"start_from": "pretrained"}, "--start-from is not for"),
        ({"fit": "adam"}, "another fit"),
        ({"steps": 31}, "another steps.*--name"),
    ],
)
def test_training_refuses_before_it_changes_anything(run_copy, changes, message):
    before = contents(run_copy)
    with pytest.raises(UserError, match=message):
        encoder.train(encoder.Options(run=str(run_copy), **QUICK | changes))
    assert contents(run_copy) == before


def test_a_folder_that_is_no_run_is_never_overwritten(model_folder, tmp_path):
    (tmp_path / "cache").mkdir()
    with pytest.raises(UserError, match="not part of a run"):
        dump.dump(dump.Options(str(tmp_path), str(model_folder), overwrite=True))


def test_a_missing_stage_names_its_command(run_copy, tmp_path):
    with pytest.raises(UserError, match=r"python -m extract\.dump"):
        encoder.train(encoder.Options(run=str(tmp_path / "empty")))
    with pytest.raises(UserError, match=r"python -m train\.finetune --name other"):
        benchmark.benchmark(benchmark.Options(str(run_copy), methods="ns:other"))


def test_finished_stages_are_left_alone_until_overwritten(model_folder, run_copy):
    extraction = dump.Options(str(run_copy), str(model_folder), **SMALL)
    scoring = benchmark.Options(str(run_copy), limit=4, negatives=(), max_new_tokens=2)
    benchmark.benchmark(scoring)
    before = contents(run_copy)
    dump.dump(replace(extraction, device="cpu", dtype="auto"))
    encoder.train(encoder.Options(run=str(run_copy), **QUICK))
    benchmark.benchmark(scoring)
    with pytest.raises(UserError, match="--overwrite"):
        benchmark.benchmark(replace(scoring, limit=5))
    assert contents(run_copy) == before
    dump.dump(replace(extraction, train_size=16, overwrite=True))
    assert len(Run(run_copy).examples("train")) == 16
    assert not (run_copy / "encoder").exists()


def test_variants_stand_side_by_side_and_export(run_copy, tmp_path):
    changes = {"name": "rms", "mix": "rms", "write_layers": "3", "single_edit": True, "steps": 2}
    finetune.finetune(finetune.Options(run=str(run_copy), **QUICK | changes))
    export.export(export.Options(tmp_path / "out", str(run_copy)))
    exported = Run(tmp_path / "out")
    assert not exported.cache.exists()
    assert not any(b"/decoders/" in path.read_bytes() for path in contents(exported.folder))
    default, variant = load_writer(exported), load_writer(exported, "rms")
    assert (default.mix, variant.mix, list(variant.decoders)) == (0.5, "rms", [3])
    with pytest.raises(UserError, match="more than an export"):
        export.export(export.Options(run_copy, str(run_copy), overwrite=True))
