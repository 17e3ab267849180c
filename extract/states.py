"""Hidden states from transformers' torch LLaMA."""

from collections.abc import Collection, Sequence

import h5py
import numpy as np
import torch
from jaxtyping import Float
from transformers import LlamaModel

from extract.attention import PACKED_ATTENTION, visible_blocks
from vsa_jax import hardware
from vsa_jax.console import log, track
from vsa_jax.errors import UserError
from vsa_jax.packing import Pack, pack, plan_batches
from vsa_jax.problems.examples import Example
from vsa_jax.problems.token_labels import token_labels
from vsa_jax.storage.cache import SplitWriter
from vsa_jax.storage.model_files import ModelFiles
from vsa_jax.storage.run import RunSettings

SLOTS_PER_ROW = 24
# oneDNN builds a kernel for every shape it meets.
PACK_MULTIPLE = 64


def load_model(files: ModelFiles, device: hardware.Device, dtype: hardware.Dtype) -> LlamaModel:
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError(f"--device cuda: torch finds no GPU. {hardware.CUDA_FIX}")
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cpu":
            hardware.warn_if_gpu_is_idle("torch")
    if dtype == "auto":
        on_gpu = device == "cuda"
        native = torch.cuda.is_bf16_supported(False) if on_gpu else hardware.cpu_has_bfloat16()
        dtype = "bfloat16" if native else "float32"
    log(f"Running {files.name} in torch on {device}, in {dtype}.")
    model = LlamaModel.from_pretrained(
        files.folder, config=files.config, dtype=dtype, attn_implementation=PACKED_ATTENTION
    )
    return model.to(device).eval()


@torch.inference_mode()
def layer_states(
    model: LlamaModel, packed: Pack, layers: Collection[int]
) -> dict[int, Float[np.ndarray, "slot width"]]:
    """The input of each of the blocks in `layers`. No block above them is run."""
    tokens, positions, visible = (
        torch.from_numpy(array)[None].to(model.device)
        for array in (packed.tokens, packed.positions, packed.visible)
    )
    states = model.embed_tokens(tokens)
    rotation = model.rotary_emb(states, positions)
    mask = visible_blocks(visible[0])
    kept = {}
    for index, block in enumerate(model.layers):
        if index in layers:
            kept[index] = states[0].float().cpu().numpy()
        if index == max(layers):
            break
        states = block(states, attention_mask=mask, position_embeddings=rotation)
    return kept


def extract_split(
    model: LlamaModel,
    files: ModelFiles,
    settings: RunSettings,
    examples: Sequence[Example],
    cache: h5py.File,
    split: str,
    batch_size: int,
) -> None:
    writer = SplitWriter(cache, split, examples, model.config.hidden_size)
    prompts, turn_starts, labels = [], [], []
    for example in track(examples, f"Tokenizing {split}", len(examples)):
        prompt = files.prompter.prompt(example.messages)
        prompts.append(prompt.ids)
        turn_starts.append(prompt.turn_start)
        if settings.token_layers:
            labels.append(token_labels(example, prompt))
    if labels:
        writer.write_token_labels(labels)

    batches = plan_batches(prompts, batch_size, batch_size * SLOTS_PER_ROW)
    for rows in track(batches, f"Extracting {split}", len(batches)):
        packed = pack([prompts[row] for row in rows], PACK_MULTIPLE)
        states = layer_states(model, packed, settings.layers)
        for layer in settings.layers:
            writer.write_last(layer, rows, states[layer][[path[-1] for path in packed.paths]])
        for layer in settings.token_layers:
            for row, path in zip(rows, packed.paths, strict=True):
                writer.write_turn(layer, row, states[layer][path[turn_starts[row] :]])
