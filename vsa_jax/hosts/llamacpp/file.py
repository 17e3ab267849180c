"""A GGUF file: what its header says, and its weights once llama.cpp has loaded them."""

import weakref
from functools import cached_property
from typing import Any

from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.header import Header
from vsa_jax.hosts.llamacpp.library import api, call, complaint
from vsa_jax.hosts.llamacpp.names import gguf_path
from vsa_jax.hosts.llamacpp.tokenizer import GgufTokenizer
from vsa_jax.runtime.console import printable
from vsa_jax.text.prompts import Prompter

# A GGUF names one end token, where a model may have several.
TURN_ENDS = ("<|im_end|>", "<|eot_id|>", "<|eom_id|>", "<|end|>")
QUANTISATIONS = {
    value: name.removeprefix("LLAMA_FTYPE_").partition("_")[2]
    for name, value in vars(api).items()
    if name.startswith(("LLAMA_FTYPE_MOSTLY_", "LLAMA_FTYPE_ALL_"))
}


class GgufFile:
    def __init__(self, name: str) -> None:
        self.name, self.path = name, gguf_path(name)
        self.header = header = Header(self.path, name)
        self.architecture: str = header.require("general.architecture", str)
        self.depth, self.width, self.max_positions = (
            header.require(f"{self.architecture}.{key}", int)
            for key in ("block_count", "embedding_length", "context_length")
        )
        self.heads = header.get(f"{self.architecture}.attention.head_count", int)
        self.key_heads = header.get(f"{self.architecture}.attention.head_count_kv", int, self.heads)
        self.quantisation = QUANTISATIONS.get(header.get("general.file_type", int), "GGUF")

    @cached_property
    def prompter(self) -> Prompter:
        tokenizer: Any = GgufTokenizer(self.header)
        keys = (f"tokenizer.ggml.{role}_token_id" for role in ("eos", "eot", "eom"))
        ends = {self.header.get(key, int) for key in keys}
        used = (token for token in TURN_ENDS if token in (tokenizer.chat_template or ""))
        ends |= set(map(tokenizer.backend_tokenizer.token_to_id, used))
        return Prompter(tokenizer, frozenset(ends - {None}))


class Weights:
    def __init__(self, file: GgufFile, gpu_layers: int) -> None:
        self.file, settings = file, api.llama_model_default_params()
        settings.n_gpu_layers = gpu_layers
        with call():
            self.model = model = api.llama_model_load_from_file(bytes(file.path), settings)
        if not model:
            raise UserError(f"llama.cpp cannot load {file.name}: {printable(complaint())}.")
        # At exit a thread may still be using it.
        weakref.finalize(self, api.llama_model_free, model).atexit = False
        others = api.llama_model_has_encoder, api.llama_model_is_diffusion
        stateful = api.llama_model_is_recurrent, api.llama_model_is_hybrid
        if any(test(model) for test in (*others, *stateful)):
            raise UserError(f"{file.name} is no plain transformer decoder. Choose one that is.")
        self.vocabulary: int = api.llama_vocab_n_tokens(api.llama_model_get_vocab(model))
