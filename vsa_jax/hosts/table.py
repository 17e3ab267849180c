"""The hosts, by name, and which of them runs a model. Each is imported when it is used."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from vsa_jax.errors import UserError
from vsa_jax.hosts.config import flax_obstacle
from vsa_jax.hosts.files import ModelFiles, reopen_model
from vsa_jax.hosts.llamacpp.names import names_gguf
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.runtime.arrays import require_jax
from vsa_jax.runtime.jax_setup import start_jax
from vsa_jax.storage.run import Run

if TYPE_CHECKING:
    from vsa_jax.hosts.host import Host
    from vsa_jax.hosts.llamacpp.file import GgufFile

GGUF_BACKEND = "llamacpp"
GGUF_NAMES = "--model FILE.gguf, HUB_ID:QUANT or ollama:NAME"
# The blocks whose figures were measured in int8, which is then their default on a CPU.
MEASURED_IN_INT8 = ("pretrained", "pretrained-1.7b", "pretrained-smollm3")


class Backend(NamedTuple):
    module: str
    obstacle: Callable[[dict[str, Any]], str | None]
    """From a model's config.json to why this host cannot run it, or None."""


# For safetensors, in order of preference.
HOSTS = {
    "jax": Backend("vsa_jax.hosts.flax.host", flax_obstacle),
    "torch": Backend("vsa_jax.hosts.torch.host", lambda config: None),
}


def choose_backend(files: ModelFiles, wanted: str) -> str:
    if wanted == "auto":
        return next(name for name, host in HOSTS.items() if not host.obstacle(files.fields))
    if wanted == GGUF_BACKEND:
        raise UserError(f"The {wanted} backend only replies, and needs a GGUF: {GGUF_NAMES}.")
    if wanted not in HOSTS:
        raise UserError(f"There is no backend {wanted!r}. Choose auto, {' or '.join(HOSTS)}.")
    if obstacle := HOSTS[wanted].obstacle(files.fields):
        raise UserError(
            f"The {wanted} backend cannot run {files.name}: {obstacle}. "
            f"Use the {choose_backend(files, 'auto')} backend."
        )
    return wanted


def open_host(files: ModelFiles, options: ModelOptions, training: bool = False) -> "Host":
    module = import_module(HOSTS[choose_backend(files, options.backend)].module)
    return module.open_host(files, options, training)


def uses_gguf(options: ModelOptions) -> bool:
    """Options that are for the other kind of model are refused."""
    if options.model and names_gguf(options.model):
        if options.backend not in ("auto", GGUF_BACKEND):
            raise UserError(f"A GGUF runs in the {GGUF_BACKEND} backend, not in {options.backend}.")
        return True
    if options.backend == GGUF_BACKEND:
        raise UserError(f"The {GGUF_BACKEND} backend needs a GGUF: {GGUF_NAMES}.")
    if options.gpu_layers is not None or options.threads is not None:
        raise UserError(f"--gpu-layers and --threads are for a GGUF: {GGUF_NAMES}.")
    require_jax(f"Any model but a GGUF ({GGUF_NAMES})")
    return False


def reopen_files(run: Run, options: ModelOptions) -> "ModelFiles | GgufFile":
    """The model that the run was made with, in either form. No weight is loaded."""
    if not uses_gguf(options):
        return reopen_model(run.settings.model, options.model)
    from vsa_jax.hosts.llamacpp.opening import reopen_gguf

    return reopen_gguf(run, str(options.model))


def open_for_replies(run: Run, files: "ModelFiles | GgufFile", options: ModelOptions) -> "Host":
    if not isinstance(files, ModelFiles):
        from vsa_jax.hosts.llamacpp.opening import open_checked

        return open_checked(run, files, options)
    start_jax(options.device, options.distributed)
    if options.dtype == "auto" and run.is_packaged and run.name in MEASURED_IN_INT8:
        options = replace(options, dtype="int8" if _suits_int8(files, options) else "auto")
    return open_host(files, options)


def _suits_int8(files: ModelFiles, options: ModelOptions) -> bool:
    """Whether the model will run in JAX on one CPU. Call it once JAX has been started."""
    import jax

    is_alone = not (options.mesh or options.distributed) and jax.default_backend() == "cpu"
    return is_alone and choose_backend(files, options.backend) == "jax"
