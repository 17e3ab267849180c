"""A transformers model in torch, as a `Host`."""

import re
from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float, Int
from torch import Tensor
from transformers import DynamicCache, PreTrainedModel

from vsa_jax.block.states import FILLER, Edit, Window
from vsa_jax.errors import UserError
from vsa_jax.hosts.config import usable_positions
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.host import SHORTEST_MATCH, Feed, require_room
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.hosts.torch.bridge import differentiable
from vsa_jax.hosts.torch.edits import apply_edit
from vsa_jax.hosts.torch.model import (
    Hook,
    choose_hardware,
    hooked,
    layer_inputs,
    load_model,
    rope_frequencies,
    to_numpy,
)
from vsa_jax.hosts.training import judge_logits
from vsa_jax.runtime.jax_setup import share_gpu
from vsa_jax.runtime.mesh import make_mesh
from vsa_jax.text.packing import Tokens, round_up

# The edit and the loss are in JAX, which compiles for each shape.
REPLY_MULTIPLE = 4
ATTENDING = {"attention", "full_attention", "sliding_attention", "chunked_attention"}


@dataclass
class Past:
    """The tokens that have been run, padded on the left."""

    model: PreTrainedModel
    cache: DynamicCache
    mask: Int[Tensor, "row token"]

    def copy(self) -> "Past":
        return Past(self.model, deepcopy(self.cache), self.mask)

    def select(self, rows: list[int]) -> None:
        kept = torch.tensor(rows, dtype=torch.long, device=self.mask.device)
        self.cache.batch_select_indices(kept)
        self.mask = self.mask[kept]

    def extend(
        self, tokens: Int[np.ndarray, "row new"], real: Bool[np.ndarray, "row new"] | None = None
    ) -> dict[str, Any]:
        """The model's inputs for these tokens. Running them adds them to the cache."""
        ids = torch.as_tensor(tokens, device=self.mask.device)
        new = torch.ones_like(ids) if real is None else torch.as_tensor(real).to(ids)
        self.mask = torch.cat([self.mask, new], 1)
        return {
            "input_ids": ids,
            "attention_mask": self.mask,
            "position_ids": (self.mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :],
            "past_key_values": self.cache,
            "use_cache": True,
        }


class TorchReplies:
    """Rows that joined together share a KV cache, and such groups are run in turn."""

    shortest_match = SHORTEST_MATCH

    def __init__(self) -> None:
        self.groups: list[tuple[Past, list[int]]] = []

    def join(self, prefill: "TorchPrefill", rows: Mapping[int, int]) -> None:
        past = prefill.past.copy()
        past.select(list(rows.values()))
        self.groups.append((past, list(rows)))

    def leave(self, row: int) -> None:
        past, rows = next(group for group in self.groups if row in group[1])
        past.select([index for index, own in enumerate(rows) if own != row])
        rows.remove(row)
        self.groups = [group for group in self.groups if group[1]]

    def width(self, rows: int) -> int:
        """Its cache takes no token back, so it cannot guess."""
        return 1

    @torch.no_grad()
    def step(
        self, feeds: Mapping[int, Feed], edit: Edit
    ) -> dict[int, Float[np.ndarray, "_ vocabulary"]]:
        logits: dict[int, Float[np.ndarray, "_ vocabulary"]] = {}
        for past, rows in self.groups:
            lengths = np.array([len(feeds[row].tokens) for row in rows])
            real = np.arange(lengths.max()) < lengths[:, None]
            tokens = np.zeros(real.shape, np.int64)
            tokens[real] = [token for row in rows for token in feeds[row].tokens]
            firsts = np.array([[feeds[row].step] for row in rows])
            ids, steps = np.array(rows), np.where(real, firsts + np.arange(lengths.max()), FILLER)
            hooks = {n: partial(apply_edit, edit, n, rows=ids, steps=steps) for n in edit}
            with hooked(past.model, hooks):
                outputs = to_numpy(past.model(**past.extend(tokens, real)).logits)
            logits |= {row: own[:n] for row, own, n in zip(rows, outputs, lengths, strict=True)}
        return logits


@dataclass(frozen=True)
class TorchForced:
    past: Past
    inputs: Int[np.ndarray, "row token"]
    targets: Int[np.ndarray, "row token"]
    real: Bool[np.ndarray, "row token"]

    def judge(self, edit: Edit) -> tuple[Float[Array, " row"], Bool[Array, " row"]]:
        # JAX cannot trace into a hook, so the model runs up to each edit and the edit runs outside.
        rows, steps = (indices.ravel() for indices in np.indices(self.inputs.shape))
        edited: dict[int, Array] = {}
        for layer in sorted(edit):
            states = differentiable(partial(self._run, layer), edited)
            edited[layer] = edit[layer](states, rows, steps)
        owners = (np.arange(len(self.inputs))[:, None] == rows) & self.real.ravel()
        logits = differentiable(partial(self._run, None), edited)
        return judge_logits(logits, self.targets.ravel(), owners)

    def _run(self, stop: int | None, edited: dict[int, Tensor]) -> Float[Tensor, "token _"]:
        """The input of layer `stop`, or else the logits, with the edited states put in."""

        def replacing(new: Tensor) -> Hook:
            return lambda states: new.to(states).view(states.shape)

        model, inputs = self.past.model, self.past.copy().extend(self.inputs, self.real)
        with hooked(model, {layer: replacing(new) for layer, new in edited.items()}):
            if stop is None:
                return model(**inputs).logits.flatten(0, 1)
            return layer_inputs(model, inputs, {stop: partial(torch.flatten, end_dim=1)}, stop)[
                stop
            ]


@dataclass(frozen=True)
class TorchPrefill:
    prompts: Sequence[Tokens]
    kept: dict[int, Float[np.ndarray, "row token width"]]
    past: Past
    """Without each prompt's last token."""

    def states(self, layer: int, row: int) -> Window:
        return self.kept[layer][row, -len(self.prompts[row]) :]

    def force(self, replies: Sequence[Tokens], layer: int = 0) -> TorchForced:
        lengths = np.array([len(reply) for reply in replies])
        real = np.arange(round_up(lengths.max(), REPLY_MULTIPLE)) < lengths[:, None]
        inputs, targets = np.zeros((2, *real.shape), np.int64)
        pairs = zip(self.prompts, replies, strict=True)
        inputs[real] = [token for prompt, reply in pairs for token in (prompt[-1], *reply[:-1])]
        targets[real] = [token for reply in replies for token in reply]
        return TorchForced(self.past, inputs, targets, real)

    def wait(self) -> None:
        self.past.mask.cpu()


@dataclass(frozen=True)
class TorchHost:
    model: PreTrainedModel

    @property
    def dtype(self) -> str:
        return str(self.model.dtype).removeprefix("torch.")

    @property
    def depth(self) -> int:
        return self.model.config.num_hidden_layers

    @property
    def max_positions(self) -> int:
        return usable_positions(self.model.config)

    @property
    def mesh(self) -> Mesh:
        return make_mesh()

    @property
    def rope_frequencies(self) -> Sequence[float]:
        return rope_frequencies(self.model).tolist()

    @torch.no_grad()
    def prefill(
        self,
        prompts: Sequence[Tokens],
        keep: Collection[int] = (),
        stop: int | None = None,
        earlier: TorchPrefill | None = None,
    ) -> TorchPrefill:
        longest = max(map(len, prompts))
        require_room(self.max_positions, longest)
        ids = np.array([(-1,) * (longest - len(prompt)) + tuple(prompt) for prompt in prompts])
        # With no config, the cache keeps all of a sliding window's past, so it can be cropped.
        empty = torch.zeros((len(prompts), 0), dtype=torch.long, device=self.model.device)
        past = Past(self.model, DynamicCache(), empty)
        inputs = past.extend(ids.clip(0), ids >= 0)
        kept = layer_inputs(self.model, inputs, dict.fromkeys(keep, torch.clone), stop)
        if stop is None:
            past.cache.crop(-1)
            past.mask = past.mask[:, :-1]
        return TorchPrefill(prompts, {layer: to_numpy(s) for layer, s in kept.items()}, past)

    def replies(self) -> TorchReplies:
        return TorchReplies()

    @torch.no_grad()
    def token_directions(self, tokens: Sequence[int]) -> Float[np.ndarray, "token width"]:
        head = self.model.get_output_embeddings().weight
        directions = head[list(tokens)].float() - head.mean(0, dtype=torch.float32)
        norms = [m for m in self.model.base_model.children() if "Norm" in type(m).__name__]
        if norms:
            # Alternating signs pass any kind of norm unchanged, and so show its gains.
            signs = 1 - 2 * (torch.arange(head.shape[1]).remainder(2)).to(head)
            directions *= (norms[-1](signs) - norms[-1](-signs)) * signs / 2
        return to_numpy(directions)


def open_host(files: ModelFiles, options: ModelOptions, training: bool = False) -> TorchHost:
    if options.mesh or options.distributed:
        raise UserError("The torch backend runs on one device: it takes no mesh and no cluster.")
    kinds = set(getattr(files.config, "layer_types", None) or ()) - ATTENDING
    if kinds or any(re.search("mamba|ssm_|conv_", name) for name in files.fields):
        raise UserError(
            f"{files.name} is a hybrid: some of its layers keep a state that is no KV cache. "
            "Choose a model with attention in every layer."
        )
    if options.dtype == "int8":
        raise UserError("int8 needs the jax backend, and so a LLaMA.")
    share_gpu()
    return TorchHost(load_model(files, *choose_hardware(options.device, options.dtype, 0)))
