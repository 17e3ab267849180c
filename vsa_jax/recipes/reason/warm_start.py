"""Carries a trained transcriber over to other statistics, symbols and states."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, PyTree

from vsa_jax.block.expression_reader import ExpressionReader
from vsa_jax.block.states import Statistics
from vsa_jax.errors import UserError
from vsa_jax.recipes.recipe import Start


def carried_over(
    start: Start, index: int, fresh: PyTree, statistics: Statistics, symbols: Sequence[str]
) -> PyTree:
    """A member that reads as the start's does. `fresh` is an untrained one, for what is new.

    Members beyond the start's own stay untrained: copies would repeat each other's mistakes.
    """
    source = start.reader
    assert isinstance(source, ExpressionReader)
    if index >= source.encoder.size:
        return fresh
    old, frames = source.encoder.statistics, source.encoder.frames
    member = jax.tree.map(lambda stack: stack[index], source.encoder.members)["params"]
    fresh = fresh["params"]
    if len(fresh["frames"]["bias"]) != frames * (1 + len(symbols)):
        raise UserError("--start-from: this run is too small to hold every kind of number token.")

    on_states, on_echoes = jnp.split(member["tokens"]["kernel"], [len(old.mean)])
    kernel = on_states / old.deviation[:, None]
    bias = member["tokens"]["bias"] - old.mean @ kernel
    if start.bridge:
        kernel, bias = start.bridge.kernel @ kernel, bias + start.bridge.bias @ kernel
    bias += statistics.mean @ kernel
    kernel = jnp.concatenate([statistics.deviation[:, None] * kernel, on_echoes])
    kernel = jnp.zeros_like(fresh["tokens"]["kernel"]).at[: len(kernel)].set(kernel)

    shared = [symbol for symbol in symbols if symbol in source.symbols]
    ours, theirs = (
        jnp.array([0, *(1 + own.index(symbol) for symbol in shared)])
        for own in (symbols, source.symbols)
    )

    def with_known_symbols(new: Array, known: Array) -> Array:
        by_frame = (*new.shape[:-1], frames, -1)
        columns = known.reshape(by_frame)[..., theirs]
        return new.reshape(by_frame).at[..., ours].set(columns).reshape(new.shape)

    outputs = jax.tree.map(with_known_symbols, fresh["frames"], member["frames"])
    return {"params": member | {"tokens": {"kernel": kernel, "bias": bias}, "frames": outputs}}
