"""Arguments that run code of their own as they are read, never end, or differ between versions of NumPy."""

import itertools
from functools import partial

import drivers
import numpy as np
import pytest

import glb_fast

X, ROWS = np.ones(3), np.ones((2, 3))


def endless(values):
    """As good as endless, but a reader that does not stop fails the test before it fills the memory."""
    yield from itertools.islice(values, 1_000_000)
    pytest.fail("read past every limit")


@pytest.mark.parametrize(
    "call",
    [
        lambda _: glb_fast.ContextualBandit(3, endless(itertools.count())),
        lambda learner: learner.update_many(ROWS, endless(itertools.repeat(0)), [1, 1]),
        lambda learner: learner.select(X, endless(itertools.repeat(0))),
        lambda learner: learner.sample(X, endless(itertools.repeat(0))),
        lambda learner: learner.probabilities(X, endless(itertools.repeat(0))),
        lambda learner: learner.rank(X, 1, endless(itertools.repeat(0))),
        lambda learner: learner.select_many(ROWS, endless(itertools.repeat(0))),
        lambda learner: glb_fast.merge(endless(itertools.repeat(learner))),
    ],
)
def test_an_endless_iterator_is_refused_at_the_limit(call):
    with pytest.raises(ValueError, match=r"at most 1000\d\d"):
        call(glb_fast.ContextualBandit(3, 2))


def calls_of(driver):
    """Each way to hand this learner an array or a number, as the name of a method and good arguments."""
    offer, mask = driver.offer(ROWS), ["a"] if driver is drivers.CONTEXTUAL else [True, True]
    particular = {
        drivers.SHARED: {"update": (X, 1, 1), "update_many": (ROWS, [1, 1], [1, 1]), "interval": (ROWS,)},
        drivers.CONTEXTUAL: {
            "update": (X, 7, 1, 1),
            "update_many": (ROWS, [7, 7], [1, 1], [1, 1]),
            "select_many": (ROWS, mask),
            "add_arm": (8,),
        },
        drivers.DUELING: {
            "update": (X, X, 1, 1),
            "update_many": (ROWS, ROWS, [1, 1], [1, 1]),
            "predict": (X, X),
            "query": (ROWS, mask),
        },
        drivers.MULTINOMIAL: {"update": (X, 1, 1), "update_many": (ROWS, [1, 1], [1, 1]), "prepare": (ROWS,)},
        drivers.ASSORTMENT: {
            "update": (ROWS, 1, 1),
            "select": (ROWS, [1, 1], mask),
            "optimistic_revenue": (ROWS, [1, 1]),
        },
    }
    common = {"select": (offer, mask), "scores": (offer,), "rank": (offer, 1, mask), "predict": (offer,)}
    return (common | particular[driver]).items()


def with_each_argument_replaced(driver, make_value):
    """Yields calls, and checks that none of them has changed the learner."""
    for name, good in calls_of(driver):
        learner = driver.make()
        before = learner.to_bytes()
        for at in range(len(good)):
            yield partial(getattr(learner, name), *good[:at], make_value(), *good[at + 1 :])
        assert learner.to_bytes() == before
        getattr(learner, name)(*good)


def test_an_endless_iterator_is_no_array(driver):
    for call in with_each_argument_replaced(driver, lambda: endless(itertools.repeat(7))):
        with pytest.raises((TypeError, ValueError)):
            call()


def raising(error):
    def fail(*_, **__):
        raise error

    return type("Failing", (), dict.fromkeys(["__array__", "__index__", "__iter__"], fail))()


ERRORS = pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt, OSError])


@ERRORS
def test_what_an_argument_raises_passes_through(driver, error):
    for call in with_each_argument_replaced(driver, lambda: raising(error)):
        with pytest.raises(error):
            call()


@ERRORS
def test_what_a_constructors_argument_raises_passes_through(driver, error):
    cls, good = getattr(glb_fast, driver.name), (3, *driver.shape)
    for at in range(len(good)):
        with pytest.raises(error):
            cls(*good[:at], raising(error), *good[at + 1 :])
    for option in "delta", "half_life", "seed":
        with pytest.raises(error):
            cls(*good, **{option: raising(error)})


@ERRORS
def test_what_an_entry_of_a_batch_raises_passes_through(driver, error):
    with pytest.raises(error):
        driver.update_many(driver.make(), [raising(error)] * 2, [1, 1])


@pytest.mark.parametrize("flags", [np.array([True, False]), [np.True_, np.False_], [True, False]])
def test_booleans_are_never_labels(flags):
    learner = glb_fast.ContextualBandit(3, 2)
    for call in (
        lambda: learner.select(X, flags),
        lambda: learner.sample(X, among=flags),
        lambda: learner.probabilities(X, flags),
        lambda: learner.rank(X, 1, flags),
        lambda: learner.select_many(ROWS, flags),
        lambda: learner.update(X, flags[0], 1),
        lambda: learner.update_many(ROWS, flags, [1, 1]),
        lambda: learner.add_arm(flags[0]),
        lambda: learner.remove_arm(flags[0]),
        lambda: glb_fast.ContextualBandit(3, flags),
        lambda: glb_fast.AssortmentBandit(3, 2).update(ROWS, flags[0]),
    ):
        with pytest.raises(TypeError, match=r"got (a bool|True)"):
            call()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("driver", drivers.ALL[:4], ids=drivers.name_of)
def test_booleans_are_feedback_of_one_and_zero(driver):
    flagged, counted = driver.make(), driver.make()
    for learner, feedback in (flagged, np.array([True, False])), (counted, [1, 0]):
        driver.update_many(learner, ROWS, feedback)
        for value in feedback:
            driver.update(learner, X, value, weight=feedback[0])
    assert flagged.to_bytes() == counted.to_bytes()
