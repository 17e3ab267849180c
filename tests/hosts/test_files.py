"""Models that are not the default: moved, pinned to a revision, or with no chat template."""

import errno
import json
import shutil
from types import SimpleNamespace
from unittest.mock import Mock

import huggingface_hub
import pytest

from eval import benchmark
from extract import dump
from tests import tiny
from tests.conftest import FIXTURES, QUICK, SMALL
from train import encoder
from vsa_jax import NeurosymbolicLM, UserError
from vsa_jax.cli import export
from vsa_jax.hosts.files import find_model, reopen_model
from vsa_jax.text.messages import Message
from vsa_jax.text.prompts import MAX_PROMPT_CHARACTERS


def test_an_export_follows_its_model_and_refuses_another(paper_run, model_folder, tmp_path):
    export.export(export.Options(tmp_path / "block", str(paper_run)))
    manifest = tmp_path / "block/run.json"
    manifest.write_text(manifest.read_text().replace(str(model_folder), str(tmp_path / "gone")))
    with pytest.raises(UserError, match="Say where it is now with --model"):
        NeurosymbolicLM.load(tmp_path / "block")
    moved = shutil.copytree(model_folder, tmp_path / "moved")
    here, there = (
        NeurosymbolicLM.load(run, model=model, dtype="float32").generate(
            "7 mod 3", max_new_tokens=4
        )
        for run, model in ((paper_run, None), (tmp_path / "block", moved))
    )
    assert here == there
    tiny.save_model(moved, seed=1)
    with pytest.raises(UserError, match=r"another model.*weights"):
        NeurosymbolicLM.load(tmp_path / "block", model=moved)


def test_a_revision_is_pinned_and_needs_no_network_once_downloaded(
    model_folder, tmp_path, monkeypatch
):
    repository, commits = tmp_path / "models--someone--tiny", {"main": "a" * 40, "v1": "b" * 40}
    (repository / "refs").mkdir(parents=True)
    for name, commit in commits.items():
        (repository / "refs" / name).write_text(commit)
    shutil.copytree(model_folder, repository / "snapshots" / commits["v1"])
    tiny.save_model(repository / "snapshots" / commits["main"], seed=1)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *a, **k: pytest.fail("fetched"))
    old, new = (find_model("someone/tiny", revision).identity for revision in ("v1", None))
    assert (old.revision, new.revision) == (commits["v1"], commits["main"])
    assert (
        reopen_model(old).identity.fingerprints
        == find_model(str(model_folder)).identity.fingerprints
    )
    assert old.fingerprints != new.fingerprints


def test_a_model_with_no_chat_template_trains_and_ends_its_answers(model_folder, tmp_path):
    folder, run = shutil.copytree(model_folder, tmp_path / "base"), str(tmp_path / "run")
    (folder / "chat_template.jinja").unlink()
    prompter = find_model(str(folder)).prompter
    turns = Message("user", "1+1?"), Message("assistant", "2"), Message("user", "2+2?")
    prompt = prompter.prompt(turns)
    expected = f"{tiny.BOS}Question: 1+1?\nAnswer: 2\nQuestion: 2+2?\nAnswer: "
    assert prompter.tokenizer.decode(prompt.ids) == expected
    assert prompter.tokenizer.decode(prompt.ids[prompt.turn_start :]).startswith("2+2?")
    assert prompter.tokenizer.decode(prompter.answer(4).ids) == "4\n"

    dump.dump(dump.Options(run, str(folder), **SMALL))
    encoder.train(encoder.Options(run=run, read_layer=2, **QUICK))
    benchmark.benchmark(benchmark.Options(run, methods="oracle", limit=8, dtype="float32"))
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert results["summary"]["oracle"]["overall"]["cut_off"] == 0
    assert "\\n" not in (tmp_path / "run/results.replies.jsonl").read_text()


def test_prompts_past_the_limits_are_refused_whole(files, tmp_path):
    with pytest.raises(UserError, match="2,000,000 characters"):
        files.prompter.prompt((Message("user", "7" * (MAX_PROMPT_CHARACTERS + 1)),))
    folder = shutil.copytree(files.folder, tmp_path / "short")
    tiny.edit_json(folder / "config.json", max_position_embeddings=30)
    with pytest.raises(UserError, match="the model holds 30"):
        dump.dump(dump.Options(str(tmp_path / "run"), str(folder), **SMALL))


def test_a_folder_saved_by_transformers_5_is_the_same_model():
    old, new = (find_model(str(FIXTURES / name)) for name in ("model", "model_saved_by_5"))
    assert "rope_parameters" in json.loads((new.folder / "config.json").read_text())
    assert (new.identity.fingerprints, new.identity.probes) == (
        old.identity.fingerprints,
        old.identity.probes,
    )
    assert new.prompter.stop_ids == old.prompter.stop_ids


@pytest.mark.parametrize("hub_has_one", [True, False])
def test_a_snapshot_with_no_template_is_checked_against_the_hub_once(
    model_folder, tmp_path, monkeypatch, hub_has_one
):
    monkeypatch.setenv("VSA_JAX_CACHE", str(tmp_path / "cache"))
    folder = shutil.copytree(model_folder, tmp_path / "commit")
    (folder / "chat_template.jinja").unlink()

    def download(name, local_files_only=False, **options):
        if not local_files_only:
            shutil.copy(model_folder / "chat_template.jinja", folder)
        return folder

    listed = [SimpleNamespace(rfilename="chat_template.jinja")] if hub_has_one else []
    info = Mock(return_value=SimpleNamespace(siblings=listed))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", download)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *a, **k: folder / "config.json")
    monkeypatch.setattr(huggingface_hub, "model_info", info)
    for _ in range(2):
        assert bool(find_model("someone/tiny").prompter.tokenizer.chat_template) == hub_has_one
    assert info.call_count == 1


def test_a_full_disk_is_not_called_a_missing_model(monkeypatch):
    full = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", full)
    with pytest.raises(UserError, match=r"Could not download someone/tiny.*No space left"):
        find_model("someone/tiny")


def test_a_broken_download_is_named_whatever_the_hubs_client_raises(monkeypatch):
    broken = Mock(side_effect=type("RemoteProtocolError", (Exception,), {})("peer closed"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", broken)
    with pytest.raises(UserError, match=r"someone/tiny.*peer closed"):
        find_model("someone/tiny")
