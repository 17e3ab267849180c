"""transformers' Flax LLaMA, repaired: weights, forward pass, KV cache and generation."""

from vsa_jax.llama.decoding import Continuation, Edit, generate
from vsa_jax.llama.model import Llama
from vsa_jax.llama.prompt_tree import Prefill, prefill
from vsa_jax.llama.weights import load_llama

__all__ = ["Continuation", "Edit", "Llama", "Prefill", "generate", "load_llama", "prefill"]
