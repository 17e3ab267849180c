"""Loads a transformers model in torch, and hooks into its layers. Imports no JAX."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel, __version__

from vsa_jax.errors import UserError
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.runtime import hardware
from vsa_jax.runtime.console import log

States = Float[Tensor, "row token width"]
Hook = Callable[[States], States | None]
"""Is given a layer's input, and may return another in its place."""


def choose_hardware(device: hardware.Device, dtype: hardware.Dtype, gpu: int) -> tuple[str, str]:
    """torch's names for the device and the dtype."""
    on_gpu = device != "cpu" and torch.cuda.is_available()
    if device == "cuda" and not on_gpu:
        raise UserError(f"--device cuda: torch finds no GPU. {hardware.CUDA_FIX}")
    if device == "auto" and not on_gpu:
        hardware.warn_if_gpu_is_idle("torch")
    if dtype == "auto":
        native = torch.cuda.is_bf16_supported(False) if on_gpu else hardware.cpu_has_bfloat16()
        dtype = "bfloat16" if native else "float32"
    return f"cuda:{gpu % torch.cuda.device_count()}" if on_gpu else "cpu", dtype


def load_model(
    files: ModelFiles, device: str, dtype: str, attention: str | None = None
) -> PreTrainedModel:
    log(f"Running {files.name} in torch on {device}, in {dtype}.")
    if attention is None and getattr(files.config, "attn_logit_softcapping", None):
        attention = "eager"  # the default of transformers 4 would ignore the cap
    # Gemma 3 stores its language model's weights under a prefix, which transformers 4 knows of.
    renaming = {} if __version__.startswith("4.") else {"key_mapping": {r"^language_model\.": ""}}
    try:
        model, report = AutoModelForCausalLM.from_pretrained(
            files.folder,
            config=files.new_config(),
            dtype=getattr(torch, dtype),
            attn_implementation=attention,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **(renaming if files.config.model_type == "gemma3_text" else {}),
        )
    except ValueError as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{files.name} does not load as a language model: {cause}") from error
    if missing := sorted(report["missing_keys"]):
        raise UserError(f"{files.name} lacks the tensor {missing[0]}. Fetch it again.")
    return model.to(device).eval().requires_grad_(False)


def decoder_layers(model: PreTrainedModel) -> torch.nn.ModuleList:
    """Families name the list differently, so it is known by its length."""
    depth = model.config.get_text_config().num_hidden_layers
    for module in getattr(model.base_model, "language_model", model).modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            return module
    raise UserError(f"{type(model).__name__} has no list of decoder layers to hook into.")


def layer_owner(model: PreTrainedModel) -> torch.nn.Module:
    """The module that runs the decoder layers, which every forward pass goes through."""
    layers = decoder_layers(model)
    return next(module for module in model.modules() if layers in module.children())


def rope_frequencies(model: PreTrainedModel) -> Float[np.ndarray, " pair"]:
    found = (buffer for name, buffer in model.named_buffers() if name.endswith(".inv_freq"))
    return to_numpy(next(found, torch.zeros(0)))


def to_numpy(tensor: Float[Tensor, "*shape"]) -> Float[np.ndarray, "*shape"]:
    return tensor.detach().float().cpu().numpy()


@contextmanager
def hooked(model: PreTrainedModel, hooks: Mapping[int, Hook]) -> Iterator[None]:
    """Call each hook on its layer's input, for the length of the `with`.

    A hook on the layer after the last is given the last layer's output.
    """

    def after(hook: Hook) -> Callable[..., Any]:
        def call(module: torch.nn.Module, args: tuple[Any, ...], output: Any) -> Any:
            if not isinstance(output, tuple):
                return hook(output)
            states = hook(output[0])
            return None if states is None else (states, *output[1:])

        return call

    def adapted(hook: Hook) -> Callable[..., Any]:
        def call(module: torch.nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            states = hook(args[0] if args else kwargs["hidden_states"])
            if states is None:
                return None
            return (
                ((states, *args[1:]), kwargs)
                if args
                else (args, kwargs | {"hidden_states": states})
            )

        return call

    layers = decoder_layers(model)
    with ExitStack() as stack:
        for layer, hook in hooks.items():
            if layer == len(layers):
                handle = layers[-1].register_forward_hook(after(hook))
            else:
                handle = layers[layer].register_forward_pre_hook(adapted(hook), with_kwargs=True)
            stack.callback(handle.remove)
        yield


class _Reached(Exception):
    """Ends a forward pass early."""


def _stop(states: States) -> None:
    raise _Reached


def layer_inputs(
    model: PreTrainedModel,
    inputs: Mapping[str, Any],
    keep: Mapping[int, Callable[[States], Tensor]],
    stop: int | None,
) -> dict[int, Tensor]:
    """What `keep` picks from each layer's input. Neither the head nor layer `stop` is run."""
    kept: dict[int, Tensor] = {}

    def keeper(layer: int) -> Hook:
        return lambda states: kept.__setitem__(layer, keep[layer](states))

    stopper = {} if stop is None else {stop: _stop}
    with hooked(model, {n: keeper(n) for n in keep}), hooked(model, stopper), suppress(_Reached):
        model.base_model(**inputs)
    return kept
