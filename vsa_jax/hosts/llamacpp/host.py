"""llama.cpp as a `Host`."""

import weakref
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from vsa_jax.block.states import Edit, Window
from vsa_jax.errors import UserError
from vsa_jax.hosts.host import SHORTEST_MATCH, Feed, require_room
from vsa_jax.hosts.llamacpp.context import Plan
from vsa_jax.hosts.llamacpp.file import GgufFile, Weights
from vsa_jax.hosts.llamacpp.library import api
from vsa_jax.hosts.llamacpp.memory import LlamaCppMemory
from vsa_jax.hosts.llamacpp.store import Line, Run, Store
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.runtime.console import log
from vsa_jax.runtime.hardware import physical_cores
from vsa_jax.text.packing import Tokens, shared_length

MOST_GUESSED = 8
MOST_GUESSING_ROWS = 2
# A prompt waits for the pass after its neighbour's, if it can then skip so many more tokens.
WORTH_SHARING = 8
ALL_LAYERS = -1


class Prompted(NamedTuple):
    tokens: Tokens
    states: Sequence[Float[np.ndarray, "layer width"]]
    logits: Float[np.ndarray, "_ vocabulary"]
    """After the last token."""


@dataclass(frozen=True)
class LlamaCppPrefill:
    """It holds no room in the KV cache. What has gone from there is run again for a reply."""

    store: Store
    prompts: Sequence[Prompted]

    def states(self, layer: int, row: int) -> Window:
        index = self.store.plan.layers.index(layer)
        return np.stack([states[index] for states in self.prompts[row].states])

    def wait(self) -> None:
        """llama.cpp has done so."""


class LlamaCppReplies:
    def __init__(self, shortest_match: int) -> None:
        self.shortest_match = shortest_match
        self._rows: dict[int, tuple[Store, Line, Prompted]] = {}
        weakref.finalize(self, _release, self._rows)  # a stream may be dropped half way

    def join(self, prefill: LlamaCppPrefill, rows: Mapping[int, int]) -> None:
        store = prefill.store
        with store.lock:
            for row, index in rows.items():
                prompt = prefill.prompts[index]
                self._rows[row] = store, store.claim(prompt.tokens), prompt

    def leave(self, row: int) -> None:
        store, line, _ = self._rows.pop(row)
        store.release(line)

    def width(self, rows: int) -> int:
        return MOST_GUESSED // rows if rows <= MOST_GUESSING_ROWS else 1

    def step(
        self, feeds: Mapping[int, Feed], edit: Edit
    ) -> dict[int, Float[np.ndarray, "_ vocabulary"]]:
        (store,) = {self._rows[row][0] for row in feeds}
        runs = [self._run(row, feed) for row, feed in feeds.items()]
        with store.lock:
            logits = dict(zip(feeds, store.run(runs), strict=True))
        for row, feed in feeds.items():
            if len(logits[row]) < len(feed.tokens):
                logits[row] = np.concatenate([self._rows[row][2].logits, logits[row]])
        if edit:
            self._show(store.plan.layers, feeds, edit)
        return logits

    def _run(self, row: int, feed: Feed) -> Run:
        _, line, prompt = self._rows[row]
        start, tokens = len(prompt.tokens) - 1 + feed.step, feed.tokens
        if feed.step == 0 and tokens[0] == prompt.tokens[-1]:  # the prefill has its logits
            start, tokens = start + 1, tokens[1:]
        held = min(start, len(line.tokens))
        return Run(line, held, [*prompt.tokens[held:start], *tokens], len(tokens))

    def _show(self, layers: tuple[int, ...], feeds: Mapping[int, Feed], edit: Edit) -> None:
        """The pass is over, so an edit can only look."""
        places = [(row, n) for row, feed in feeds.items() for n in range(len(feed.tokens))]
        rows = np.array([row for row, _ in places])
        steps = np.array([feeds[row].step + n for row, n in places])
        seen = np.stack(
            [self._rows[row][1].states[n - len(feeds[row].tokens)] for row, n in places], 1
        )
        for layer, look in sorted(edit.items()):
            states = seen[layers.index(layer)] if layer in layers else None
            if states is None or not np.array_equal(look(states, rows, steps), states):
                raise UserError("llama.cpp takes no edit of its states. Use the safetensors.")


def _release(rows: Mapping[int, tuple[Store, Line, Prompted]]) -> None:
    for store, line, _ in rows.values():
        store.release(line)


class LlamaCppHost:
    def __init__(self, weights: Weights, threads: int, on_gpu: bool) -> None:
        file, self.threads, self.on_gpu = weights.file, threads, on_gpu
        self.depth, self.max_positions = file.depth, file.max_positions
        self.dtype, self.shortest_match = file.quantisation, SHORTEST_MATCH
        # One for replies, and one for reading alone.
        self.store = lru_cache(maxsize=2)(partial(Store, weights))

    def prefill(
        self,
        prompts: Sequence[Tokens],
        keep: Collection[int] = (),
        stop: int | None = None,
        earlier: Any = None,
    ) -> LlamaCppPrefill:
        """Any prefix that is still in the cache is reused, so `earlier` is not needed."""
        require_room(self.max_positions, max(map(len, prompts)))
        store = self.store(Plan(tuple(sorted(keep)), stop is None, self.threads))
        waiting, lines, done = sorted(set(prompts)), [], {}
        with store.lock:
            try:
                while waiting:
                    wave, waiting = _next_wave(store, waiting)
                    runs = []
                    for prompt in wave:
                        lines.append(line := store.claim(prompt[:-1]))
                        held = len(line.tokens)
                        runs.append(Run(line, held, prompt[held:], int(stop is None)))
                    for prompt, run, logits in zip(wave, runs, store.run(runs), strict=True):
                        done[prompt] = Prompted(prompt, list(run.line.states), logits)
            finally:
                for line in lines:
                    store.release(line)
        return LlamaCppPrefill(store, [done[prompt] for prompt in prompts])

    def replies(self) -> LlamaCppReplies:
        return LlamaCppReplies(self.shortest_match)

    def memory(self, layer: int, limit: int) -> LlamaCppMemory:
        return LlamaCppMemory(self, self.store(Plan((layer,), True, self.threads)), limit)


def _next_wave(store: Store, prompts: Sequence[Tokens]) -> tuple[list[Tokens], list[Tokens]]:
    """Of sorted prompts, those to run now, and those that would repeat the start of one of them."""
    wave = [prompts[0]]
    later: list[Tokens] = []
    for prompt in prompts[1:]:
        repeated = shared_length(prompt, wave[-1]) - store.known(prompt)[0]
        (later if repeated >= WORTH_SHARING else wave).append(prompt)
    return wave, later


def open_host(file: GgufFile, options: ModelOptions) -> LlamaCppHost:
    if options.mesh or options.distributed or options.dtype != "auto":
        raise UserError("--mesh, --distributed and --dtype do not apply to a GGUF file.")
    if options.threads is not None and not 0 < options.threads <= 512:
        raise UserError(f"--threads must be from 1 to 512, not {options.threads}.")
    has_gpu, layers = api.llama_supports_gpu_offload(), options.gpu_layers
    if options.device == "cpu" and layers:
        raise UserError("--device cpu leaves no layer for a GPU. Leave out --gpu-layers.")
    if options.device == "cuda" and not has_gpu:
        raise UserError("--device cuda: llama.cpp finds no GPU. See docs/gguf.md.")
    if layers not in (None, 0, ALL_LAYERS) and not has_gpu:
        log("warning: llama.cpp finds no GPU, so --gpu-layers has no effect. See docs/gguf.md.")
    if layers is None:
        layers = 0 if options.device == "cpu" else ALL_LAYERS
    place = "gpu" if has_gpu and layers else "cpu"
    log(f"Running {file.name} in llama.cpp on {place}, in {file.quantisation}.")
    weights = Weights(file, max(ALL_LAYERS, min(layers, file.depth + 1)))
    return LlamaCppHost(weights, options.threads or physical_cores(), place == "gpu")
