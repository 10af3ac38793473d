"""Reading the bodies of requests, within limits of size, time and memory."""

import asyncio
import zlib
from codecs import BOM_UTF8

from starlette.exceptions import HTTPException
from starlette.requests import Request

_LARGEST = 1 << 20
_SECONDS = 10
_MOST_WAITING = 32 << 20  # bytes, of all the bodies that have not ended
_SMALL = 1 << 15  # a body of up to this many bytes is taken even then, so that most calls go on
_GZIP = zlib.MAX_WBITS | 16


class Bodies:
    def __init__(self) -> None:
        self._waiting = 0

    async def read(self, request: Request) -> bytes:
        encoding = request.headers.get("content-encoding", "identity").lower()
        if encoding not in ("identity", "gzip"):
            raise HTTPException(
                415, f"the body's Content-Encoding must be gzip or none, got {encoding!r:.60}"
            )
        try:
            async with asyncio.timeout(_SECONDS):
                body = await self._receive(request)
        except TimeoutError as error:
            raise HTTPException(408, f"the body must arrive within {_SECONDS} seconds") from error
        return (_unzipped(body) if encoding == "gzip" else body).removeprefix(BOM_UTF8)

    async def _receive(self, request: Request) -> bytes:
        length = int(request.headers.get("content-length", -1))
        _check_size(length)
        body = bytearray()
        try:
            while True:
                message = await request.receive()
                if message["type"] == "http.disconnect":
                    raise HTTPException(400, "the body was cut short")
                chunk = message.get("body", b"")
                body += chunk
                self._waiting += len(chunk)
                _check_size(len(body))
                if len(body) == length or not message.get("more_body"):  # the first spares a wait
                    return bytes(body)
                if len(body) > _SMALL and self._waiting > _MOST_WAITING:
                    raise HTTPException(503, "too many large bodies are on their way: try again")
        finally:
            self._waiting -= len(body)


def _unzipped(body: bytes) -> bytes:
    unzipper = zlib.decompressobj(_GZIP)
    try:
        plain = unzipper.decompress(body, _LARGEST + 1)
    except zlib.error as error:
        raise HTTPException(400, f"cannot read the body as gzip: {error}") from error
    _check_size(len(plain))
    if not unzipper.eof or unzipper.unused_data:
        raise HTTPException(400, "cannot read the body as gzip: it must be one whole stream")
    return plain


def _check_size(size: int) -> None:
    if size > _LARGEST:
        raise HTTPException(413, f"the body is too large: it may take {_LARGEST:,} bytes")
