"""Sending the learner's snapshot, or the whole journal, without a copy for each reader."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from mmap import ACCESS_READ, mmap
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from glb_fast.serving import Loop

_CHUNK = 1 << 16
_SECONDS_PER_CHUNK = 10
_SECONDS = 300
_SLOWEST = 1e6  # bytes a second, of a download that takes longer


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
            await _send(snapshot, send)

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


class BackupDownloads(Response):
    """One at a time, from a copy beside the journal, which has no name while it is sent."""

    def __init__(self, loop: Loop) -> None:
        super().__init__()
        self._loop = loop
        self._turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._turn:
            try:
                file = await asyncio.to_thread(self._copy)
            except OSError as error:
                raise HTTPException(503, str(error)) from error
            with file, mmap(file.fileno(), 0, access=ACCESS_READ) as content:
                await _send(content, send)

    def _copy(self) -> BinaryIO:
        journal = self._loop.path  # whose next start removes a folder of this name
        with TemporaryDirectory(dir=journal.parent, prefix=f".{journal.name}.backup-") as folder:
            self._loop.backup(path := Path(folder, "state.db"))
            return path.open("rb")


async def _send(content: bytes | mmap, send: Send) -> None:
    headers = [(b"content-type", b"application/octet-stream"), (b"content-length", b"%d" % len(content))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    with suppress(TimeoutError):
        await asyncio.wait_for(_send_in_chunks(content, send), max(_SECONDS, len(content) / _SLOWEST))


async def _send_in_chunks(snapshot: bytes | mmap, send: Send) -> None:
    for start in range(0, len(snapshot), _CHUNK):
        end = start + _CHUNK
        async with asyncio.timeout(_SECONDS_PER_CHUNK):
            await send(
                {"type": "http.response.body", "body": snapshot[start:end], "more_body": end < len(snapshot)}
            )
