"""`python -m vsa_jax export`: a run's trained block, as safetensors and JSON."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import reopen_model
from vsa_jax.runtime.console import log
from vsa_jax.storage.files import staged
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, Run, variants_in


@dataclass(frozen=True)
class Options:
    """Copy a trained block, without its cache, to a folder that every command can open."""

    out: Path
    run: str = DEFAULT_RUN
    overwrite: bool = False
    """Replace an earlier export."""


def export(options: Options) -> None:
    run, target = Run(options.run), Run(options.out)
    settings = run.settings
    run.trained_decoder(DEFAULT_VARIANT)
    parts = (run.manifest, run.encoder, run.watcher, run.decoders, run.rules_file)
    if target.folder.exists():
        present = {path.name for path in target.folder.iterdir()}
        if present - {part.name for part in parts} or (present and not target.manifest.exists()):
            raise UserError(f"{options.out} holds more than an export. Choose another --out.")
        if present and not options.overwrite:
            raise UserError(f"{options.out} holds an export. Pass --overwrite to replace it.")
    if not settings.model.probes:
        # Formats 1 and 2 knew less of their model. An export does not need it to be at hand.
        with suppress(UserError):
            settings = replace(settings, model=reopen_model(settings.model).identity)

    from vsa_jax.storage.checkpoint import export_checkpoint  # JAX takes seconds to import

    with staged(target.folder) as folder:
        folder.mkdir()
        Run(folder).record(settings)
        if settings.data.own_rules:
            shutil.copy(run.rules_file, folder)
        export_checkpoint(run.encoder, folder / run.encoder.name, {"threshold": run.threshold})
        for part in (*variants_in(run.decoders), *filter(Path.exists, [run.watcher])):
            export_checkpoint(part, folder / part.relative_to(run.folder), {})
    log(f"Exported {run.name} to {options.out}.")
