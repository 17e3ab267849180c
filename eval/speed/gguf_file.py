"""Writes a LLaMA as a Q8_0 file. llama.cpp's own converter comes in no package."""

import json
from pathlib import Path

import gguf
import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.config import flax_obstacle
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.flax.rope import rope_frequencies
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import user_cache
from vsa_jax.storage.files import digest, staged

VERSION = 2
Q8_0 = gguf.GGMLQuantizationType.Q8_0
BLOCK = gguf.GGML_QUANT_SIZES[Q8_0][0]


def gguf_file(files: ModelFiles) -> Path:
    """Written once, into the user's cache."""
    if obstacle := flax_obstacle(files.fields):
        raise UserError(f"{files.name} cannot be converted here: {obstacle}. Give --model a GGUF.")
    path = user_cache() / "gguf" / f"{digest([VERSION, files.identity.fingerprints])}.gguf"
    if not path.exists():
        log(f"Writing {path}.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with staged(path) as unfinished:
            write_gguf(files, unfinished)
    return path


def write_gguf(files: ModelFiles, path: Path, quantised: bool = True) -> None:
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
    writer.add_file_type(gguf.LlamaFileType["MOSTLY_Q8_0" if quantised else "ALL_F32"])
    _add_tokenizer(files, writer)
    if files.fields["rope_scaling"]:
        unscaled = rope_frequencies(files.fields | {"rope_scaling": None})
        writer.add_tensor("rope_freqs.weight", unscaled / rope_frequencies(files.fields))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    with files.open_tensors() as tensors:
        for key, tensor in tensors.items():
            name, weight = names.get_name(key, [".weight"]) or key, tensor[:].astype(np.float32)
            if key.endswith(("q_proj.weight", "k_proj.weight")):
                weight = _interleaved(weight, config.hidden_size // config.num_attention_heads)
            if quantised and weight.ndim == 2 and weight.shape[1] % BLOCK == 0:
                writer.add_tensor(name, gguf.quantize(weight, Q8_0), raw_dtype=Q8_0)
            else:
                writer.add_tensor(name, weight)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_tokenizer(files: ModelFiles, writer: gguf.GGUFWriter) -> None:
    tokenizer, kind = files.prompter.tokenizer, gguf.TokenType
    core, ids = tokenizer.backend_tokenizer, range(files.config.vocab_size)
    kinds = {n: kind.NORMAL if core.id_to_token(n) else kind.UNUSED for n in ids}
    for n, token in tokenizer.added_tokens_decoder.items():
        kinds[n] = kind.CONTROL if token.special else kind.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm" if files.prompter.most_digits == 1 else "llama-bpe")
    writer.add_token_list([core.id_to_token(n) or f"[PAD{n}]" for n in ids])
    writer.add_token_types([int(own) for own in kinds.values()])
    writer.add_token_merges([" ".join(m) for m in json.loads(core.to_str())["model"]["merges"]])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    if tokenizer.chat_template:
        writer.add_chat_template(tokenizer.get_chat_template())


def _interleaved(
    weight: Float[np.ndarray, "outer inner"], channels: int
) -> Float[np.ndarray, "outer inner"]:
    """llama.cpp rotates neighbouring channels of a head, and transformers its two halves."""
    halves = weight.reshape(-1, 2, channels // 2, weight.shape[1])
    return halves.swapaxes(1, 2).reshape(weight.shape)
