"""Chooses the packaged block for a model, by its shape. Opening the two then checks the rest."""

import shlex
from pathlib import Path

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import find_config
from vsa_jax.hosts.identity import shape_fingerprint
from vsa_jax.hosts.llamacpp.names import names_gguf
from vsa_jax.storage.run import PACKAGED, PRETRAINED, Run


class _Unnamed(str):
    """Equal to the default that was released, and yet told apart from a name that was given."""


UNNAMED = _Unnamed(PRETRAINED)


def choose_run(run: str | Path | None, model: str | None) -> str | Path:
    """The run that the user named, if they did."""
    if run is not None and run is not UNNAMED:
        return run
    if model is None:
        return PRETRAINED
    blocks = [Run(name) for name in sorted(PACKAGED)]
    if names_gguf(model):
        from vsa_jax.hosts.llamacpp.file import GgufFile
        from vsa_jax.hosts.llamacpp.likeness import has_shape

        file = GgufFile(model)
        fitting = [block for block in blocks if has_shape(file, block)]
    elif not (fitting := [block for block in blocks if block.settings.model.name == model]):
        shape = shape_fingerprint(find_config(model))
        fitting = [
            block for block in blocks if shape.items() <= block.settings.model.fingerprints.items()
        ]
    if not fitting:
        models = ", ".join(sorted({block.settings.model.name for block in blocks}))
        source = "ITS_HUB_ID --gguf " * names_gguf(model) + shlex.quote(model)
        raise UserError(
            f"Each packaged block was made with another model than {model}: {models}. "
            f"Make one with `python -m vsa_jax adapt --model {source} --out FOLDER`, "
            "and then give --run FOLDER."
        )
    return fitting[0].name
