"""The file: kills, second writers, a full disk, retention, and reading it as a log."""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import numpy as np
import pytest

import glb_fast
from glb_fast import ContextualBandit, RecordBandit, logs
from glb_fast.serving import Loop

USER, ITEMS = {"country": "PT"}, ["a", "b", "c"]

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
    clock = itertools.count(10**9, 10)
    with Loop(path, clock=lambda: next(clock)) as loop:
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
    assert os.listdir(tmp_path) == ["state.db"]


def test_a_restart_does_not_repeat_earlier_draws(open_loop, tmp_path):
    open_loop(RecordBandit(epsilon=1, seed=0)).close()
    draws = []
    for name in ("one", "two"):  # as if each had been killed before its next checkpoint
        shutil.copy(tmp_path / "state.db", tmp_path / name)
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


@contextmanager
def full_disk(largest_file):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, limits[1]))  # Python ignores its signal
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_gives_an_error_and_the_loop_goes_on_once_there_is_room(open_loop, clock):
    loop, answered = open_loop(), []

    def fill():
        for _ in range(10_000):
            answered.append(loop.decide({"text": "x" * 500}, ITEMS))

    with full_disk(300_000), pytest.raises(OSError, match="cannot use"):
        fill()
    clock.now += 10
    for call in (loop.settle, loop.checkpoint):
        with full_disk(10), pytest.raises(OSError, match=r"state\.db"):
            call()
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
        database.execute("PRAGMA user_version = 3")
    for name, message in [("notes", "not a glb_fast"), ("other", "not a glb_fast"), ("state.db", "newer")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(ValueError, match=message):
            Loop(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


def test_a_full_disk_stops_the_windows_of_those_whose_rewards_it_refuses(open_loop, clock):
    loop = open_loop()
    clicked = loop.decide(USER, ITEMS)
    with full_disk(10):
        with pytest.raises(OSError, match="cannot use"):
            loop.reward(clicked.event_id, 1)
        clock.now += 100
        with pytest.raises(OSError, match="cannot use"):
            loop.settle()
        assert isinstance(loop.trouble, OSError)
    assert (loop.settle(), loop.trouble) == (0, None)
    assert loop.reward(clicked.event_id, 1)
    clock.now += 10
    assert loop.settle() == 1


def test_a_disk_that_the_log_has_filled_recovers_by_itself(open_loop):
    loop = open_loop()
    with full_disk(4_000_000):
        with pytest.raises(OSError, match="cannot use"):
            list(map(loop.decide, [USER] * 10_000, [ITEMS] * 10_000))
        loop.settle()
        assert loop.trouble is None
        assert loop.decide(USER, ["a"]).actions == ["a"]


def test_ctrl_c_just_after_a_commit_mixes_up_no_actions(open_loop, clock, tmp_path):
    def interrupt(frame, event, function):
        if event == "c_return" and function.__name__ == "execute":
            raise KeyboardInterrupt

    loop = open_loop()
    loop.decide(USER, ["a"])
    sys.setprofile(interrupt)  # which its exception switches off
    with pytest.raises(KeyboardInterrupt):
        loop.decide(USER, ["b"])
    loop.decide(USER, ["a"])
    clock.now += 10
    loop.settle()
    assert [action for _, action, _ in rounds_in(tmp_path / "state.db")] == ["a", "b", "a"]


def test_the_time_of_a_start_does_not_count(open_loop, clock, monkeypatch):
    with open_loop() as loop:
        decision = loop.decide(USER, ITEMS)
    monkeypatch.setattr("glb_fast.serving._student.Student.catch_up", lambda *_: setattr(clock, "now", 2000))
    assert open_loop().reward(decision.event_id, 1)


def test_a_run_under_too_early_a_date_deletes_nothing_later(open_loop, clock, tmp_path):
    with open_loop() as loop:
        loop.decide(USER, ITEMS)
        clock.now += 10
        loop.settle()
    for jump in (-3e6, 3e6):
        clock.now += jump
        with open_loop() as loop:
            loop.settle()
    assert len(rounds_in(tmp_path / "state.db")) == 1


def test_outages_still_count_after_the_date_was_briefly_ahead(tmp_path, monkeypatch):
    path = tmp_path / "state.db"
    today = time.time()
    with Loop(path, RecordBandit(), window=0.01, retention=86_400) as loop:
        loop.decide(USER, ITEMS)
        time.sleep(0.02)
        with monkeypatch.context() as patch:
            patch.setattr(loop._timeline, "_clock", lambda: today + 3e7)
            assert loop.settle() == 1
    assert len(rounds_in(path)) == 1
    monkeypatch.setattr(time, "time", lambda: today + 3e6)
    with Loop(path) as loop:
        loop.settle()
    with pytest.raises(ValueError, match="no settled decision"):
        rounds_in(path)


def files_holding(folder, text):
    return [path.name for path in folder.iterdir() if text.encode() in path.read_bytes()]


@pytest.mark.parametrize("length", [1, 5000])
def test_a_decision_past_its_retention_is_in_no_file(open_loop, clock, tmp_path, length):
    with open_loop(window=1e6) as loop:
        loop.decide(USER, ITEMS)  # which stays open throughout
    loop = open_loop(retention=100, checkpoint_every=0)
    loop.decide({"mail": "user-secret" * length}, ["item-secret" * length], event_id="event-secret")
    clock.now += 10
    loop.settle()
    assert all(files_holding(tmp_path, f"{part}-secret") for part in ("user", "item", "event"))
    clock.now += 100
    loop.settle()
    assert files_holding(tmp_path, "-secret") == []


def test_pruning_goes_on_after_the_clock_was_a_year_ahead(open_loop, clock, tmp_path):
    loop = open_loop(retention=100, checkpoint_every=0)
    loop.decide({"when": "before"}, ITEMS)
    clock.now += 3e7
    loop.settle()
    clock.now -= 3e7
    for _ in range(30):
        loop.decide({"when": "after"}, ITEMS)
        clock.now += 10
        assert loop.settle() == 1
    assert [context for context, _, _ in rounds_in(tmp_path / "state.db")] == [{"when": "after"}] * 10


def test_a_change_of_the_systems_date_closes_no_window(tmp_path, monkeypatch):
    date = [time.time()]
    monkeypatch.setattr(time, "time", lambda: date[0])
    with Loop(tmp_path / "state.db") as loop:
        decision = loop.decide(USER, ITEMS)
        date[0] += 3e7
        assert loop.settle() == 0
        assert loop.reward(decision.event_id, 1)


def test_a_journal_keeps_its_options_until_others_are_given(tmp_path):
    options = {
        "window": 86_400,
        "default_reward": 0.5,
        "aggregate": "sum",
        "retention": float("inf"),
        "checkpoint_every": 5,
        "durable": True,
    }
    Loop(tmp_path / "state.db", **options).close()
    Loop(tmp_path / "state.db", window=0, durable=False).close()
    with pytest.raises(ValueError, match="default_reward"):
        Loop(tmp_path / "state.db", retention=1, default_reward=2)
    with Loop(tmp_path / "state.db") as loop:
        launch = {"share": 1, "unit": None, "value_field": None, "cost_field": None}
        assert loop.options == options | launch | {"window": 0, "durable": False}


def test_a_snapshot_of_many_parts_is_replaced_whole(open_loop, tmp_path):
    loop = open_loop()
    for size in (300, 400):
        loop.learner.update({"tags": list(map(str, range(size)))}, {"tags": list(map(str, range(size)))}, 1)
        loop.checkpoint()
    loop.close()
    with closing(sqlite3.connect(tmp_path / "state.db")) as database:
        (stored,) = database.execute("SELECT sum(length(bytes)) FROM parts").fetchone()
    assert stored == len(loop.learner.to_bytes()) > 4 << 20
    request = {"tags": ["7"]}, [{"tags": ["399"]}]
    assert open_loop().learner.predict(*request) == loop.learner.predict(*request)


def test_long_names_take_memory_in_proportion_and_block_no_start(tmp_path):
    """With its path written out for each field, a context would take 160 MB, and these 2.2 GB."""
    program = """
import resource, sys
from glb_fast.serving import Loop
with Loop(sys.argv[1], window=0) as loop:
    for k in range(14):
        loop.decide({"n" * 4000: {str(field): True for field in range(40_000)}}, ["a"])
    print(loop.settle(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""
    command = [sys.executable, "-c", program, tmp_path / "state.db"]
    launcher = ["sh", "-c", '"$@"; exit', "sh"]  # or it would inherit this process's peak
    learned, kilobytes = map(int, subprocess.check_output([*launcher, *command]).split())
    assert learned == 14
    assert kilobytes < 160_000


def test_a_decision_that_runs_out_of_memory_blocks_no_other(open_loop, clock):
    class Fussy(RecordBandit):
        def update(self, context, *rest):
            if context:
                raise MemoryError
            super().update(context, *rest)

    loop = open_loop(Fussy())
    for context in (None, USER, None):
        loop.decide(context, ITEMS)
    clock.now += 10
    assert (loop.settle(), loop.counts["unlearnable"]) == (2, 1)


def test_whatever_was_served_can_be_read(open_loop, clock, command):
    loop = open_loop(RecordBandit(categorical=["zips", "shop.ids"], epsilon=1, seed=0))
    for k in range(40):
        decision = loop.decide({"zips": [1100, "SW1A"]}, ["a", {"id": "b", "shop": {"ids": [7, "x"]}}])
        loop.reward(decision.event_id, k % 2)
    clock.now += 10
    loop.settle()
    command("fit state.db --output model.glb")
    assert glb_fast.load("model.glb").rounds == 40
    assert set(json.loads(command("report state.db --json").out)["arms"]) == {"a", "b"}
    assert "40 rounds" in command("evaluate state.db").out
    assert "20" in command("evaluate state.db --holdout 0.5").out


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
    command("fit state.db --output start.glb --rows 300")
    assert "600 rounds" in command("evaluate state.db --policy start.glb").out
    assert loop.reward(loop.decide(context, ITEMS).event_id, 1)


def test_a_loops_own_learner_is_judged_on_later_rounds_alone(open_loop, clock, command):
    loop, clicks = open_loop(RecordBandit(epsilon=0.5, seed=0)), np.random.default_rng(0)
    for k in range(1500):
        decision = loop.decide(None, ["a", "b"])
        loop.reward(decision.event_id, clicks.random() < (0.7 if decision.actions == ["b"] else 0.2))
        clock.now += 1
        loop.settle()
        if k == 509:
            loop.learner.save("early.glb")
    loop.learner.save("late.glb")
    result = json.loads(command("evaluate state.db --policy early.glb --json").out)
    assert result["rounds"] == loop.learner.rounds - glb_fast.load("early.glb").rounds
    assert result["estimates"]["progressive"]["value"] == pytest.approx(0.575, abs=0.05)
    with pytest.raises(SystemExit, match=r"has learned all .* the loop earned 0\.5"):
        command("evaluate state.db --policy late.glb")


def test_a_holdout_is_split_by_places_while_its_journal_is_pruned(open_loop, clock, tmp_path):
    loop = open_loop(retention=1000, checkpoint_every=0)
    for k in range(100):
        loop.reward(loop.decide(None, ["a", "b"]).event_id, k % 2)
        clock.now += 10
        loop.settle()
    start, rest = logs.LogFile(tmp_path / "state.db").split(0.3)
    clock.now += 200
    loop.settle()
    assert start.count() < 70
    assert np.concatenate([log.places for log in rest.batches()]).tolist() == list(range(71, 101))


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
