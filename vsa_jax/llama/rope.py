"""Rotary position embeddings from the config. The port hard-codes a base of 10,000."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from transformers import LlamaConfig


def rope_frequencies(config: LlamaConfig) -> Float[np.ndarray, " pair"]:
    frequencies = config.rope_theta ** -(np.arange(0, config.head_dim, 2) / config.head_dim)
    if scaling := config.rope_scaling:
        # Llama 3 slows the long waves by `factor`, keeps the short ones, and blends between.
        turns = scaling["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
        kept = np.clip((turns - low) / (high - low), 0, 1)
        frequencies = frequencies * (kept + (1 - kept) / scaling["factor"])
    return frequencies.astype(np.float32)


def rotate(
    heads: Float[Array, "batch token head channel"],
    positions: Int[Array, " token"],
    frequencies: Float[Array, " pair"],
) -> Float[Array, "batch token head channel"]:
    angles = positions[:, None, None] * frequencies
    cos, sin = jnp.cos(angles), jnp.sin(angles)
    first, second = jnp.split(heads, 2, axis=-1)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
