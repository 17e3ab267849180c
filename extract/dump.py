"""`python -m extract.dump`: draw the problems, and cache the model's states on them."""

from collections.abc import Sequence

from extract.build import Build, examples_digest
from extract.settings import Options, data_settings, differences, own_examples, run_settings
from extract.shards import Shard
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.files import find_model
from vsa_jax.recipes import RECIPES
from vsa_jax.recipes.splits import build_splits
from vsa_jax.runtime.console import log
from vsa_jax.storage.cache import STATES_FILE, Cache
from vsa_jax.storage.files import require_intact
from vsa_jax.storage.run import Run
from vsa_jax.storage.settings import RunSettings
from vsa_jax.symbolic.own_rules import load_rules
from vsa_jax.tables.examples import Example
from vsa_jax.tables.text_file import read_bytes


def dump(options: Options) -> None:
    run, shard = Run(options.run), Shard.find(options.shard)
    run.require_writable()
    require_positive(batch_size=options.batch_size)
    code = read_bytes(options.rules) if options.rules else None
    _require_own_folder(run, code)
    data = data_settings(options, load_rules(code or b"", options.rules) if options.rules else ())
    own = own_examples(options.data, data, options) if options.data else None
    files = find_model(options.model, options.revision)
    settings = run_settings(options, data, files, code, own)
    with run.lock("shards" if shard.count > 1 else None):
        if not options.overwrite and _is_finished(run, settings):
            _require_current(run, own)
            log(f"{run.name} already holds this cache.")
        else:
            build = Build(run, settings, files, build_splits(data, own), code, options.overwrite)
            if not build.extract(shard, options.batch_size, options.device, options.dtype):
                return
    log(f"Next: {run.command('train.encoder')}")
    if caveat := RECIPES[data.recipe].caveat:
        log(caveat)


def _require_own_folder(run: Run, rules_code: bytes | None) -> None:
    """Refuse a folder that is no run, but holds something that extraction would replace."""
    if run.manifest.exists() or (run.cache / STATES_FILE).exists():
        return
    replaced = [run.encoder, run.watcher, run.decoders, run.loras, run.cache]
    if rules_code and run.rules_file.exists() and run.rules_file.read_bytes() != rules_code:
        replaced.append(run.rules_file)
    if foreign := [path for path in replaced if path.exists()]:
        raise UserError(f"{foreign[0]} is not part of a run. Choose another --run.")


def _is_finished(run: Run, settings: RunSettings) -> bool:
    if not run.manifest.exists():
        return False
    if changed := differences(run.settings, settings):
        raise UserError(
            f"{run.name} was extracted with another {', '.join(changed)}. "
            "Choose another --run, or pass --overwrite to replace it."
        )
    return (run.cache / STATES_FILE).exists()


def _require_current(run: Run, own: Sequence[Example] | None) -> None:
    """A finished cache must be whole, and hold the examples that its settings draw today."""
    Cache(run).file.close()
    for split, drawn in build_splits(run.settings.data, own).items():
        require_intact(run.cache, f"{split}.csv", run.extract_again)
        if examples_digest(run.examples(split)) != examples_digest(drawn):
            raise UserError(
                f"{run.name} holds other {split} examples than these flags draw now: the phrasing "
                "files or vsa-jax have changed, or the cache is damaged. To draw them again, "
                "choose another --run or pass --overwrite. An intact cache trains as it is."
            )


def main() -> None:
    run_command(dump, Options)


if __name__ == "__main__":
    main()
