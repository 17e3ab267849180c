"""Hidden states from a transformers model in torch."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import torch
from jaxtyping import Float
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, PreTrainedModel

from extract.attention import PACKED_ATTENTION, packed_as
from extract.parts import Part
from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.torch.model import States, layer_inputs, load_model, rope_frequencies, to_numpy
from vsa_jax.storage.cache import as_stored
from vsa_jax.storage.settings import RunSettings
from vsa_jax.text.packing import Pack, pack

# oneDNN builds a kernel for every shape it meets.
PACK_MULTIPLE = 64


def load_extractor(files: ModelFiles, device: str, dtype: str) -> PreTrainedModel:
    family = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(files.config), None)
    if family and not family.is_backend_compatible():
        raise UserError(
            f"{files.name} has an attention of its own, which cannot run packed prompts."
        )
    return load_model(files, device, dtype, PACKED_ATTENTION)


@torch.inference_mode()
def layer_states(
    model: PreTrainedModel, packed: Pack, wanted: Mapping[int, Sequence[int]]
) -> dict[int, Float[np.ndarray, "slot width"]]:
    """By layer, its input at the wanted slots. No layer above them is run."""

    def on_device(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(model.device)

    def picking(slots: Sequence[int]) -> Callable[[States], torch.Tensor]:
        return lambda states: states[0, on_device(np.array(slots))]

    ids, positions = on_device(packed.tokens).long(), on_device(packed.positions).long()
    inputs = {"input_ids": ids[None], "position_ids": positions[None], "use_cache": False}
    with packed_as(on_device(packed.visible()), positions):
        kept = layer_inputs(model, inputs, {n: picking(s) for n, s in wanted.items()}, max(wanted))
    return {layer: to_numpy(states) for layer, states in kept.items()}


def part_states(model: PreTrainedModel, part: Part, settings: RunSettings) -> dict[str, np.ndarray]:
    """The part's rows in order, under the names and in the form that the cache gives them."""
    split, dtype = part.split, str(model.dtype).removeprefix("torch.")
    pieces = defaultdict(list)
    for rows in part.batches:
        packed = pack([split.prompts[row] for row in rows], PACK_MULTIPLE)
        last = [path[-1] for path in packed.paths]
        turns = [
            slot
            for row, path in zip(rows, packed.paths, strict=True)
            for slot in path[split.turn_starts[row] :]
        ]
        wanted = {n: last + turns if n in settings.token_layers else last for n in settings.layers}
        for layer, states in layer_states(model, packed, wanted).items():
            if not np.isfinite(states).all():
                raise UserError(f"Layer {layer}'s states are not finite. Check the model's files.")
            stored = as_stored(states, dtype)
            pieces[f"last/{layer}"].append(stored[: len(rows)])
            if layer in settings.token_layers:
                pieces[f"tokens/{layer}"].append(stored[len(rows) :])
    arrays = {name: np.concatenate(batches) for name, batches in pieces.items()}
    return arrays | {"rope_frequencies": rope_frequencies(model)}
