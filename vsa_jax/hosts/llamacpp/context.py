"""A llama.cpp context of a fixed size, which gives some layers' inputs beside the logits."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.file import Weights
from vsa_jax.hosts.llamacpp.library import ONLY_CPU, api, call, complaint, ggml

# The most tokens of one pass. llama.cpp then splits none further.
PASS_TOKENS = 512
# These hand over a layer's input at no cost. Asking most others for it aborts the process.
SHOW_INPUTS = ("llama", "qwen3")
NO_ROOM = 1
END = -1


class Entry(NamedTuple):
    """One token of a pass."""

    token: int
    position: int
    sequence: int
    wants_logits: bool


class Passed(NamedTuple):
    states: Float[np.ndarray, "token layer width"]
    logits: Float[np.ndarray, "wanted vocabulary"]


class Plan(NamedTuple):
    """What every pass of a context does."""

    layers: tuple[int, ...]
    """Whose inputs are kept, in order."""
    whole: bool
    """If not, the layers above those need not run, and there are no logits."""
    threads: int


class Tap:
    """Copies tensors out of the graph. llama.cpp asks it about every one, as it comes to each."""

    def __init__(self, plan: Plan, width: int) -> None:
        self.names = [f"l_out-{n - 1}".encode() if n else b"embd" for n in plan.layers]
        # With a second device the graph is in parts, and the later ones would run on garbage.
        self.goes_on, self.width = plan.whole or not ONLY_CPU, width
        self.found: list[Float[np.ndarray, "token width"]] = []

    def __call__(self, tensor: int, is_asking: bool, _: object) -> bool:
        if is_asking:
            done = len(self.found)
            return done < len(self.names) and ggml.ggml_get_name(tensor) == self.names[done]
        states = np.empty((ggml.ggml_nbytes(tensor) // (4 * self.width), self.width), np.float32)
        ggml.ggml_backend_tensor_get(tensor, states.ctypes.data, 0, states.nbytes)
        self.found.append(states)
        return self.goes_on or len(self.found) < len(self.names)


class Context:
    """All its sequences share one KV cache of so many cells, and a common prefix is held once."""

    def __init__(self, weights: Weights, plan: Plan, cells: int, sequences: int) -> None:
        self.weights, self.plan, self.cells, self.sequences = weights, plan, cells, sequences
        file, settings = weights.file, api.llama_context_default_params()
        settings.n_ctx, settings.n_seq_max = cells, sequences
        settings.n_batch = settings.n_ubatch = PASS_TOKENS
        settings.n_threads = settings.n_threads_batch = plan.threads
        settings.kv_unified = settings.swa_full = settings.no_perf = True
        # The last layer runs only for the tokens that give logits.
        self._all_logits = file.depth in plan.layers
        is_free = file.architecture in SHOW_INPUTS and plan.whole and not self._all_logits
        self._tap = Tap(plan, file.width) if plan.layers and not is_free else None
        if self._tap:
            self._callback = settings.cb_eval = api.ggml_backend_sched_eval_callback(self._tap)
        with call():
            self._context = api.llama_init_from_model(weights.model, settings)
        if not self._context:
            raise UserError(f"llama.cpp cannot make room for {cells:,} tokens: {complaint()}.")
        self._batch = api.llama_batch_init(PASS_TOKENS, 0, 1)
        weakref.finalize(self, _free, self._context, self._batch, weights).atexit = False
        self._memory = api.llama_get_memory(self._context)
        for layer in () if self._tap else plan.layers:
            api.llama_set_embeddings_layer_inp(self._context, layer, True)

    def cut(self, sequence: int, length: int) -> None:
        api.llama_memory_seq_rm(self._memory, sequence, length, END)

    def share(self, source: int, target: int, length: int) -> None:
        api.llama_memory_seq_cp(self._memory, source, target, 0, length)

    def resized(self, cells: int, sequences: int) -> "Context":
        """Another, which holds all that this one does."""
        size = api.llama_state_get_size(self._context)
        state = (ctypes.c_uint8 * size)()
        other = Context(self.weights, self.plan, cells, sequences)
        with call():
            size = api.llama_state_get_data(self._context, state, size)
            if not api.llama_state_set_data(other._context, state, size):
                raise RuntimeError(f"llama.cpp could not move its KV cache: {complaint()}")
        return other

    def run(self, entries: Sequence[Entry]) -> Passed | None:
        """None if the cache is full. Each sequence must go on from just where it ends."""
        batch, wanted = self._batch, [entry.wants_logits for entry in entries]
        tokens, positions, owners, outputs = batch.token, batch.pos, batch.seq_id, batch.logits
        for n, entry in enumerate(entries):
            tokens[n], positions[n], owners[n][0], outputs[n] = entry
            batch.n_seq_id[n] = 1
            outputs[n] |= self._all_logits
        batch.n_tokens = len(entries)
        if self._tap:
            self._tap.found = []
        with call(calls_back=bool(self._tap)):
            status = api.llama_decode(self._context, batch)
        if status == NO_ROOM:
            return None
        if status:
            raise RuntimeError(f"llama.cpp could not run a batch (status {status}): {complaint()}")
        rows = len(entries) if self._all_logits else sum(wanted)
        logits = _array(api.llama_get_logits(self._context), rows, self.weights.vocabulary)
        logits = logits[wanted] if self._all_logits else logits.copy()
        return Passed(self._states(len(entries)), logits)

    def _states(self, tokens: int) -> Float[np.ndarray, "token layer width"]:
        file, layers, given = (
            self.weights.file,
            self.plan.layers,
            api.llama_get_embeddings_layer_inp,
        )
        if self._tap:
            found = self._tap.found
        else:
            found = [_array(given(self._context, layer), tokens, file.width) for layer in layers]
        if [len(states) for states in found] != [tokens] * len(layers):
            raise UserError(f"llama.cpp does not show the states of {file.name}'s architecture.")
        return np.stack(found, 1) if found else np.empty((tokens, 0, file.width), np.float32)


def _array(floats: Any, rows: int, columns: int) -> Float[np.ndarray, "row column"]:
    """A view of llama.cpp's memory, until the next pass."""
    if not rows:
        return np.empty((0, columns), np.float32)
    values: Any = (ctypes.c_float * (rows * columns)).from_address(
        ctypes.addressof(floats.contents)
    )
    return np.frombuffer(values, np.float32).reshape(rows, columns)


def _free(context: Any, batch: Any, weights: Weights) -> None:
    """It holds the weights, which must outlive the context."""
    api.llama_batch_free(batch)
    api.llama_free(context)
