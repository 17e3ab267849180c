"""Puts a block into a user's own transformers model, for the length of a `with`.

`generate` is wrapped to learn where each prompt's turns are. The hooks then know every token by
its position alone, so they need nothing of the KV cache. A logits processor does the steering.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from copy import deepcopy
from functools import partial, wraps
from itertools import product
from pathlib import Path
from threading import Lock, get_ident, local
from typing import Any, NamedTuple

import numpy as np
import torch
from huggingface_hub import try_to_load_from_cache
from jaxtyping import Float, Int
from tokenizers import Tokenizer
from torch import Tensor
from transformers import LogitsProcessorList, PreTrainedModel, PreTrainedTokenizerBase

from vsa_jax.block.core import TrainedBlock
from vsa_jax.block.states import View
from vsa_jax.block.trace import NO_TURNS, Trace
from vsa_jax.block.watch import Watch, placed
from vsa_jax.errors import UserError
from vsa_jax.hosts import identity as identities
from vsa_jax.hosts.files import end_ids, reopen_model
from vsa_jax.hosts.torch.edits import apply_edit
from vsa_jax.hosts.torch.model import States, hooked, layer_owner, to_numpy
from vsa_jax.storage.settings import ModelIdentity
from vsa_jax.text.prompts import Prompt, Prompter
from vsa_jax.text.turn_finder import TurnFinder

SPLIT_PROBE = "a\n\n12 * 3,  4567.89 (x=-0.5)"
CACHED = Trace(False, "part of the prompt was already in the KV cache, so its states were not seen")


class _Report(NamedTuple):
    decisions: list[Trace]
    traces: list[list[Trace]]


class Attached:
    """What the block did in this thread's last call of `generate`, by row of its output.

    A thread that has made no call sees the latest of any. The thread of the `with` also takes a
    call with a streamer as its own, since that has to run in another.
    """

    def __init__(self) -> None:
        self._opener, self._own = get_ident(), local()
        self._openers: _Report | None = None
        self._latest = _Report([], [])

    @property
    def decisions(self) -> list[Trace]:
        """Whether the gate opened, and why."""
        return self._report.decisions

    @property
    def traces(self) -> list[list[Trace]]:
        """The answers that were computed."""
        return self._report.traces

    @property
    def _report(self) -> _Report:
        own = self._openers if get_ident() == self._opener else getattr(self._own, "report", None)
        return own or self._latest

    def _begin(self, streamed: bool) -> _Report:
        report = self._latest = self._own.report = _Report([], [])
        if streamed or get_ident() == self._opener:
            self._openers = report
        return report


class _Hooks:
    """In place while the `with` lasts, and while any call that it has made possible runs."""

    def __init__(self, install: Callable[[ExitStack], None]) -> None:
        self._install, self._stack, self._lock, self._users = install, ExitStack(), Lock(), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        try:
            with self._lock:
                self._users += 1
                if self._users == 1:
                    self._install(self._stack)
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._stack.close()


class _Call:
    """One call of `generate`. Beams and extra samples repeat each row, side by side."""

    def __init__(
        self,
        block: TrainedBlock,
        prompter: Prompter,
        prompts: Sequence[Prompt],
        width: int,
        in_reply: bool,
    ) -> None:
        self.width = width
        """Of the padded prompts."""
        self.block, self.prompter, self.prompts = block, prompter, prompts
        self.watch, self.in_reply = Watch(block, prompter), in_reply
        self.lengths = np.array([len(prompt.ids) for prompt in prompts])
        self.positions: Int[np.ndarray, "row token"] = np.zeros((0, 0), int)
        self.seen: Float[np.ndarray, "prompt token width"] | None = None
        self.decisions: list[Trace] | None = None

    def locate(self, inputs: dict[str, Any]) -> None:
        positions = inputs.get("position_ids")
        # Positions that rows of different lengths share must be counting the padding.
        if positions is None or (len(positions) == 1 and len(set(self.lengths)) > 1):
            raise UserError(
                "A block needs each row's position_ids, and this `generate` gives none."
            )
        self.positions = positions.cpu().numpy()

    def _positions(self, states: States) -> Int[np.ndarray, "row token"]:
        return np.broadcast_to(self.positions, states.shape[:2])

    def read(self, states: States) -> None:
        if self.decisions is not None:
            return
        if self.seen is None:
            shape = len(self.prompts), self.lengths.max(), states.shape[-1]
            self.seen = np.full(shape, np.nan, np.float32)
        repeats = len(states) // len(self.prompts)
        places = self._positions(states)[::repeats]
        rows = self.seen, self.lengths, places, to_numpy(states[::repeats])
        for seen, length, positions, row in zip(*rows, strict=True):
            # Padding comes first, so a real token at the same position overwrites it.
            seen[positions[positions < length]] = row[positions < length]
        if (places[:, -1] >= self.lengths - 1).all():
            self._decide(
                [seen[:n] for seen, n in zip(self.seen, self.lengths, strict=True)], repeats
            )

    def _decide(self, states: Sequence[Float[np.ndarray, "_ width"]], repeats: int) -> None:
        pairs = zip(states, self.prompts, strict=True)
        views = {
            n: View(s, p.turns, self.prompter.pieces(p.ids))
            for n, (s, p) in enumerate(pairs)
            if not np.isnan(s).any()
        }
        traces = dict(zip(views, self.block.observe(list(views.values())), strict=True))
        self.decisions, self.seen = [traces.get(n, CACHED) for n in range(len(states))], None
        for (n, view), repeat in product(views.items(), range(repeats)):
            self.watch.open(
                n * repeats + repeat, self.prompts[n].ids, view, traces[n], self.in_reply
            )

    def write(self, layer: int, states: States) -> States | None:
        if layer not in (edit := self.watch.edit):
            return None
        rows = np.arange(len(states))
        lengths = np.repeat(self.lengths, len(states) // len(self.prompts))
        steps = self._positions(states) - (lengths[:, None] - 1)
        due = int((steps[:, -1] + 1).max().clip(max=steps.shape[1]))
        return apply_edit(edit, layer, states, rows, steps[:, -due:]) if due > 0 else None

    def steer(
        self, ids: Int[Tensor, "row token"], scores: Float[Tensor, "row vocabulary"]
    ) -> Float[Tensor, "row vocabulary"]:
        """The last of the logits processors. Sampling's own cannot undo a minus infinity."""
        for row, reply in enumerate(ids[:, self.width :].tolist()):
            if steer := self.watch.steer(row, reply):
                steered = torch.from_numpy(steer.applied(to_numpy(scores[row]))).to(scores)
                scores = torch.cat([scores[:row], steered[None], scores[row + 1 :]])
        return scores

    def report(self, report: _Report, replies: Int[Tensor, "row token"]) -> None:
        decisions = self.decisions or [NO_TURNS] * len(self.prompts)
        report.decisions[:] = [d for d in decisions for _ in range(len(replies) // len(decisions))]
        for row, trace in enumerate(report.decisions):
            ids, fires = replies[row].tolist(), self.watch.fires(row)
            text = self.prompter.text(ids)
            starts = [len(self.prompter.text(ids[: fire.step])) for fire in fires]
            own = [trace.placed_in(text)] if trace.fired else placed(fires, starts, text)
            report.traces.append([found for found in own if found.start is not None])


_call: ContextVar[tuple[Attached, _Call] | None] = ContextVar("call", default=None)


@contextmanager
def attach(
    block: TrainedBlock,
    identity: ModelIdentity,
    model: PreTrainedModel,
    tokenizer: PreTrainedTokenizerBase,
    in_reply: bool,
) -> Iterator[Attached]:
    prompter = _checked_prompter(identity, model, tokenizer)
    if getattr(model.generate, "has_block", False):
        raise UserError("A block is attached to this model already.")
    finder, attached, generate = TurnFinder(prompter), Attached(), model.generate

    @wraps(generate)
    def generate_with_block(*args: Any, **kwargs: Any) -> Any:
        ids = args[0] if args else kwargs.get("input_ids", kwargs.get("inputs"))
        if ids is None or kwargs.get("inputs_embeds") is not None:
            raise UserError("With a block attached, give `generate` input_ids: it needs the turns.")
        if kwargs.get("attention_mask") is None:
            kwargs["attention_mask"] = _mask_left_padding(ids, tokenizer)
        prompts = _prompts(finder, ids, kwargs["attention_mask"])
        watching = in_reply and not _has_beams(model, args, kwargs)
        call = _Call(block, prompter, prompts, ids.shape[1], watching)
        given = args[2] if len(args) > 2 else kwargs.get("logits_processor")
        processors = LogitsProcessorList([*(given or ()), call.steer])
        if len(args) > 2:
            args = (*args[:2], processors, *args[3:])
        else:
            kwargs["logits_processor"] = processors
        report = attached._begin(kwargs.get("streamer") is not None)
        token = _call.set((attached, call))
        try:
            with hooks.held():
                output = generate(*args, **kwargs)
        finally:
            _call.reset(token)
        call.report(report, getattr(output, "sequences", output)[:, ids.shape[1] :])
        return output

    def in_call(method: Callable[..., Any], *arguments: Any) -> Any:
        owner, call = _call.get() or (None, None)
        return method(call, *arguments) if owner is attached else None

    def writing(layer: int) -> Callable[[States], States | None]:
        return partial(in_call, _Call.write, layer)

    def install(stack: ExitStack) -> None:
        locating = layer_owner(model).register_forward_pre_hook(
            lambda module, args, kwargs: in_call(_Call.locate, kwargs), with_kwargs=True
        )
        stack.callback(locating.remove)
        stack.enter_context(hooked(model, {block.reader.layer: partial(in_call, _Call.read)}))
        stack.enter_context(hooked(model, {n: writing(n) for n in block.layers}))

    hooks = _Hooks(install)
    with hooks.held(), ExitStack() as stack:
        if "generate" in vars(model):
            stack.callback(setattr, model, "generate", generate)
        else:
            stack.callback(delattr, model, "generate")
        model.generate = generate_with_block
        model.generate.has_block = True
        yield attached


def _has_beams(model: PreTrainedModel, args: Sequence[Any], kwargs: dict[str, Any]) -> bool:
    """Beams change rows as they grow, so a row's earlier states would be another beam's."""
    config = next(iter(args[1:]), None) or kwargs.get("generation_config")
    counts = kwargs.get("num_beams"), config and config.num_beams, model.generation_config.num_beams
    return any((count or 1) > 1 for count in (counts[:1] if counts[0] else counts))


def _mask_left_padding(
    ids: Int[Tensor, "row token"], tokenizer: PreTrainedTokenizerBase
) -> Int[Tensor, "row token"]:
    """With no mask, as in transformers, a pad token is padding unless it also ends turns."""
    if tokenizer.pad_token_id in (None, tokenizer.eos_token_id):
        return torch.ones_like(ids)
    return ((ids != tokenizer.pad_token_id).cumsum(1) > 0).long()


def _prompts(
    finder: TurnFinder, ids: Int[Tensor, "row token"], mask: Int[Tensor, "row token"]
) -> list[Prompt]:
    if mask.shape != ids.shape:
        raise UserError("With a block attached, give `generate` the whole prompt, and its mask.")
    if not mask[:, -1].all():
        raise UserError('The batch is padded on the right. Set tokenizer.padding_side = "left".')
    return [finder.prompt(row[kept.bool()].tolist()) for row, kept in zip(ids, mask, strict=True)]


def _checked_prompter(identity: ModelIdentity, model: Any, tokenizer: Any) -> Prompter:
    if not isinstance(model, PreTrainedModel) or not model.can_generate():
        raise UserError(
            f"attach needs a model from AutoModelForCausalLM, not a {type(model).__name__}."
        )
    if not getattr(tokenizer, "is_fast", False):
        raise UserError(
            f"attach needs the model's fast tokenizer, not a {type(tokenizer).__name__}."
        )
    ends = end_ids(model.generation_config.eos_token_id, tokenizer.eos_token_id)
    # Encoding changes a tokenizer's settings, and the user's threads may be using theirs.
    prompter = Prompter(deepcopy(tokenizer), ends)
    found = identities.config_fingerprints(model.config) | identities.text_fingerprints(prompter)
    changed = identity.differences(found) + ([] if _has_weights(identity, model) else ["weights"])
    advice = "Load that model, unquantized and with its own tokenizer, or train a block for yours."
    identities.refuse_differences(identity, model.name_or_path or "yours", changed, advice)
    _warn_if_split_otherwise(prompter)
    return prompter


def _warn_if_split_otherwise(prompter: Prompter) -> None:
    """transformers 5 rebuilds a tokenizer from its class. Blocks learn from its tokenizer.json."""
    name = prompter.tokenizer.name_or_path
    saved: Any = Path(name, "tokenizer.json")
    if name and not Path(name).is_dir():
        with suppress(ValueError):  # it is no Hub id
            saved = try_to_load_from_cache(name, saved.name)
    if not (name and isinstance(saved, str | Path) and Path(saved).is_file()):
        return
    expected = Tokenizer.from_file(str(saved)).encode(SPLIT_PROBE, add_special_tokens=False).ids
    if prompter.ids(SPLIT_PROBE) != expected:
        warnings.warn(
            "This tokenizer splits text otherwise than its tokenizer.json, on which the block was "
            "trained, so questions may be misread. Load it with "
            f"PreTrainedTokenizerFast.from_pretrained({name!r}).",
            stacklevel=2,
        )


def _has_weights(identity: ModelIdentity, model: PreTrainedModel) -> bool:
    weights, probes = model.state_dict(), identity.probes
    if not probes:
        # Formats 1 and 2 stored a hash alone. It fits unless loading has rounded the weights.
        rows = {name: to_numpy(weight[:1]).ravel() for name, weight in model.named_parameters()}
        if not identity.differences(identities.first_rows_fingerprint(rows)):
            return True
        try:
            probes = reopen_model(identity).identity.probes
        except UserError:
            return False
    weights = {identities.short_name(name): weight for name, weight in weights.items()}
    return identities.matches_probes(probes, lambda name, row: to_numpy(weights[name][row]))
