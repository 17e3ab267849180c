"""The run folder: one model, one recipe, and what each stage made from them."""

import hashlib
import re
import shlex
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.storage.consent import is_trusted
from vsa_jax.storage.example_file import ExampleFile
from vsa_jax.storage.files import digest, discard, read_record, remove, require_intact, write_record
from vsa_jax.storage.lock import locked_among
from vsa_jax.storage.migrations import stored_threshold
from vsa_jax.storage.settings import RunSettings
from vsa_jax.symbolic.own_rules import OwnRule, load_rules

DEFAULT_RUN = "runs/default"
PRETRAINED = "pretrained"
PACKAGED = {path.name: path for path in (Path(__file__).parent.parent / "packaged").iterdir()}
DEFAULT_VARIANT = "default"
RECORD = "record.json"
PORTABLE_ARRAYS = "arrays.safetensors"
BUILT_IN, OWN = POINTERS = ("built-in", "own")
"""The readers of skills that a block may have."""
SKILLS_FILE = "skills.py"
VARIANT = re.compile(r"[\w-]+(\.\d+)?")


def content_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def trusted_code(path: Path, digest: str | None, trust_rules: bool, advice: str) -> bytes:
    """A Python file of a run folder, if the user has agreed to run it, and it is unchanged."""
    code = path.read_bytes()
    if not (trust_rules or is_trusted(path, code)):
        raise UserError(
            f"{path} is Python code that you have not run from this folder before. Read it; "
            "if you trust it, pass --trust-rules (trust_rules=True in Python)."
        )
    if content_digest(code) != digest:
        raise UserError(f"{path} is damaged, or was edited after the run. Restore it, or {advice}.")
    return code


class Run:
    def __init__(self, name: str | Path) -> None:
        self.name = str(name)
        self.is_packaged = name in PACKAGED
        self.folder = PACKAGED[self.name] if self.is_packaged else Path(name).expanduser().resolve()
        self.manifest = self.folder / "run.json"
        self.rules_file = self.folder / "rules.py"
        self.cache = self.folder / "cache"
        self.encoder = self.folder / "encoder"
        self.watcher = self.folder / "watcher"
        self.pointers = self.folder / "pointers"
        self.bridge = self.folder / "bridge"
        self.scores = self.folder / "scores"
        self.decoders = self.folder / "decoders"
        self.loras = self.folder / "lora"
        self.results_folder = Path("runs", name) if self.is_packaged else self.folder

    @cached_property
    def settings(self) -> RunSettings:
        self.require(self.manifest, "extract.dump")
        record = read_record(self.manifest)
        try:
            return RunSettings.from_json(record)
        except (AttributeError, KeyError, TypeError) as error:
            raise UserError(f"{self.manifest} is damaged: {error!r}") from error

    @property
    def threshold(self) -> float:
        """The similarity that opens the trained block's gate."""
        record = read_record(self.require(self.encoder, "train.encoder") / RECORD)
        return stored_threshold(record, self.settings.data.recipe)

    @property
    def read_layer(self) -> int:
        return read_record(self.require(self.encoder, "train.encoder") / RECORD)["layer"]

    @property
    def is_export(self) -> bool:
        return (self.encoder / PORTABLE_ARRAYS).exists()

    @property
    def encoder_checksum(self) -> int | None:
        return read_record(self.encoder / RECORD).get("crc32")

    @property
    def has_watcher(self) -> bool:
        """One that an earlier encoder left behind does not count."""
        if not self.watcher.exists():
            return False
        return read_record(self.watcher / RECORD)["encoder"] == self.encoder_checksum

    @property
    def extract_again(self) -> str:
        return (
            f"Delete {self.cache}, and extract into this run again with the flags in its run.json. "
            "The training is kept."
        )

    def record(self, settings: RunSettings) -> None:
        write_record(self.manifest, asdict(settings))
        self.settings = settings

    def load_rules(self, trust_rules: bool) -> tuple[OwnRule, ...]:
        """Run the folder's own rules, if it has any."""
        if not self.settings.data.own_rules:
            return ()
        path, advice = self.rules_file, "extract again with --rules and --overwrite"
        return load_rules(trusted_code(path, self.settings.rules_digest, trust_rules, advice), path)

    def decoder(self, variant: str) -> Path:
        return self.decoders / _checked(variant)

    def lora(self, variant: str) -> Path:
        return self.loras / _checked(variant)

    def trained_decoder(self, variant: str) -> Path:
        if self.is_packaged and variant != DEFAULT_VARIANT:
            raise UserError(f"The packaged block has no variant {variant!r}.")
        if self.bridge.exists():
            raise UserError(f"{self.name} was adapted from another block, and has no decoder.")
        is_default = variant == DEFAULT_VARIANT
        stage = "train.encoder" if is_default else f"train.finetune --name {variant}"
        return self.require(self.decoder(variant), stage)

    def trained_lora(self, variant: str) -> Path:
        if self.is_packaged:
            raise UserError("The packaged block has no LoRA. Train one in a run of your own.")
        flags = {DEFAULT_VARIANT: "", "attention": " --kind attention"}
        return self.require(
            self.lora(variant), "train.lora" + flags.get(variant, f" --name {variant}")
        )

    def examples(self, split: str) -> ExampleFile:
        path = self.require(self.cache / f"{split}.jsonl", "extract.dump")
        require_intact(self.cache, path.name, self.extract_again)
        return ExampleFile(path)

    def unfinished(self, stage: str, settings: object) -> Path:
        """Where a stage keeps its progress. Other settings start afresh, in another folder."""
        return self.folder / "unfinished" / stage / digest(settings)

    def finish(self, stage: str) -> None:
        discard(self.folder / "unfinished" / stage)
        with suppress(OSError):  # another stage may be unfinished
            (self.folder / "unfinished").rmdir()

    def forget_training(self) -> None:
        """Unfinished training belongs to the cache that it began on."""
        for pattern in ("encoder", "watcher", "decoder.*", "lora.*"):
            for stage in (self.folder / "unfinished").glob(pattern):
                remove(stage)

    def lock(self, group: str | None = None) -> AbstractContextManager[None]:
        return locked_among(self.folder / ".lock", self.name, group)

    def command(self, stage: str) -> str:
        """What a user would type to run a module, given with its flags, on this run."""
        return f"python -m {stage} --run {shlex.quote(self.name)}"

    def benchmark_command(self, *methods: str) -> str:
        """One that leaves the run's other results in place."""
        folder = self.results_folder if self.is_packaged else Path(self.name).expanduser()
        out = folder / f"results-{'-'.join(methods).replace(':', '-')}.json"
        flags = shlex.join(["--methods", ",".join(methods), "--out", str(out)])
        return f"{self.command('eval.benchmark')} {flags}"

    def require(self, path: Path, stage: str) -> Path:
        if not path.exists():
            raise UserError(
                f"{self.name} has no {path.relative_to(self.folder)}. "
                f"Run `{self.command(stage)}` first."
            )
        return path

    def require_writable(self) -> None:
        if self.is_packaged:
            raise UserError("The packaged block is read-only. Give --run a folder of your own.")


def variants_in(folder: Path) -> list[Path]:
    """The finished decoders or LoRAs."""
    return sorted(path for path in folder.glob("*") if VARIANT.fullmatch(path.name))


def _checked(variant: str) -> str:
    if not VARIANT.fullmatch(variant):
        raise UserError(f"{variant!r} is no name for a variant. Use letters, digits, _ and -.")
    return variant
