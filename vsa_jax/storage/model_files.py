"""Finds a model's files, in a folder or on the hub, and tells one model from another."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import huggingface_hub
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which safetensors then reads)
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RevisionNotFoundError,
)
from safetensors import SafetensorError, safe_open

from vsa_jax.errors import UserError
from vsa_jax.problems.examples import Message
from vsa_jax.problems.prompts import Prompter
from vsa_jax.storage.files import read_json
from vsa_jax.storage.model_config import read_config

if TYPE_CHECKING:
    from transformers import LlamaConfig

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
HUB_FILES = [
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer*",
    "chat_template.jinja",
    "model*.safetensors",
    "model.safetensors.index.json",
]
PROBE = (Message("user", "1 + 23?"), Message("assistant", "24"), Message("user", "And 4567?"))


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    revision: str | None
    fingerprints: dict[str, str]


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str | None = None

    @cached_property
    def config(self) -> "LlamaConfig":
        from transformers import LlamaConfig

        return LlamaConfig(**read_config(self.folder / "config.json", self.name))

    @cached_property
    def prompter(self) -> Prompter:
        from transformers import AutoTokenizer

        try:
            tokenizer = AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        except Exception as error:  # tokenizers raises a bare Exception for a damaged file
            raise UserError(f"{self.name} has no usable tokenizer.json: {error}") from error
        generation = self.folder / "generation_config.json"
        ends = [self.config.eos_token_id, tokenizer.eos_token_id]
        ends.append(read_json(generation).get("eos_token_id") if generation.exists() else None)
        flat = [i for end in ends for i in (end if isinstance(end, list) else [end])]
        return Prompter(tokenizer, frozenset(i for i in flat if i is not None))

    def shards(self) -> list[Path]:
        """The weight files that the index names: a glob would pick up strays."""
        index = self.folder / "model.safetensors.index.json"
        single = self.folder / "model.safetensors"
        if single.exists() or not index.exists():
            return [single]
        return [self.folder / name for name in sorted(set(read_json(index)["weight_map"].values()))]

    @contextmanager
    def open_shard(self, shard: Path) -> Iterator[Any]:
        try:
            with safe_open(shard, framework="numpy") as tensors:
                yield tensors
        except (SafetensorError, FileNotFoundError) as error:
            raise UserError(f"{shard} is missing or damaged ({error}). Fetch it again.") from error

    @cached_property
    def identity(self) -> ModelIdentity:
        """Hashes of the settings, the first row of every tensor, and the prompt format."""
        samples = {}
        for shard in self.shards():
            with self.open_shard(shard) as tensors:
                for key in tensors.keys():  # noqa: SIM118  (not a dict)
                    samples[key] = tensors.get_slice(key)[:1].astype("float32").tobytes().hex()
        config = self.config
        if config.tie_word_embeddings:
            samples.pop("lm_head.weight", None)
        elif "lm_head.weight" not in samples:
            raise UserError(f"{self.name} has untied embeddings but no lm_head.weight.")
        parts = {
            "config": [config.rope_theta, config.rope_scaling, config.rms_norm_eps],
            "weights": samples,
            "tokenizer": self.prompter.tokenizer.get_vocab(),
            "prompt format": self.prompter.prompt(PROBE).ids,
        }
        digests = {
            part: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
            for part, value in parts.items()
        }
        return ModelIdentity(self.name, self.revision, digests)


def find_model(name: str, revision: str | None = None) -> ModelFiles:
    """A local folder, or else a hub id, which is downloaded once its config has passed."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if revision:
            raise UserError(f"--revision is for a hub id, and {name} is a folder.")
        if not (folder / "config.json").exists():
            raise UserError(f"{name} holds no config.json. Give --model a model's own folder.")
        read_config(folder / "config.json", name)
        return ModelFiles(str(folder.resolve()), folder)
    try:
        return _find_on_hub(name, revision)
    except GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its licence on huggingface.co, then run `hf auth login`."
        ) from error
    except RevisionNotFoundError as error:
        raise UserError(f"{name} has no revision {revision!r} on the hub.") from error
    except (OSError, HFValidationError) as error:
        raise UserError(
            f"{name} is not a folder, and could not be fetched from the hub "
            f"({type(error).__name__}). Check the name and the network; "
            "for a gated or private model, run `hf auth login`."
        ) from error


def _find_on_hub(name: str, revision: str | None) -> ModelFiles:
    with suppress(LocalEntryNotFoundError):
        folder = Path(
            huggingface_hub.snapshot_download(name, revision=revision, local_files_only=True)
        )
        files = ModelFiles(name, folder, folder.name)
        needed = [folder / f for f in ("config.json", "tokenizer.json", "tokenizer_config.json")]
        if all(path.exists() for path in (*needed, *files.shards())):
            return files
    config = huggingface_hub.hf_hub_download(name, "config.json", revision=revision)
    read_config(Path(config), name)
    folder = Path(
        huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=HUB_FILES)
    )
    return ModelFiles(name, folder, folder.name)


def reopen_model(identity: ModelIdentity, moved_to: str | None = None) -> ModelFiles:
    """The model that a run was made with; any other is refused."""
    name = moved_to or identity.name
    if not moved_to and Path(name).is_absolute() and not Path(name).is_dir():
        raise UserError(f"This run's model was at {name}. Say where it is now with --model.")
    is_same_hub_id = name == identity.name and not Path(name).is_dir()
    files = find_model(name, identity.revision if is_same_hub_id else None)
    now = files.identity.fingerprints
    changed = [part for part, digest in identity.fingerprints.items() if now[part] != digest]
    if changed:
        raise UserError(
            f"This run was made with another model: {name} differs in its "
            f"{' and '.join(changed)}. Give --model the right one, or extract into another --run."
        )
    return files
