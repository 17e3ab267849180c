"""That the speed benchmark compares like with like. No time is asserted."""

import json

import numpy as np
import pytest

from eval.speed import __main__ as speed
from eval.speed import footprint, peer, scaling, vectors
from eval.speed.timing import require_agreement
from tests.commands import python
from vsa_jax.algebra import Codebook
from vsa_jax.errors import UserError
from vsa_jax.recipes.paper import fit as linear_stage
from vsa_jax.recipes.recipe import Training
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run

pytestmark = pytest.mark.port


def test_every_row_agrees_with_its_baseline_and_is_reported(paper_run, capsys, monkeypatch):
    monkeypatch.setattr(vectors, "PROBLEMS", 200)
    monkeypatch.setattr(peer, "WATCHED_TOKENS", 4)
    # The llama.cpp rows refuse the tiny model's scaled RoPE.
    monkeypatch.setattr(speed, "find_spec", lambda name: None)
    flags = {"json": True, "runs": 1, "train_size": 600, "adam_epochs": 1, "dtype": "float32"}
    speed.speed(speed.Options(run=str(paper_run), **flags))
    rows = json.loads(capsys.readouterr().out)
    assert list(rows) == [n for n in speed.ROWS.split(",") if "llamacpp" not in n]
    assert all(row["ratio"] == row["baseline"] / row["ours"] for row in rows.values())
    assert rows["encoder_fit"]["rmse"] < rows["encoder_fit"]["baseline_rmse"]


def test_a_row_that_needs_llamacpp_says_so_without_it(monkeypatch):
    monkeypatch.setattr(speed, "find_spec", lambda name: None)
    with pytest.raises(UserError, match=r"\[llamacpp\]"):
        speed.speed(speed.Options(rows="llamacpp_one"))


@pytest.mark.parametrize("ours", [[1.0, 2.1], [1.0, np.nan]])
def test_sides_that_differ_are_not_timed(ours):
    with pytest.raises(UserError, match="differ"):
        require_agreement("states", ours, [1.0, 2.0])


def test_the_step_compiles_from_abstract_weights(tmp_path):
    config = tmp_path / "config.json"
    config.write_text(
        json.dumps(footprint.LLAMA_31_8B | {"num_hidden_layers": 2, "model_type": "llama"})
    )
    layer = 2 * 4096 * (4096 + 1024) + 3 * 4096 * 14_336
    estimate = json.loads(
        python("-m", "eval.speed.footprint", "--config", config, USE_TORCH="0").stdout
    )
    assert estimate["weights"] == pytest.approx(
        2 * (2 * layer + 2 * 128_256 * 4096) / 2**30, abs=0.01
    )
    assert estimate["step"] > 0


def test_a_fit_streamed_from_a_repeated_cache_equals_the_plain_one(
    paper_run, tmp_path, monkeypatch
):
    scaling.repeat_cache(Run(paper_run), Run(tmp_path), 3)
    book = Codebook.create(Run(paper_run).settings.data.trained_rules)

    def fit(run):
        fitter = linear_stage.LinearFitter.create(
            Training(Run(run), Cache(Run(run)), {}, 0, 0, 0, "ridge", ()), book
        )
        return fitter.encoder(2, None).kernel

    whole, sizes, read = fit(paper_run), [], Cache.last
    monkeypatch.setattr(linear_stage, "WINDOW", 250)
    monkeypatch.setattr(Cache, "last", lambda *args: sizes.append(len(read(*args))) or read(*args))
    np.testing.assert_allclose(fit(tmp_path), whole, atol=1e-5)
    assert (max(sizes), sum(sizes)) == (250, 3 * 400 + 32)
