"""The tiny model as a GGUF file."""

import json
import shutil

from eval.speed.gguf_file import write_gguf
from vsa_jax import opening
from vsa_jax.hosts.files import find_model


def with_a_merge(model_folder, folder):
    """llama.cpp takes no tokenizer without one. Only blank lines are split otherwise."""
    path = shutil.copytree(model_folder, folder) / "tokenizer.json"
    tokenizer = json.loads(path.read_text())
    tokenizer["model"]["merges"] = [["Ċ", "Ċ"]]
    path.write_text(json.dumps(tokenizer))
    return folder


def save_gguf(model_folder, folder):
    """In float32, to be compared with torch."""
    files = find_model(str(with_a_merge(model_folder, folder / "source")))
    write_gguf(files, folder / "tiny.gguf", quantised=False)
    return folder / "tiny.gguf"


def let_any_block_steer(monkeypatch):
    """A `paper` block is the quickest to train, but its decoder cannot run in llama.cpp."""
    monkeypatch.setattr(opening, "uses_decoder", lambda run, variant, writer: False)
