"""`python -m vsa_jax adapt`: carries a trained block over to another model."""

import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from train.adapt_check import check, questions_of, verdict
from train.adapt_folder import first_layers, write_block
from train.adapt_states import LowerLayers
from train.adapt_texts import own_replies, recipe_texts
from vsa_jax.block.bridge import Bridge
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.generation.pipeline import Pipeline
from vsa_jax.hosts.files import find_model, reopen_model
from vsa_jax.hosts.landmarks import Landmarks
from vsa_jax.hosts.llamacpp.names import names_gguf
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import load_block, open_trained, runs_in_numpy
from vsa_jax.recipes.bridging.fit import Passage, fit_bridge
from vsa_jax.recipes.bridging.pairs import learn_cuts
from vsa_jax.runtime.console import log, track
from vsa_jax.runtime.hardware import Device, RunningDtype
from vsa_jax.runtime.jax_setup import start_jax
from vsa_jax.storage.card import CARD, model_card
from vsa_jax.storage.files import digest, discard, staged
from vsa_jax.storage.lock import locked
from vsa_jax.storage.run import DEFAULT_VARIANT, PACKAGED, PRETRAINED, Run, content_digest
from vsa_jax.text.messages import Context

READ_LAYER = 3
# So many of the tokenizer's first words stand in the texts.
WORDS = 12_000


@dataclass(frozen=True)
class Options:
    """Carry a trained block over to another model, and score it. Repeat the command to resume."""

    model: str
    """A Hub id or a folder, with safetensors."""
    out: Path
    run: str = PRETRAINED
    """The block to carry over."""
    gguf: str | None = None
    """A GGUF of the model. It writes some replies, for the bridge to learn its manner from."""
    replies: int = 12
    """How many it writes."""
    rounds: int = 36
    """How much text both models read: about 16,000 tokens a round."""
    epochs: int = 8
    layer: int | None = None
    """The model's layer to read. Only those below it are run. Default: 3."""
    data: tuple[str, ...] = ("everyday", "skills", "look_alikes")
    """What it is scored on: built-in sets, or JSON Lines with `question` and `answer`."""
    sample: int = 100
    """So many questions of each set, and half as many worked replies."""
    cache: Path | None = None
    """Keep the work here, for another run. Default: beside --out, until it is done."""
    overwrite: bool = False
    trust_rules: bool = False
    dtype: RunningDtype = "auto"
    device: Device = "auto"


def adapt(options: Options) -> None:
    source, out = _checked(options)
    files = find_model(options.model)
    depth = files.config.num_hidden_layers
    layer = min(READ_LAYER, depth - 1) if options.layer is None else options.layer
    if not 0 < layer < depth:
        raise UserError(f"--layer must be from 1 to {depth - 1} for this model, not {layer}.")
    start_jax(options.device)
    cache = options.cache or out.folder.with_name(f"{out.folder.name}.unfinished")
    running = ModelOptions(dtype=options.dtype, device=options.device)
    ours = LowerLayers(files, layer, running, cache)
    theirs = LowerLayers(reopen_model(source.settings.model), source.read_layer, running, cache)
    cache.mkdir(parents=True, exist_ok=True)
    with locked(cache / ".lock", str(cache)):
        shards = recipe_texts(options.rounds, _words(theirs), cache)
        if options.gguf:
            shards += own_replies(options.gguf, options.replies, files, cache)
        for model in (theirs, ours):
            missing = [shard for shard in shards if not model.path(shard).exists()]
            for shard in track(missing, f"Reading with {model.files.name}", len(missing)):
                model.extract(shard)
        bridge = _fit(source, ours, theirs, shards, options.epochs)
        command = shlex.join(["python", "-m", "vsa_jax", *sys.argv[1:]])
        settings = replace(source.settings, model=files.identity, layers=(), token_layers=(layer,))
        with staged(out.folder) as folder:
            run = write_block(folder, replace(settings, command=command), source, bridge)
            replace(Landmarks.of(ours.host, files.prompter, layer), depth=depth).save(folder)
            pipeline = Pipeline(ours.host, files.prompter, load_block(run, trust_rules=True))
            scores = check(pipeline, options.data, options.sample)
            fault = verdict(run, scores)
            model_card(run, None, fault).save(folder / CARD)
    if not options.cache:
        discard(cache)
    if fault:
        raise UserError(f"{fault} It is in {options.out}. Try more --rounds, or another --layer.")
    log(f"It is fit to use: python -m vsa_jax ask --run {shlex.quote(str(options.out))}")


def _checked(options: Options) -> tuple[Run, Run]:
    """The block to carry over, and the one to make."""
    counts = {name: getattr(options, name) for name in ("rounds", "epochs", "replies", "sample")}
    require_positive(**counts)
    if names_gguf(options.model):
        raise UserError("--model needs the model's safetensors. Give a GGUF of it as --gguf.")
    if options.gguf and not names_gguf(options.gguf):
        raise UserError("--gguf takes FILE.gguf, HUB_ID:QUANT or ollama:NAME.")
    if str(options.out) in PACKAGED:
        raise UserError(f"{options.out} names a packaged block. Choose another --out.")
    source, out = open_trained(options.run, DEFAULT_VARIANT), Run(options.out)
    if not runs_in_numpy(source) or source.bridge.exists():
        raise UserError(f"Only a `reason` block with no bridge can be adapted, not {source.name}.")
    load_block(source, trust_rules=options.trust_rules)
    if options.cache and options.cache.resolve().is_relative_to(out.folder):
        raise UserError("--cache must lie outside --out.")
    if out.folder.exists() and (out.folder.is_file() or any(out.folder.iterdir())):
        if not out.bridge.exists():
            raise UserError(f"{options.out} holds something else. Choose another --out.")
        if not options.overwrite:
            raise UserError(f"{options.out} holds a block. Pass --overwrite to replace it.")
    for name in options.data:
        questions_of(name)
    return source, out


def _words(model: LowerLayers) -> list[str]:
    tokenizer = model.files.prompter.tokenizer.backend_tokenizer
    texts = tokenizer.decode_batch([[token] for token in range(tokenizer.get_vocab_size())])
    words = [text[1:] for text in texts if re.fullmatch(" [A-Za-z][a-z]{2,}", text)]
    return words[:WORDS] or ["word"]


def _fit(
    source: Run,
    ours: LowerLayers,
    theirs: LowerLayers,
    shards: Sequence[Sequence[Context]],
    epochs: int,
) -> Bridge:
    pairs = []
    for shard in shards:
        partners = theirs.seen(shard)
        pairs += [(own, partners[key]) for key, own in ours.seen(shard).items() if key in partners]
    prompter = theirs.files.prompter
    cuts = learn_cuts((own for own, _ in pairs), lambda part: prompter.pieces(prompter.ids(part)))
    paths = [model.path(shard).name for model in (ours, theirs) for shard in shards]
    aims = first_layers(source)
    key = digest([paths, epochs, [content_digest(own.tobytes()) for own in aims]])
    passages, progress = [Passage.of(*own, cuts) for own in pairs], ours.folder / f"fit-{key}.npz"
    bridge, explained = fit_bridge(passages, cuts, ours.layer, aims, epochs, progress)
    log(f"In training, the bridge explained {explained:.0%} of the variance that it aims at.")
    return bridge


if __name__ == "__main__":
    run_command(adapt, Options)
