"""Run folders that earlier releases wrote. Never edit them: add one for each new format."""

import json
import shutil
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest

from eval import benchmark, report
from tests.conftest import FIXTURES, OPEN
from tests.tiny import edit_json
from train import finetune
from vsa_jax import NeurosymbolicLM, UserError
from vsa_jax.cli import export
from vsa_jax.opening import load_block
from vsa_jax.recipes import recipe_of
from vsa_jax.recipes.answer_code import piece_codes, solution_vectors
from vsa_jax.recipes.splits import build_splits
from vsa_jax.recipes.stored import load_writer, save_writer
from vsa_jax.storage.checkpoint import (
    export_checkpoint,
    flattened,
    load_checkpoint,
    read_checkpoint,
    write_export,
)
from vsa_jax.storage.files import FORMAT_VERSION
from vsa_jax.storage.run import Run

# The packaged `reason` blocks are of format 4.
STORED = (1, 2, 3)


def replies(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("version", STORED)
def test_a_stored_run_opens_whole_and_answers_as_it_did(version, tmp_path):
    run = shutil.copytree(FIXTURES / f"format_{version}", tmp_path / "run")
    stored = json.loads((run / "results.json").read_text())
    assert stored["format_version"] == version
    flags = {"methods": ",".join(stored["methods"]), "negatives": (), "max_new_tokens": 3} | OPEN
    benchmark.benchmark(benchmark.Options(str(run), **flags))  # counts as finished
    flags["writer"] = "decoder"
    benchmark.benchmark(benchmark.Options(str(run), out=tmp_path / "again.json", **flags))
    pairs = zip(
        *map(replies, (run / "results.replies.jsonl", tmp_path / "again.replies.jsonl")),
        strict=True,
    )
    for then, now in pairs:
        assert (now["reply"], now["loss"]) == (then["reply"], pytest.approx(then["loss"], rel=1e-3))
        assert now["trace"]["similarities"] == pytest.approx(
            then["trace"]["similarities"], abs=1e-3
        )
    finetune.finetune(finetune.Options(run=str(run), name="new", steps=0, **OPEN))
    report.report(report.Options((str(run),)))
    assert "Table 1" in (run / "report/report.html").read_text()


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FIXTURES / "format_3", tmp_path / "run")


def largest_file(path):
    files = filter(Path.is_file, (path, *path.rglob("*")))
    return max(files, key=lambda file: file.stat().st_size)


@pytest.mark.parametrize("truncate", [True, False], ids=["truncated", "flipped"])
@pytest.mark.parametrize("part", ["cache/states.h5", "cache/train.jsonl", "encoder/arrays"])
def test_damage_is_named(run, part, truncate):
    path = largest_file(run / part)
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content[: len(content) // 2] if truncate else content)
    with pytest.raises(UserError, match=f"{part} is truncated or damaged"):
        finetune.finetune(finetune.Options(run=str(run), name="new", steps=0, **OPEN))


@pytest.mark.parametrize("name", ["run.json", "encoder/record.json"])
def test_a_newer_format_and_a_broken_record_are_named(run, name):
    record = json.loads((run / name).read_text())
    for text, message in (
        (json.dumps(record | {"format_version": FORMAT_VERSION + 1}), "newer release"),
        (json.dumps(record)[:50], "truncated or damaged"),
        (json.dumps({"format_version": 1}), "is damaged"),
    ):
        (run / name).write_text(text)
        with pytest.raises(UserError, match=message):
            NeurosymbolicLM.load(run, **OPEN)


def test_a_pickle_in_a_checkpoint_is_never_loaded(run, tmp_path):
    payload = f"cbuiltins\nopen\n(V{tmp_path / 'ran'}\nVw\ntR.".encode()
    for path in filter(Path.is_file, (run / "encoder/arrays").rglob("*")):
        path.write_bytes(payload)
    (run / "encoder/checksums.json").unlink()
    with pytest.raises(UserError, match="damaged"):
        load_checkpoint(run / "encoder")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("version", STORED)
def test_an_export_is_safetensors_and_json_and_answers_as_its_run(version, tmp_path):
    source = FIXTURES / f"format_{version}"
    export.export(export.Options(tmp_path, str(source)))
    suffixes = {path.suffix for path in tmp_path.rglob("*") if path.is_file()}
    assert suffixes - {".py"} == {".json", ".safetensors", ".md"}
    run, exported = (
        NeurosymbolicLM.load(folder, **OPEN).generate("7 mod 3", max_new_tokens=3)
        for folder in (source, tmp_path)
    )
    assert run == exported
    assert {"threshold", "rules"} <= set(json.loads((tmp_path / "encoder/record.json").read_text()))


@pytest.mark.parametrize("version", STORED)
def test_a_run_keeps_its_rules_and_threshold_when_the_code_changes(version, monkeypatch):
    folder = FIXTURES / f"format_{version}"
    stored = json.loads((folder / "results.json").read_text())["settings"]["threshold"]
    rules, recipe = Run(folder).settings.data.rules, type(recipe_of(Run(folder)))
    monkeypatch.setattr(recipe, "threshold", 0.123)
    monkeypatch.setattr(recipe, "rules", ("gcd",))
    assert (Run(folder).threshold, Run(folder).settings.data.rules) == (stored, rules)


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_runs_test_split_is_drawn_again_as_it_was(version):
    run = Run(FIXTURES / f"format_{version}")
    run.load_rules(trust_rules=True)
    assert build_splits(run.settings.data, test_only=True)["test"] == list(run.examples("test"))


@pytest.mark.parametrize("rank", [3, 32])
def test_a_decoder_of_low_rank_is_stored_small_and_comes_back(run, rank):
    run, rng = Run(run), np.random.default_rng(0)
    writer = load_writer(run)
    ((layer, decoder),) = writer.decoders.items()
    rows, width = decoder.kernel.shape
    kernel = jnp.asarray(rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, width)))
    save_writer(run, "new", writer.replace(decoders={layer: decoder._replace(kernel=kernel)}), {})
    np.testing.assert_allclose(load_writer(run, "new").decoders[layer].kernel, kernel, atol=0.02)
    stored = flattened(load_checkpoint(run.decoder("new"))[0]).values()
    assert (sum(array.size for array in stored) < kernel.size / 4) == (rank == 3)


def test_a_decoder_that_is_kept_to_its_pieces_writes_them_as_before(run):
    pieces, codebook = ["1", "7", "-"], load_block(Run(run)).reader.codebook
    writer = load_writer(Run(run)).replace(code="groups")
    vectors = np.asarray(solution_vectors(codebook, "groups", piece_codes(pieces)))
    (before,), (after,) = (w.decoders.values() for w in (writer, writer.kept_to(pieces, codebook)))
    np.testing.assert_allclose(vectors @ after.kernel, vectors @ before.kernel, atol=1e-3)
    ranks = [np.linalg.matrix_rank(np.asarray(own.kernel), rtol=1e-5) for own in (after, before)]
    assert ranks[0] == len(pieces) < ranks[1]


def test_a_watcher_of_format_3_opens_and_is_exported_without_its_decoder(tmp_path):
    old = Run(shutil.copytree(Run("pretrained").folder, tmp_path / "old"))
    arrays, record = read_checkpoint(old.watcher)
    shutil.rmtree(old.watcher)
    decoder = {"layer_32": {"kernel": np.ones((2, 2), np.float16)}}
    write_export(old.watcher, arrays | {"writer": decoder}, record | {"format_version": 3})
    assert load_block(old).watcher.reader.symbols == tuple(record["symbols"])
    export_checkpoint(old.watcher, tmp_path / "new", {})
    assert flattened(read_checkpoint(tmp_path / "new")[0]).keys() == flattened(arrays).keys()


def test_an_edited_record_is_refused(run):
    edit_json(run / "encoder/record.json", layer=0)
    with pytest.raises(UserError, match=r"record\.json is truncated or damaged"):
        NeurosymbolicLM.load(run, **OPEN)
