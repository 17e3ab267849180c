"""Opens the block that a training starts from, which may be for another model."""

import shutil
from dataclasses import replace
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from train.stage import Workspace
from vsa_jax.algebra.hrr import FULL_PRECISION
from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.states import Statistics, rms_normalise
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import reopen_model
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_host
from vsa_jax.opening import load_block
from vsa_jax.recipes.decoder import Affine, Decoder, Mix
from vsa_jax.recipes.recipe import Start
from vsa_jax.recipes.stored import load_writer
from vsa_jax.runtime.cluster import is_leader
from vsa_jax.runtime.console import log, track
from vsa_jax.storage.files import staged
from vsa_jax.storage.run import BUILT_IN, DEFAULT_VARIANT, Run

TOKENS_A_CHANNEL = 16
PROMPTS_AT_ONCE = 16
PENALTY = 1e-2
# An adapted block takes no training. This one was released as a start, so its trained form is kept.
TRAINABLE = {"pretrained-1.7b": Path(__file__).parent / "starts" / "pretrained-1.7b"}


def start_run(name: str) -> Run:
    return Run(TRAINABLE.get(name, name))


def has_same_model(workspace: Workspace, source: Run) -> bool:
    return not source.settings.model.differences(workspace.run.settings.model.fingerprints)


def block_to_keep(workspace: Workspace, name: str | None) -> TrainedBlock | None:
    """The start's block, if it is still there, and was made for this run's model."""
    if name and not Run(name).manifest.exists():
        log(f"warning: {name}, which this run started from, is gone. Its parts are not kept.")
        return None
    if not (name and has_same_model(workspace, source := start_run(name))):
        return None
    return load_block(source, DEFAULT_VARIANT, None, workspace.options.trust_rules)


def decoders_to_keep(workspace: Workspace, name: str | None, mix: Mix) -> dict[int, Decoder]:
    if not (name and block_to_keep(workspace, name)):
        return {}
    if not (source := start_run(name)).decoder(DEFAULT_VARIANT).exists():
        return {}
    writer = load_writer(source)
    return writer.decoders if writer.mix == mix else {}


def keep_skills(workspace: Workspace, name: str | None) -> None:
    """The start's reader of the built-in skills serves any run that reads the same states."""
    run = workspace.run
    if not (name and ((source := start_run(name)).pointers / BUILT_IN).exists()):
        return
    is_same = has_same_model(workspace, source) and source.read_layer == run.read_layer
    if is_same and is_leader() and not (run.pointers / BUILT_IN).exists():
        with staged(run.pointers / BUILT_IN) as folder:
            shutil.copytree(source.pointers / BUILT_IN, folder)


def open_start(workspace: Workspace, name: str, layer: int) -> Start:
    source, own = start_run(name), workspace.run.settings
    if source.bridge.exists():
        raise UserError(f"--start-from: {name} was adapted. Start from its source.")
    if source.settings.data.recipe != own.data.recipe:
        raise UserError(f"--start-from: {name} is not a `{own.data.recipe}` block, as this run is.")
    if "tokenizer" in source.settings.model.differences(own.model.fingerprints):
        raise UserError(f"--start-from: the model of {name} has another tokenizer.")
    block = load_block(source, DEFAULT_VARIANT, None, workspace.options.trust_rules)
    start = Start(block.reader, block.watcher)
    if has_same_model(workspace, source) and layer == block.reader.layer:
        return start
    return replace(start, bridge=_bridge(workspace, layer, source, block.reader.layer))


def _bridge(workspace: Workspace, layer: int, source: Run, source_layer: int) -> Affine:
    """Ridge regression from this run's states to those that the source reads at the same tokens."""
    cache, examples = workspace.cache, workspace.run.examples("train")
    same = has_same_model(workspace, source)
    files = workspace.files if same else reopen_model(source.settings.model)
    given = workspace.options
    host = open_host(files, ModelOptions(device=given.device, dtype=given.dtype))
    wanted = TOKENS_A_CHANNEL * workspace.files.config.hidden_size
    rows = np.flatnonzero(cache.turn_lengths("train").cumsum() <= wanted)
    batches = np.array_split(rows, -(-len(rows) // PROMPTS_AT_ONCE))
    ours, theirs = [], []
    for batch in track(batches, f"Matching the states of {source.name}", len(batches)):
        prompts = [workspace.files.prompter.prompt(examples[row].messages) for row in batch]
        windows = [
            workspace.recipe.window(p, examples[r]) for p, r in zip(prompts, batch, strict=True)
        ]
        ids = [prompt.ids[: window.stop] for prompt, window in zip(prompts, windows, strict=True)]
        prefill = host.prefill(ids, [source_layer], source_layer)
        theirs += [prefill.states(source_layer, n)[window] for n, window in enumerate(windows)]
        ours += [cache.turn("train", layer, row) for row in batch]
    statistics = Statistics.of(ours)
    inputs = statistics.standardise(jnp.asarray(np.concatenate(ours)))
    targets = rms_normalise(jnp.asarray(np.concatenate(theirs)))

    def moment(other: Float[Array, "token _"]) -> Float[Array, "width _"]:
        return jnp.matmul(inputs.T, other, precision=FULL_PRECISION) / len(inputs)

    gram = moment(inputs) + PENALTY * jnp.eye(inputs.shape[1])
    kernel = jnp.linalg.solve(gram, moment(targets)) / statistics.deviation[:, None]
    return Affine(kernel, targets.mean(0) - statistics.mean @ kernel)
