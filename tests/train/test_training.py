import json
import re
import sys
from importlib import import_module

import jax.numpy as jnp
import numpy as np
import pytest

from extract import dump
from tests import tiny
from tests.conftest import ROOT, SMALL
from train.parity import check_parity
from vsa_jax.errors import UserError
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.flax.weights import load_llama
from vsa_jax.recipes.paper.regression import fit_adam, fit_ridge, rmse
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run
from vsa_jax.storage.snapshot import Snapshot


def test_ridge_and_adam_reach_least_squares():
    rng = np.random.default_rng(0)
    inputs = rng.normal(5, [1, 10, 0.1, 0], size=(2048, 4))
    targets = (inputs - 5) @ (rng.normal(size=(4, 2)) * [[0.2], [0.02], [2], [1]])
    targets += rng.normal(3, 0.05, size=targets.shape)
    best = np.sqrt(np.mean((inputs @ np.linalg.lstsq(inputs, targets)[0] - targets) ** 2))
    pairs = jnp.asarray(inputs), jnp.asarray(targets)
    halves = [lambda n=n: (pairs[0][n::2], pairs[1][n::2]) for n in (0, 1)]
    assert rmse(fit_ridge(halves, pairs), pairs) == pytest.approx(best, rel=1e-3)
    assert rmse(fit_adam(halves, 200, 0, Snapshot(None)), pairs) == pytest.approx(best, rel=1e-2)


def test_the_read_layer_is_the_best_on_validation(paper_run):
    record = json.loads((paper_run / "encoder/record.json").read_text())
    layers = record["layers"]
    assert list(layers) == ["0", "1", "2", "3"]
    assert layers[str(record["layer"])]["score"] == max(row["score"] for row in layers.values())
    # At layer 0 the last token is the same in every prompt.
    assert layers["0"]["encoder_rmse"] > layers["2"]["encoder_rmse"]


def test_parity_passes_bfloat16_and_stops_a_wrong_model(files, tmp_path):
    sizes = SMALL | {"train_size": 8, "dtype": "bfloat16"}
    dump.dump(dump.Options(str(tmp_path), files.name, **sizes))
    run, llama = Run(tmp_path), load_llama(files)
    cache = Cache(run)
    assert cache.dtype == "bfloat16"
    for healthy in (llama, load_llama(files, "bfloat16")):
        check_parity(run, cache, FlaxHost(healthy), files.prompter)
    base_10000 = llama.replace(rope_frequencies=tuple(10_000 ** -(n / 8) for n in range(8)))
    with pytest.raises(UserError, match="RoPE"):
        check_parity(run, cache, FlaxHost(base_10000), files.prompter)
    with pytest.raises(UserError, match="At layer 1"):
        check_parity(run, cache, FlaxHost(llama.replace(blocks=llama.blocks[::-1])), files.prompter)


def test_the_commands_that_follow_the_paper_to_the_letter(tmp_path, monkeypatch):
    """As the docs give them, but for the model and the sizes."""
    tiny.save_model(tmp_path / "model", num_hidden_layers=18)
    monkeypatch.chdir(tmp_path)
    smaller = {
        "extract.dump": "--model model --layers 16-17 --train-size 32 --validation-size 8",
        "train.encoder": "--epochs 3",
        "train.lora": "--examples 16 --learning-rates 1e-4",
        "eval.benchmark": "--limit 10 --max-new-tokens 2 --cot-tokens 2 --negatives",
    }
    page = (ROOT / "docs/paper.md").read_text().split("```")[1]
    for module, flags in re.findall(r"^python -m (\S+) (.*)", page, re.MULTILINE):
        extra = "" if module == "eval.report" else "--dtype float32"
        monkeypatch.setattr(sys, "argv", f"- {flags} {smaller.get(module, '')} {extra}".split())
        import_module(module).main()

    run = Run("runs/letter")
    fitted, tuned = (
        json.loads((p / "record.json").read_text()) for p in (run.encoder, run.decoder("default"))
    )
    assert (fitted["layer"], fitted["settings"]["fit"], list(fitted["layers"])) == (
        17,
        "adam",
        ["10", "16", "17"],
    )
    assert (tuned["single_edit"], tuned["settings"]["write_layers"]) == (True, [17])
    assert tuned["curve"][-1]["step"] == 32 / 16
    assert tuned["curve"][-1]["validation_loss"] < tuned["curve"][0]["validation_loss"]
    assert len({example.context for example in run.examples("train")}) == 32
    assert (run.folder / "report/figure-2.png").exists()
