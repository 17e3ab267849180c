"""Tells one model from another: by hashes of its files, or by a few weights once it is loaded."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.config import rope_settings
from vsa_jax.storage.settings import ModelIdentity
from vsa_jax.text.messages import Message
from vsa_jax.text.prompts import Prompter

if TYPE_CHECKING:
    from transformers import PretrainedConfig

CONVERSATION = (
    Message("user", "1 + 23?"),
    Message("assistant", "24"),
    Message("user", "And 4567?"),
)
SHAPE_FIELDS = (
    *("num_key_value_heads", "model_type", "num_hidden_layers"),
    *("hidden_size", "num_attention_heads"),
)
TRAIN_ONE = "`python -m vsa_jax adapt --model HUB_ID --out FOLDER` makes a block for another model."
FOR_IMAGES = ("vision_tower.", "multi_modal_projector.")
SAMPLED_ROWS = 8
PROBED_VALUES = 12
# Rounding to bfloat16 moves a weight by 0.4% at most.
PROBE_TOLERANCE = 0.005

Rows = Callable[[str, int], Float[np.ndarray, " value"]]
"""From a tensor's name and the index of a row to that row, in float32."""


def short_name(tensor: str) -> str:
    """A checkpoint may or may not name the base model that holds the tensor."""
    return re.sub(r"^((model|transformer|language_model)\.)+", "", tensor)


def text_fingerprints(prompter: Prompter) -> dict[str, str]:
    return {"tokenizer": _hash(prompter.tokenizer.get_vocab()), **format_fingerprint(prompter)}


def format_fingerprint(prompter: Prompter) -> dict[str, str]:
    return {"prompt format": _hash(prompter.prompt(CONVERSATION).ids)}


def shape_fingerprint(fields: Mapping[str, Any]) -> dict[str, str]:
    return {"shape": _hash([fields.get(name) for name in SHAPE_FIELDS])}


def config_fingerprints(config: "PretrainedConfig") -> dict[str, str]:
    import transformers

    config = config.get_text_config()
    fields = config.to_dict()
    if transformers.__version__.startswith("4."):
        fields.pop("rope_parameters", None)  # it may be there, but the model does not heed it
    shape = {name: getattr(config, name, None) for name in SHAPE_FIELDS}
    theta, scaling = rope_settings(fields).values()
    if scaling and scaling["rope_type"] == "longrope":  # transformers 5 adds fields of its own
        factors = {name: scaling[name] for name in ("long_factor", "short_factor")}
        scaling = factors | {"type": "longrope", "rope_type": "longrope"}
    settings = [theta, scaling, fields.get("rms_norm_eps")]
    return {"config": _hash(settings), **shape_fingerprint(shape)}


def first_rows_fingerprint(rows: Mapping[str, Float[np.ndarray, " _"]]) -> dict[str, str]:
    return {"weights": _hash({name: row.tobytes().hex() for name, row in rows.items()})}


def identify(
    config: "PretrainedConfig",
    prompter: Prompter,
    tensors: Mapping[str, Any],
) -> tuple[dict[str, str], dict[str, str]]:
    """The fingerprints and the probes of a model's files. `tensors` are safetensors slices."""

    def row(name: str, index: int) -> Float[np.ndarray, " value"]:
        return tensors[name][index : index + 1].astype("float32").ravel()

    names = sorted(name for name in tensors if not short_name(name).startswith(FOR_IMAGES))
    shapes = {name: shape for name in names if (shape := tensors[name].get_shape())}
    tables = [name for name, shape in shapes.items() if shape[0] == config.vocab_size]
    digits = [prompter.answer(digit).ids[0] for digit in range(10)]
    sample = hashlib.sha256()
    for name, shape in shapes.items():
        spread = np.linspace(0, shape[0] - 1, SAMPLED_ROWS, dtype=int).tolist()
        numbers = sorted(prompter.piece_ids().values()) if name in tables else []
        sample.update(b"".join(row(name, index).tobytes() for index in (*spread, *numbers)))

    fingerprints = {
        **config_fingerprints(config),
        **first_rows_fingerprint({name: row(name, 0) for name in shapes}),
        **text_fingerprints(prompter),
        "sampled weights": sample.hexdigest()[:16],
    }
    matrices = [name for name, shape in shapes.items() if len(shape) == 2 and name not in tables]
    # Two of each kind, as a fine-tune may change only some kinds.
    kinds = [{re.sub("[0-9]+", "", n): n for n in order} for order in (matrices[::-1], matrices)]
    probed = [(name, 0) for kind in kinds for name in kind.values()]
    probed += [(name, digit) for name in tables[-1:] for digit in digits]
    probes = {f"{short_name(n)}:{i}": row(n, i)[:PROBED_VALUES].tobytes().hex() for n, i in probed}
    return fingerprints, probes


def matches_probes(probes: Mapping[str, str], rows: Rows) -> bool:
    """`rows` takes short names, and raises LookupError for a row that the model lacks."""
    for place, stored in probes.items():
        name, _, index = place.rpartition(":")
        expected = np.frombuffer(bytes.fromhex(stored), np.float32)
        try:
            found = rows(name, int(index))[: len(expected)]
        except LookupError:
            return False
        limit = PROBE_TOLERANCE * np.linalg.norm(expected)
        if found.shape != expected.shape or not np.linalg.norm(found - expected) <= limit:
            return False
    return True


def refuse_differences(identity: ModelIdentity, name: str, changed: list[str], advice: str) -> None:
    if changed:
        raise UserError(
            f"This block was made with another model, {identity.name}: {name} differs in its "
            f"{' and '.join(changed)}. {advice}"
        )


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
