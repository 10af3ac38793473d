"""The routes of a loop."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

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
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from glb_fast.server._admission import admit, admit_a_browser
from glb_fast.server._bodies import Bodies
from glb_fast.server._downloads import BackupDownloads, SnapshotDownloads
from glb_fast.server._own_calls import OwnCalls
from glb_fast.server._page import Pages
from glb_fast.server._personalizer import Personalizer
from glb_fast.serving import COUNTS, SUMS, Loop

_PREFIXES = (
    "/personalizer/v1.0",
    "/personalizer",
    "/personalizer/v1.1-preview.1",
    "/personalizer/v1.1-preview.2",
    "/personalizer/v1.1-preview.3",
)
_CODES = {401: "Unauthorized", 403: "Forbidden", 404: "ResourceNotFound", 503: "InternalServerError"}

_JSON = "application/json"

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
        Route(prefix + path, server.endpoint(call), methods=["POST"])
        for prefix in _PREFIXES
        for path, call in posts.items()
    ]
    own = OwnCalls(loop)
    # Routes are tried in turn, so both ranks come first.
    routes.insert(1, Route("/v1/rank", server.endpoint(own.decide), methods=["POST"]))
    routes += [
        Route("/v1/events/{event_id:path}/reward", server.endpoint(own.reward_slot), methods=["POST"]),
        Route("/v1/events/{event_id:path}/activate", server.endpoint(calls.activate), methods=["POST"]),
        Route("/v1/events/{event_id:path}", server.endpoint(own.explain, is_slow=True)),
        Route("/v1/share", server.endpoint(own.share, is_slow=True)),
        Route("/v1/share", server.endpoint(own.set_share, is_slow=True), methods=["POST"]),
        Route("/v1/catalogue", server.endpoint(own.put, is_slow=True), methods=["POST"]),
        Route("/v1/catalogue/drop", server.endpoint(own.drop, is_slow=True), methods=["POST"]),
        Route("/v1/rollback", server.endpoint(own.rollback, is_slow=True), methods=["POST"]),
        Route("/v1/forget", server.endpoint(own.forget, is_slow=True), methods=["POST"]),
        Route("/v1/backup", server.backup),
        Route("/openapi.json", server.description),
        Route("/", server.page),
    ]
    routes += [Route(f"/{each.__name__}", each) for each in (server.health, server.metrics, server.snapshot)]
    return Starlette(
        routes=routes, lifespan=server.settling, exception_handlers={HTTPException: server.refuse}
    )


class _Server(Collector):
    def __init__(self, loop: Loop, key: str | None) -> None:
        self._loop = loop
        self._key = key
        self._bodies = Bodies()
        self._downloads = SnapshotDownloads(loop)
        self._backups = BackupDownloads(loop)
        self._pages = Pages(loop)
        self._registry = registry = CollectorRegistry()
        buckets = [0.0001 * 2**k for k in range(14)]
        self._seconds = Histogram(
            "glb_fast_call_seconds", "Time in a call", ["call"], buckets=buckets, registry=registry
        )
        self._refusals = Counter("glb_fast_refusals", "Requests that failed", ["status"], registry=registry)
        registry.register(self)
        ProcessCollector(registry=registry)

    def endpoint(self, call: Callable[..., bytes | None], *, is_slow: bool = False) -> Endpoint:
        """A rank or a reward runs on the event loop: it is quicker than handing it to a thread would be."""
        status = 200 if is_slow else 201
        observe = self._seconds.labels(call.__name__).observe

        async def endpoint(request: Request) -> Response:
            admit(request, self._key)
            body = await self._bodies.read(request)
            start = time.perf_counter()
            try:
                if is_slow:
                    reply = await asyncio.to_thread(call, body, **request.path_params)
                else:
                    reply = call(body, **request.path_params)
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
            return Response(reply, status, media_type=_JSON) if reply else Response(status_code=204)

        return endpoint

    async def health(self, request: Request) -> Response:
        if self._loop.trouble:
            raise HTTPException(503, "it cannot write its journal, or cannot learn: see the server's log")
        return JSONResponse({"status": "ok"})

    async def metrics(self, request: Request) -> Response:
        admit(request, self._key)
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

    async def snapshot(self, request: Request) -> Response:
        admit(request, self._key)
        return self._downloads

    async def backup(self, request: Request) -> Response:
        admit(request, self._key)
        return self._backups

    async def description(self, request: Request) -> Response:
        admit(request, self._key)
        return Response(Path(__file__).with_name("openapi.json").read_bytes(), media_type=_JSON)

    async def page(self, request: Request) -> Response:
        admit_a_browser(request, self._key)
        page = await self._pages.get(request.query_params.get("by"))
        return HTMLResponse(page, headers={"Cache-Control": "no-store", "X-Frame-Options": "DENY"})

    def collect(self) -> Iterator[Metric]:
        for name, meaning in SUMS.items():
            family = GaugeMetricFamily(f"glb_fast_{name}", meaning, labels=["group"])
            for group, sums in self._loop.sums.items():
                family.add_metric([group], sums[name])
            yield family
        yield GaugeMetricFamily("glb_fast_share", "The learner's part of the traffic", self._loop.share)
        for name, meaning in COUNTS.items():
            yield CounterMetricFamily(f"glb_fast_{name}", meaning, self._loop.counts[name])
        yield GaugeMetricFamily(
            "glb_fast_rounds", "Updates that the learner has had", self._loop.learner.rounds
        )
        yield GaugeMetricFamily(
            "glb_fast_changes", "Changes that the learner has noticed", self._loop.learner.changes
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
        with self._loop.settling():
            yield
