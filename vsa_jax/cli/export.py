"""`python -m vsa_jax export`: a run's trained block, as safetensors, JSON and a model card."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import reopen_model
from vsa_jax.hosts.landmarks import LANDMARKS, Landmarks
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_for_replies, reopen_files
from vsa_jax.opening import caveat_of, runs_in_numpy
from vsa_jax.runtime.console import log
from vsa_jax.storage import hub
from vsa_jax.storage.checkpoint import export_checkpoint
from vsa_jax.storage.files import staged
from vsa_jax.storage.run import DEFAULT_RUN, DEFAULT_VARIANT, Run, variants_in


@dataclass(frozen=True)
class Options:
    """Copy a trained block, without its cache, to a folder that every command can open."""

    out: Path
    run: str = DEFAULT_RUN
    overwrite: bool = False
    """Replace an earlier export."""
    push: str | None = None
    """Also upload it to this Hub repository, OWNER/NAME, which is made if need be."""
    private: bool = False
    """Push only to a private repository."""


def _find_landmarks(run: Run) -> Landmarks | None:
    """Only a block that steers can run on a GGUF file, which is what they are for."""
    if not runs_in_numpy(run):
        return None
    try:
        files = reopen_files(run, options := ModelOptions())
        return Landmarks.of(open_for_replies(run, files, options), files.prompter)
    except UserError as error:
        log(f"warning: the export will not be able to check a GGUF of its model. {error}")
        return None


def export(options: Options) -> None:
    from vsa_jax.storage.card import CARD, model_card  # the hub's client would slow every command

    if options.push is not None:
        hub.require_repository(options.push)
    elif options.private:
        raise UserError("--private is for an upload. Give --push too.")
    run, target = hub.open_run(options.run), Run(options.out)
    settings = run.settings
    adapted = (run.bridge, run.scores)
    if not run.bridge.exists():
        run.trained_decoder(DEFAULT_VARIANT)
    parts = (run.manifest, run.encoder, run.watcher, run.pointers, run.decoders, run.rules_file)
    if target.folder.exists():
        present = {path.name for path in target.folder.iterdir()}
        if present - {CARD, LANDMARKS, *(part.name for part in (*parts, *adapted))} or (
            present and not target.manifest.exists()
        ):
            raise UserError(f"{options.out} holds more than an export. Choose another --out.")
        if present and not options.overwrite:
            raise UserError(f"{options.out} holds an export. Pass --overwrite to replace it.")
    if not settings.model.probes:
        # Formats 1 and 2 knew less of their model. An export does not need it to be at hand.
        with suppress(UserError):
            settings = replace(settings, model=reopen_model(settings.model).identity)
    landmarks = Landmarks.load(run.folder) or _find_landmarks(run)

    with staged(target.folder) as folder:
        folder.mkdir()
        Run(folder).record(settings)
        if landmarks:
            landmarks.save(folder)
        if settings.data.own_rules:
            shutil.copy(run.rules_file, folder)
        export_checkpoint(run.encoder, folder / run.encoder.name, {"threshold": run.threshold})
        for part in (*variants_in(run.decoders), *filter(Path.exists, [run.watcher])):
            export_checkpoint(part, folder / part.relative_to(run.folder), {})
        for part in (*variants_in(run.pointers), *filter(Path.exists, adapted)):
            shutil.copytree(part, folder / part.relative_to(run.folder))
        model_card(run, options.push, caveat_of(run)).save(folder / CARD)
    log(f"Exported {run.name} to {options.out}.")
    if options.push:
        log(f"Uploaded it to {hub.push(target.folder, options.push, options.private)}.")
