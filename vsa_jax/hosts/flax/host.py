"""The JAX LLaMA as a `Host`."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh
from jaxtyping import Array, Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.flax.int8 import load_int8
from vsa_jax.hosts.flax.memory import FlaxMemory
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.prefill import FlaxPrefill
from vsa_jax.hosts.flax.prompt_tree import run_prompts
from vsa_jax.hosts.flax.rows import RowCache
from vsa_jax.hosts.flax.weights import load_llama
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.runtime import hardware
from vsa_jax.runtime.console import log
from vsa_jax.runtime.mesh import make_mesh, to_host
from vsa_jax.text.packing import Tokens


@dataclass(frozen=True)
class FlaxHost:
    llama: Llama

    @property
    def dtype(self) -> str:
        return self.llama.dtype

    @property
    def depth(self) -> int:
        return self.llama.depth

    @property
    def max_positions(self) -> int:
        return self.llama.max_positions

    @property
    def mesh(self) -> Mesh:
        return self.llama.mesh

    @property
    def rope_frequencies(self) -> Sequence[float]:
        return self.llama.rope_frequencies

    def prefill(
        self,
        prompts: Sequence[Tokens],
        keep: Collection[int] = (),
        stop: int | None = None,
        earlier: FlaxPrefill | None = None,
    ) -> FlaxPrefill:
        tree = earlier.tree if earlier else None
        return FlaxPrefill(self.llama, run_prompts(self.llama, prompts, keep, stop, tree))

    def replies(self) -> RowCache:
        return RowCache(self.llama)

    def memory(self, layer: int, limit: int) -> FlaxMemory:
        return FlaxMemory(self.llama, layer, limit)

    def token_directions(self, tokens: Sequence[int]) -> Float[np.ndarray, "token width"]:
        head = self.llama.unembeddings
        assert isinstance(head, Array), "training takes no int8"
        return to_host((head[np.array(tokens)] - head.mean(0, dtype=jnp.float32)) * self.llama.norm)


def choose_dtype(dtype: hardware.RunningDtype) -> str:
    if dtype != "auto":
        return dtype
    native = jax.default_backend() != "cpu" or hardware.cpu_has_bfloat16()
    return "bfloat16" if native else "float32"


def through_the_port(llama: Llama) -> Llama:
    """The same model, run through transformers' own Flax layer where there is one."""
    import transformers

    if not transformers.__version__.startswith("4."):
        log(f"transformers {transformers.__version__} has no Flax LLaMA: using our own layer.")
        return llama
    from vsa_jax.hosts.flax.port import port_layer

    return llama.replace(layer=port_layer)


def open_host(files: ModelFiles, options: ModelOptions, training: bool = False) -> FlaxHost:
    platform, mesh = jax.default_backend(), make_mesh(options.mesh)
    if options.device == "cuda" and platform != "gpu":
        raise UserError(f"--device cuda: JAX finds no GPU. {hardware.CUDA_FIX}")
    if options.device == "auto" and platform == "cpu":
        hardware.warn_if_gpu_is_idle("JAX")
    devices, dtype = jax.device_count(), choose_dtype(options.dtype)
    if dtype == "int8" and (training or mesh.size > 1):
        raise UserError("int8 is for replies on one device: it neither trains nor takes a mesh.")
    share = f" ({mesh.size} of {devices} devices; see --mesh)" if devices > 1 else ""
    log(f"Running {files.name} in JAX on {platform}{share}, in {dtype}.")
    llama = load_int8(files, mesh) if dtype == "int8" else load_llama(files, dtype, mesh)
    return FlaxHost(through_the_port(llama) if training else llama)
