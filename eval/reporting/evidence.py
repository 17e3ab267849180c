"""Everything that a run folder holds for the report. Any of it may be missing."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eval.figures import Figures
from eval.methods import parse_methods, trained_digest
from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import RECORD, Run, variants_in


@dataclass(frozen=True)
class Evidence:
    run: Run
    results: dict[Path, Figures]
    """Each results*.json, results.json first."""
    gated: Figures | None
    """Of the results that have `ns`, the first with the most sets of other prompts."""
    replies: list[dict[str, Any]]
    """The block's, from those results."""
    layers: dict[str, dict[str, float]]
    read_layer: int | None
    decoders: dict[str, dict[str, Any]]
    loras: dict[str, dict[str, Any]]

    @classmethod
    def gather(cls, run: Run) -> "Evidence":
        run.require(run.manifest, "extract.dump")
        paths = sorted(run.results_folder.glob("results*.json"), key=lambda path: path.stem)
        results = {path: read_record(path) for path in paths if _is_current(run, path)}
        gated = max(
            (path for path, result in results.items() if "ns" in result["methods"]),
            key=lambda path: len(results[path]["settings"]["negatives"]),
            default=None,
        )
        encoder = read_record(run.encoder / RECORD) if run.encoder.exists() else {}
        decoders, loras = (
            {path.name: read_record(path / RECORD) for path in variants_in(folder)}
            for folder in (run.decoders, run.loras)
        )
        return cls(
            run,
            results,
            results[gated] if gated else None,
            _replies(gated.with_suffix(".replies.jsonl")) if gated else [],
            encoder.get("layers", {}),
            encoder.get("layer"),
            decoders,
            loras,
        )

    @property
    def trained_rules(self) -> tuple[str, ...]:
        return self.run.settings.data.trained_rules

    @property
    def comparable(self) -> dict[Path, Figures]:
        """The results on one set of questions: the first that the most methods were asked."""
        groups: dict[str, dict[Path, Figures]] = defaultdict(dict)
        for path, result in self.results.items():
            groups[result["settings"]["data"]][path] = result
        return max(groups.values(), key=_methods_compared, default={})

    def merged(self, key: str, having: str = "methods") -> Figures:
        """By method, over the comparable results."""
        merged: Figures = {}
        for result in (result for result in self.comparable.values() if having in result):
            merged |= {m: found for m, found in result[key].items() if m not in merged}
        return merged


def _methods_compared(results: dict[Path, Figures]) -> int:
    """A decoder's variants count as one method."""
    methods = (method for result in results.values() for method in result["methods"])
    return len({m if m.startswith("lora") else m.partition(":")[0] for m in methods})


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
