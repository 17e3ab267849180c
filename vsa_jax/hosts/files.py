"""A model's files, from a folder or from the hub."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import huggingface_hub
from safetensors import SafetensorError, safe_open

from vsa_jax.errors import UserError
from vsa_jax.hosts.config import read_config
from vsa_jax.hosts.identity import TRAIN_ONE, identify, refuse_differences
from vsa_jax.hosts.llamacpp.names import names_gguf
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import user_cache
from vsa_jax.storage.files import read_json
from vsa_jax.storage.settings import ModelIdentity
from vsa_jax.text.prompts import Prompter

if TYPE_CHECKING:
    from transformers import PretrainedConfig, PreTrainedTokenizerBase

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
NEEDED_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE_FILE = "chat_template.jinja"
HUB_FILES = [
    "config.json",
    "generation_config.json",
    "special_tokens_map.json",
    "tokenizer*",
    "vocab.json",
    "merges.txt",
    TEMPLATE_FILE,
    "model*.safetensors",
    "model.safetensors.index.json",
]


def end_ids(*ends: int | list[int] | None) -> frozenset[int]:
    """Configs give no end token, one, or several."""
    flat = (token for end in ends for token in (end if isinstance(end, list) else [end]))
    return frozenset(token for token in flat if token is not None)


@dataclass(frozen=True)
class ModelFiles:
    name: str
    folder: Path
    revision: str | None = None

    @cached_property
    def fields(self) -> dict[str, Any]:
        return read_config(self.folder / "config.json", self.name)

    @cached_property
    def config(self) -> "PretrainedConfig":
        return self.new_config()

    def new_config(self) -> "PretrainedConfig":
        """A torch model changes the config that it is given, so each takes its own."""
        import transformers

        fields = deepcopy(self.fields)
        if fields["model_type"] not in transformers.CONFIG_MAPPING:
            raise UserError(
                f"{self.name} is a {fields['model_type']!r} model, which transformers "
                f"{transformers.__version__} does not know. Upgrade it, or choose another model."
            )
        if fields.get("rope_parameters") and transformers.__version__.startswith("4."):
            raise UserError(f"{self.name} has rope_parameters that only transformers 5 reads.")
        config = transformers.AutoConfig.for_model(**fields)
        if config.is_encoder_decoder or not hasattr(config, "max_position_embeddings"):
            raise UserError(f"{self.name} is not a decoder-only text model. Choose one that is.")
        return config

    @property
    def max_positions(self) -> int:
        return self.config.max_position_embeddings

    @cached_property
    def prompter(self) -> Prompter:
        try:
            tokenizer = self._tokenizer()
        except Exception as error:  # tokenizers raises a bare Exception for a damaged file
            raise UserError(f"{self.name} has no usable tokenizer.json: {error}") from error
        generation = self.folder / "generation_config.json"
        more = read_json(generation).get("eos_token_id") if generation.exists() else None
        return Prompter(tokenizer, end_ids(self.config.eos_token_id, tokenizer.eos_token_id, more))

    def _tokenizer(self) -> "PreTrainedTokenizerBase":
        from tokenizers import Tokenizer
        from transformers import AutoTokenizer, PreTrainedTokenizerFast, __version__

        path = self.folder / "tokenizer_config.json"
        if "backend" in (read_json(path) if path.exists() else {}):
            # Saved by transformers 5, with a class name and a token list that 4 cannot read.
            return PreTrainedTokenizerFast.from_pretrained(self.folder, extra_special_tokens={})
        tokenizer = AutoTokenizer.from_pretrained(
            self.folder, config=self.config, trust_remote_code=False
        )
        if not __version__.startswith("4."):
            # 5 rebuilds these from the class, and so loses SmolLM2's split at digits.
            saved = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
            own = tokenizer.backend_tokenizer
            own.normalizer, own.pre_tokenizer = saved.normalizer, saved.pre_tokenizer
        return tokenizer

    def shards(self) -> list[Path]:
        """The weight files that the index names: a glob would pick up strays."""
        index = self.folder / "model.safetensors.index.json"
        single = self.folder / "model.safetensors"
        if single.exists() or not index.exists():
            return [single]
        return [self.folder / name for name in sorted(set(read_json(index)["weight_map"].values()))]

    @contextmanager
    def open_tensors(self) -> Iterator[dict[str, Any]]:
        """Each stored tensor by name, as a slice that reads only what is asked of it."""
        import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which safetensors then reads)

        with ExitStack() as stack:
            tensors: dict[str, Any] = {}
            for shard in self.shards():
                try:
                    opened = stack.enter_context(safe_open(shard, framework="numpy"))
                except (SafetensorError, FileNotFoundError) as error:
                    raise UserError(
                        f"{shard} is missing or damaged ({error}). Fetch it again."
                    ) from error
                tensors |= {key: opened.get_slice(key) for key in opened.keys()}  # noqa: SIM118
            yield tensors

    @cached_property
    def identity(self) -> ModelIdentity:
        with self.open_tensors() as tensors:
            if self.config.tie_word_embeddings:
                tensors.pop("lm_head.weight", None)
            elif not {"lm_head.weight", "embed_out.weight"} & set(tensors):
                raise UserError(f"{self.name} has untied embeddings but no lm_head.weight.")
            found = identify(self.config, self.prompter, tensors)
        return ModelIdentity(self.name, self.revision, *found)


def find_model(name: str, revision: str | None = None) -> ModelFiles:
    """A local folder, or else a hub id, which is downloaded once its config has passed."""
    if names_gguf(name):
        raise UserError(f"This needs a folder or a hub id with safetensors, and {name} is neither.")
    folder = Path(name).expanduser()
    if folder.is_dir():
        if revision:
            raise UserError(f"--revision is for a hub id, and {name} is a folder.")
        if not (folder / "config.json").exists():
            raise UserError(f"{name} holds no config.json. Give --model a model's own folder.")
        read_config(folder / "config.json", name)
        return ModelFiles(str(folder.resolve()), folder)
    with _hub_errors(name, revision):
        return _find_on_hub(name, revision)


def find_config(name: str) -> dict[str, Any]:
    """A model's fields, with nothing else downloaded."""
    if Path(name).expanduser().is_dir():
        return find_model(name).fields
    with _hub_errors(name, None):
        return read_config(Path(huggingface_hub.hf_hub_download(name, "config.json")), name)


@contextmanager
def _hub_errors(name: str, revision: str | None) -> Iterator[None]:
    from huggingface_hub.errors import GatedRepoError, RevisionNotFoundError  # slow to import

    try:
        yield
    except GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its licence on huggingface.co, then run `hf auth login`."
        ) from error
    except RevisionNotFoundError as error:
        raise UserError(f"{name} has no revision {revision!r} on the hub.") from error
    except UserError:
        raise
    except Exception as error:  # each version of the hub's client has network errors of its own
        if getattr(error, "errno", None):  # the machine's fault, such as a full disk
            raise UserError(f"Could not download {name}: {error}.") from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"{name} is not a folder, and could not be fetched from the hub ({cause}). Check the "
            "name and the network; for a gated or private model, run `hf auth login`."
        ) from error


def _find_on_hub(name: str, revision: str | None) -> ModelFiles:
    def snapshot(**options: Any) -> ModelFiles:
        path = huggingface_hub.snapshot_download(
            name, revision=revision, allow_patterns=HUB_FILES, **options
        )
        return ModelFiles(name, Path(path), Path(path).name)

    with suppress(FileNotFoundError):  # it is not in the cache
        if not _missing_files(files := snapshot(local_files_only=True)):
            return files
    config = huggingface_hub.hf_hub_download(name, "config.json", revision=revision)
    read_config(Path(config), name)
    if missing := _missing_files(files := snapshot()):
        raise UserError(f"{name} has no {missing[0]} on the hub, or its download did not finish.")
    return files


def _missing_files(files: ModelFiles) -> list[str]:
    needed = [*(files.folder / name for name in NEEDED_FILES), *files.shards()]
    if missing := [path.name for path in needed if not path.exists()]:
        return missing
    # Only the hub knows whether a snapshot with no chat template is whole. It is asked once.
    has_none = user_cache() / "no-template" / files.folder.name
    in_config = "chat_template" in read_json(files.folder / "tokenizer_config.json")
    if in_config or (files.folder / TEMPLATE_FILE).exists() or has_none.exists():
        return []
    try:
        on_hub = huggingface_hub.model_info(files.name, revision=files.revision).siblings or []
    except Exception:  # each version of the hub's client has network errors of its own
        log(f"warning: the hub cannot be asked, so {files.name} is taken to have no chat template.")
        return []
    if any(file.rfilename == TEMPLATE_FILE for file in on_hub):
        return [TEMPLATE_FILE]
    with suppress(OSError):
        has_none.parent.mkdir(parents=True, exist_ok=True)
        has_none.touch()
    return []


def locate_model(identity: ModelIdentity, moved_to: str | None = None) -> ModelFiles:
    """Where a run's model should be. Nothing is checked, and transformers is not imported."""
    name = moved_to or identity.name
    if not moved_to and Path(name).is_absolute() and not Path(name).is_dir():
        raise UserError(f"This run's model was at {name}. Say where it is now with --model.")
    is_same_hub_id = name == identity.name and not Path(name).is_dir()
    return find_model(name, identity.revision if is_same_hub_id else None)


def reopen_model(identity: ModelIdentity, moved_to: str | None = None) -> ModelFiles:
    """The model that a run was made with; any other is refused."""
    files = locate_model(identity, moved_to)
    changed = identity.differences(files.identity.fingerprints)
    advice = f"Give --model the right one, or extract into another --run. {TRAIN_ONE}"
    refuse_differences(identity, files.name, changed, advice)
    return files
