"""`python -m tests.on_devices RUN MESH [distributed]`: train, score and ask, in one start."""

import faulthandler
import sys

from eval import benchmark
from train import encoder, lora
from vsa_jax.cli import ask


def work(run, mesh=None, distributed=False):
    shared = {"run": run, "mesh": mesh, "distributed": distributed, "dtype": "float32"}
    encoder.train(
        encoder.Options(read_layer=2, steps=4, validate_every=2, overwrite=True, **shared)
    )
    lora.train(lora.Options(examples=32, rank=8, learning_rates=(1e-3,), **shared))
    sizes = {"limit": 13, "max_new_tokens": 4, "negatives": ()}
    benchmark.benchmark(benchmark.Options(methods="ns,oracle,lora", **sizes, **shared))
    ask.ask(ask.Options("What is 12 mod 5?", json=True, max_new_tokens=5, **shared))


if __name__ == "__main__":
    faulthandler.dump_traceback_later(380, exit=True)  # a deadlock then shows where it is
    work(*sys.argv[1:3], distributed=len(sys.argv) > 3)
