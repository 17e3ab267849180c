"""The routes, the key and the limit on a body."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from hmac import compare_digest
from typing import Any

from fastapi import APIRouter, Depends, FastAPI, Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response, StreamingResponse

from vsa_jax.server.bodies import ChatBody, CompletionBody
from vsa_jax.server.exchange import HUNG_UP, Exchange
from vsa_jax.server.faults import Fault, internal_fault
from vsa_jax.server.intake import Intake
from vsa_jax.server.responses import ChatResponder, CompletionResponder, Responder
from vsa_jax.server.worker import Worker

HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


class AsciiJSON(JSONResponse):
    """A message may quote a request's lone surrogate, which UTF-8 cannot hold."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def create_app(worker: Worker, model: str, api_key: str | None) -> FastAPI:
    intake, intake_thread = Intake(worker.pipeline, worker.limits), ThreadPoolExecutor(1)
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
        requests = await asyncio.wrap_future(intake_thread.submit(intake.requests, body))
        exchange = Exchange(worker, body, requests, http.receive)
        responder = responding(model, body, requests)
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

    app.include_router(v1)
    for kind in (Fault, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _refuse)
    return app


async def _content(http: Request, limit: int) -> bytes:
    """Counted as it comes, since a chunked body states no length."""
    content = bytearray()
    async for chunk in http.stream():
        content += chunk
        if len(content) > limit:
            raise Fault(413, f"The body is over {limit:,} bytes.", code="request_too_large")
    return bytes(content)


async def _refuse(http: Request, error: Exception) -> Response:
    match error:
        case Fault():
            fault = error
        case HTTPException():
            fault = Fault(error.status_code, f"{error.detail}: {http.method} {http.url.path}")
        case ClientDisconnect():
            fault = Fault(HUNG_UP, "The client hung up.")
        case _:
            fault = internal_fault()
    return AsciiJSON(fault.to_json(), fault.status, HEADERS.get(fault.status))
