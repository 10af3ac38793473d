"""The journal among other programs: what they may do to its files, and what it asks of the disk."""

import os
import shutil
import signal
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing

import pytest

from glb_fast import RecordBandit, logs
from glb_fast.serving import Loop

USER = {"country": "PT"}
ITEMS = ["a", "b", "c"]


def learn(loop, clock, decisions):
    for _ in range(decisions):
        loop.decide(USER, ITEMS)
    clock.now += 10
    assert loop.settle() == decisions


def count_rounds(path):
    return sum(log.rounds for log in logs.read(path))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_first_run_syncs_its_log_when_it_settles(open_loop, tmp_path, monkeypatch):
    loop = open_loop()
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    for decisions in (1, 1, 0, 1):
        for _ in range(decisions):
            loop.decide(USER, ITEMS)
        time.sleep(0.11)
        loop.settle()
    assert synced == [(tmp_path / "state.db-wal").stat().st_ino] * 3


def test_no_decision_commits_while_the_log_is_copied_into_the_file(open_loop, clock, tmp_path, monkeypatch):
    """SQLite before 3.51.3 can corrupt a file then. Every connection is held at the start of its copying."""
    is_copying = threading.Event()
    statements = []

    def trace(statement):
        if "wal_checkpoint" in statement:
            is_copying.set()
            time.sleep(0.3)
        statements.append(statement)

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.set_trace_callback(trace)
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect)
    loop = open_loop(retention=15, checkpoint_every=0)
    learn(loop, clock, 50)
    clock.now += 20
    is_copying.clear()
    settling = threading.Thread(target=loop.settle)
    settling.start()
    assert is_copying.wait(30)
    statements.clear()
    loop.decide(USER, ITEMS)
    settling.join()
    assert "wal_checkpoint" in statements[0]
    clock.now += 10
    assert loop.settle() == 1
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.parametrize("copy", ["shutil.copy(path, copy)", "shutil.copytree(os.path.dirname(path), copy)"])
def test_a_copy_from_within_a_query_from_outside_and_a_kill_lose_nothing(open_loop, clock, tmp_path, copy):
    program = f"""
import os, shutil, subprocess, sys
from glb_fast.serving import Loop
path, copy = sys.argv[1:]
loop = Loop(path, window=0)
loop.decide(None, ["a"])
{copy}
query = "import sqlite3, sys; d = sqlite3.connect(sys.argv[1]); d.execute('SELECT * FROM offers'); d.close()"
for _ in range(2):
    subprocess.run([sys.executable, "-c", query, path], check=True)
    for _ in range(50):
        loop.decide(None, ["a"])
os.kill(os.getpid(), 9)
"""
    (tmp_path / "live").mkdir()
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "live/state.db", tmp_path / "copy"])
    assert done.returncode == -signal.SIGKILL
    with Loop(tmp_path / "live/state.db") as loop:
        assert loop.settle() == 101


@pytest.mark.parametrize("leaves_an_empty_file", [False, True])
def test_a_start_with_the_journal_moved_aside_destroys_nothing(
    open_loop, clock, tmp_path, leaves_an_empty_file
):
    learn(open_loop(), clock, 5)
    killed = shutil.copytree(tmp_path, tmp_path / "killed")
    (killed / "state.db").rename(killed / "aside.db")
    if leaves_an_empty_file:
        (killed / "state.db").touch()
    before = contents(killed)
    with pytest.raises(OSError, match=r"state\.db-wal has its last calls"):
        Loop(killed / "state.db")
    assert contents(killed) == before
    (killed / "aside.db").replace(killed / "state.db")
    with Loop(killed / "state.db") as loop:
        assert loop.learner.rounds == 5


@pytest.mark.parametrize(
    ("mishap", "is_queried", "survivor"),
    [
        ("rm state.db", False, "state.db"),
        ("rm state.db*", False, "state.db"),
        ("rm -r ../shop", False, "state.db"),
        ("rm state.db-wal state.db-shm", False, "state.db"),
        ("mv state.db moved.db", False, "moved.db"),
        ("mv state.db moved.db", True, "state.db"),
        ("rm state.db && echo notes >state.db", False, "state.db.*.rescued"),
    ],
)
def test_a_journal_that_is_deleted_or_moved_in_use_is_saved(clock, tmp_path, mishap, is_queried, survivor):
    folder = tmp_path / "shop"
    folder.mkdir()
    with ExitStack() as readers, Loop(folder / "state.db", window=10, clock=clock) as loop:
        if is_queried:
            reader = readers.enter_context(closing(sqlite3.connect(folder / "state.db")))
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM decisions").fetchall()
        learn(loop, clock, 5)
        subprocess.run(mishap, shell=True, check=True, cwd=folder)
        with pytest.raises(OSError, match="moved or deleted while in use"):
            loop.settle()
    (saved,) = folder.glob(survivor)
    assert count_rounds(saved) == 5
    with Loop(saved) as loop:
        assert loop.learner.rounds == 5


def test_a_stop_beside_an_idle_connection_leaves_the_file_whole(open_loop, clock, tmp_path):
    loop = open_loop()
    loop.settle()
    with closing(sqlite3.connect(f"file:{tmp_path}/state.db?mode=ro", uri=True)) as reader:
        reader.execute("SELECT * FROM decisions").fetchall()
        learn(loop, clock, 5)
        loop.close()
    assert count_rounds(shutil.copy(tmp_path / "state.db", tmp_path / "copy.db")) == 5


@pytest.mark.parametrize("is_running", [False, True])
def test_nothing_is_saved_onto_a_journal(open_loop, clock, tmp_path, command, is_running):
    loop = open_loop()
    learn(loop, clock, 5)
    if not is_running:
        loop.close()
    (tmp_path / "log.csv").write_text("arm,reward\na,1\nb,0\n")
    (tmp_path / "link.glb").symlink_to("state.db")
    for name in ("state.db", "state.db-wal", "state.db-shm", "link.glb"):
        with pytest.raises(ValueError, match="journal"):
            RecordBandit().save(tmp_path / name)
        with pytest.raises(SystemExit, match="journal"):
            command(f"fit log.csv --output {name}")
    assert count_rounds(tmp_path / "state.db") == 5


def test_files_are_private_unless_their_owner_opens_them(open_loop, tmp_path):
    def modes():
        with open_loop() as loop:
            loop.checkpoint()
            return [stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()]

    assert modes() == [0o600] * 3
    (tmp_path / "state.db").chmod(0o640)
    assert modes() == [0o640] * 3


def test_a_stopped_journal_or_a_copy_is_read_without_writing(open_loop, clock, tmp_path):
    loop = open_loop()
    learn(loop, clock, 5)  # whose first settling empties the log into the file
    shutil.copy(tmp_path / "state.db", tmp_path / "copy.db")
    loop.close()
    before = tmp_path.stat().st_mtime_ns  # which any file that came and went would change
    time.sleep(0.02)
    assert count_rounds(tmp_path / "state.db") == count_rounds(tmp_path / "copy.db") == 5
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        assert database.execute("SELECT count(*) FROM decisions").fetchone() == (5,)
    assert tmp_path.stat().st_mtime_ns == before


def test_the_log_shrinks_after_a_long_reader(open_loop, tmp_path):
    loop = open_loop()
    with closing(sqlite3.connect(tmp_path / "state.db")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM decisions").fetchall()
        for k in range(60):
            loop.decide(USER, [str(k) + "x" * 500_000])
            loop.settle()
        assert (tmp_path / "state.db-wal").stat().st_size > 60e6
    loop.settle()
    assert (tmp_path / "state.db-wal").stat().st_size < 1e6


def test_a_damaged_checkpoint_names_its_file_and_a_way_back_that_works(open_loop, clock, tmp_path, command):
    with open_loop() as loop:
        learn(loop, clock, 5)
    with closing(sqlite3.connect(tmp_path / "state.db")) as database, database:
        database.execute("UPDATE parts SET bytes = substr(bytes, 1, 100)")
    before = contents(tmp_path)
    with pytest.raises(ValueError, match=r"checkpoint in \S*state\.db does not load") as refusal:
        open_loop()
    assert contents(tmp_path) == before
    assert "5 rounds" in command(str(refusal.value).split("`glb-fast ")[1].split("`")[0]).out


def test_too_old_an_sqlite_is_named(open_loop, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(OSError, match=r"SQLite 3\.22 or later"):
        open_loop()
