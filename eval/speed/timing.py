"""Times two ways of doing the same work, in turn."""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median, median_low
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch

from vsa_jax.errors import UserError
from vsa_jax.hosts.flax.products import project
from vsa_jax.runtime.hardware import release_freed_memory, resident_mib

Work = Callable[[], object]
# Relative, between two float32 results.
TOLERANCE = 2e-3
# Times the usual number.
RUNS_IF_CLOSE = 4


@dataclass(frozen=True)
class Race:
    description: str
    ours: Work
    baselines: Mapping[str, Work]
    """By dtype. The fastest is timed."""
    flops: float
    """In the matrix products that ours needs, without its fillers. 0 if not counted."""
    close: bool = False
    """The sides differ by less than a machine's speed drifts, so the median pair is reported."""
    notes: Callable[[str], dict[str, Any]] = lambda dtype: {}
    warm_ups: int = 1
    """Runs of each side before any is timed."""
    varies: bool = False
    """Each run has other work, so the sides' total times are compared."""
    lookup: Work | None = None
    """A second baseline: llama.cpp with lookup decoding."""


def require_agreement(what: str, ours: Any, baseline: Any) -> None:
    ours, baseline = np.asarray(ours, np.float64), np.asarray(baseline, np.float64)
    error = np.linalg.norm(ours - baseline) / np.linalg.norm(baseline)
    if not error <= TOLERANCE:
        raise UserError(f"Our {what} and the baseline's differ by {error:.1e}, so none is timed.")


def _seconds(work: Work) -> float:
    started = time.perf_counter()
    jax.block_until_ready(work())
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - started


def _first_run(work: Work) -> tuple[float, float]:
    """Its seconds, and the host memory that it takes above what is loaded. Linux alone tells."""
    release_freed_memory()
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_mib("VmRSS")
    return _seconds(work), resident_mib("VmHWM") - before


def matmul_rate(dtype: str) -> float:
    """FLOP/s of a large product, as the model's layers compute it."""
    size = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (size, size), jnp.dtype(dtype))
    multiply = jax.jit(project)
    return 2 * size**3 / min(_seconds(lambda: multiply(matrix, matrix)) for _ in range(10))


def time_race(race: Race, runs: int, rate: float) -> dict[str, Any]:
    first, peak = _first_run(race.ours)
    firsts = {dtype: _first_run(work) for dtype, work in race.baselines.items()}
    for _ in range(race.warm_ups - 1):
        for work in (race.ours, *race.baselines.values()):
            work()
    others = [race.lookup] if race.lookup else []
    for work in others * race.warm_ups:
        work()
    # A first run also warms up, so only a clear loser is dropped on it.
    quickest = min(seconds for seconds, _ in firsts.values())
    close = [dtype for dtype, (seconds, _) in firsts.items() if seconds < 1.5 * quickest + 2]
    dtype = min(close, key=lambda d: _seconds(race.baselines[d])) if len(close) > 1 else close[0]
    sides = race.ours, race.baselines[dtype], *others
    rounds = [[*map(_seconds, sides)] for _ in range(runs * (RUNS_IF_CLOSE if race.close else 1))]
    ratios = [seconds[1] / seconds[0] for seconds in rounds]
    typical = [rounds[ratios.index(median_low(ratios))]] if race.close else rounds
    ours, baseline, *lookup = map(mean if race.varies else median, zip(*typical, strict=True))
    return {
        "ours": ours,
        "baseline": baseline,
        "ratio": baseline / ours,
        "ratio_range": [min(ratios), max(ratios)],
        **({"lookup": lookup[0], "lookup_ratio": lookup[0] / ours} if lookup else {}),
        "runs": len(rounds),
        "compile": max(0.0, first - ours),
        "peak_mib": peak,
        "baseline_peak_mib": firsts[dtype][1],
        "baseline_dtype": dtype,
        "matmul_share": race.flops / ours / rate,
        "work": race.description,
        **race.notes(dtype),
    }
