"""Opens a trained block. An exported `reason` block needs NumPy alone; the rest import JAX late."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from vsa_jax.block.both_readers import BothReaders
from vsa_jax.block.bridge import Bridge
from vsa_jax.block.bridged import behind
from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.expression_reader import ExpressionReader, StoredCodebook
from vsa_jax.block.operand_audit import Lexicon
from vsa_jax.block.pointer import Pointer
from vsa_jax.block.reader import Reader
from vsa_jax.block.skill_reader import SkillReader
from vsa_jax.block.watcher import ExpressionWatcher
from vsa_jax.errors import UserError
from vsa_jax.runtime.arrays import require_jax
from vsa_jax.runtime.console import log
from vsa_jax.skills import built_in_skills
from vsa_jax.skills.own import load_skills
from vsa_jax.skills.skill import Skill
from vsa_jax.storage.checkpoint import load_part
from vsa_jax.storage.files import read_record
from vsa_jax.storage.hub import open_run
from vsa_jax.storage.run import (
    BUILT_IN,
    DEFAULT_VARIANT,
    OWN,
    RECORD,
    SKILLS_FILE,
    Run,
    trusted_code,
)
from vsa_jax.symbolic.own_rules import OwnRule, rules_with

STEERING_RECIPES = ("reason",)
"""Their blocks run in NumPy. Any other is opened by its recipe."""
WRITERS = ("steer", "decoder")


def runs_in_numpy(run: Run) -> bool:
    return run.settings.data.recipe in STEERING_RECIPES


def caveat_of(run: Run) -> str | None:
    """Why the run's block is not to be relied on, if it is not."""
    if runs_in_numpy(run):
        return read_record(run.scores / RECORD)["fault"] if run.scores.exists() else None
    require_jax(f"{run.name}, a `{run.settings.data.recipe}` block,")
    from vsa_jax.recipes import recipe_of

    return recipe_of(run).caveat


def open_trained(name: str | Path, variant: str) -> Run:
    """A run that is about to answer a user. If its recipe has a caveat, they are told."""
    run = open_run(name)
    if caveat := caveat_of(run):
        log(f"warning: {caveat}")
    run.require(run.encoder, "train.encoder")
    if uses_decoder(run, variant, None):
        run.trained_decoder(variant)
    return run


def uses_decoder(run: Run, variant: str, writer: str | None) -> bool:
    """By default a block steers if it can, unless one of its decoders is named."""
    if writer not in (None, *WRITERS):
        raise UserError(f"There is no writer {writer!r}. Choose {' or '.join(WRITERS)}.")
    can_steer = runs_in_numpy(run) and variant == DEFAULT_VARIANT
    if writer == "steer" and not can_steer:
        what = f"The variant {variant!r} is" if runs_in_numpy(run) else f"{run.name} writes with"
        raise UserError(f"{what} a trained decoder, and does not steer. Leave out --writer.")
    return writer == "decoder" or not can_steer


def choose_threshold(run: Run, threshold: float | None) -> float:
    """By default, the one that the block was stored with."""
    if threshold is not None and not threshold >= 0:
        raise UserError(f"The threshold must be 0 or more, not {threshold}.")
    return run.threshold if threshold is None else float(threshold)


def load_reader(run: Run, own_rules: Sequence[OwnRule] = ()) -> Reader:
    arrays, record = load_part(run, run.require(run.encoder, "train.encoder"))
    codebook = StoredCodebook(arrays["codebook"], tuple(record["rules"]), record["places"])
    if runs_in_numpy(run):
        return ExpressionReader.open(codebook, arrays["encoder"], record, rules_with(own_rules))
    require_jax(run.name)
    from vsa_jax.recipes import recipe_of
    from vsa_jax.runtime.mesh import on_device

    parts = codebook.on_device(), on_device(arrays["encoder"]), record
    return recipe_of(run).open_reader(*parts, rules_with(own_rules))


def load_watcher(run: Run, reader: Reader) -> ExpressionWatcher | None:
    if not (isinstance(reader, ExpressionReader) and run.has_watcher):
        return None
    # Format 3 also has a decoder for replies here, whose place steering has taken.
    arrays, record = load_part(run, run.watcher, "watcher")
    return ExpressionWatcher.open(reader.stored_codebook, arrays, record)


def load_skill_reader(run: Run, name: str, trust_rules: bool = False) -> SkillReader | None:
    """One that reads another layer than the encoder was left behind by an earlier one."""
    if not (folder := run.pointers / name).exists():
        return None
    arrays, record = load_part(run, folder)
    if record["layer"] != run.read_layer:
        log(f"warning: {folder} reads another layer. Run `{run.command('train.skills')}` again.")
        return None
    skills: Mapping[str, Skill] = built_in_skills()
    if name == OWN:
        path, advice = folder / SKILLS_FILE, "train it again with --overwrite"
        code = trusted_code(path, record["settings"]["source"], trust_rules, advice)
        skills = load_skills(code, path)
    return SkillReader(Pointer.open(arrays, record), skills, Lexicon(*record["lexicon"]))


def load_block(
    run: Run,
    variant: str = DEFAULT_VARIANT,
    threshold: float | None = None,
    trust_rules: bool = False,
    writer: str | None = None,
    audit: bool = True,
) -> TrainedBlock:
    threshold, decoder = choose_threshold(run, threshold), None
    if uses_decoder(run, variant, writer):
        require_jax("A trained decoder")
        from vsa_jax.recipes.stored import load_writer

        decoder = load_writer(run, variant)
    reader = load_reader(run, run.load_rules(trust_rules))
    watcher, skills = load_watcher(run, reader), load_skill_reader(run, BUILT_IN)
    both = None
    if skills and isinstance(reader, ExpressionReader):
        both = BothReaders(reader, skills, load_skill_reader(run, OWN, trust_rules))
    block = TrainedBlock(reader, decoder, threshold, watcher, audit, both_readers=both)
    return behind(Bridge.open(*load_part(run, run.bridge)), block) if run.bridge.exists() else block
