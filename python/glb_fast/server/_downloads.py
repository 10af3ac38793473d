"""Sending the learner's snapshot to any number of readers, from one copy."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from glb_fast.serving import Loop

_CHUNK = 1 << 16
_SECONDS_PER_CHUNK = 10
_SECONDS = 300


class SnapshotDownloads(Response):
    """A reader that needs a newer copy waits for those of the old one, who are cut off if they stall."""

    def __init__(self, loop: Loop) -> None:
        super().__init__()
        self._loop = loop
        self._snapshot = b""
        self._rounds = 0  # that the snapshot has had, at least
        self._readers = 0
        self._turn = asyncio.Condition()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._copy() as snapshot:
            headers = [
                (b"content-type", b"application/octet-stream"),
                (b"content-length", b"%d" % len(snapshot)),
            ]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            with suppress(TimeoutError):
                await asyncio.wait_for(_send_in_chunks(snapshot, send), _SECONDS)

    @asynccontextmanager
    async def _copy(self) -> AsyncIterator[bytes]:
        wanted = self._loop.learner.rounds
        async with self._turn:
            await self._turn.wait_for(lambda: self._readers == 0 or self._rounds >= wanted)
            if self._readers == 0:
                self._rounds = self._loop.learner.rounds
                self._snapshot = await asyncio.to_thread(self._loop.learner.to_bytes)
            self._readers += 1
        try:
            yield self._snapshot
        finally:
            self._readers -= 1
            if self._readers == 0:
                self._snapshot = b""
                async with self._turn:
                    self._turn.notify_all()


async def _send_in_chunks(snapshot: bytes, send: Send) -> None:
    for start in range(0, len(snapshot), _CHUNK):
        end = start + _CHUNK
        async with asyncio.timeout(_SECONDS_PER_CHUNK):
            await send(
                {"type": "http.response.body", "body": snapshot[start:end], "more_body": end < len(snapshot)}
            )
