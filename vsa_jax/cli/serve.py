"""`python -m vsa_jax serve`."""

import os
import re
from dataclasses import dataclass, replace
from typing import Annotated

import tyro

from vsa_jax.cli.ask import skip_torch_if_unused
from vsa_jax.cli.command import require_extra
from vsa_jax.cli.thinking import ThinkingOptions
from vsa_jax.errors import UserError, require_positive
from vsa_jax.hosts.choice import choose_run
from vsa_jax.hosts.options import ModelOptions
from vsa_jax.opening import open_trained
from vsa_jax.runtime.console import log
from vsa_jax.server.limits import Limits
from vsa_jax.storage.run import DEFAULT_VARIANT

KEY_VARIABLE = "VSA_JAX_API_KEY"
ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/*\s]+")


@dataclass(frozen=True)
class Options(Limits, ThinkingOptions, ModelOptions):
    """Serve the model and its block over OpenAI's HTTP API."""

    run: str | None = None
    """A run folder, a Hub id or a packaged block. Default: `pretrained`, or the packaged block
    that fits --model."""
    name: str = DEFAULT_VARIANT
    """The run's decoder variant."""
    host: str = "127.0.0.1"
    port: int = 8000
    """With 0, any free port."""
    api_key: str | None = None
    """The bearer token that clients must send. Default: $VSA_JAX_API_KEY, or else none."""
    cors: Annotated[tuple[str, ...], tyro.conf.UseAppendAction] = ()
    """An origin, such as http://localhost:3000 or *, whose pages may call. May be repeated."""
    threshold: float | None = None
    """The similarity that opens the gate. Default: the block's own."""
    show_work: bool = False
    """Give a computed reply as the reading and its result: 120 + 20% = 144."""


def serve(options: Options) -> None:
    positive = ("batch_size", "max_context", "max_new_tokens", "max_body_bytes")
    require_positive(**{name: getattr(options, name) for name in positive})
    if options.max_queue < 0:
        raise UserError(f"--max-queue must be 0 or more, not {options.max_queue}.")
    if options.distributed:
        raise UserError("The server runs in one process. Leave out --distributed.")
    key = os.environ.get(KEY_VARIABLE) if options.api_key is None else options.api_key
    if key is not None and not (key and key.isascii() and key.isprintable() and key == key.strip()):
        raise UserError(f"--api-key or ${KEY_VARIABLE} is empty, or is not plain ASCII text.")
    think, origins = options.thinks, [origin.rstrip("/").lower() for origin in options.cors]
    if wrong := [origin for origin in origins if not ORIGIN.fullmatch(origin)]:
        raise UserError(f"--cors takes an origin such as http://localhost:3000, not {wrong[0]!r}.")
    require_extra("serve", "fastapi", "llguidance", "pydantic", "uvicorn")
    from vsa_jax.server import listening

    # Before the model is loaded, so that a port in use is reported at once.
    with listening.listen(options.host, options.port) as listener:
        if not (key or listening.is_loopback(listener)):
            log("warning: other machines can reach this server, and it has no --api-key.")
        run = open_trained(choose_run(options.run, options.model), options.name)
        skip_torch_if_unused(run, options)

        from vsa_jax.generation.pipeline import Pipeline
        from vsa_jax.server.app import create_app
        from vsa_jax.server.worker import Worker

        pipeline = Pipeline.load(run, options.name, options.threshold, options)
        pipeline = replace(pipeline, show_work=options.show_work)
        with Worker(pipeline, options) as worker:
            # A folder's full path is not for clients to see.
            name = run.folder.name if run.results_folder == run.folder else run.name
            app = create_app(worker, name, key, origins, think)
            listening.run(app, listener, lambda: worker.held > 0)
