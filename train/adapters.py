"""The two LoRA baselines (section 5.4). Neither has a gate: they act on every prompt."""

from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from vsa_jax.block.states import Edit
from vsa_jax.errors import UserError
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.weights import projection_shapes
from vsa_jax.hosts.host import Host
from vsa_jax.runtime.mesh import on_device
from vsa_jax.storage.checkpoint import load_part, save_checkpoint
from vsa_jax.storage.run import Run

LoraKind = Literal["bottleneck", "attention"]
Factors = dict[str, Float[Array, "_ _"]]
"""`down` and `up`, whose product is the low-rank map."""


def require_flax(host: Host) -> FlaxHost:
    if not isinstance(host, FlaxHost):
        raise UserError("The LoRA baselines need the jax backend, and so a LLaMA.")
    return host


class Lora(NamedTuple):
    """The factors of one kind of LoRA, by layer. The other kind's field is empty."""

    bottlenecks: dict[str, Factors]
    """The paper's: in the block's place, on the same tokens, and mixed 50/50 as it is."""
    adapters: dict[str, dict[str, Factors]]
    """The usual kind: added to each attention projection."""

    @classmethod
    def create(
        cls, llama: Llama, kind: LoraKind, rank: int, layer: int, key: PRNGKeyArray
    ) -> "Lora":
        """Both start as the unchanged model, as far as the rank allows."""
        if kind == "bottleneck":
            down = jax.random.orthogonal(key, llama.shape.hidden_size, m=rank)
            return cls({str(layer): {"down": down, "up": down.T}}, {})
        shapes = [item for item in projection_shapes(llama.shape).items() if "attn" in item[0]]
        adapters: dict[str, dict[str, Factors]] = {}
        for n, keys in enumerate(jax.random.split(key, (llama.depth, len(shapes)))):
            adapters[str(n)] = {
                name.removeprefix("self_attn."): {
                    "down": jax.random.normal(own_key, (inputs, rank)) * inputs**-0.5,
                    "up": jnp.zeros((rank, outputs)),
                }
                for own_key, (name, (outputs, inputs)) in zip(keys, shapes, strict=True)
            }
        return cls({}, adapters)

    def adapt(self, host: Host) -> FlaxHost:
        llama = require_flax(host).llama
        blocks = list(llama.blocks)
        for layer, projections in self.adapters.items():
            block = blocks[int(layer)]
            attention = {name: own | projections[name] for name, own in block["self_attn"].items()}
            blocks[int(layer)] = block | {"self_attn": attention}
        return FlaxHost(llama.replace(blocks=tuple(blocks)))

    def edit(self) -> Edit:
        def through(factors: Factors) -> Any:
            return lambda states, rows, steps: _mix_bottleneck(factors, states)

        return {int(layer): through(factors) for layer, factors in self.bottlenecks.items()}


@jax.jit
def _mix_bottleneck(
    factors: Factors, states: Float[Array, "token width"]
) -> Float[Array, "token width"]:
    return 0.5 * states + 0.5 * (states @ factors["down"] @ factors["up"])


def save_lora(run: Run, variant: str, lora: Lora, record: dict[str, Any]) -> None:
    arrays = {kind: layers for kind, layers in lora._asdict().items() if layers}
    save_checkpoint(run.lora(variant), arrays, {"model": run.settings.model.fingerprints, **record})


def load_lora(run: Run, variant: str) -> Lora:
    arrays, _ = load_part(run, run.trained_lora(variant))
    arrays = on_device(arrays)
    return Lora(arrays.get("bottlenecks", {}), arrays.get("adapters", {}))
