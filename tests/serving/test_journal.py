"""The file: kills, second writers, a full disk, retention, versions, and reading it as a log."""

import json
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import glb_fast
from glb_fast import ContextualBandit, RecordBandit, logs
from glb_fast.serving import Loop

USER, ITEMS = {"country": "PT"}, ["a", "b", "c"]
FROZEN = Path(__file__).parents[1] / "journals"

# It prints each answer that it has had. Its clock is the number of the round.
WORKER = """
import itertools, json, sys, threading
from glb_fast.serving import Loop
now = start = int(sys.argv[2])
loop = Loop(sys.argv[1], window=5, checkpoint_every=0, retention=1e12, clock=lambda: now)
def keep_settling():
    while True:
        loop.settle()
threading.Thread(target=keep_settling).start()
for now in itertools.count(start):
    decision = loop.decide({"round": str(now)}, ["a", "b", "c"], event_id=str(now))
    print(json.dumps([now, decision.actions[0], False]), flush=True)
    if now % 3 == 0 and loop.reward(str(now), 1):
        print(json.dumps([now, decision.actions[0], True]), flush=True)
"""


def rounds_in(path):
    return [row for log in logs.read(path) for row in zip(log.contexts, log.names, log.rewards, strict=True)]


def test_nothing_answered_is_lost_or_learned_twice_after_kills_at_random_moments(tmp_path):
    path, moments, answered = tmp_path / "state.db", random.Random(0), {}
    for life in range(16):
        command = [sys.executable, "-c", WORKER, path, str(life * 10**6)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as worker:
            first = worker.stdout.readline() if life % 4 else ""  # some die as they start
            time.sleep(moments.uniform(0, 0.1 if first else 0.4))
            worker.kill()
            for line in (first + worker.stdout.read()).split("\n")[:-1]:
                now, action, rewarded = json.loads(line)
                answered[str(now)] = action, rewarded
        assert worker.returncode == -signal.SIGKILL
    with Loop(path, retention=1e12) as loop:
        loop.settle()
    rounds, twin = rounds_in(path), RecordBandit()
    kept = {context["round"]: (action, reward) for context, action, reward in rounds}
    assert list(kept) == sorted(kept, key=int)
    assert 100 < len(answered) <= len(kept) == len(rounds) == loop.learner.rounds <= len(answered) + 16
    assert all(kept[now][0] == action and kept[now][1] >= paid for now, (action, paid) in answered.items())
    for context, action, reward in rounds:
        twin.update(context, action, reward, slot=0)
    for context, _, _ in rounds[::50]:
        assert loop.learner.predict(context, ITEMS) == pytest.approx(twin.predict(context, ITEMS), rel=1e-9)
    assert len(list((tmp_path / "state.db-checkpoints").iterdir())) == 1


def test_a_restart_does_not_repeat_earlier_draws(open_loop, tmp_path):
    open_loop(RecordBandit(epsilon=1, seed=0)).close()
    draws = []
    for name in ("one", "two"):  # as if each had been killed before its next checkpoint
        shutil.copy(tmp_path / "state.db", tmp_path / name)
        shutil.copytree(tmp_path / "state.db-checkpoints", tmp_path / f"{name}-checkpoints")
        with Loop(tmp_path / name) as loop:
            draws.append([loop.decide(USER, ITEMS).rows for _ in range(40)])
    assert draws[0] != draws[1]


def test_a_second_writer_is_refused_from_any_process_and_by_any_name(open_loop, tmp_path):
    loop = open_loop()
    (tmp_path / "link.db").symlink_to(tmp_path / "state.db")
    with pytest.raises(OSError, match="in use by another loop"):
        Loop(tmp_path / "link.db")
    command = [sys.executable, "-c", WORKER, tmp_path / "state.db", "0"]
    assert (
        "in use by another loop" in subprocess.run(command, capture_output=True, text=True, timeout=60).stderr
    )
    assert loop.reward(loop.decide(USER, ITEMS).event_id, 1)
    loop.close()
    with pytest.raises(ValueError, match="closed"):
        loop.decide(USER, ITEMS)
    assert open_loop().learner.rounds == 0


def test_a_full_disk_gives_an_error_and_the_loop_goes_on_once_there_is_room(open_loop, clock):
    loop, answered = open_loop(), []

    def fill():
        for _ in range(10_000):
            answered.append(loop.decide({"text": "x" * 500}, ITEMS))

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, limits[1]))  # Python ignores its signal
        with pytest.raises(OSError, match="cannot use"):
            fill()
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, limits[1]))
        clock.now += 10
        for call in (loop.settle, loop.checkpoint):
            with pytest.raises(OSError, match=r"state\.db"):
                call()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert loop.settle() == len(answered) > 3
    loop.close()
    assert open_loop().learner.rounds == len(answered)


def test_old_entries_go_after_their_retention_and_never_before_a_checkpoint(open_loop, clock, tmp_path):
    loop = open_loop(retention=100, checkpoint_every=1e6)
    for k in range(600):
        loop.decide(USER, ITEMS[: 1 + k % 3], event_id=str(k))
    clock.now += 10
    loop.settle()
    clock.now += 200
    loop.decide(USER, ITEMS[:3], event_id="new")
    clock.now += 10
    loop.settle()
    assert len(rounds_in(tmp_path / "state.db")) == 601
    loop.checkpoint()
    loop.settle()
    assert len(rounds_in(tmp_path / "state.db")) == 1
    assert not loop.reward("0", 1)
    assert loop.counts["unknown_rewards"] == 1
    loop.close()
    assert open_loop().learner.rounds == 601


def test_other_files_are_refused_and_left_alone(open_loop, tmp_path):
    (tmp_path / "notes").write_text("some notes\n" * 100)
    with closing(sqlite3.connect(tmp_path / "other")) as database:
        database.execute("CREATE TABLE things (name)")
    open_loop().close()
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        database.execute("PRAGMA user_version = 2")
    for name, message in [("notes", "not a glb_fast"), ("other", "not a glb_fast"), ("state.db", "newer")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=message):
            Loop(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_a_journal_without_its_checkpoints_says_so(open_loop, tmp_path):
    open_loop().close()
    shutil.rmtree(tmp_path / "state.db-checkpoints")
    with pytest.raises(OSError, match="moved or copied with that folder"):
        open_loop()


def test_a_journal_of_version_1_resumes_whole(tmp_path, clock):
    """tests/journals/freeze.py made it, with one decision at each stage."""
    shutil.copytree(FROZEN / "v1", tmp_path, dirs_exist_ok=True)
    clock.now = 25
    with Loop(tmp_path / "state.db", clock=clock) as loop:
        assert (loop.learner.rounds, loop.learner.epsilon) == (2, 0.25)
        assert loop.decide(USER, ITEMS, event_id="open").actions == ["c", "a"]
        assert not loop.reward("open", 0, slot="top")
        assert loop.reward("open", 0.75, slot="side")
        assert loop.activate("deferred")
        clock.now = 99
        assert loop.settle() == 2
    assert rounds_in(tmp_path / "state.db") == [
        (USER, action, reward) for action, reward in zip("abcab", [1, 0.5, 1, 0.75, 0.5], strict=True)
    ]


@pytest.mark.parametrize("kind", ["records", "vectors", "no context"])
def test_the_commands_read_a_journal_in_use_and_skip_its_open_windows(open_loop, clock, command, kind):
    learner, context = {
        "records": (RecordBandit(epsilon=1, seed=0), USER),
        "vectors": (ContextualBandit(2, ITEMS, epsilon=1, seed=0), [0.5, 1]),
        "no context": (ContextualBandit(0, ITEMS, epsilon=1, seed=0), None),
    }[kind]
    loop, clicks = open_loop(learner), np.random.default_rng(0)
    for k in range(920):
        clock.now += 10 * (k == 900)
        decision = loop.decide(context, ITEMS)
        loop.reward(decision.event_id, clicks.random() < (0.7 if decision.actions == ["b"] else 0.2))
    loop.settle()
    command("fit state.db --output model.glb")
    fitted, request = glb_fast.load("model.glb"), (context, ITEMS) if kind == "records" else (context,)
    assert fitted.rounds == 900
    assert fitted.predict(*request) == pytest.approx(loop.learner.predict(*request), rel=1e-9)
    assert json.loads(command("report state.db --json").out)["winner"] == "b"
    assert "900" in command("evaluate state.db --policy model.glb").out
    assert loop.reward(loop.decide(context, ITEMS).event_id, 1)


def test_a_reader_knows_what_was_excluded(open_loop, clock, tmp_path):
    loop = open_loop(RecordBandit(epsilon=1, seed=0))
    for _ in range(400):
        decision = loop.decide(USER, ITEMS, mask=[True, False, True])
        loop.reward(decision.event_id, decision.actions == ["c"])
    clock.now += 10
    loop.settle()
    policy = RecordBandit(confidence_scale=0)
    policy.update_many([USER] * 90, ITEMS * 30, [0, 1, 0.5] * 30)
    result = glb_fast.offline.evaluate(policy, logs.read(tmp_path / "state.db"))
    assert result.estimates["snips"].value == pytest.approx(1)
