"""A block's two trained halves, to and from a run folder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.core import Block
from vsa_jax.block.reader import Reader
from vsa_jax.block.writer import Decoder, Writer
from vsa_jax.errors import UserError
from vsa_jax.recipes import recipe_of
from vsa_jax.storage.checkpoint import load_part, save_checkpoint
from vsa_jax.storage.run import DEFAULT_VARIANT, Run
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
    # A kernel in units of the stream's RMS loses nothing that matters in float16.
    arrays = {
        f"layer_{layer}": decoder._asdict() | {"kernel": np.asarray(decoder.kernel, np.float16)}
        for layer, decoder in writer.decoders.items()
    }
    description = {"code": writer.code, "mix": writer.mix, "single_edit": writer.single_edit}
    save_checkpoint(
        run.decoder(variant),
        arrays,
        {"model": run.settings.model.fingerprints, **description, **record},
    )


def load_writer(run: Run, variant: str = DEFAULT_VARIANT) -> Writer:
    arrays, record = load_part(run, run.trained_decoder(variant))
    decoders = {int(name.removeprefix("layer_")): Decoder(**d) for name, d in arrays.items()}
    return Writer(decoders, record["code"], record["mix"], record["single_edit"])


def choose_threshold(run: Run, threshold: float | None) -> float:
    """By default, the one that the block was stored with."""
    if threshold is not None and not threshold >= 0:
        raise UserError(f"The threshold must be 0 or more, not {threshold}.")
    return run.threshold if threshold is None else float(threshold)


def load_block(run: Run, variant: str | None, threshold: float | None, trust_rules: bool) -> Block:
    """With no variant, the block reads and never writes."""
    threshold = choose_threshold(run, threshold)
    writer = load_writer(run, variant) if variant else Writer({}, "groups", 0.5, False)
    return Block(load_reader(run, run.load_rules(trust_rules)), writer, threshold)
