"""The routes, their guards, and the timer that settles the loop."""

import asyncio
import hmac
import logging
import socket
import time
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager

import uvicorn
from msgspec import DecodeError
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from glb_fast.server._personalizer import Personalizer
from glb_fast.serving import COUNTS, Loop

_LARGEST_BODY = 1 << 20
_SETTLE_EVERY = 0.1
_PREFIXES = (
    "/personalizer/v1.0",
    "/personalizer",
    "/personalizer/v1.1-preview.1",
    "/personalizer/v1.1-preview.3",
)
_CODES = {401: "Unauthorized", 404: "ResourceNotFound", 503: "InternalServerError"}

Endpoint = Callable[[Request], Awaitable[Response]]


def create_app(loop: Loop, key: str | None = None) -> Starlette:
    """An ASGI application that serves the loop, and settles it while it runs. Run it in one process."""
    server = _Server(loop, key)
    calls = Personalizer(loop)
    posts: dict[str, Callable[..., bytes | None]] = {
        "/rank": calls.rank,
        "/events/{event_id:path}/reward": calls.reward,
        "/events/{event_id:path}/activate": calls.activate,
        "/multislot/rank": calls.rank_slate,
        "/multislot/events/{event_id:path}/reward": calls.reward_slate,
        "/multislot/events/{event_id:path}/activate": calls.activate,
    }
    routes = [
        Route(prefix + path, server.post(call), methods=["POST"])
        for prefix in _PREFIXES
        for path, call in posts.items()
    ]
    routes += [Route(f"/{each.__name__}", each) for each in (server.health, server.metrics, server.snapshot)]
    return Starlette(
        routes=routes, lifespan=server.settling, exception_handlers={HTTPException: server.refuse}
    )


def serve(app: Starlette, listener: socket.socket) -> None:
    """Run an application on a bound socket, until SIGTERM or Ctrl-C."""
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        ws="none",
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listener])


class _Server(Collector):
    def __init__(self, loop: Loop, key: str | None) -> None:
        self._loop, self._key = loop, key.encode() if key else None
        self._trouble: str | None = None  # why the last settling failed
        self._registry = registry = CollectorRegistry()
        buckets = [0.0001 * 2**k for k in range(14)]
        self._seconds = Histogram(
            "glb_fast_call_seconds", "Time in a call", ["call"], buckets=buckets, registry=registry
        )
        self._refusals = Counter("glb_fast_refusals", "Requests that failed", ["status"], registry=registry)
        registry.register(self)
        ProcessCollector(registry=registry)

    def post(self, call: Callable[..., bytes | None]) -> Endpoint:
        """The call runs on the event loop: it is quicker than handing it to a thread would be."""
        observe = self._seconds.labels(call.__name__).observe

        async def endpoint(request: Request) -> Response:
            self._admit(request)
            body, start = await _body(request), time.perf_counter()
            try:
                reply = call(body.removeprefix(BOM_UTF8), **request.path_params)
            except DecodeError as error:
                raise HTTPException(
                    400, f"cannot read the body's JSON: {error if body else 'it is empty'}"
                ) from error
            except (ValueError, TypeError) as error:
                raise HTTPException(400, str(error)) from error
            except RecursionError as error:
                raise HTTPException(400, "the body is nested too deeply") from error
            except OSError as error:
                raise HTTPException(503, str(error)) from error
            observe(time.perf_counter() - start)
            return Response(reply, 201, media_type="application/json") if reply else Response(status_code=204)

        return endpoint

    async def health(self, request: Request) -> Response:
        if self._trouble:
            raise HTTPException(503, "learning has stopped: see the server's log")
        return JSONResponse({"status": "ok"})

    async def metrics(self, request: Request) -> Response:
        self._admit(request)
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

    async def snapshot(self, request: Request) -> Response:
        self._admit(request)
        return Response(
            await asyncio.to_thread(self._loop.learner.to_bytes), media_type="application/octet-stream"
        )

    def collect(self) -> Iterator[Metric]:
        for name, meaning in COUNTS.items():
            yield CounterMetricFamily(f"glb_fast_{name}", meaning, self._loop.counts[name])
        yield GaugeMetricFamily(
            "glb_fast_rounds", "Updates that the learner has had", self._loop.learner.rounds
        )
        if hasattr(self._loop.learner, "table_load"):
            yield GaugeMetricFamily(
                "glb_fast_table_load", "Share of its table in use", self._loop.learner.table_load
            )

    async def refuse(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        self._refusals.labels(error.status_code).inc()
        content = {
            "error": {"code": _CODES.get(error.status_code, "BadRequest"), "message": error.detail[:1000]}
        }
        return JSONResponse(content, error.status_code, error.headers)

    @asynccontextmanager
    async def settling(self, app: Starlette) -> AsyncIterator[None]:
        timer = asyncio.create_task(self._keep_settling())
        try:
            yield
        finally:
            timer.cancel()

    async def _keep_settling(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._loop.settle)
                self._trouble = None
            except Exception as error:  # such as a full disk, which may pass
                if self._trouble != type(error).__name__:
                    logging.getLogger("uvicorn.error").error("cannot settle: %s", error)
                self._trouble = type(error).__name__
            await asyncio.sleep(1 if self._trouble else _SETTLE_EVERY)

    def _admit(self, request: Request) -> None:
        if self._key is not None:
            given = request.headers.get("ocp-apim-subscription-key", "").encode("latin-1")
            if not hmac.compare_digest(given, self._key):
                raise HTTPException(401, "the header Ocp-Apim-Subscription-Key is missing or wrong")


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the body is too large: it may take {_LARGEST_BODY:,} bytes")
    if int(request.headers.get("content-length", 0)) > _LARGEST_BODY:
        raise too_large
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > _LARGEST_BODY:
                raise too_large
    except ClientDisconnect as error:
        raise HTTPException(400, "the body was cut short") from error
    return bytes(body)
