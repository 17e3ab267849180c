"""`python -m vsa_jax export`: a run's trained block, without its cache."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.storage.files import staged
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, Run, variants_in


@dataclass(frozen=True)
class Options:
    """Copy a trained block to a folder that `ask --run` and the benchmark can open."""

    out: Path
    run: str = DEFAULT_RUN
    overwrite: bool = False
    """Replace an earlier export."""


def export(options: Options) -> None:
    run, target = Run(options.run), Run(options.out)
    run.require(run.manifest, "extract.dump")
    run.trained_decoder(DEFAULT_VARIANT)
    parts = (run.manifest, run.encoder, run.decoders, run.rules_file)
    if target.folder.exists():
        present = {path.name for path in target.folder.iterdir()}
        if present - {part.name for part in parts} or (present and not target.manifest.exists()):
            raise UserError(f"{options.out} holds more than an export. Choose another --out.")
        if present and not options.overwrite:
            raise UserError(f"{options.out} holds an export. Pass --overwrite to replace it.")
    with staged(target.folder) as folder:
        folder.mkdir()
        shutil.copy(run.manifest, folder)
        if run.settings.data.own_rules:
            shutil.copy(run.rules_file, folder)
        for part in (run.encoder, *variants_in(run.decoders)):
            shutil.copytree(part, folder / part.relative_to(run.folder))
        # orbax needs these markers to exist, but writes the trainer's own paths into them.
        for marker in folder.rglob("commit_success.txt"):
            marker.write_text("")
    log(f"Exported {run.name} to {options.out}.")
