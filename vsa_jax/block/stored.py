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
from vsa_jax.errors import UserError
from vsa_jax.storage.checkpoint import load_checkpoint, save_checkpoint
from vsa_jax.storage.files import remove, staged
from vsa_jax.storage.run import DEFAULT_VARIANT, Run


def _half(arrays: PyTree) -> PyTree:
    """Weights in standardised units lose nothing that matters in float16, at half the size."""
    return jax.tree.map(lambda array: np.asarray(array, np.float16), arrays)


def _require_same_model(run: Run, record: dict[str, Any], part: str) -> None:
    if record["model"] != run.settings.model.fingerprints:
        raise UserError(
            f"The {part} in {run.name} was trained on another model. "
            f"Run `python -m train.encoder --run {run.name} --overwrite`."
        )


def save_reader(run: Run, reader: Reader, record: dict[str, Any]) -> None:
    codebook, encoder = reader.codebook, dict(vars(reader.encoder))
    if reader.reads_turn:
        encoder["members"] = _half(encoder["members"])
    description = {"layer": reader.layer, "rules": codebook.rules, "places": codebook.places}
    arrays = {"codebook": codebook.bases, "encoder": encoder}
    record = {"model": run.settings.model.fingerprints, **description, **record}
    with staged(run.encoder) as folder:
        save_checkpoint(folder, arrays, record)
        remove(run.decoders)  # they belong to the old codebook and read layer


def load_reader(run: Run) -> Reader:
    kind = TurnEncoder if run.recipe.reads_turn else LinearEncoder
    arrays, record = load_checkpoint(run.require(run.encoder, "train.encoder"))
    _require_same_model(run, record, "encoder")
    codebook = Codebook(arrays["codebook"], tuple(record["rules"]), record["places"])
    return Reader(codebook, kind(**arrays["encoder"]), record["layer"])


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
    arrays, record = load_checkpoint(run.trained_decoder(variant))
    _require_same_model(run, record, "decoder")
    decoders = {int(name.removeprefix("layer_")): Decoder(**d) for name, d in arrays.items()}
    return Writer(decoders, record["code"], record["mix"], record["single_edit"])
