"""One HTTP request's orders, as the event loop sees them."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from functools import partial

from starlette.types import Receive

from vsa_jax.generation.loop import Request
from vsa_jax.server.bodies import Body
from vsa_jax.server.faults import Fault
from vsa_jax.server.worker import Event, Finished, Order, Piece, Worker

# The status that proxies log for it. No client is left to read it.
HUNG_UP = 499


class Exchange:
    def __init__(
        self, worker: Worker, body: Body, requests: Sequence[Request], receive: Receive
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._events: asyncio.Queue[tuple[int, Event]] = asyncio.Queue()
        self._orders = [
            Order(request, body.intervene, body.in_reply, body.stream, partial(self._tell, index))
            for index, request in enumerate(requests)
        ]
        worker.submit(self._orders)
        self._watch = asyncio.create_task(self._cancel_on_close(receive))

    async def events(self) -> AsyncIterator[tuple[int, Piece | Finished]]:
        """Each with the index of its choice, until all have finished."""
        left = len(self._orders)
        while left:
            index, event = await self._events.get()
            if isinstance(event, Fault):
                raise event
            if isinstance(event, Finished):
                left -= 1
            yield index, event

    def _tell(self, index: int, event: Event) -> None:
        with suppress(RuntimeError):  # a forced exit has closed the loop
            self._loop.call_soon_threadsafe(self._events.put_nowait, (index, event))

    async def _cancel_on_close(self, receive: Receive) -> None:
        """ASGI reports a disconnect when the client hangs up, and when a response is complete."""
        while (await receive())["type"] != "http.disconnect":
            pass
        for order in self._orders:
            order.cancelled = True
        self._events.put_nowait((0, Fault(HUNG_UP, "The client hung up.")))
