"""The HTTP server, which is Granian. Its own settings limit time, connections and headers."""

import asyncio
import logging
import os
import resource
import signal
import socket
import sys
import threading
from collections.abc import Callable

import uvloop
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.net import SocketHolder  # type: ignore[attr-defined]
from granian.server.embed import Server
from starlette.applications import Starlette

_MOST_CONNECTIONS = 4096  # any more wait to be accepted
_OTHER_FILES = 64  # descriptors that connections must leave to the rest of the process
_LARGEST_HEAD = 1 << 15  # bytes, of a request's line and headers
_SECONDS_UNREAD = 30  # after which the system drops a client that does not read its reply
_SECONDS_TO_STOP = 5


def serve(
    app: Starlette,
    listener: socket.socket,
    *,
    keep_alive: float = 75,
    on_stop: Callable[[], None] | None = None,
) -> None:
    """Run an application on a bound socket, until SIGTERM or Ctrl-C.

    Args:
        keep_alive: The seconds that a connection has to send its next request's headers. The default is
            longer than the minute for which nginx and most load balancers keep theirs.
        on_stop: Called as it stops taking connections. Give `loop.pause`.
    """
    listener.listen(_MOST_CONNECTIONS)
    if sys.platform == "linux":
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * _SECONDS_UNREAD)
    server = _Server(
        app,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        backpressure=_room_for_connections(),
        http1_settings=HTTP1Settings(
            header_read_timeout=round(1000 * keep_alive), max_buffer_size=_LARGEST_HEAD
        ),
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {}},  # or its errors would go to standard output
    )
    server.listener = listener
    uvloop.run(_run(server, app, on_stop))


class _Server(Server):
    listener: socket.socket

    def _init_shared_socket(self) -> None:
        """Its own socket could share its port with another server, and would not say which port 0 became."""
        self._shd = SocketHolder(os.dup(self.listener.fileno()), False, _MOST_CONNECTIONS)  # type: ignore[call-arg, assignment]


def _room_for_connections() -> int:
    """Raises the process's limit on open files, which is often 1,024, as far as needed and allowed."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_CONNECTIONS + _OTHER_FILES
    allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if soft != resource.RLIM_INFINITY and soft < allowed:
        resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
    return allowed - _OTHER_FILES


async def _run(server: Server, app: Starlette, on_stop: Callable[[], None] | None) -> None:
    stop = asyncio.Event()
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with app.router.lifespan_context(app):
        serving = asyncio.create_task(server.serve())
        serving.add_done_callback(lambda _: stop.set())
        await stop.wait()
    if serving.done():
        raise OSError("the HTTP server has stopped: see its log") from serving.exception()
    if on_stop:
        on_stop()
    server.stop()
    await asyncio.wait([serving], timeout=_SECONDS_TO_STOP)
    # Any requests that are left are now cut off, which is no error.
    logging.getLogger("_granian").setLevel(logging.CRITICAL)
    asyncio.get_running_loop().set_exception_handler(lambda *_: None)
