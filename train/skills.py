"""`python -m train.skills`: train a `reason` block's pointing reader, or add a user's skills."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from train.lesson_states import LessonStates
from vsa_jax.block.skill_reader import SkillReader
from vsa_jax.cli import export
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive, require_seed
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.table import open_for_replies, reopen_files
from vsa_jax.opening import load_skill_reader, runs_in_numpy
from vsa_jax.recipes.ensemble import Budget
from vsa_jax.recipes.pointing.course import built_in_course, own_course
from vsa_jax.recipes.pointing.fit import fit_pointer, validate
from vsa_jax.recipes.pointing.lessons import Lesson
from vsa_jax.recipes.pointing.lexicon import learn_lexicon
from vsa_jax.recipes.pointing.own_topic import own_topic
from vsa_jax.recipes.pointing.passages import Passage, Vocabulary
from vsa_jax.recipes.pointing.shelf import Shelf
from vsa_jax.runtime.console import log
from vsa_jax.runtime.jax_setup import start_jax, tune_for_ensembles
from vsa_jax.skills import built_in_skills
from vsa_jax.skills.own import OwnSkill, load_skills
from vsa_jax.storage.card import CARD, model_card
from vsa_jax.storage.checkpoint import write_export
from vsa_jax.storage.consent import trust
from vsa_jax.storage.files import CHECKSUMS, changed_settings, read_record, staged
from vsa_jax.storage.hub import open_run
from vsa_jax.storage.run import BUILT_IN, OWN, PRETRAINED, RECORD, SKILLS_FILE, Run, content_digest

# A reader that goes on from another has seen more than its own course, so its audit knows as much.
ROUNDS_FOR_WORDS = 4


@dataclass(frozen=True)
class Options(ModelOptions):
    """Train the reader of the built-in skills for a `reason` block, or add skills of your own."""

    run: str = PRETRAINED
    """The block: a run folder, an export, a packaged block or a Hub id."""
    out: Path | None = None
    """Export the block to this folder, and train there. Default: in the run folder itself."""
    skills: Path | None = None
    """A Python file of functions marked with @vsa_jax.skill."""
    start_from: str | None = None
    """A block of the same model, whose reader of the built-in skills is trained on."""
    rounds: int = 3
    """How often each built-in phrasing is drawn. Your own skills take one round."""
    epochs: int | None = None
    """Default: 7, or 3 for your own skills, whose reader starts from the built-in one."""
    members: int = 2
    seed: int = 0
    overwrite: bool = False
    """Replace a reader that was trained with other settings."""
    replies: int = 1
    """How often a round draws each built-in phrasing of a statement inside a reply."""

    @property
    def epochs_or_default(self) -> int:
        return self.epochs or (3 if self.skills else 7)


def train(options: Options) -> None:
    require_positive(rounds=options.rounds, epochs=options.epochs, members=options.members)
    require_positive(replies=options.replies)
    require_seed(options.seed)
    if options.distributed:
        raise UserError("The skills train in one process. Leave out --distributed.")
    if options.skills and options.start_from:
        raise UserError("Your own skills start from the block's reader. Leave out --start-from.")
    code = options.skills.read_bytes() if options.skills else None
    own = load_skills(code, options.skills) if options.skills and code is not None else {}
    run = _target(source := open_run(options.run), options)
    settings: dict[str, object] = {
        "epochs": options.epochs_or_default,
        "members": options.members,
        "seed": options.seed,
    }
    settings |= {"source": content_digest(code)} if code else {"rounds": options.rounds}
    settings |= {"start_from": options.start_from} if options.start_from else {}
    settings |= {"replies": options.replies} if options.replies > 1 and not code else {}
    folder = run.pointers / (OWN if own else BUILT_IN)
    with run.lock():
        goes_on = options.start_from and _is_a_copy(folder, source.pointers / BUILT_IN)
        if folder.exists() and not (options.overwrite or goes_on):
            if changed := changed_settings(read_record(folder / RECORD)["settings"], settings):
                raise UserError(f"{folder} has another {', '.join(changed)}. Pass --overwrite.")
            log(f"{run.name} already holds this reader.")
            return
        reader, figures = _fit(source, run, own, options, settings)
        log("On validation: " + ", ".join(f"{role} {n:.1f}%" for role, n in figures.items()))
        arrays, record = reader.pointer.stored()
        record |= {"model": run.settings.model.fingerprints, "layer": run.read_layer}
        record |= {"settings": settings, "figures": figures, "lexicon": reader.lexicon}
        with staged(folder) as unfinished:
            write_export(unfinished, arrays, record)
            if code:
                (unfinished / SKILLS_FILE).write_bytes(code)
        if code:
            trust(folder / SKILLS_FILE, code)
        if code and options.out:  # its card was written when it held no code
            model_card(run, None, None).save(run.folder / CARD)
        run.finish("skills")
    log(f"Next: python -m vsa_jax ask --run {shlex.quote(run.name)}")


def _target(source: Run, options: Options) -> Run:
    if not runs_in_numpy(source):
        raise UserError(f"Skills need a `reason` block, and {source.name} is not one.")
    if source.bridge.exists():
        raise UserError(f"{source.name} was adapted. Teach its source, and adapt that again.")
    if options.skills and not (source.pointers / BUILT_IN).exists():
        raise UserError(f"{source.name} has no skills to add to. Train it without --skills first.")
    if options.out is None:
        if source.results_folder != source.folder:
            raise UserError(f"{source.name} is read-only. Give --out a folder for the new block.")
        return source
    if not (target := Run(options.out)).manifest.exists():
        export.export(export.Options(options.out, options.run))
    elif target.encoder_checksum != source.encoder_checksum:
        raise UserError(f"{options.out} holds another block. Choose a new --out.")
    return target


def _is_a_copy(folder: Path, original: Path) -> bool:
    """As --out makes one. Nothing is lost when it is replaced."""
    if not (original.exists() and folder.exists()) or original.samefile(folder):
        return False
    return read_record(folder / CHECKSUMS) == read_record(original / CHECKSUMS)


def _start(run: Run, name: str | None) -> SkillReader | None:
    if name is None:
        return None
    start = open_run(name)
    if start.bridge.exists() or not (start.pointers / BUILT_IN).exists():
        raise UserError(f"--start-from: {name} has no trained reader of skills.")
    ours, theirs = ((own.settings.model.fingerprints, own.read_layer) for own in (run, start))
    if ours != theirs:
        raise UserError(f"--start-from: {name} reads another model or layer than {run.name}.")
    return load_skill_reader(start, BUILT_IN)


def _fit(
    source: Run,
    run: Run,
    own: Mapping[str, OwnSkill],
    options: Options,
    settings: Mapping[str, object],
) -> tuple[SkillReader, dict[str, float]]:
    start = load_skill_reader(run, BUILT_IN) if own else _start(run, options.start_from)
    start_jax(options.device)
    files = reopen_files(run, options)
    host = open_for_replies(source, files, options)
    cache = run.unfinished("skills", [host.dtype, run.settings.model.fingerprints])
    states = LessonStates(host, files.prompter, run.read_layer, cache)
    vocabulary = Vocabulary.of(own or built_in_skills())

    def passages(course: list[list[Lesson]]) -> Iterator[Passage]:
        return vocabulary.passages(states.of_course(course))

    if own:
        draw = partial(own_course, own_topic(own.values(), options.seed), options.seed)
    else:
        draw = partial(built_in_course, options.rounds, options.seed, replies=options.replies)
    course = [*draw("train")]
    budget = Budget(options.epochs_or_default, options.seed, options.members)
    progress = run.unfinished("skills", settings)
    earlier = start.pointer if start else None
    cache.mkdir(parents=True, exist_ok=True)
    states.require_space(course)
    with TemporaryFile(dir=cache) as scratch:
        shelf = Shelf(scratch, passages(course))
        pointer = fit_pointer(shelf, vocabulary, budget, progress, earlier)
    # A user's course declines every other skill's question, so it takes common words for warnings.
    warnings = start.lexicon.anywhere if own and start else None
    if start and not own and options.rounds < ROUNDS_FOR_WORDS:
        course = [*built_in_course(ROUNDS_FOR_WORDS, options.seed, "train")]
    lessons = (lesson for shard in course for lesson in shard)
    lexicon = learn_lexicon(lessons, warnings, start.lexicon if start and not own else None)
    figures = validate(pointer, [*passages([*draw("validation")])])
    return SkillReader(pointer, {}, lexicon), figures


def main() -> None:
    tune_for_ensembles()
    run_command(train, Options)


if __name__ == "__main__":
    main()
