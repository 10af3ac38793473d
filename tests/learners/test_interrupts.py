"""Ctrl-C and other signals, in the middle of a long call."""

import copy
import signal
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

import glb_fast

DIM = 400


@contextmanager
def signalled(handler):
    """By the processor time used, so that the signal falls early in the call however busy the machine is."""
    previous = signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@pytest.fixture
def batch(driver, rng):
    """The arguments of a long `update_many`, made beforehand so that no time goes to Python."""
    rows, arguments = rng.normal(size=(6000 if driver.outcomes == 2 else 400, DIM)), []
    recorder = SimpleNamespace(dim=DIM, update_many=lambda *given: arguments.extend(given))
    driver.update_many(recorder, rows, np.arange(len(rows)) % 2)
    return arguments


def test_ctrl_c_leaves_the_learner_as_it_was(driver, batch):
    learner = driver.trained(DIM)
    twin = copy.copy(learner)
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        learner.update_many(*batch)
    assert learner.rounds == 30
    assert driver.play(learner, 5) == driver.play(twin, 5)
    assert learner.to_bytes() == twin.to_bytes()


def test_a_handler_may_read_and_save_but_not_change(driver, batch, tmp_path):
    learner, arms = driver.trained(DIM), np.eye(5, DIM)
    twin, before, seen = copy.copy(learner), learner.to_bytes(), []

    def handler(*_):
        learner.save(tmp_path / "model")
        seen.extend([learner.rounds, learner.to_bytes(), driver.scores(learner, arms).tolist()])
        for change in (
            lambda: driver.update(learner, arms[0], 1),
            lambda: learner.update_many(*batch),
            lambda: setattr(learner, "half_life", 9),
            learner.reseed,
            lambda: glb_fast.merge([learner]),
        ):
            with pytest.raises(RuntimeError, match="signal handler"):
                change()

    with signalled(handler):
        learner.update_many(*batch)
    assert seen == [30, before, driver.scores(twin, arms).tolist()]
    assert (tmp_path / "model").read_bytes() == before

    for row in zip(*batch[:-1], strict=True):  # the batch went on, and its copy took the model's place
        twin.update(*row)
    assert driver.play(learner, 5) == driver.play(twin, 5)
    assert learner.to_bytes() == twin.to_bytes()


def test_ctrl_c_ends_select_many_early(rng):
    learner, contexts = (
        glb_fast.ContextualBandit(200, 4, explore="thompson", seed=0),
        rng.normal(size=(10_000, 200)),
    )
    looped, finished = copy.copy(learner), copy.copy(learner)
    with pytest.raises(KeyboardInterrupt), signalled(signal.default_int_handler):
        learner.select_many(contexts)
    assert finished.select_many(contexts) == [looped.select(context) for context in contexts]
    assert learner.to_bytes() != finished.to_bytes()  # its random stream has not gone as far
