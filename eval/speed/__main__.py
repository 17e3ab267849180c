"""`python -m eval.speed`."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from vsa_jax.cli.command import run_command
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.llamacpp.names import names_gguf
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.recipes import RECIPES
from vsa_jax.runtime.console import log
from vsa_jax.storage.run import Run

GGUF_ROWS = "gguf_one,gguf_worked,gguf_batch,gguf_start"
ROWS = (
    "extract,encoder_fit,finetune_step,generate_batch,generate_one,hrr,block_overhead,"
    "attach_overhead,watch_overhead,llamacpp_one,llamacpp_worked,llamacpp_batch,llamacpp_answer,"
    + GGUF_ROWS
)
NO_PEER = (
    "The gguf and llamacpp rows need llama.cpp, built for this machine: pip install '.[llamacpp]'."
)


@dataclass(frozen=True)
class Options(ModelOptions):
    """Time each part against plain torch or llama.cpp, after checking that the two agree."""

    json: bool = False
    """Print one JSON object, by row."""
    rows: str = ROWS
    """With a GGUF as --model, only the `gguf` rows."""
    runs: int = 3
    """Timed runs of each side, taken in turn."""
    run: str | None = None
    """Whose model and block to time. Default: `pretrained`, or the one that fits --model."""
    train_size: int = RECIPES["paper"].sizes[0]
    """The training split that the prompts come from, and that `encoder_fit` fits."""
    adam_epochs: int = 20
    """How far Adam trains in `encoder_fit`, before its RMSE is noted. The paper: 1000."""


def speed(options: Options) -> None:
    require_positive(
        runs=options.runs, train_size=options.train_size, adam_epochs=options.adam_epochs
    )
    names = [name.strip() for name in options.rows.split(",")]
    if unknown := [name for name in names if name not in ROWS.split(",")]:
        raise UserError(f"--rows: {unknown[0]!r} is not one of {ROWS}.")
    if options.distributed:
        raise UserError("The speed benchmark runs in one process.")
    if options.model and names_gguf(options.model):
        if options.rows != ROWS and (others := set(names) - set(GGUF_ROWS.split(","))):
            raise UserError(f"--rows: {min(others)} needs safetensors. A GGUF has {GGUF_ROWS}.")
        names = [name for name in names if name.startswith("gguf")]
    peers = [name for name in names if name.startswith(("llamacpp", "gguf"))]
    if peers and not all(map(find_spec, ("llama_cpp", "gguf"))):
        if peers == names or options.rows != ROWS:
            raise UserError(NO_PEER)
        log(f"warning: {NO_PEER}")
        names = [name for name in names if name not in peers]
    from eval.speed import fitting, generation, peer, starting, training, vectors
    from eval.speed.bench import Bench
    from eval.speed.timing import Race, matmul_rate, time_race
    from vsa_jax.runtime.jax_setup import share_gpu, start_jax

    share_gpu()
    races: dict[str, Callable[[Bench], Race]] = {
        "extract": training.extract,
        "encoder_fit": lambda bench: fitting.encoder_fit(bench, options.adam_epochs),
        "finetune_step": training.finetune_step,
        "generate_batch": generation.generate_batch,
        "generate_one": generation.generate_one,
        "hrr": vectors.hrr,
        "block_overhead": generation.block_overhead,
        "attach_overhead": generation.attach_overhead,
        "watch_overhead": peer.watch_overhead,
        **{name: partial(peer.against_llamacpp, name) for name in peers},
        "gguf_start": starting.gguf_start,
    }
    start_jax(options.device)
    run = Run(choose_run(options.run, options.model))
    bench, results = Bench(run, options, options.train_size), {}
    rate = matmul_rate(bench.dtype)
    for name in names:
        log(f"Checking and timing {name}.")
        results[name] = time_race(races[name](bench), options.runs, rate)
        log("{ours:.3g} s against {baseline:.3g} s: {ratio:.2f}".format(**results[name]))
    if options.json:
        print(json.dumps(results))
    else:
        _show(results, rate)


def _show(results: dict[str, dict[str, Any]], rate: float) -> None:
    timing = ("ours, s", "baseline, s", "ratio", "compile, s", "peak MiB", "baseline's", "share")
    headings = (*timing, "ratio to lookup")
    caption = (
        f"A ratio above 1 means that ours is faster. The share is of {rate / 1e9:,.0f} GFLOP/s."
    )
    table = Table("row", *headings, box=box.SIMPLE_HEAD, caption=caption, collapse_padding=True)
    for name, row in results.items():
        times = (f"{row[key]:.3g}" for key in ("ours", "baseline", "ratio", "compile"))
        peaks = (f"{row[key]:.0f}" for key in ("peak_mib", "baseline_peak_mib"))
        share = f"{row['matmul_share']:.0%}" if row["matmul_share"] else ""
        lookup = f"{row['lookup_ratio']:.3g}" if "lookup" in row else ""
        table.add_row(name, *times, *peaks, share, lookup)
    Console(width=100).print(table)


def main() -> None:
    run_command(speed, Options)


if __name__ == "__main__":
    main()
