"""Rolling back, forgetting, backing up and explaining."""

import itertools
import shutil
from contextlib import contextmanager

import pytest

from glb_fast import ContextualBandit, RecordBandit, logs
from glb_fast.serving import Loop

PHONE = "351912345678"


def play(loop, clock, rounds, reward, user="someone"):
    """Gives the time at which it began."""
    start = clock.now
    for turn in range(rounds):
        context = {"user": {"id": user}} if isinstance(loop.learner, RecordBandit) else None
        loop.reward(loop.decide(context, ["ab"[turn % 2]]).event_id, reward)
    clock.now += 100
    loop.settle()
    return start


def rewards_in(path):
    return [reward for log in logs.read(path) for reward in log.rewards]


@pytest.mark.parametrize("make", [RecordBandit, lambda: ContextualBandit(0, ["a", "b"])])
def test_a_rollback_leaves_the_learner_that_never_had_the_bad_day(make, open_loop, clock, tmp_path):
    loop = open_loop(make())
    for _ in range(30):  # more checkpoints than are kept
        play(loop, clock, 4, 0.25)
    bad_day = play(loop, clock, 50, 1)
    next_day = play(loop, clock, 10, 0.5)
    assert loop.rollback(bad_day, next_day) == 50
    assert loop.rollback(bad_day, next_day) == 0
    loop.close()

    with Loop(tmp_path / "twin.db", make(), window=10, clock=clock) as twin:
        play(twin, clock, 120, 0.25)
        play(twin, clock, 10, 0.5)
    asked = [{"user": {"id": "someone"}}, ["a", "b"]] if make is RecordBandit else [None]
    assert open_loop().learner.predict(*asked) == pytest.approx(twin.learner.predict(*asked), 1e-12)
    assert rewards_in(loop.path) == [0.25] * 120 + [0.5] * 10


def test_a_rollback_reaches_as_far_as_the_retention(open_loop, clock):
    loop = open_loop(retention=1000)
    for _ in range(200):
        play(loop, clock, 2, 0.25)
    assert loop.rollback(clock.now - 1000) == 20
    assert loop.learner.rounds == 380


def test_a_rollback_past_the_retention_is_refused(open_loop, clock):
    loop = open_loop(retention=300)
    for _ in range(10):
        play(loop, clock, 2, 0.25)
    with pytest.raises(ValueError, match="give a later time"):
        loop.rollback(0)
    assert loop.learner.rounds == 20


def test_a_forgotten_user_is_in_no_file_even_after_a_rollback(open_loop, clock, tmp_path):
    loop = open_loop()
    play(loop, clock, 40, 0)
    play(loop, clock, 40, 1, PHONE)
    last_day = play(loop, clock, 10, 0)
    loop.decide({"user": {"id": int(PHONE)}}, ["a"])

    def edge():
        theirs, a_strangers = (loop.learner.predict({"user": {"id": name}}, ["a"]) for name in (PHONE, "new"))
        return theirs[0] - a_strangers[0]

    assert edge() > 0.2
    assert loop.forget("user.id", PHONE) == 41
    assert edge() == pytest.approx(0, abs=0.02)
    assert not any(PHONE.encode() in path.read_bytes() for path in tmp_path.iterdir())
    assert loop.rollback(last_day) == 10
    assert edge() == pytest.approx(0, abs=0.02)
    assert rewards_in(loop.path) == [0] * 40


def test_a_backup_opens_as_a_loop_with_its_open_windows(open_loop, clock, tmp_path):
    loop = open_loop(share=0.5)
    loop.put(["x"])
    play(loop, clock, 10, 1)
    loop.decide(None, event_id="open")
    loop.backup(tmp_path / "copy.db")
    with pytest.raises(ValueError, match="in use"):
        loop.backup(loop.path)
    with Loop(tmp_path / "copy.db", clock=clock) as copy:
        assert (copy.learner.rounds, copy.share, list(copy.catalogue)) == (10, 0.5, ["x"])
        assert copy.reward("open", 1)


def test_an_explanation_is_of_the_time_of_the_decision(open_loop, clock):
    learner = RecordBandit(epsilon=1)
    learner.update_many(None, ["a", "b"], [0.9, 0.2], [100, 100])
    expected = dict(zip("ab", learner.predict(None, ["a", "b"]), strict=True))
    loop = open_loop(learner)
    decisions = [loop.decide(None, ["a", "b"]) for _ in range(30)]
    clock.now += 11
    loop.settle()
    for decision in decisions:
        known = loop.explain(decision.event_id)
        (played,) = decision.actions
        assert (known.time, known.rounds, known.rewards) == (1000, 2, [0])
        assert {played: known.prediction, known.runner_up: known.runner_up_prediction} == expected
        assert known.explored == (played == "b")
    with pytest.raises(ValueError, match="no event 'other'"):
        loop.explain("other")


@pytest.mark.parametrize(
    "undo",
    [lambda loop: loop.rollback(1100), lambda loop: loop.forget("user.id", PHONE)],
    ids=["back", "forget"],
)
def test_a_kill_after_any_transaction_leaves_the_state_before_or_after(
    undo, open_loop, clock, tmp_path_factory
):
    def state_of(loop):
        return len(rewards_in(loop.path)), loop.learner.predict({"user": {"id": PHONE}}, ["a"])[0]

    loop = open_loop()
    play(loop, clock, 20, 0)
    play(loop, clock, 20, 1, PHONE)
    transaction = loop._journal.transaction
    copies = []

    @contextmanager
    def copying():
        with transaction() as database:
            yield database
        copies.append(
            shutil.copytree(loop.path.parent, tmp_path_factory.mktemp("killed"), dirs_exist_ok=True)
        )

    before = state_of(loop)
    loop._journal.transaction = copying
    undo(loop)
    del loop._journal.transaction
    states = []
    for folder in copies:
        with Loop(folder / "state.db", clock=clock) as restarted:
            states.append(state_of(restarted))
    assert [state for state, _ in itertools.groupby(states)] == [before, state_of(loop)]


def test_a_burst_does_not_push_out_the_checkpoints_before_it(open_loop, clock):
    loop = open_loop(retention=10_000)
    for _ in range(120):
        play(loop, clock, 1, 0)
    burst = clock.now
    for _ in range(20):
        play(loop, clock, 200, 1)
    for _ in range(30):
        play(loop, clock, 1, 0)
    assert loop.rollback(burst, burst + 2000) == 4000


@pytest.mark.parametrize("sent", ["alice ", "Jose\u0301", "0042"])
def test_a_user_is_forgotten_as_the_requests_spelled_them(sent, open_loop, clock):
    loop = open_loop(RecordBandit(categorical=["user.id"]))
    for user, reward in ("someone", 0), (42, 1), (sent, 1):
        play(loop, clock, 40, reward, user)
    assert loop.forget("user.id", sent) == 40
    theirs, others, a_strangers = (
        loop.learner.predict({"user": {"id": name}}, ["a"])[0] for name in (sent, 42, "new")
    )
    assert theirs == pytest.approx(a_strangers)
    assert others > a_strangers + 0.1


def test_what_a_killed_backup_left_goes_at_the_next_start(open_loop, tmp_path):
    (tmp_path / ".state.db.backup-x").mkdir()
    (tmp_path / ".state.db.backup-x/state.db").write_text(PHONE)
    open_loop().close()
    assert [path.name for path in tmp_path.iterdir()] == ["state.db"]
