"""One layer run through `FlaxLlamaDecoderLayer`, which transformers 4 has and 5 does not.

Flax's method interceptors replace two things for the length of a call: what attention does
between its projections (RoPE, cache and mask), and the precision of the products. Nothing in
transformers is patched.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import flax.linen as nn
from jaxtyping import Array, PyTree
from transformers import LlamaConfig
from transformers.models.llama import modeling_flax_llama as port

from vsa_jax.hosts.flax.attention import KeyValues, Placement
from vsa_jax.hosts.flax.layer import LayerShape, States, attention, dense


def _projected(module: nn.Module, names: tuple[str, ...], inputs: Array) -> list[Array]:
    return [getattr(module, name)(inputs) for name in names]


def port_layer(
    shape: LayerShape,
    weights: PyTree,
    states: States,
    placement: Placement,
    cache: KeyValues,
) -> tuple[States, KeyValues]:
    def repair(
        method: Callable[..., Any], args: Any, kwargs: Any, context: nn.module.InterceptorContext
    ) -> Any:
        nonlocal cache
        module = context.module
        if context.method_name == "__call__" and isinstance(module, port.FlaxLlamaAttention):
            mixed, cache = attention(shape, partial(_projected, module), args[0], placement, cache)
            return (mixed,)
        if context.method_name == "__call__" and isinstance(module, nn.Dense):
            return dense(module.variables["params"], args[0])
        return method(*args, **kwargs)

    # The port builds a causal mask of this size squared. Ours replaces it.
    config = LlamaConfig(**vars(shape), max_position_embeddings=1)
    with nn.intercept_methods(repair):
        outputs: Any = port.FlaxLlamaDecoderLayer(config).apply({"params": weights}, states)
    return outputs[0], cache
