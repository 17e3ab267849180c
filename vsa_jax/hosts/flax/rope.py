"""Rotary position embeddings from the config. The port hard-codes a base of 10,000."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int


def rope_frequencies(fields: Mapping[str, Any]) -> Float[np.ndarray, " pair"]:
    """`fields` are those that `read_config` gives."""
    channels = fields["hidden_size"] // fields["num_attention_heads"]
    frequencies = fields["rope_theta"] ** -(np.arange(0, channels, 2) / channels)
    if scaling := fields.get("rope_scaling"):
        # Llama 3 slows the long waves by `factor`, keeps the short ones, and blends between.
        turns = scaling["original_max_position_embeddings"] * frequencies / (2 * np.pi)
        low, high = scaling["low_freq_factor"], scaling["high_freq_factor"]
        kept = np.clip((turns - low) / (high - low), 0, 1)
        frequencies = frequencies * (kept + (1 - kept) / scaling["factor"])
    return frequencies.astype(np.float32)


def rotation_at(
    positions: Int[np.ndarray, " token"], frequencies: Sequence[float]
) -> Float[np.ndarray, "token 2 pair"]:
    """Cosines and sines, made once for all layers: XLA would make them again for each head."""
    angles = positions[:, None].astype(np.float32) * np.array(frequencies, np.float32)
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)


def no_rotation(like: Float[Array, "token 2 pair"]) -> Float[Array, "token 2 pair"]:
    """Angles of 0, so that a layer without RoPE runs the same compiled program."""
    return 0 * like + np.array([[1], [0]], np.float32)


def rotate(
    heads: Float[Array, "token head channel"], rotation: Float[Array, "token 2 pair"]
) -> Float[Array, "token head channel"]:
    cos, sin = rotation[:, :1], rotation[:, 1:]
    first, second = jnp.split(heads, 2, axis=-1)
    return jnp.concatenate([first * cos - second * sin, second * cos + first * sin], axis=-1)
