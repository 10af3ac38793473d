"""A server among clients that stall or flood it, and on a machine that fails it."""

import json
import resource
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, suppress

import numpy as np
import pandas as pd
import psutil
import pytest
from servers import ACTIONS, KEY, RANK, serving

import glb_fast
from glb_fast.serving import Loop

BODY = json.dumps({"actions": ACTIONS}).encode()


def head(method, path, length=0, more=""):
    lines = f"Host: localhost\r\nOcp-Apim-Subscription-Key: {KEY}\r\nContent-Length: {length}\r\n{more}"
    return f"{method} {path} HTTP/1.1\r\n{lines}\r\n".encode()


def megabytes(server):
    return psutil.Process(server.process.pid).memory_info().rss / 1e6


@pytest.fixture
def connect():
    """Opens a connection to a server, and sends it these bytes if it will take them."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with ExitStack() as connections:

        def connect(server, sent=b""):
            connection = connections.enter_context(socket.create_connection(server.address, timeout=30))
            with suppress(ConnectionError):
                connection.sendall(sent)
            return connection

        yield connect


def status(connection):
    """None if the server has hung up."""
    with suppress(ConnectionError):
        return int(connection.recv(4096)[9:12] or 0) or None


def test_idle_sockets_block_no_caller_under_the_usual_limit_on_files(tmp_path, connect):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))

    with serving(tmp_path, "--window", "0", "--checkpoint-every", "0", preexec_fn=limit_files) as server:
        for _ in range(1100):
            connect(server)
        server.rank()
        server.wait_until(lambda: server.counts()["checkpoints"] > 0)


def test_connections_that_come_at_once_are_all_served(tmp_path, connect):
    with serving(tmp_path) as server:
        connections = [connect(server, head("POST", RANK, len(BODY)) + BODY) for _ in range(500)]
        assert set(map(status, connections)) == {201}


def test_a_silent_connection_is_closed_and_a_kept_one_outlasts_five_seconds(tmp_path, connect):
    (tmp_path / "other").mkdir()
    with serving(tmp_path) as patient, serving(tmp_path / "other", "--keep-alive", "1") as hasty:
        kept = connect(patient, head("GET", "/health"))
        assert status(kept) == 200
        silent = [connect(hasty), connect(hasty, b"POST /personalizer/rank HTTP/1.1\r\nHo")]
        unfinished = connect(patient, head("POST", RANK, len(BODY)) + BODY[:-1])
        assert list(map(status, silent)) == [None, None]
        assert status(unfinished) == 408  # after ten seconds
        kept.sendall(head("POST", RANK, len(BODY)) + BODY)
        assert b" 201 " in kept.recv(4096)


def test_a_huge_header_is_refused(tmp_path, connect):
    with serving(tmp_path) as server:
        assert status(connect(server, head("GET", "/health", more=f"X: {'x' * 100_000}\r\n"))) in (431, None)
        assert status(connect(server, head("GET", "/health", more=f"X: {'x' * 8000}\r\n"))) == 200


def test_unfinished_bodies_take_bounded_memory(tmp_path, connect):
    with serving(tmp_path) as server:
        server.rank()
        before = megabytes(server)
        for _ in range(400):
            connect(server, head("POST", RANK, 10**6) + b" " * 999_999)
        server.rank()
        assert megabytes(server) - before < 120


def test_stalled_readers_share_one_copy_of_the_snapshot(tmp_path, connect):
    model = glb_fast.RecordBandit()
    tags = {"tags": list(map(str, range(1000)))}
    model.update(tags, tags, 1)
    model.save(tmp_path / "model.glb")
    size = len(model.to_bytes()) / 1e6
    with serving(tmp_path, "--model", tmp_path / "model.glb", "--window", "0") as server:
        assert server.ask("/health")[0] == 200
        before = megabytes(server)
        stalled = [connect(server, head("GET", "/snapshot")) for _ in range(30)]
        assert set(map(status, stalled)) == {200}
        assert megabytes(server) - before < 3 * size
        assert glb_fast.from_bytes(server.ask("/snapshot")[1]).rounds == 1
        server.rank()
        server.wait_until(lambda: server.counts()["learned"] == 1)
        assert glb_fast.from_bytes(server.ask("/snapshot")[1]).rounds == 2


def test_health_fails_with_the_ranks_on_a_full_disk_and_returns_with_them(tmp_path):
    with serving(tmp_path) as server:
        server.rank()
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (10, limits[1]))
        assert server.ask(RANK, BODY)[0] == 503
        for _ in range(5):
            assert server.ask("/health")[0] == 503
            time.sleep(0.3)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        server.wait_until(lambda: server.ask("/health")[0] == 200)
        server.rank()


def test_time_in_which_the_process_stood_still_does_not_count(tmp_path):
    with serving(tmp_path, "--window", "2") as server:
        action = server.rank(eventId="e")["rewardActionId"]
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(2.5)
        server.process.send_signal(signal.SIGCONT)
        server.ask("/personalizer/v1.0/events/e/reward", {"value": 1})
        assert server.settled() == [(action, 1)]


def test_it_stops_quietly_with_connections_open_and_their_wait_does_not_count(tmp_path, connect):
    with serving(tmp_path, "--window", "4", stderr=subprocess.PIPE) as server:
        connect(server)
        connect(server, head("POST", RANK, 100))
        server.rank(eventId="e")
        server.process.terminate()
        assert server.process.communicate(timeout=30) == ("", "")
        assert server.process.returncode == 0
    with Loop(tmp_path / "state.db") as loop:
        assert loop.reward("e", 1)


def test_a_wide_contextual_bandit_fills_only_so_many_slots(tmp_path):
    model = glb_fast.ContextualBandit(199, 500)
    model.update_many(pd.DataFrame(np.ones((1, 199))).add_prefix("x"), [0], [1])
    model.save(tmp_path / "model.glb")
    request = {"actions": [{"id": str(k)} for k in range(500)], "slots": [{"id": str(k)} for k in range(100)]}
    with serving(tmp_path, "--model", tmp_path / "model.glb") as server:
        got, reply = server.ask("/personalizer/multislot/rank", request)
    assert (got, b"at most 76 slots" in reply) == (400, True)
