"""Writes a LLaMA as a Q8_0 file for llama.cpp. It holds no tokenizer: the benchmark feeds ids."""

from pathlib import Path

import gguf
import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import user_cache
from vsa_jax.storage.files import digest, staged

Q8_0 = gguf.GGMLQuantizationType.Q8_0
BLOCK = gguf.GGML_QUANT_SIZES[Q8_0][0]


def gguf_file(files: ModelFiles) -> Path:
    """Written once, into the user's cache."""
    if files.fields["rope_scaling"]:
        raise UserError(f"The llama.cpp rows take no model with scaled RoPE, as {files.name} is.")
    path = user_cache() / "gguf" / f"{digest(files.identity.fingerprints)}.gguf"
    if not path.exists():
        log(f"Writing {path}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with staged(path) as unfinished:
            _write(files, unfinished)
    return path


def _write(files: ModelFiles, path: Path) -> None:
    config, writer = files.config, gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(files.fields["rope_theta"])
    writer.add_vocab_size(config.vocab_size)
    writer.add_tokenizer_model("no_vocab")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    with files.open_tensors() as tensors:
        for key, tensor in tensors.items():
            name, weight = names.get_name(key, [".weight"]) or key, tensor[:].astype(np.float32)
            if key.endswith(("q_proj.weight", "k_proj.weight")):
                weight = _interleaved(weight, config.hidden_size // config.num_attention_heads)
            if weight.ndim == 2 and weight.shape[1] % BLOCK == 0:
                writer.add_tensor(name, gguf.quantize(weight, Q8_0), raw_dtype=Q8_0)
            else:
                writer.add_tensor(name, weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _interleaved(
    weight: Float[np.ndarray, "outer inner"], channels: int
) -> Float[np.ndarray, "outer inner"]:
    """llama.cpp rotates neighbouring channels of a head, and transformers its two halves."""
    halves = weight.reshape(-1, 2, channels // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)
