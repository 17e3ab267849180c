"""The hosts, by name. Each is a module with an `open_host`, imported when it is used."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from vsa_jax.errors import UserError
from vsa_jax.hosts.config import flax_obstacle
from vsa_jax.hosts.files import ModelFiles
from vsa_jax.hosts.options import ModelOptions

if TYPE_CHECKING:
    from vsa_jax.hosts.host import Host


class Backend(NamedTuple):
    module: str
    obstacle: Callable[[dict[str, Any]], str | None]
    """From a model's config.json to why this host cannot run it, or None."""


# In order of preference.
HOSTS = {
    "jax": Backend("vsa_jax.hosts.flax.host", flax_obstacle),
    "torch": Backend("vsa_jax.hosts.torch.host", lambda config: None),
}


def choose_backend(files: ModelFiles, wanted: str) -> str:
    if wanted == "auto":
        return next(name for name, host in HOSTS.items() if not host.obstacle(files.fields))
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


def suits_int8(files: ModelFiles, options: ModelOptions) -> bool:
    """Whether the model will run in JAX on one CPU. Call it once JAX has been started."""
    import jax

    is_alone = not (options.mesh or options.distributed) and jax.default_backend() == "cpu"
    return is_alone and choose_backend(files, options.backend) == "jax"
