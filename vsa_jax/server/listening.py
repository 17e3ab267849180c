"""The socket, and the HTTP server's life on it."""

import asyncio
import signal
import socket
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log

# Longer than clients keep an idle connection, so that none is closed just as it is used again.
KEEP_ALIVE_SECONDS = 75
# At a shutdown, how long clients have to send or to read once no reply is left to write.
GRACE_SECONDS = 3


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error}.") from error
    # Each connection inherits it. Without it a token would wait for the last one's ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def is_loopback(listener: socket.socket) -> bool:
    return ip_address(listener.getsockname()[0]).is_loopback


class _Server(uvicorn.Server):
    """uvicorn alone would wait for ever on a client that stops sending, or stops reading."""

    def __init__(self, config: uvicorn.Config, is_busy: Callable[[], bool]) -> None:
        super().__init__(config)
        self.is_busy = is_busy

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        cutting = asyncio.create_task(self._cut_off_stalled_clients())
        await super().shutdown(sockets)
        cutting.cancel()

    async def _cut_off_stalled_clients(self) -> None:
        idle = 0
        while idle <= GRACE_SECONDS:
            await asyncio.sleep(1)
            idle = 0 if self.is_busy() else idle + 1
        for connection in list(self.server_state.connections):
            connection.transport.abort()


def run(app: ASGIApp, listener: socket.socket, is_busy: Callable[[], bool]) -> None:
    """Until SIGTERM or Ctrl-C, and then until the requests that were taken have been answered."""
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="warning", timeout_keep_alive=KEEP_ALIVE_SECONDS
    )
    server = _Server(config, is_busy)

    def stop(*signalled: object) -> None:
        server.should_exit = True

    # uvicorn raises the signal again once it has finished, which by default would kill us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    host, port = listener.getsockname()[:2]
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log(f"Serving at {address}/v1, with a chat page at {address}/")
    server.run([listener])
