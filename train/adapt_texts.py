"""The texts that a bridge learns from. They are kept, so that a repeated command reads the same."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

from vsa_jax.errors import UserError
from vsa_jax.generation.loop import Draft, Request, decode
from vsa_jax.generation.sampler import Sampler
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.recipes.bridging.texts import draw_rounds, problem
from vsa_jax.recipes.reason.data.phrasebook import Phrasebook
from vsa_jax.runtime.console import track
from vsa_jax.storage.files import digest, read_record, write_record
from vsa_jax.text.chat_template import thinking
from vsa_jax.text.messages import Context, Message

REPLIES_AT_ONCE = 12
REPLY_TOKENS = 256


def recipe_texts(rounds: int, words: Sequence[str], cache: Path) -> list[list[Context]]:
    paths = [cache / f"texts-{index}.json" for index in range(rounds)]
    if not all(path.exists() for path in paths):
        drawn = track(draw_rounds(rounds, words), "Drawing texts", rounds)
        for path, shard in zip(paths, drawn, strict=True):
            if not path.exists():
                write_record(path, {"conversations": shard})
    return [*map(_read, paths)]


def own_replies(gguf: str, count: int, files: ModelFiles, cache: Path) -> list[list[Context]]:
    """The model's greedy replies to training problems. In every sixth, it may think."""
    starts = range(0, count, REPLIES_AT_ONCE)
    batches = [range(start, min(count, start + REPLIES_AT_ONCE)) for start in starts]
    paths = {
        cache / f"replies-{digest([files.identity.fingerprints, [*batch]])}.json": batch
        for batch in batches
    }
    if missing := {path: batch for path, batch in paths.items() if not path.exists()}:
        written = track(_replies(gguf, files, [*missing.values()]), "Writing replies", len(missing))
        for path, shard in zip(missing, written, strict=True):
            write_record(path, {"conversations": shard})
    return [*map(_read, paths)]


def _replies(gguf: str, files: ModelFiles, batches: Sequence[range]) -> Iterator[list[Context]]:
    from vsa_jax.hosts.llamacpp.file import GgufFile
    from vsa_jax.hosts.llamacpp.host import open_host

    file, config = GgufFile(gguf), files.config
    if (file.depth, file.width) != (config.num_hidden_layers, config.hidden_size):
        raise UserError(f"{gguf} is not a GGUF of {files.name}: its shape differs.")
    host, prompter = open_host(file, ModelOptions()), file.prompter
    ends = prompter.stop_ids, prompter.stop_strings
    for batch in batches:
        asked = {n: problem(Phrasebook(Random(f"own/{n}"))) for n in batch}
        prompts = [prompter.prompt((own,), thinking(n % 6 == 5)) for n, own in asked.items()]
        drafts = [Draft(Request(own, REPLY_TOKENS, *ends, Sampler()), prompter) for own in prompts]
        decode(host, host.prefill([own.ids for own in prompts]), drafts, {})
        replies = (Message("assistant", draft.text.strip() or "?") for draft in drafts)
        yield [*zip(asked.values(), replies, strict=True)]


def _read(path: Path) -> list[Context]:
    conversations = read_record(path)["conversations"]
    return [tuple(Message(*message) for message in own) for own in conversations]
