"""From what a user calls a GGUF to its file: a path, `OWNER/NAME:QUANT` or `ollama:NAME`."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_json

OLLAMA = "ollama:"
ON_HUB = re.compile(r"(?:(?:hf|huggingface)\.co/)?(\w[\w.-]*/\w[\w.-]*):([\w.-]+)", re.ASCII)
PART = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)")
# A user's own server, then the one that Ollama's installer sets up on Linux.
OLLAMA_STORES = ("~/.ollama/models", "/usr/share/ollama/.ollama/models")
OLLAMA_DEFAULTS = ("registry.ollama.ai", "library")
OLLAMA_WEIGHTS = "application/vnd.ollama.image.model"


def names_gguf(name: str) -> bool:
    """Any other model is a folder, or a Hub id with no colon."""
    path = os.path.expanduser(name)  # noqa: PTH111  (Path raises for an unknown user)
    is_named = name.lower().endswith(".gguf") or name.startswith(OLLAMA) or ON_HUB.fullmatch(name)
    return os.path.isfile(path) or bool(is_named and not os.path.isdir(path))  # noqa: PTH112, PTH113


def gguf_path(name: str) -> Path:
    """It is downloaded if need be. Of a file in parts, the first."""
    if name.startswith(OLLAMA):
        return _in_ollama(name.removeprefix(OLLAMA))
    if os.path.isfile(path := os.path.expanduser(name)):  # noqa: PTH111, PTH113
        return Path(path)
    if match := ON_HUB.fullmatch(name):
        return _on_hub(*match.groups())
    raise UserError(f"There is no file {name}.")


def _in_ollama(name: str) -> Path:
    *folders, last = name.split("/")
    model, _, tag = last.partition(":")
    place = (*OLLAMA_DEFAULTS[: max(0, 2 - len(folders))], *folders, model, tag or "latest")
    chosen = os.environ.get("OLLAMA_MODELS")
    stores = [Path(store).expanduser() for store in ([chosen] if chosen else OLLAMA_STORES)]
    held = {
        "/".join(manifest.parts[-4:]).lower(): (store, manifest)  # Ollama ignores case
        for store in reversed(stores)
        if os.access(store, os.R_OK)
        for manifest in store.glob("manifests/*/*/*/*")
    }
    if (key := "/".join(place).lower()) not in held:
        short = (own.removeprefix("/".join(OLLAMA_DEFAULTS) + "/") for own in sorted(held))
        others = ", ".join(":".join(own.rsplit("/", 1)) for own in short) or "none that can be read"
        raise UserError(
            f"Ollama has no model {name!r} in {' or '.join(map(str, stores))}; it has {others}. "
            f"Run `ollama pull {name}`, or set OLLAMA_MODELS."
        )
    store, manifest = held[key]
    with suppress(TypeError, AttributeError, ValueError):
        layers = {layer["mediaType"]: layer["digest"] for layer in read_json(manifest)["layers"]}
        if "application/vnd.ollama.image.adapter" in layers:
            raise UserError(f"Ollama's {name} has a LoRA adapter, which would be left out.")
        blob = store / "blobs" / Path(layers.get(OLLAMA_WEIGHTS, "").replace(":", "-")).name
        if blob.is_file():
            return blob
    raise UserError(f"{manifest} names no weights that are there. Run `ollama pull {name}`.")


def _parts(files: Iterable[str], quantisation: str) -> list[str]:
    """The one file of that quantisation, or all of its parts."""
    ending = re.compile(rf"(^|[-_./]){re.escape(quantisation)}(\.gguf)?$", re.IGNORECASE)
    found = [
        file
        for file in files
        if file.endswith(".gguf") and "mmproj" not in file and ending.search(PART.sub("", file))
    ]
    first = min(found, key=lambda file: (len(file), file), default=None)
    if not (first and (part := PART.search(first))):
        return [first] if first else []
    return [PART.sub(f"-{n + 1:05}-of-{part[2]}", first) for n in range(int(part[2]))]


def _on_hub(repository: str, quantisation: str) -> Path:
    import huggingface_hub

    with suppress(OSError, ValueError):  # nothing of it is in the cache
        folder = Path(huggingface_hub.snapshot_download(repository, local_files_only=True))
        cached = (path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf"))
        paths = [folder / part for part in _parts(cached, quantisation)]
        if paths and all(map(Path.exists, paths)):
            return paths[0]
    try:
        files = huggingface_hub.list_repo_files(repository)
        parts = _parts(files, quantisation)
        paths = [Path(huggingface_hub.hf_hub_download(repository, part)) for part in parts]
    except Exception as error:  # each version of the hub's client has network errors of its own
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"{repository}:{quantisation} could not be fetched from the hub ({cause}). Check the "
            "name and the network; for a gated or private model, run `hf auth login`."
        ) from error
    if not paths:
        others = ", ".join(file for file in files if file.endswith(".gguf"))
        advice = f"It has {others}." if others else f"It has no GGUF: try {repository}-GGUF."
        raise UserError(f"{repository} has no {quantisation} file. {advice}")
    return paths[0]
