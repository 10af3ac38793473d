"""How fast is `glb-fast serve`, and does it stay so? This process sends it the shop's requests on loopback.

    python -m bench.serving.serve [rate] [stored] [reading] [checkpoints] [growth] [stalls] [--quick]

Windows last a second, so the server learns as fast as it decides. `growth` writes about 8 GB.
"""

import argparse
import asyncio
import http.client
import json
import socket
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import uvloop
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bench.shared.command import add_parts, make_parser
from bench.shared.measuring import resident_bytes
from bench.shared.record_problems import shop
from glb_fast import RecordBandit, logs, page, server
from glb_fast.serving import Loop

RANK = "/personalizer/v1.0/rank"
PARSERS = {"msgspec": msgspec.json.decode, "json": json.loads}


def only_parse(parser: str) -> None:
    """The same stack, with a constant for an answer."""

    async def rank(request: Request) -> Response:
        PARSERS[parser](await request.body())
        return Response(b"{}", 201, media_type="application/json")

    listener = socket.create_server(("127.0.0.1", 0))
    print(f"Serving on :{listener.getsockname()[1]}", flush=True)
    server.serve(Starlette(routes=[Route(RANK, rank, methods=["POST"])]), listener)


def post(path: str, content: object) -> bytes:
    body = json.dumps(content)
    return f"POST {path} HTTP/1.1\r\nHost: bench\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


@cache
def requests() -> list[bytes]:
    """Each has 50 actions, and differs from the one before."""
    return [
        post(
            RANK,
            {
                "contextFeatures": [turn.context],
                "actions": [{"id": action["id"], "features": [action]} for action in turn.actions],
            },
        )
        for turn in shop(0, 10_000)
    ]


@cache
def own_requests() -> list[bytes]:
    return [post("/v1/rank", {"context": turn.context, "actions": turn.actions}) for turn in shop(0, 10_000)]


class Running:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdout
        self.process = process
        self._port = int(process.stdout.readline().rpartition(":")[2])
        self._sent = count()

    def status(self, path: str, body: bytes) -> int:
        with closing(http.client.HTTPConnection("127.0.0.1", self._port)) as connection:
            connection.request("POST", path, body)
            return connection.getresponse().status

    def longest_wait(self, seconds: float) -> float:
        """Of small ranks, sent one after another for this long."""
        longest = 0.0
        end = time.perf_counter() + seconds
        while (start := time.perf_counter()) < end:
            assert self.status(RANK, b'{"actions": [{"id": "a"}]}') == 201
            longest = max(longest, time.perf_counter() - start)
            time.sleep(0.01)
        return longest

    def load(
        self, calls: int, connections: int = 4, bodies: list[bytes] | None = None
    ) -> tuple[float, np.ndarray]:
        """Ranks a second, and each one's seconds. One in twenty is also rewarded."""
        latencies: list[float] = []
        sent = bodies or requests()

        async def connection() -> None:
            reader, writer = await asyncio.open_connection("127.0.0.1", self._port)
            while len(latencies) < calls:
                start = time.perf_counter()
                number = next(self._sent)
                writer.write(sent[number % len(sent)])
                head = await reader.readuntil(b"\r\n\r\n")
                assert head.startswith(b"HTTP/1.1 201"), head
                reply = await reader.readexactly(int(head.split(b"content-length: ")[1].split()[0]))
                latencies.append(time.perf_counter() - start)
                if number % 20 == 0 and (event := json.loads(reply).get("eventId")):
                    writer.write(post(f"/personalizer/v1.0/events/{event}/reward", {"value": 1}))
                    assert (await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 204")
            writer.close()

        async def together() -> None:
            await asyncio.gather(*(connection() for _ in range(connections)))

        start = time.perf_counter()
        uvloop.run(together())
        return len(latencies) / (time.perf_counter() - start), np.array(latencies)


@contextmanager
def running(*arguments: object) -> Iterator[Running]:
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield Running(process)
        finally:
            process.kill()


def ours(state: Path, *options: object) -> tuple[object, ...]:
    return "-m", "glb_fast.cli", "serve", state, "--port", 0, "--window", 1, *options


def rate(folder: Path, scale: float) -> None:
    commands = {"glb-fast serve": ours(folder / "rate.db"), "by /v1/rank": ours(folder / "own.db")}
    commands |= {
        f"only parsing, by {name}": ("-m", "bench.serving.serve", "--only-parse", name) for name in PARSERS
    }
    rates: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(3 if scale == 1 else 1):
        for name, command in commands.items():
            bodies = own_requests() if "/v1/" in name else None
            with running(*command) as each:
                each.load(int(5000 * scale), bodies=bodies)
                rates[name].append(each.load(int(15_000 * scale), bodies=bodies)[0])
    for name, each_rate in rates.items():
        share = np.median(rates["glb-fast serve"]) / np.median(each_rate)
        print(f"{name:<28}{np.median(each_rate):>8,.0f} ranks a second; ours over it: {share:.2f}")


def stored(folder: Path, scale: float) -> None:
    """The top 10 of 5,000 stored items."""
    turns = list(shop(0, 2000))
    kinds = [action for turn in turns[:100] for action in turn.actions]
    with Loop(state := folder / "stored.db") as loop:
        loop.put([action | {"id": f"item{n}"} for n, action in enumerate(kinds)])
    empty = state.stat().st_size
    calls = int(15_000 * scale)
    with running(*ours(state)) as each:
        bodies = [post("/v1/rank", {"context": turn.context, "top": 10}) for turn in turns]
        each.load(calls // 3, bodies=bodies)
        speed = each.load(calls, bodies=bodies)[0]
    with closing(sqlite3.connect(state)) as database:
        (snapshots,) = database.execute("SELECT sum(length(bytes)) FROM parts").fetchone()
    size = (state.stat().st_size - empty - snapshots) / (calls + calls // 3)
    with running("-m", "bench.serving.serve", "--only-parse", "msgspec") as each:
        parsing = each.load(calls, bodies=[post(RANK, {"context": turn.context}) for turn in turns])[0]
    print(
        f"Top 10 of {len(kinds):,}: {speed:,.0f} ranks a second, {speed / parsing:.2f} of only parsing, "
        f"{size:,.0f} bytes each"
    )


def reading(folder: Path, scale: float) -> None:
    """The page of a launch, beside only reading its journal."""
    with Loop(state := folder / "reading.db", window=0, share=0.5, unit="user") as loop:
        loop.put([f"item{n}" for n in range(50)])
        for turn in range(int(200_000 * scale)):
            loop.decide({"user": turn % 5000, "country": f"c{turn % 7}"})
        loop.settle()
    start = time.perf_counter()
    rounds = sum(log.rounds for log in logs.read(state))
    middle = time.perf_counter()
    page.render(page.summarise(logs.LogFile(state, propensities="required")))
    ratio = (time.perf_counter() - middle) / (middle - start)
    print(
        f"Reading {rounds:,} decisions takes {middle - start:.1f} s, and their page {ratio:.2f} times as long"
    )


def checkpoints(folder: Path, scale: float) -> None:
    slowest = []
    for every in 1e9, 5:
        with running(*ours(folder / f"{every}.db", "--checkpoint-every", every * scale)) as each:
            each.load(int(30_000 * scale))
            middle, slow = 1e3 * np.percentile(each.load(int(60_000 * scale))[1], [50, 99])
        slowest.append(slow)
        print(
            f"{'no checkpoint' if every > 5 else 'one every 5 s':<28}p50 {middle:.2f} ms, p99 {slow:.2f} ms"
        )
    print(f"p99 with them, over that without: {slowest[1] / slowest[0]:.2f}")


def growth(folder: Path, scale: float) -> None:
    state = folder / "growth.db"
    step = int(100_000 * scale)
    with running(*ours(state)) as each:
        for done in range(step, 11 * step, step):
            speed = each.load(step)[0]
            memory = resident_bytes(each.process.pid)
            size = state.stat().st_size / done
            print(
                f"{done:>9,} decisions: {speed:,.0f} a second, {memory / 1e6:.0f} MB, {size:,.0f} bytes each"
            )
    start = time.perf_counter()
    with running(*ours(state)) as each:
        each.load(1, connections=1)
        print(f"After kill -9, the first answer takes {time.perf_counter() - start:.1f} s")


def largest_requests(scale: float) -> Iterator[tuple[str, dict[str, object]]]:
    """Each is near one of the server's limits."""

    def names(prefix: object, count: int) -> list[str]:
        return [f"{prefix}-{k:x}" for k in range(max(1, int(count * scale)))]

    def flags(prefix: object, count: int) -> list[dict[str, bool]]:
        return [dict.fromkeys(names(prefix, count), True)]

    def rank(context: object, actions: list[object], **more: object) -> dict[str, object]:
        listed = [{"id": f"{k:x}", "features": each} for k, each in enumerate(actions)]
        return {"contextFeatures": context, "actions": listed, **more}

    slots = [{"id": str(k)} for k in range(100)]
    yield "pairs to learn", rank(flags("c", 1045), [flags("a", 1045)])
    yield "pairs to decide", rank(flags("d", 999), [flags(k, 998) for k in range(10)])
    yield "100 slots", rank(flags("e", 5400), [None] * 1000, slots=slots)
    yield "excluded from slots", rank(None, [None] * 1000, slots=slots, excludedActions=names("", 100_000))
    yield "actions", rank(None, [None] * int(33_000 * scale))
    yield "fields under a long name", rank([{"n" * 4000: flags("", 60_000)[0]}], [None])
    yield "values of one name", rank([{"a": True}] * int(90_000 * scale), [None])


def stalls(folder: Path, scale: float) -> None:
    """The table is full first, which makes learning slowest."""
    model = RecordBandit(max_memory=int(2**28 * scale))
    while model.table_load < 1:
        model.update({"a": [f"{model.rounds}-{k}" for k in range(500)]}, {"b": list(map(str, range(500)))}, 1)
    model.save(folder / "full.glb")
    options = "--model", folder / "full.glb", "--window", 2 * scale, "--checkpoint-every", 1e9
    with running(*ours(folder / "stalls.db", *options)) as each, ThreadPoolExecutor(1) as thread:
        for name, request in largest_requests(scale):
            body = msgspec.json.encode(request)
            path = "/personalizer/multislot/rank" if "slots" in request else RANK
            waiting = thread.submit(each.longest_wait, 6 * scale)
            assert each.status(path, body) == 201, name
            print(f"{name:<28}{len(body):>10,} bytes: others wait up to {waiting.result():.2f} s")
    with running(*ours(folder / "stalls.db", "--checkpoint-every", 0)) as each:
        print(f"{'checkpoints of a full table':<44}: others wait up to {each.longest_wait(15 * scale):.2f} s")


def main() -> None:
    parser = make_parser(__doc__, quick="on a two-hundredth of the requests")
    add_parts(parser, [rate, stored, reading, checkpoints, growth, stalls])
    parser.add_argument("--only-parse", choices=PARSERS, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only_parse:
        return only_parse(arguments.only_parse)
    for part in arguments.parts:
        with TemporaryDirectory() as folder:
            part(Path(folder), 0.005 if arguments.quick else 1)


if __name__ == "__main__":
    main()
