"""Any thread may make any call, and decisions overlap."""

import copy
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import drivers
import numpy as np
import pytest

import glb_fast


def together(*calls):
    """The results of the calls, each made on a thread of its own."""
    start = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (start.wait(), call())[1], calls))


def test_overlapping_decisions_have_streams_of_their_own(driver):
    """All arms tie, so a choice shows the draw behind it."""
    arms = np.ones((100_000, 3))
    learner = (
        glb_fast.ContextualBandit(3, len(arms), seed=0) if driver is drivers.CONTEXTUAL else driver.make()
    )
    twin = copy.copy(learner)

    def choose(chooser=learner, times=20):
        return {str(driver.select(chooser, arms)) for _ in range(times)}

    choices = set().union(*together(*[choose] * 4))
    assert len(choices) > 75  # of 80; two agree by chance once in 30 runs
    assert choices - choose(twin, 80), "no calls overlapped"


def test_a_seeded_run_repeats_whichever_threads_take_turns_at_it(driver, rng):
    learner, arms = driver.trained(explore="thompson"), rng.normal(size=(20_000, 3))
    twin = copy.copy(learner)
    together(*[lambda: [driver.scores(learner, arms) for _ in range(20)]] * 3)  # leaves spare scratches
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for seed, thread in enumerate([first, second] * 3):
            assert thread.submit(driver.play, learner, 10, seed).result() == driver.play(twin, 10, seed)
    assert learner.to_bytes() == twin.to_bytes()


def test_no_thread_sees_or_leaves_half_an_update(driver, rng, tmp_path):
    """Every update is the same, so any order passes through the states of a serial run, to the bit."""
    dim = 600 if driver.outcomes == 2 else 150  # long enough to release the GIL
    learner, serial, arms = driver.make(dim), driver.make(dim), rng.normal(size=(20, dim))
    whole_states = {driver.scores(serial, arms).tobytes()}
    for _ in range(200):
        driver.update(serial, arms[0], 1)
        whole_states.add(driver.scores(serial, arms).tobytes())
    seen, teachers_done = set(), []

    def teach():
        try:
            for _ in range(100):
                driver.update(learner, arms[0], 1)
                time.sleep(0.0005)
        finally:
            teachers_done.append(True)

    def watch(get=lambda: learner):
        while len(teachers_done) < 2:
            driver.select(learner, arms)
            seen.add(driver.scores(get(), arms).tobytes())

    def reloaded():
        learner.save(tmp_path / "model")
        return glb_fast.load(tmp_path / "model")

    together(teach, teach, watch, lambda: watch(reloaded), lambda: watch(lambda: copy.copy(learner)))
    assert len(seen) > 2
    assert seen <= whole_states
    assert learner.rounds == 200
    assert np.array_equal(learner.theta, serial.theta)


def test_a_writer_finishes_under_a_steady_stream_of_readers(driver, rng):
    learner, arms = driver.make(300), rng.normal(size=(300, 300))
    reading = threading.Event()

    def read():
        for _ in range(20_000):
            driver.scores(learner, arms)
            reading.set()
            if learner.rounds == 20:
                return "saw the last update"

    def write():
        reading.wait()
        for turn in range(20):
            driver.update(learner, arms[turn], 1)

    assert together(read, read, read, write)[:3] == ["saw the last update"] * 3


def test_decisions_go_on_during_a_long_batch_and_see_none_of_it(rng):
    learner, rows = glb_fast.GLBOMD(400, seed=0), rng.normal(size=(10_000, 400))
    before, seen = learner.predict(rows[:1])[0], []
    with ThreadPoolExecutor(1) as pool:
        batch = pool.submit(learner.update_many, rows, np.ones(len(rows)))
        while not batch.done():
            seen.append(learner.predict(rows[:1])[0])
            time.sleep(0.001)
    assert learner.rounds == len(rows)
    assert set(seen) <= {before, learner.predict(rows[:1])[0]}
    assert seen.count(before) > 10  # a lock held throughout would allow one or two


def test_choices_name_the_right_arm_while_others_come_and_go():
    learner, context = glb_fast.ContextualBandit(100, range(200), radius=0, regularization=1), np.ones(100)
    learner.update(context, 199, 1)

    def churn():
        for label in range(199):  # each moves the best arm up one position
            learner.remove_arm(label)
            learner.add_arm(f"new {label}")

    def choose():
        return {learner.select(context) for _ in range(1000)}

    assert together(choose, choose, churn)[:2] == [{199}, {199}]


@pytest.mark.parametrize("call", ["update_many", "select_many"])
def test_a_long_call_lets_other_threads_run(call, rng):
    learner, rows = glb_fast.ContextualBandit(200, 4), rng.normal(size=(20_000, 200))
    arguments = (rows,) if call == "select_many" else (rows, [0] * len(rows), np.ones(len(rows)))
    worker = threading.Thread(target=getattr(learner, call), args=arguments)
    worker.start()
    turns = 0
    while worker.is_alive():
        turns += 1
        time.sleep(0)
    assert turns > 20  # a held GIL would allow one or two
