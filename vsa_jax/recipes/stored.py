"""A block's trained parts, to and from a run folder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.core import Block
from vsa_jax.block.reader import Reader, Watcher
from vsa_jax.block.writer import Decoder, Writer
from vsa_jax.errors import UserError
from vsa_jax.recipes import recipe_of
from vsa_jax.storage.checkpoint import load_part, save_checkpoint
from vsa_jax.storage.files import read_record
from vsa_jax.storage.run import DEFAULT_VARIANT, RECORD, Run
from vsa_jax.symbolic.own_rules import OwnRule, rules_with


def save_reader(run: Run, reader: Reader, record: dict[str, Any]) -> None:
    codebook, (encoder, description) = reader.codebook, reader.stored()
    record = {
        "model": run.settings.model.fingerprints,
        "layer": reader.layer,
        "rules": codebook.rules,
        "places": codebook.places,
        "threshold": recipe_of(run).threshold,
        **description,
        **record,
    }
    # The decoders belong to the old codebook and read layer.
    arrays = {"codebook": codebook.bases, "encoder": encoder}
    save_checkpoint(run.encoder, arrays, record, outdates=run.decoders)


def load_reader(run: Run, own_rules: Sequence[OwnRule] = ()) -> Reader:
    arrays, record = load_part(run, run.require(run.encoder, "train.encoder"))
    codebook = Codebook(arrays["codebook"], tuple(record["rules"]), record["places"])
    return recipe_of(run).open_reader(codebook, arrays["encoder"], record, rules_with(own_rules))


def save_writer(run: Run, variant: str, writer: Writer, record: dict[str, Any]) -> None:
    arrays, description = _stored_writer(run, writer)
    save_checkpoint(run.decoder(variant), arrays, description | record)


def load_writer(run: Run, variant: str = DEFAULT_VARIANT) -> Writer:
    return _opened_writer(*load_part(run, run.trained_decoder(variant)))


def _stored_writer(run: Run, writer: Writer) -> tuple[PyTree, dict[str, Any]]:
    # A kernel in units of the stream's RMS loses nothing that matters in float16.
    arrays = {
        f"layer_{layer}": decoder._asdict() | {"kernel": np.asarray(decoder.kernel, np.float16)}
        for layer, decoder in writer.decoders.items()
    }
    description = {"code": writer.code, "mix": writer.mix, "single_edit": writer.single_edit}
    return arrays, {"model": run.settings.model.fingerprints, **description}


def _opened_writer(arrays: PyTree, record: dict[str, Any]) -> Writer:
    decoders = {int(name.removeprefix("layer_")): Decoder(**d) for name, d in arrays.items()}
    return Writer(decoders, record["code"], record["mix"], record["single_edit"])


def save_watcher(run: Run, watcher: Watcher, writer: Writer, record: dict[str, Any]) -> None:
    (watching, description), (writing, more) = watcher.stored(), _stored_writer(run, writer)
    record = {"encoder": _encoder_checksum(run), **description, **more, **record}
    save_checkpoint(run.watcher, {"watcher": watching, "writer": writing}, record)


def has_watcher(run: Run) -> bool:
    """One that an earlier encoder left behind does not count."""
    if not run.watcher.exists():
        return False
    return read_record(run.watcher / RECORD)["encoder"] == _encoder_checksum(run)


def _encoder_checksum(run: Run) -> int | None:
    return read_record(run.encoder / RECORD).get("crc32")


def choose_threshold(run: Run, threshold: float | None) -> float:
    """By default, the one that the block was stored with."""
    if threshold is not None and not threshold >= 0:
        raise UserError(f"The threshold must be 0 or more, not {threshold}.")
    return run.threshold if threshold is None else float(threshold)


def load_block(run: Run, variant: str | None, threshold: float | None, trust_rules: bool) -> Block:
    """With no variant, the block answers no whole turn."""
    threshold = choose_threshold(run, threshold)
    writer = load_writer(run, variant) if variant else Writer({}, "groups", 0.5, False)
    reader = load_reader(run, run.load_rules(trust_rules))
    if not has_watcher(run):
        return Block(reader, writer, threshold)
    arrays, record = load_part(run, run.watcher)
    watcher = recipe_of(run).open_watcher(reader.codebook, arrays["watcher"], record)
    return Block(reader, writer, threshold, watcher, _opened_writer(arrays["writer"], record))
