"""The block's two trained halves, to and from a run folder."""

from typing import Any

import jax
import numpy as np
from jaxtyping import PyTree

from vsa_jax.algebra.codebook import Codebook
from vsa_jax.block.linear_encoder import LinearEncoder
from vsa_jax.block.reader import Reader
from vsa_jax.block.turn_encoder import TurnEncoder
from vsa_jax.block.writer import Decoder, Writer
from vsa_jax.problems.own_rules import OwnRule
from vsa_jax.storage.checkpoint import load_part, save_checkpoint
from vsa_jax.storage.run import DEFAULT_VARIANT, Run


def _half(arrays: PyTree) -> PyTree:
    """Weights in standardised units lose nothing that matters in float16, at half the size."""
    return jax.tree.map(lambda array: np.asarray(array, np.float16), arrays)


def save_reader(run: Run, reader: Reader, record: dict[str, Any]) -> None:
    codebook, encoder = reader.codebook, dict(vars(reader.encoder))
    if reader.reads_turn:
        encoder["members"] = _half(encoder["members"])
    description = {"layer": reader.layer, "rules": codebook.rules, "places": codebook.places}
    arrays = {"codebook": codebook.bases, "encoder": encoder}
    record = {"model": run.settings.model.fingerprints, **description, **record}
    # The decoders belong to the old codebook and read layer.
    save_checkpoint(run.encoder, arrays, record, outdates=run.decoders)


def load_reader(run: Run, own_rules: tuple[OwnRule, ...] = ()) -> Reader:
    kind = TurnEncoder if run.recipe.reads_turn else LinearEncoder
    arrays, record = load_part(run, run.require(run.encoder, "train.encoder"))
    codebook = Codebook(arrays["codebook"], tuple(record["rules"]), record["places"])
    return Reader(codebook, kind(**arrays["encoder"]), record["layer"], own_rules)


def save_writer(run: Run, variant: str, writer: Writer, record: dict[str, Any]) -> None:
    arrays = {
        f"layer_{layer}": decoder._asdict() | {"kernel": _half(decoder.kernel)}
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
