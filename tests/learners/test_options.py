"""Assigning to the options of a learner that exists."""

import copy

import drivers
import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ONE_ARM = [drivers.SHARED, drivers.CONTEXTUAL, drivers.MULTINOMIAL]


@pytest.mark.parametrize("driver", ONE_ARM, ids=drivers.name_of)
def test_epsilon_takes_effect(driver):
    learner, offer = driver.trained(), driver.offer(np.vander([0.5, -0.5, 0.1, 0.9], 3))
    before = learner.probabilities(offer)
    learner.epsilon = 0.4
    assert learner.epsilon == learner.options["epsilon"] == copy.copy(learner).epsilon == 0.4
    assert_allclose(learner.probabilities(offer), 0.6 * before + 0.1)
    learner.epsilon = 1
    assert len({learner.select(offer) for _ in range(100)}) == 4


@pytest.mark.parametrize("scale", [0, 0.5, 3])
def test_confidence_scale_decides_as_if_given_at_the_start(driver, scale):
    assigned, given = driver.make(), driver.make(confidence_scale=scale)
    driver.play(assigned, 50, onlooker=given)
    radius = assigned.radius
    assigned.confidence_scale = scale
    assert assigned.confidence_scale == scale
    assert_allclose(assigned.radius, scale * radius)
    assigned.reseed(0)
    assert driver.play(assigned, 50, seed=1) == driver.play(given, 50, seed=1)
    assert assigned.to_bytes() == given.to_bytes()


def test_a_half_life_assigned_before_any_data_learns_as_if_given(driver):
    assigned, given = driver.make(), driver.make(half_life=20)
    assigned.half_life = 20
    driver.play(given, 100, onlooker=assigned)
    assert_allclose(assigned.theta, given.theta, atol=1e-8)
    assert_allclose(assigned.precision, given.precision, atol=1e-8)


@pytest.mark.parametrize("arms", [None, 3])
def test_half_lives_assigned_in_mid_life_match_dense_least_squares(arms, rng):
    """H is the discounted data plus a prior whose terms are topped up in turn, as in docs/maths.md."""
    dim, options = 4, {"family": "gaussian", "regularization": 2, "dispersion": 1}
    learner = (
        glb_fast.ContextualBandit(dim, arms, intercept=False, **options)
        if arms
        else glb_fast.GLBOMD(dim, **options)
    )
    data, theta = np.zeros((arms or 1, dim, dim)), np.zeros((arms or 1, dim))
    for half_life in None, 10, 200, None, 5:
        learner.half_life = half_life
        discount = 0.5 ** (1 / half_life) if half_life else 1.0
        for updates in range(1, 31):
            x, reward, arm = rng.normal(size=dim), rng.normal(), rng.integers(len(data))
            learner.update(*((x, arm, reward) if arms else (x, reward)))
            data *= discount
            data[arm] += np.outer(x, x)
            precision = data + np.diag(2 * discount ** -((np.arange(dim) - updates) % dim))
            theta[arm] += np.linalg.solve(precision[arm], x) * (reward - x @ theta[arm])
        assert_allclose(learner.precision, precision.squeeze(), atol=1e-9)
        assert_allclose(learner.theta, theta.squeeze(), atol=1e-9)


@pytest.mark.parametrize(("first", "then"), [(None, 20), (20, 1), (20, None)])
def test_a_new_half_life_keeps_the_estimate_and_survives_a_snapshot(driver, first, then):
    learner = driver.trained(half_life=first)
    theta = learner.theta
    learner.half_life = then
    assert_allclose(learner.theta, theta, atol=1e-10)
    loaded = glb_fast.from_bytes(learner.to_bytes())
    assert loaded.half_life == loaded.options["half_life"] == then
    assert driver.play(loaded, 100, seed=1) == driver.play(learner, 100, seed=1)
    assert loaded.to_bytes() == learner.to_bytes()


@pytest.mark.parametrize(("name", "value"), [("half_life", 100), ("confidence_scale", 0.5)])
def test_a_guarantee_once_given_up_is_gone(name, value):
    learner = drivers.SHARED.trained(tuning="certified", norm_bound=3)
    learner.epsilon, learner.confidence_scale, before = 0.1, 2, getattr(learner, name)
    assert learner.guaranteed
    setattr(learner, name, value)
    setattr(learner, name, before)
    assert not learner.guaranteed
    assert not copy.copy(learner).guaranteed


def test_a_bad_value_is_refused_by_name_and_changes_nothing(driver):
    learner = driver.trained(half_life=50)
    before = learner.to_bytes()
    bad = {
        "epsilon": [-0.1, 7, np.nan, None, "0"] + ([] if driver in ONE_ARM else [0.1]),
        "confidence_scale": [-1, np.inf, None],
        "half_life": [0, 0.5, np.nan, "9"],
    }
    for name, values in bad.items():
        for value in values:
            with pytest.raises((ValueError, TypeError), match=name):
                setattr(learner, name, value)
    assert learner.to_bytes() == before


def test_assigning_any_other_option_is_refused(driver):
    learner = driver.trained()
    before, radius = learner.to_bytes(), learner.radius
    for name in {"family", *learner.options} - {"epsilon", "confidence_scale", "half_life"}:
        with pytest.raises(AttributeError, match=f"{name} is fixed"):
            setattr(learner, name, 0.25)
    assert learner.to_bytes() == before
    assert learner.family == "logistic"
    assert np.array_equal(learner.radius, radius)


def test_a_subclass_may_keep_attributes_of_its_own():
    class Mine(glb_fast.GLBOMD):
        def __init__(self, epsilon, delta):
            super().__init__(2, epsilon=epsilon, delta=delta)
            self.note = "mine"

    twin = copy.copy(Mine(0.2, 0.1))
    assert (twin.epsilon, twin.options["delta"], twin.note) == (0.2, 0.1, "mine")
