"""A block's trained parts to a run folder, and its decoders back. `opening.py` opens the rest."""

from typing import Any

import numpy as np

from vsa_jax.block.reader import Reader, Watcher
from vsa_jax.recipes import recipe_of
from vsa_jax.recipes.decoder import Decoder, Writer
from vsa_jax.runtime.mesh import on_device
from vsa_jax.storage.checkpoint import load_part, save_checkpoint
from vsa_jax.storage.run import DEFAULT_VARIANT, Run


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


def save_writer(run: Run, variant: str, writer: Writer, record: dict[str, Any]) -> None:
    # A kernel in units of the stream's RMS loses nothing that matters in float16.
    arrays = {
        f"layer_{layer}": decoder._asdict() | {"kernel": np.asarray(decoder.kernel, np.float16)}
        for layer, decoder in writer.decoders.items()
    }
    description = {"code": writer.code, "mix": writer.mix, "single_edit": writer.single_edit}
    record = {"model": run.settings.model.fingerprints, **description, **record}
    save_checkpoint(run.decoder(variant), arrays, record)


def load_writer(run: Run, variant: str = DEFAULT_VARIANT) -> Writer:
    arrays, record = load_part(run, run.trained_decoder(variant))
    decoders = {int(n.removeprefix("layer_")): Decoder(**d) for n, d in on_device(arrays).items()}
    return Writer(decoders, record["code"], record["mix"], record["single_edit"])


def save_watcher(run: Run, watcher: Watcher, record: dict[str, Any]) -> None:
    arrays, description = watcher.stored()
    owners = {"encoder": run.encoder_checksum, "model": run.settings.model.fingerprints}
    save_checkpoint(run.watcher, {"watcher": arrays}, owners | description | record)
