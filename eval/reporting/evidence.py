"""Everything that a run folder holds for the report. Any of it may be missing."""

import json
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval.figures import Figures
from eval.methods import parse_methods, trained_digest
from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import RECORD, Run, variants_in


@dataclass(frozen=True)
class Evidence:
    run: Run
    results: list[Figures]
    """Each results*.json, results.json first."""
    replies: list[dict[str, Any]]
    """The block's, from the first results that have any."""
    layers: dict[str, dict[str, float]]
    read_layer: int | None
    decoders: dict[str, dict[str, Any]]
    loras: dict[str, dict[str, Any]]

    @classmethod
    def gather(cls, run: Run) -> "Evidence":
        run.require(run.manifest, "extract.dump")
        paths = sorted(run.results_folder.glob("results*.json"), key=lambda path: path.stem)
        paths = [path for path in paths if _is_current(run, path)]
        results = [read_record(path) for path in paths]
        gated = [p for p, result in zip(paths, results, strict=True) if "ns" in result["methods"]]
        encoder = read_record(run.encoder / RECORD) if run.encoder.exists() else {}
        decoders, loras = (
            {path.name: read_record(path / RECORD) for path in variants_in(folder)}
            for folder in (run.decoders, run.loras)
        )
        replies = _replies(gated[0].with_suffix(".replies.jsonl")) if gated else []
        return cls(
            run, results, replies, encoder.get("layers", {}), encoder.get("layer"), decoders, loras
        )

    @property
    def trained_rules(self) -> tuple[str, ...]:
        return self.run.settings.data.trained_rules

    def merged(self, key: str, having: str = "methods") -> Figures:
        """By method, over the results that asked the same questions as the first."""
        same = (
            r for r in self.results if r["settings"]["data"] == self.results[0]["settings"]["data"]
        )
        merged: Figures = {}
        for result in (result for result in same if having in result):
            merged |= {m: found for m, found in result[key].items() if m not in merged}
        return merged

    def command(self, module: str, flags: str = "") -> str:
        return f"python -m {module} --run {shlex.quote(self.run.name)} {flags}".strip()

    def benchmark_command(self, methods: str, name: str) -> str:
        """One that keeps the results that there are."""
        out = shlex.quote(str(self.run.results_folder.joinpath(f"results-{name}.json")))
        out = out.replace(str(self.run.folder), self.run.name)
        flags = (
            f"--methods {methods}"
            + f" --out {out}" * (self.run.results_folder / "results.json").exists()
        )
        return self.command("eval.benchmark", flags)


def _is_current(run: Run, path: Path) -> bool:
    settings = read_record(path)["settings"]
    with suppress(UserError):
        methods = parse_methods(",".join(settings["methods"])).values()
        if trained_digest(run, methods) == settings["block"]:
            return True
    log(f"warning: leaving out {path}: what it measured has been trained again, or deleted.")
    return False


def _replies(path: Path) -> list[dict[str, Any]]:
    if not path.exists():
        return []
    try:
        records = map(json.loads, path.read_bytes().splitlines())
        return [record for record in records if record["method"] == "ns"]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{path} is truncated or damaged: {error!r}") from error
