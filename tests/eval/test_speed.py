"""That the speed benchmark compares like with like. No time is asserted."""

import json
import re
from itertools import count

import numpy as np
import pytest

from eval.speed import __main__ as speed
from eval.speed import footprint, peer, scaling, timing, vectors
from eval.speed.llamacpp import LlamaCpp
from eval.speed.timing import Race, require_agreement
from tests.commands import python
from tests.hosts.running import greedy, opened
from tests.tiny_gguf import let_any_block_steer, save_gguf, with_a_merge
from vsa_jax.algebra import Codebook
from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.file import GgufFile
from vsa_jax.recipes.paper import fit as linear_stage
from vsa_jax.recipes.recipe import Training
from vsa_jax.storage.cache import Cache
from vsa_jax.storage.run import Run

pytestmark = pytest.mark.port


def test_every_row_agrees_with_its_baseline_and_is_reported(paper_run, capsys, monkeypatch):
    monkeypatch.setattr(vectors, "PROBLEMS", 200)
    monkeypatch.setattr(peer, "WATCHED_TOKENS", 4)
    monkeypatch.setattr(speed, "find_spec", lambda name: None)
    flags = {"json": True, "runs": 1, "train_size": 600, "adam_epochs": 1, "dtype": "float32"}
    speed.speed(speed.Options(run=str(paper_run), **flags))
    rows = json.loads(capsys.readouterr().out)
    assert list(rows) == [n for n in speed.ROWS.split(",") if not re.match("llamacpp|gguf", n)]
    assert rows["encoder_fit"]["rmse"] < rows["encoder_fit"]["baseline_rmse"]


def test_both_sides_of_a_peer_row_get_new_prompts_and_write_as_much(
    paper_run, model_folder, tmp_path, capsys, monkeypatch
):
    let_any_block_steer(monkeypatch)
    for name in ("ONE_TOKENS", "BATCH_TOKENS", "TOKENS"):
        monkeypatch.setattr(peer, name, 6)
    monkeypatch.setattr(peer, "SUBJECTS", peer.SUBJECTS[:3])
    ours, theirs, reply, generate = [], {False: [], True: []}, peer._ours, LlamaCpp.generate

    def our_side(pipeline, prompts, *rest):
        jobs = reply(pipeline, prompts, *rest)
        ours.append([(p.ids, len(job.draft.ids)) for p, job in zip(prompts, jobs, strict=True)])
        return jobs

    def their_side(self, prompts, tokens, lookup):
        written = generate(self, prompts, tokens, lookup)
        theirs[lookup].append(list(zip(prompts, map(len, written), strict=True)))

    monkeypatch.setattr(peer, "_ours", our_side)
    monkeypatch.setattr(LlamaCpp, "generate", their_side)
    model = str(with_a_merge(model_folder, tmp_path / "model"))
    for row in (n for n in speed.ROWS.split(",") if re.match("llamacpp|gguf_(?!start)", n)):
        flags = {"json": True, "runs": 1, "dtype": "float32", "threads": 1}
        speed.speed(speed.Options(run=str(paper_run), model=model, rows=row, **flags))
        assert ours == theirs[False] == theirs[True]
        asked = [prompt for turn in ours for prompt, _ in turn]
        assert len(set(asked)) == len(asked) > 1
        result = json.loads(capsys.readouterr().out)[row]
        assert result["tokens"] == [sum(length for _, length in ours[-1])]
        assert result["lookup"] > 0
        for turns in (ours, *theirs.values()):
            turns.clear()


@pytest.mark.parametrize("lookup", [False, True])
def test_the_peer_writes_the_greedy_reply(model_folder, files, tmp_path, lookup):
    host, starts = opened(files, "jax"), [(5, 6, 7, 300), (5, 6, 7, 400, 401)]
    expected = greedy(host, starts, 12)
    llama = LlamaCpp(GgufFile(str(save_gguf(model_folder, tmp_path))), 2, 1, 0)
    # One right guess and one wrong, for the first row.
    llama.guess = lambda text: np.array([*expected[0][len(text) - 4 :][:1], 9])
    assert llama.generate(starts, 12, lookup) == expected


def test_a_ratio_is_of_the_timed_runs_alone(monkeypatch):
    monkeypatch.setattr(timing, "_seconds", lambda work: work())
    ours, theirs, lookup = (count(first, step).__next__ for first, step in ((1, 1), (0, 6), (8, 1)))
    race = Race("", ours, {"Q8_0": theirs}, 0, varies=True, lookup=lookup)
    row = timing.time_race(race, 3, 1.0)
    assert (row["ratio"], row["ratio_range"], row["lookup_ratio"]) == (4, [3, 4.5], 10 / 3)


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
