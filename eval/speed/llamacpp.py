"""Greedy decoding in llama.cpp, through its C API, with the prompts' shared start reused."""

import os
import weakref
from collections.abc import Sequence
from pathlib import Path

import llama_cpp as api
import numpy as np
from jaxtyping import Float
from llama_cpp._logger import set_verbose

from vsa_jax.errors import UserError
from vsa_jax.text.packing import Tokens, shared_length

SLOTS_A_ROW = 512
MOST_TOKENS = 2048
ALL = -1


class LlamaCpp:
    def __init__(self, path: Path, vocabulary: int, rows: int) -> None:
        set_verbose(False)
        api.llama_backend_init()
        model = api.llama_model_load_from_file(bytes(path), api.llama_model_default_params())
        settings = api.llama_context_default_params()
        settings.n_ctx, settings.n_seq_max, settings.n_batch = rows * SLOTS_A_ROW, rows, MOST_TOKENS
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        settings.n_threads = settings.n_threads_batch = len(cores) or os.cpu_count()  # as XLA does
        if not (model and (context := api.llama_init_from_model(model, settings))):
            raise UserError(f"llama.cpp cannot load {path}. Delete it, and try again.")
        self.context, self.memory = context, api.llama_get_memory(context)
        self.batch, self.vocabulary = api.llama_batch_init(MOST_TOKENS, 0, 1), vocabulary
        self.kept: Tokens = ()
        weakref.finalize(self, api.llama_model_free, model)
        weakref.finalize(self, api.llama_free, context)

    def first_logits(self, prompts: Sequence[Tokens]) -> Float[np.ndarray, "row vocabulary"]:
        first = prompts[0]
        shared = min(shared_length(first, prompt[:-1]) for prompt in prompts)
        done = min(shared, shared_length(first, self.kept))
        for row in range(len(prompts)):
            api.llama_memory_seq_rm(self.memory, row, ALL if row else done, ALL)
        if len(prompts) == 1:
            shared = done
        elif shared > done:
            self._run([(done, first[done:shared])])
        for row in range(1, len(prompts)):
            api.llama_memory_seq_cp(self.memory, 0, row, ALL, ALL)
        self.kept = first
        return self._run([(shared, prompt[shared:]) for prompt in prompts])

    def generate(self, prompts: Sequence[Tokens], tokens: int) -> list[list[int]]:
        written = [self.first_logits(prompts).argmax(-1).tolist()]
        for step in range(tokens - 1):
            feeds = [
                (len(p) + step, (token,)) for p, token in zip(prompts, written[-1], strict=True)
            ]
            written.append(self._run(feeds).argmax(-1).tolist())
        return np.transpose(written).tolist()

    def _run(self, feeds: Sequence[tuple[int, Tokens]]) -> Float[np.ndarray, "row vocabulary"]:
        """Each row's tokens from a position on, to the logits after its last."""
        batch, n, lasts = self.batch, 0, []
        for row, (start, tokens) in enumerate(feeds):
            for position, token in enumerate(tokens, start):
                batch.token[n], batch.pos[n], batch.logits[n] = token, position, False
                batch.n_seq_id[n], batch.seq_id[n][0], n = 1, row, n + 1
            batch.logits[n - 1] = True
            lasts.append(n - 1)
        batch.n_tokens = n
        if status := api.llama_decode(self.context, batch):
            raise UserError(f"llama.cpp could not run a batch: status {status}.")
        pointers = (api.llama_get_logits_ith(self.context, last) for last in lasts)
        return np.stack([np.ctypeslib.as_array(p, (self.vocabulary,)) for p in pointers])
