"""`python -m eval.speed.footprint`: the fine-tune's memory, from abstract weights alone."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PyTree

from train.batches import SHARED_RUN
from train.cross_entropy import VALIDATION_BATCH, VALIDATION_EXAMPLES, Schedule, make_optimiser
from train.objective import Objective
from vsa_jax.algebra.codebook import Codebook
from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.config import flax_obstacle, read_config
from vsa_jax.hosts.flax.host import FlaxHost
from vsa_jax.hosts.flax.model import Llama
from vsa_jax.hosts.flax.weights import build_llama
from vsa_jax.recipes.decoder import Decoder, Writer
from vsa_jax.recipes.recipe import paper_layer
from vsa_jax.runtime.console import log
from vsa_jax.runtime.mesh import make_mesh, parse_mesh
from vsa_jax.storage.settings import QUESTIONS_PER_HELD_OUT_PREFIX
from vsa_jax.text.packing import Tokens
from vsa_jax.text.prompts import END, Answer

LLAMA_31_8B = {
    "num_hidden_layers": 32,
    "hidden_size": 4096,
    "intermediate_size": 14_336,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128_256,
    "max_position_embeddings": 131_072,
    "rope_theta": 500_000.0,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": False,
}
# A few-shot prompt in Llama 3's template, with room to spare.
PREFIX_TOKENS = 96
QUESTION_TOKENS = 20
ANSWER = Answer((1, 2, 3), ("102", "3", END))


@dataclass(frozen=True)
class Options:
    """Compile one bfloat16 fine-tune step without any weights, and print each device's GiB."""

    config: Path | None = None
    """A model's config.json. Default: the shape of Llama-3.1-8B."""
    mesh: str = "1x1"
    """DATAxMODEL. On a CPU, the devices are simulated."""
    batch_size: int = Schedule.batch_size


def _prompts(count: int, shared: int) -> list[Tokens]:
    return [(row // shared,) * PREFIX_TOKENS + (row,) * QUESTION_TOKENS for row in range(count)]


def _bytes_on_a_device(arrays: PyTree) -> int:
    leaves = jax.tree.leaves(arrays)
    return sum(math.prod(a.sharding.shard_shape(a.shape)) * a.dtype.itemsize for a in leaves)


def estimate(config: dict[str, Any], mesh_text: str, batch_size: int) -> dict[str, Any]:
    mesh, width = make_mesh(mesh_text), config["hidden_size"]

    def abstract(name: str, shape: tuple[int, ...], sharding: Any) -> Any:
        return jax.ShapeDtypeStruct(shape, jnp.bfloat16, sharding=sharding)

    llama, layer = build_llama(config, mesh, abstract), paper_layer(config["num_hidden_layers"])
    codebook = Codebook.create()
    ones = jnp.ones(width)
    decoder = Decoder(jnp.zeros((codebook.dimension, width)), ones, ones, jnp.ones(()))
    writer = Writer({layer: decoder}, "digits", 0.5, single_edit=False)
    optimiser, update = make_optimiser(Schedule(), mesh)

    def step(llama: Llama, writer: Writer, state: PyTree) -> PyTree:
        objective = Objective.for_writer(FlaxHost(llama), codebook, layer)
        batch = objective.batch(_prompts(batch_size, SHARED_RUN), [ANSWER] * batch_size)
        return update(writer, state, objective.gradient(writer, batch)[1])

    def kept_for_validation(llama: Llama) -> PyTree:
        prompts = _prompts(VALIDATION_BATCH, QUESTIONS_PER_HELD_OUT_PREFIX)
        return FlaxHost(llama).prefill(prompts).force([ANSWER.ids] * len(prompts), layer).cache

    memory: Any = (
        jax.jit(step).lower(llama, writer, optimiser.init(writer)).compile().memory_analysis()
    )
    cache = jax.tree.leaves(jax.eval_shape(kept_for_validation, llama))
    weights = _bytes_on_a_device(llama)
    parts = {
        "weights": weights,
        "decoder_and_optimiser": memory.argument_size_in_bytes
        - weights
        + memory.output_size_in_bytes,
        "step": memory.temp_size_in_bytes,
        # As if it were not split, which is the most it can take.
        "validation_cache": sum(4 * np.prod(a.shape) for a in cache)
        * VALIDATION_EXAMPLES
        // VALIDATION_BATCH,
    }
    gibibytes = {name: round(float(size) / 2**30, 2) for name, size in parts.items()}
    return {
        "backend": jax.default_backend(),
        **gibibytes,
        "total": round(sum(gibibytes.values()), 2),
    }


def footprint(options: Options) -> None:
    require_positive(batch_size=options.batch_size)
    jax.config.update("jax_num_cpu_devices", math.prod(parse_mesh(options.mesh)))
    fields = read_config(options.config, str(options.config)) if options.config else LLAMA_31_8B
    if options.config and (obstacle := flax_obstacle(fields)):
        raise UserError(f"The jax backend cannot run {options.config}: {obstacle}.")
    log("Compiling. This is an estimate, from the compiler of the back end that it names.")
    print(json.dumps(estimate(fields, options.mesh, options.batch_size)))


if __name__ == "__main__":
    run_command(footprint, Options)
