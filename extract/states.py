"""Hidden states from transformers' torch LLaMA."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from jaxtyping import Float
from transformers import LlamaModel

from extract.attention import PACKED_ATTENTION, visible_blocks
from extract.parts import Part
from vsa_jax import hardware
from vsa_jax.console import log
from vsa_jax.errors import UserError
from vsa_jax.packing import Pack, pack
from vsa_jax.storage.cache import as_stored
from vsa_jax.storage.model_files import ModelFiles
from vsa_jax.storage.run import RunSettings

# oneDNN builds a kernel for every shape it meets.
PACK_MULTIPLE = 64


def choose_hardware(device: hardware.Device, dtype: hardware.Dtype, gpu: int) -> tuple[str, str]:
    """torch's names for the device and the dtype."""
    on_gpu = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not on_gpu:
        raise UserError(f"--device cuda: torch finds no GPU. {hardware.CUDA_FIX}")
    if device == "auto" and not on_gpu:
        hardware.warn_if_gpu_is_idle("torch")
    if dtype == "auto":
        native = torch.cuda.is_bf16_supported(False) if on_gpu else hardware.cpu_has_bfloat16()
        dtype = "bfloat16" if native else "float32"
    return f"cuda:{gpu % torch.cuda.device_count()}" if on_gpu else "cpu", dtype


def load_model(files: ModelFiles, device: str, dtype: str) -> LlamaModel:
    log(f"Running {files.name} in torch on {device}, in {dtype}.")
    model = LlamaModel.from_pretrained(
        files.folder,
        config=files.config,
        dtype=dtype,
        attn_implementation=PACKED_ATTENTION,
        use_safetensors=True,
    )
    return model.to(device).eval()


@torch.inference_mode()
def layer_states(
    model: LlamaModel, packed: Pack, wanted: Mapping[int, Sequence[int]]
) -> dict[int, Float[np.ndarray, "slot width"]]:
    """By block, its input at the wanted slots. No block above them is run."""

    def on_device(array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(model.device)

    states = model.embed_tokens(on_device(packed.tokens)[None])
    rotation = model.rotary_emb(states, on_device(packed.positions)[None])
    mask = visible_blocks(on_device(packed.visible()))
    slots = {index: on_device(np.array(chosen)) for index, chosen in wanted.items()}
    kept = {}
    for index, block in enumerate(model.layers):
        if index in wanted:
            kept[index] = states[0, slots[index]]
        if index == max(wanted):
            break
        states = block(states, attention_mask=mask, position_embeddings=rotation)
    return {index: chosen.float().cpu().numpy() for index, chosen in kept.items()}


def part_states(model: LlamaModel, part: Part, settings: RunSettings) -> dict[str, np.ndarray]:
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
        wanted = {n: last + turns * (n in settings.token_layers) for n in settings.layers}
        for layer, states in layer_states(model, packed, wanted).items():
            if not np.isfinite(states).all():
                raise UserError(f"Layer {layer}'s states are not finite. Check the model's files.")
            stored = as_stored(states, dtype)
            pieces[f"last/{layer}"].append(stored[: len(rows)])
            if layer in settings.token_layers:
                pieces[f"tokens/{layer}"].append(stored[len(rows) :])
    arrays = {name: np.concatenate(batches) for name, batches in pieces.items()}
    return arrays | {"rope_frequencies": model.rotary_emb.inv_freq.float().cpu().numpy()}
