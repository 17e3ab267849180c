"""The run folder: one model, one recipe, and what each stage made from them."""

import json
import re
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.problems.examples import Example
from vsa_jax.problems.splits import DataSettings
from vsa_jax.recipes import RECIPES, Recipe
from vsa_jax.storage.files import read_record, write_record
from vsa_jax.storage.model_files import ModelIdentity

DEFAULT_RUN = "runs/default"
PRETRAINED = "pretrained"
DEFAULT_VARIANT = "default"


@dataclass(frozen=True)
class RunSettings:
    model: ModelIdentity
    data: DataSettings
    layers: tuple[int, ...]
    token_layers: tuple[int, ...]
    data_digest: str | None
    """A hash of the user's own training file, if one was given."""
    command: str


class Run:
    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.is_packaged = name == PRETRAINED
        packaged = Path(__file__).parent.parent / PRETRAINED
        self.folder = packaged if self.is_packaged else Path(name).expanduser().resolve()
        self.manifest = self.folder / "run.json"
        self.cache = self.folder / "cache"
        self.encoder = self.folder / "encoder"
        self.decoders = self.folder / "decoders"

    @cached_property
    def settings(self) -> RunSettings:
        self.require(self.manifest, "extract.dump")
        record = read_record(self.manifest)
        try:
            data = record["data"] | {"hold_out": tuple(record["data"]["hold_out"])}
            return RunSettings(
                ModelIdentity(**record["model"]),
                DataSettings(**data),
                tuple(record["layers"]),
                tuple(record["token_layers"]),
                record["data_digest"],
                record["command"],
            )
        except (KeyError, TypeError) as error:
            raise UserError(f"{self.manifest} is damaged: {error!r}") from error

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.settings.data.recipe]

    def record(self, settings: RunSettings) -> None:
        write_record(self.manifest, asdict(settings))
        self.settings = settings

    def decoder(self, variant: str) -> Path:
        if not re.fullmatch(r"[\w-]+(\.\d+)?", variant):
            raise UserError(f"{variant!r} is no name for a variant. Use letters, digits, _ and -.")
        return self.decoders / variant

    def trained_decoder(self, variant: str) -> Path:
        if self.is_packaged and variant != DEFAULT_VARIANT:
            raise UserError(f"The packaged block has no variant {variant!r}.")
        is_default = variant == DEFAULT_VARIANT
        stage = "train.encoder" if is_default else f"train.finetune --name {variant}"
        return self.require(self.decoder(variant), stage)

    def examples(self, split: str) -> list[Example]:
        path = self.require(self.cache / f"{split}.jsonl", "extract.dump")
        try:
            return [Example.from_json(json.loads(line)) for line in path.read_bytes().splitlines()]
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path} is damaged: {error!r}") from error

    def require(self, path: Path, stage: str) -> Path:
        if not path.exists():
            raise UserError(
                f"{self.name} has no {path.relative_to(self.folder)}. "
                f"Run `python -m {stage} --run {self.name}` first."
            )
        return path

    def require_writable(self) -> None:
        if self.is_packaged:
            raise UserError("The packaged block is read-only. Give --run a folder of your own.")
