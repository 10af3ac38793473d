"""Released journals open whole. tests/journals/freeze.py made each, with one decision at each stage."""

import fcntl
import os
import shutil
from pathlib import Path

import pytest

from glb_fast import logs
from glb_fast.serving import Loop

FROZEN = Path(__file__).parents[1] / "journals"
USER = {"country": "PT"}
DAY = 86_400


def rounds_in(path):
    return [row for log in logs.read(path) for row in zip(log.contexts, log.names, log.rewards, strict=True)]


@pytest.fixture
def version_1(tmp_path):
    shutil.copytree(FROZEN / "v1", tmp_path, dirs_exist_ok=True)
    return tmp_path / "state.db"


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("days_down", [0, 30])
def test_a_released_journal_resumes_whole(tmp_path, clock, version, days_down):
    shutil.copytree(FROZEN / version, tmp_path, dirs_exist_ok=True)
    rounds = [(USER, action, reward) for action, reward in zip("abcab", [1, 0.5, 1, 0.75, 0.5], strict=True)]
    assert rounds_in(tmp_path / "state.db") == rounds[:2]
    clock.now = 25 + days_down * DAY
    with Loop(tmp_path / "state.db", clock=clock, retention=90 * DAY) as loop:
        assert (loop.learner.rounds, loop.learner.epsilon) == (2, 0.25)
        assert loop.decide(USER, ["a", "b", "c"], event_id="open").actions == ["c", "a"]
        assert not loop.reward("open", 0, slot="top")
        assert loop.reward("open", 0.75, slot="side")
        assert loop.activate("deferred")
        clock.now += 10
        assert loop.settle() == 2
    assert rounds_in(tmp_path / "state.db") == rounds
    assert os.listdir(tmp_path) == ["state.db"]
    with Loop(tmp_path / "state.db") as loop:
        assert loop.learner.rounds == 5


def test_an_upgrade_deletes_no_decision_for_a_week(version_1, clock):
    clock.now = 30 * DAY
    with Loop(version_1, clock=clock) as loop:
        clock.now += 6 * DAY
        loop.settle()
        assert len(rounds_in(version_1)) == 4
        clock.now += 2 * DAY
        loop.settle()
        assert len(rounds_in(version_1)) == 2


def test_a_new_journal_leaves_an_old_ones_folder_alone(version_1, tmp_path):
    version_1.rename(tmp_path / "aside.db")
    Loop(version_1).close()
    (tmp_path / "aside.db").replace(version_1)
    with Loop(version_1) as loop:
        assert loop.learner.rounds == 2


def test_an_upgrade_that_cannot_be_made_changes_nothing(version_1, tmp_path):
    before = version_1.read_bytes()
    (snapshot,) = (tmp_path / "state.db-checkpoints").iterdir()
    old_writer = os.open(snapshot.parent, os.O_RDONLY)
    fcntl.flock(old_writer, fcntl.LOCK_EX)
    with pytest.raises(OSError, match="in use by another loop"):
        Loop(version_1)
    os.close(old_writer)
    snapshot.write_bytes(b"cut")
    with pytest.raises(ValueError, match=snapshot.name):
        Loop(version_1)
    snapshot.unlink()
    with pytest.raises(OSError, match="moved with that folder"):
        Loop(version_1)
    assert version_1.read_bytes() == before
