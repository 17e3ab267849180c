"""The routes, the key and the limit on a body."""

import asyncio
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from hmac import compare_digest
from importlib.resources import files
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.types import ASGIApp

from vsa_jax.server.bodies import ChatBody, CompletionBody
from vsa_jax.server.exchange import HUNG_UP, Exchange
from vsa_jax.server.faults import Fault, internal_fault
from vsa_jax.server.intake import Intake
from vsa_jax.server.responses import ChatResponder, CompletionResponder, Responder
from vsa_jax.server.worker import Worker

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
PAGE = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
PAGE_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
BODY_SECONDS = 60


class AsciiJSON(JSONResponse):
    """A message may quote a request's lone surrogate, which UTF-8 cannot hold."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def create_app(
    worker: Worker,
    model: str,
    api_key: str | None,
    origins: Sequence[str] = (),
    think: bool | None = None,
) -> ASGIApp:
    intake = Intake(worker.pipeline.prompter, worker.limits, worker.context, think)
    intake_thread = ThreadPoolExecutor(1)
    card = {"id": model, "object": "model", "created": int(time.time()), "owned_by": "vsa-jax"}

    async def require_key(http: Request) -> None:
        scheme, _, key = http.headers.get("authorization", "").partition(" ")
        if api_key and not (
            scheme.lower() == "bearer" and compare_digest(key.encode("latin-1"), api_key.encode())
        ):
            raise Fault(401, "The API key is missing or wrong.", code="invalid_api_key")

    async def answer(
        http: Request, kind: type[ChatBody | CompletionBody], responding: type[Responder]
    ) -> Response:
        body = kind.parse(await _content(http, worker.limits.max_body_bytes))
        task = await asyncio.wrap_future(intake_thread.submit(intake.task, body))
        exchange = Exchange(worker, body, task.requests, http.receive)
        responder = responding(model, body, task)
        if body.stream:
            events = responder.stream(exchange)
            return StreamingResponse(events, headers=UNBUFFERED, media_type="text/event-stream")
        return AsciiJSON(await responder.whole(exchange))

    app = FastAPI(openapi_url=None)
    v1 = APIRouter(prefix="/v1", dependencies=[Depends(require_key)])

    @v1.post("/chat/completions")
    async def chat(http: Request) -> Response:
        return await answer(http, ChatBody, ChatResponder)

    @v1.post("/completions")
    async def complete(http: Request) -> Response:
        return await answer(http, CompletionBody, CompletionResponder)

    @v1.get("/models")
    async def models() -> Response:
        return AsciiJSON({"object": "list", "data": [card]})

    @v1.get("/models/{name:path}")
    async def one_model() -> Response:
        return AsciiJSON(card)

    @app.get("/health")
    async def health() -> Response:
        running = worker.running
        waiting = max(0, worker.held - running)
        return AsciiJSON({"status": "ok", "running": running, "waiting": waiting})

    async def page(http: Request) -> Response:
        name, kind = PAGE[http.scope["route"].path]
        content = (files("vsa_jax.server") / "page" / name).read_bytes()
        return Response(content, headers=PAGE_HEADERS, media_type=kind)

    for path in PAGE:
        app.add_api_route(path, page, methods=["GET", "HEAD"])
    app.include_router(v1)
    for kind in (Fault, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)
    if not origins:
        return app
    # Around the whole app, so that a browser may read a 500 too.
    return CORSMiddleware(app, origins, ["GET", "POST"], ["*"], expose_headers=["Retry-After"])


async def _content(http: Request, limit: int) -> bytes:
    """Counted as it comes, since a chunked body states no length."""
    content = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in http.stream():
                content += chunk
                if len(content) > limit:
                    message = f"The body is over {limit:,} bytes."
                    raise Fault(413, message, code="request_too_large")
    except TimeoutError as error:
        raise Fault(408, f"The body did not arrive within {BODY_SECONDS} seconds.") from error
    return bytes(content)


async def _refuse(http: Request, error: Exception) -> Response:
    match error:
        case Fault():
            fault = error
        case HTTPException() if http.method == "OPTIONS" and "origin" in http.headers:
            fault = Fault(403, "Pages elsewhere may call only a server that has `--cors ORIGIN`.")
        case HTTPException():
            fault = Fault(error.status_code, f"{error.detail}: {http.method} {http.url.path}")
        case ClientDisconnect():
            fault = Fault(HUNG_UP, "The client hung up.")
        case _:
            fault = internal_fault()
    return AsciiJSON(fault.to_json(), fault.status, HEADERS.get(fault.status))
