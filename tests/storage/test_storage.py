import shutil
from unittest.mock import ANY

import h5py
import jax.numpy as jnp
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from tests import tiny
from tests.commands import python
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import find_model, reopen_model
from vsa_jax.storage import checkpoint
from vsa_jax.storage.cache import STATES_FILE, Cache, SplitWriter, as_stored, create_cache
from vsa_jax.storage.run import Run


def test_70000_survives_bfloat16(run_copy):
    run = Run(run_copy)
    with create_cache(run.cache / STATES_FILE, run.settings.model, "bfloat16", np.ones(1)) as file:
        writer = SplitWriter(file, "train", run.examples("train")[:2], width=1)
        writer.write_last(0, [1, 0], as_stored(np.float32([[70_000], [-2]]), "bfloat16"))
    (run.cache / "checksums.json").unlink()
    np.testing.assert_allclose(Cache(run).last("train", 0), [[-2], [70_000]], rtol=2**-8)


def test_layers_are_separate_and_two_processes_read_at_once(paper_run):
    cache = Cache(Run(paper_run))
    assert cache.file["train/last/2"].chunks is None
    code = "from vsa_jax.storage.cache import *; print(Cache(Run(%r)).last('train', 2)[7, 0])"
    assert np.float32(python("-c", code % str(paper_run)).stdout) == cache.last("train", 2)[7, 0]


@pytest.mark.parametrize(
    "part", ["weights", "tokenizer", "prompt format", "config", "shape", "sampled weights"]
)
def test_a_changed_model_is_refused(model_folder, tmp_path, part):
    folder = shutil.copytree(model_folder, tmp_path / "model")
    identity = find_model(str(folder)).identity
    assert reopen_model(identity).identity == identity
    if part == "weights":
        tiny.save_model(folder, seed=1)
    elif part == "tokenizer":
        words = tiny.tokenizer()
        words.add_tokens(["new"])
        words.add_tokens(["newer-still"])
        words.save_pretrained(folder)
    elif part == "shape":
        tiny.edit_json(folder / "config.json", num_attention_heads=2, num_key_value_heads=1)
    elif part == "sampled weights":
        tensors = load_file(folder / "model.safetensors")
        tensors["model.embed_tokens.weight"][tiny.tokenizer().vocab["7"]] *= -1
        save_file(tensors, folder / "model.safetensors")
    elif part == "config":
        tiny.edit_json(folder / "config.json", rope_parameters={"rope_theta": 10_000})
    else:
        (folder / "chat_template.jinja").write_text(tiny.TEMPLATE.replace("Today", "Date"))
    with pytest.raises(UserError, match=part):
        reopen_model(identity)


def test_a_foreign_newer_or_truncated_cache_is_named(run_copy):
    run = Run(run_copy)
    path = run.cache / STATES_FILE
    with h5py.File(path, "r+") as file:
        file.attrs["model"] = '{"name": "other", "fingerprints": {"weights": "0"}}'
    with pytest.raises(UserError, match="another model"):
        Cache(run)
    with h5py.File(shutil.copy(path, run_copy / "copy"), "r+") as file:
        file.attrs["format_version"] = 99
    (run_copy / "copy").replace(path)
    with pytest.raises(UserError, match="format version 99"):
        Cache(run)
    (run_copy / "copy").write_bytes(path.read_bytes()[:5000])
    (run_copy / "copy").replace(path)
    with pytest.raises(UserError, match="truncated"):
        Cache(run)


def test_a_checkpoint_from_two_devices_loads_on_one_by_a_relative_path(tmp_path, monkeypatch):
    code = """
import jax, jax.numpy as jnp
from pathlib import Path
from vsa_jax.storage.checkpoint import save_checkpoint
jax.config.update("jax_num_cpu_devices", 2)
mesh = jax.make_mesh((2,), ("x",), devices=jax.devices("cpu"))
array = jax.device_put(jnp.arange(4.0), jax.NamedSharding(mesh, jax.P("x")))
save_checkpoint(Path("runs/a"), {"array": array}, {"devices": len(array.devices())})
"""
    python("-c", code, cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    arrays, record = checkpoint.load_checkpoint(checkpoint.Path("runs/a"))
    assert (arrays["array"].tolist(), record) == ([0, 1, 2, 3], {"devices": 2, "crc32": ANY})


def test_a_failed_save_is_an_error_and_keeps_the_old_checkpoint(tmp_path, monkeypatch):
    def disk_full(*args):
        raise OSError("No space left on device")

    checkpoint.save_checkpoint(tmp_path / "a", {"array": jnp.ones(1)}, {})
    monkeypatch.setattr("orbax.checkpoint.v1.save", disk_full)
    with pytest.raises(UserError, match="No space"):
        checkpoint.save_checkpoint(tmp_path / "a", {"array": jnp.zeros(1)}, {})
    assert checkpoint.load_checkpoint(tmp_path / "a")[0]["array"].tolist() == [1]
