"""The server's page. Another process makes it, one at a time, so that no rank waits for it."""

import asyncio
import json
import sys
import time
from subprocess import PIPE

from starlette.exceptions import HTTPException

from glb_fast.serving import Loop

_SLOW = 3.0  # seconds. A page that took longer is shown again, for a few times as long as it took
_TIMES_AS_LONG = 4


class Pages:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._turn = asyncio.Lock()
        self._last: tuple[str | None, bytes] = None, b""
        self._fresh_until = 0.0

    async def get(self, by: str | None) -> bytes:
        asked_at = time.monotonic()
        async with self._turn:
            if self._last[0] != by or asked_at > self._fresh_until:
                start = time.monotonic()
                self._last = by, await self._make(by)
                seconds = time.monotonic() - start
                self._fresh_until = start + (seconds * (1 + _TIMES_AS_LONG) if seconds > _SLOW else 0)
            return self._last[1]

    async def _make(self, by: str | None) -> bytes:
        command = sys.executable, "-P", "-W", "ignore", "-m", "glb_fast.page", self._loop.path
        process = await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE)
        page, error = await process.communicate(json.dumps({"by": by, "counts": self._loop.totals}).encode())
        if process.returncode:
            raise HTTPException(
                400 if by else 503, error.decode(errors="replace").strip().rpartition("\n")[2]
            )
        return page
