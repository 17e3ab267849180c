"""The Hub's real client talks only to a stand-in, in a process of its own. Here it is mocked."""

import json
import os
import shutil
from pathlib import Path
from unittest.mock import create_autospec

import huggingface_hub
import pytest
from huggingface_hub import ModelCard

from tests.commands import python
from tests.conftest import FIXTURES, OPEN
from tests.faces import QUESTION, RUN, eager_lm
from tests.storage.hub_stand_in import REPOSITORY, hub_stand_in
from vsa_jax import Block, NeurosymbolicLM, UserError
from vsa_jax.cli import ask, export
from vsa_jax.storage import hub
from vsa_jax.storage.card import model_card
from vsa_jax.storage.run import Run

ROUND_TRIP = f"""
import json, sys
from vsa_jax import UserError
from vsa_jax.storage import hub

def refusal(function, *arguments):
    try:
        function(*arguments)
    except UserError as error:
        return str(error)

hub.push(sys.argv[1], "{REPOSITORY}", False)
folder = str(hub.open_run("{REPOSITORY}").folder)
refusals = refusal(hub.open_run, "no/such"), refusal(hub.push, sys.argv[1], "{REPOSITORY}", True)
print(json.dumps([folder, *refusals]))
"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    export.export(export.Options(folder, RUN))
    return folder


@pytest.fixture(autouse=True)
def download(monkeypatch, exported, tmp_path):
    mock = create_autospec(huggingface_hub.snapshot_download, return_value=str(exported))
    monkeypatch.setattr(huggingface_hub, "snapshot_download", mock)
    monkeypatch.chdir(tmp_path)
    return mock


def contents(folder):
    paths = filter(Path.is_file, Path(folder).rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def test_a_pushed_export_comes_back_whole_and_alone(exported, tmp_path):
    others = {"notes.txt": b"kept", "setup.py": b"not fetched"}
    files = others | {"decoders/earlier/record.json": b"{}"}
    with hub_stand_in(files) as url:
        client = {"HF_ENDPOINT": url, "HF_HUB_OFFLINE": "0", "HF_HUB_DISABLE_XET": "1"}
        client |= {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_TOKEN": "none"}
        folder, missing, public = json.loads(python("-c", ROUND_TRIP, exported, **client).stdout)
    assert files == others | contents(exported)
    assert contents(folder) == {k: v for k, v in contents(exported).items() if k != "README.md"}
    assert missing.startswith("no/such has no run.json. Run `python -m extract.dump --run no/such`")
    assert "is public" in public


def test_a_hub_id_answers_as_its_run_once_its_code_is_trusted(download, capsys):
    for load in (Block.load, NeurosymbolicLM.load):
        with pytest.raises(UserError, match="--trust-rules"):
            load(REPOSITORY)
    ask.ask(ask.Options(QUESTION, run=f"{REPOSITORY}@v1", threshold=0, **OPEN))
    assert capsys.readouterr().out == f"{eager_lm().generate(QUESTION).text}\n"
    assert (download.call_args.args, download.call_args.kwargs["revision"]) == ((REPOSITORY,), "v1")
    assert hub.open_run(REPOSITORY).results_folder == Path("runs/an-owner--a-block")


@pytest.mark.parametrize("name", ["runs/demo", "mine/demo", "./a/b", "a/b/c", "demo", Path("a/b")])
def test_a_mistyped_folder_is_not_looked_for_on_the_hub(name, download):
    Path("mine").mkdir()
    with pytest.raises(
        UserError, match=r"has no run.json. Run `python -m extract.dump .*` first.$"
    ):
        Block.load(name)
    download.assert_not_called()


def test_the_scheme_asks_for_the_hub_and_another_kind_of_repository_is_refused(download, tmp_path):
    download.return_value = str(tmp_path)
    with pytest.raises(UserError, match="is no vsa-jax block"):
        Block.load("hf://runs/demo")


def test_the_command_pushes_what_it_exported(monkeypatch, exported):
    monkeypatch.setattr(hub, "push", push := create_autospec(hub.push))
    for flags, message in (({"push": "no owner"}, "OWNER/NAME"), ({"private": True}, "--push")):
        with pytest.raises(UserError, match=message):
            export.export(export.Options(Path("out"), str(exported), **flags))
    export.export(export.Options(Path("out"), str(exported), push=REPOSITORY, private=True))
    push.assert_called_once_with(Path("out").resolve(), REPOSITORY, True)
    card = ModelCard.load(Path("out/README.md"))
    assert f"--run {REPOSITORY}" in card.text
    assert "--trust-rules" in card.text


def test_the_card_names_the_model_and_gives_the_figures_of_this_block_alone(tmp_path):
    packaged = model_card(Run("pretrained"), None, None)
    assert packaged.data.base_model == "HuggingFaceTB/SmolLM2-360M-Instruct"
    run = Run(shutil.copytree(FIXTURES / "format_3", tmp_path / "run"))
    shutil.copy(run.folder / "results.json", run.folder / "results-<b>.json")
    os.utime(run.folder / "results.json", (0, 0))  # from before the block was trained
    card = model_card(run, None, None)
    assert "| results-\\<b\\> | oracle | 8 | 37.5 | 37.5 |" in card.text
    assert "| score | 12.5 |" in card.text
    assert card.text.count("oracle") == 1
    assert card.data.base_model is None
