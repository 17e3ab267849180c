"""A block's trained parts to a run folder, and its decoders back. `opening.py` opens the rest."""

from typing import Any

import numpy as np

from vsa_jax.block.reader import Reader, Watcher
from vsa_jax.recipes import recipe_of
from vsa_jax.recipes.decoder import Decoder, Writer
from vsa_jax.runtime.arrays import Tree, in_half_precision
from vsa_jax.runtime.mesh import on_device
from vsa_jax.storage.checkpoint import load_part, save_checkpoint
from vsa_jax.storage.run import DEFAULT_VARIANT, Run

# The share of a kernel that rounding it to float16 may change.
ROUNDING = 2**-11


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


def _stored(decoder: Decoder) -> Tree:
    """A kernel in units of the stream's RMS loses nothing that matters in float16.

    With single digits for tokens there are few pieces to write, and so its rank is low.
    """
    arrays = decoder._asdict()
    kernel = np.asarray(arrays.pop("kernel"))
    down, sizes, up = np.linalg.svd(kernel, full_matrices=False)
    left_over = np.sqrt(np.cumsum(sizes[::-1] ** 2))
    rank = int(np.sum(left_over > ROUNDING * left_over[-1]))
    if not 0 < 2 * rank * sum(kernel.shape) < kernel.size:
        return arrays | {"kernel": kernel.astype(np.float16)}
    return arrays | in_half_precision({"down": down[:, :rank] * sizes[:rank], "up": up[:rank]})


def _opened(arrays: Tree) -> Decoder:
    kernel = arrays["kernel"] if "kernel" in arrays else arrays["down"] @ arrays["up"]
    return on_device(Decoder(kernel, arrays["bias"], arrays["gains"], arrays["scale"]))


def save_writer(run: Run, variant: str, writer: Writer, record: dict[str, Any]) -> None:
    arrays = {f"layer_{layer}": _stored(decoder) for layer, decoder in writer.decoders.items()}
    description = {"code": writer.code, "mix": writer.mix, "single_edit": writer.single_edit}
    record = {"model": run.settings.model.fingerprints, **description, **record}
    save_checkpoint(run.decoder(variant), arrays, record)


def load_writer(run: Run, variant: str = DEFAULT_VARIANT) -> Writer:
    arrays, record = load_part(run, run.trained_decoder(variant))
    decoders = {int(n.removeprefix("layer_")): _opened(d) for n, d in arrays.items()}
    return Writer(decoders, record["code"], record["mix"], record["single_edit"])


def save_watcher(run: Run, watcher: Watcher, record: dict[str, Any]) -> None:
    arrays, description = watcher.stored()
    owners = {"encoder": run.encoder_checksum, "model": run.settings.model.fingerprints}
    save_checkpoint(run.watcher, {"watcher": arrays}, owners | description | record)
