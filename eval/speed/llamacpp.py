"""Greedy decoding in plain llama.cpp, through its C API, with the prompts' shared start reused."""

import weakref
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding

from vsa_jax.errors import UserError
from vsa_jax.hosts.llamacpp.file import GgufFile, Weights
from vsa_jax.hosts.llamacpp.library import api
from vsa_jax.text.packing import Tokens, shared_length

SLOTS_A_ROW = 768
MOST_TOKENS = 2048
ALL = -1
# What llama-cpp-python's manual advises, on a CPU and on a GPU.
LOOKED_UP = 2, 10


class LlamaCpp:
    def __init__(self, file: GgufFile, rows: int, threads: int, gpu_layers: int) -> None:
        self.weights, settings = Weights(file, gpu_layers), api.llama_context_default_params()
        settings.n_ctx, settings.n_seq_max, settings.n_batch = rows * SLOTS_A_ROW, rows, MOST_TOKENS
        settings.n_threads = settings.n_threads_batch = threads
        if not (context := api.llama_init_from_model(self.weights.model, settings)):
            raise UserError(f"llama.cpp cannot run {file.name}.")
        self.context, self.memory = context, api.llama_get_memory(context)
        self.batch = api.llama_batch_init(MOST_TOKENS, 0, 1)
        self.kept: Tokens = ()
        on_gpu = bool(gpu_layers) and api.llama_supports_gpu_offload()
        self.guess = LlamaPromptLookupDecoding(num_pred_tokens=LOOKED_UP[on_gpu])
        weakref.finalize(self, lambda weights: api.llama_free(context), self.weights)

    def first_logits(self, prompts: Sequence[Tokens]) -> Float[np.ndarray, "row vocabulary"]:
        first = prompts[0]
        shared = min(shared_length(first, prompt[:-1]) for prompt in prompts)
        done = min(shared, shared_length(first, self.kept))
        for row in range(len(prompts)):
            api.llama_memory_seq_rm(self.memory, row, ALL if row else done, ALL)
        if len(prompts) == 1:
            shared = done
        elif shared > done:
            self._run({0: (done, first[done:shared])})
        for row in range(1, len(prompts)):
            api.llama_memory_seq_cp(self.memory, 0, row, ALL, ALL)
        self.kept = first
        return self._run({row: (shared, prompt[shared:]) for row, prompt in enumerate(prompts)})

    def generate(self, prompts: Sequence[Tokens], tokens: int, lookup: bool) -> list[list[int]]:
        firsts = self.first_logits(prompts).argmax(-1).tolist()
        texts = [[*prompt, token] for prompt, token in zip(prompts, firsts, strict=True)]
        while feeds := {
            row: (len(text) - 1, self._next(text, lookup)[:room])
            for row, text in enumerate(texts)
            if (room := len(prompts[row]) + tokens - len(text))
        }:
            chosen = iter(self._run(feeds, all_logits=True).argmax(-1).tolist())
            for row, (_, fed) in feeds.items():
                own = [next(chosen) for _ in fed]
                texts[row] += own[: 1 + shared_length(tuple(own), fed[1:])]
                if len(fed) > 1:
                    api.llama_memory_seq_rm(self.memory, row, len(texts[row]) - 1, ALL)
        return [text[-tokens:] for text in texts]

    def _next(self, text: list[int], lookup: bool) -> Tokens:
        return text[-1], *(self.guess(np.array(text, np.intc)).tolist() if lookup else ())

    def _run(
        self, feeds: dict[int, tuple[int, Tokens]], all_logits: bool = False
    ) -> Float[np.ndarray, "token vocabulary"]:
        """Each row's tokens from a position on, to the logits after its last, or after each."""
        batch, n = self.batch, 0
        for row, (start, tokens) in feeds.items():
            for position, token in enumerate(tokens, start):
                batch.token[n], batch.pos[n], batch.logits[n] = token, position, all_logits
                batch.n_seq_id[n], batch.seq_id[n][0], n = 1, row, n + 1
            batch.logits[n - 1] = True
        batch.n_tokens = n
        if status := api.llama_decode(self.context, batch):
            raise UserError(f"llama.cpp could not run a batch: status {status}.")
        shape = n if all_logits else len(feeds), self.weights.vocabulary
        return np.ctypeslib.as_array(api.llama_get_logits(self.context), shape)
