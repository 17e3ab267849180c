"""The socket, and the HTTP server's life on it."""

import signal
import socket
from ipaddress import ip_address

import uvicorn
from starlette.types import ASGIApp

from vsa_jax.errors import UserError
from vsa_jax.runtime.console import log

# Longer than clients keep an idle connection, so that none is closed just as it is used again.
KEEP_ALIVE_SECONDS = 75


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


def run(app: ASGIApp, listener: socket.socket) -> None:
    """Until SIGTERM or Ctrl-C, and then until the requests that were taken have been answered."""
    config = uvicorn.Config(
        app, lifespan="off", ws="none", log_level="warning", timeout_keep_alive=KEEP_ALIVE_SECONDS
    )
    server = uvicorn.Server(config)

    def stop(*signalled: object) -> None:
        server.should_exit = True

    # uvicorn raises the signal again once it has finished, which by default would kill us.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    host, port = listener.getsockname()[:2]
    log(f"Serving at http://{f'[{host}]' if ':' in host else host}:{port}/v1")
    server.run([listener])
