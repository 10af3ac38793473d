"""Thompson sampling's probabilities, which skip hopeless arms, against NumPy's draws over all arms."""

import drivers
import numpy as np
import pytest
from scipy.special import softmax

import glb_fast

DRAWS = 40_000
OPTIONS = {"explore": "thompson", "regularization": 1, "radius": 1, "seed": 0}


def thetas(theta, precision, rng):
    return rng.multivariate_normal(theta.ravel(), np.linalg.inv(precision), DRAWS)


def assert_chances_are_shares_of_wins(learner, offer, scores, **restriction):
    """`scores` has a row for each draw. Both sides are estimates, and may differ by five deviations."""
    expected = np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) / DRAWS
    assert np.mean(expected == 0) > 0.5, "there is little to prune"
    assert np.sum(expected > 0.003) >= 3, "there is no contest"
    estimates = []
    for seed in range(DRAWS // 1000):
        learner.reseed(seed)
        estimates.append(learner.probabilities(offer, **restriction))
    actual = np.mean(estimates, axis=0)
    assert np.all(np.abs(actual - expected) <= 5 * np.sqrt((actual + expected) / DRAWS))
    assert actual.sum() == pytest.approx(1)
    return actual


@pytest.mark.parametrize("form", ["array", "float32", "prepared", "masked"])
def test_shared_arms(form, rng):
    """Arm 0 has by far the lowest mean, and wins only by its unexplored third feature."""
    learner, rows = (
        glb_fast.GLBOMD(3, "gaussian", dispersion=1, **OPTIONS),
        rng.normal(size=(300, 3)) * [1, 1, 0],
    )
    learner.update_many(rows, rows[:, 0])
    arms = rng.uniform(-1, 1, size=(300, 3)) * [1, 1, 0.01]
    arms[0] = [-4, 0, 2]
    scores = thetas(learner.theta, learner.precision, rng) @ arms.T
    mask = np.arange(300) % 3 < 2 if form == "masked" else None
    if form == "masked":
        scores[:, ~mask] = -np.inf
    offer = {"float32": arms.astype(np.float32), "prepared": learner.prepare(arms)}.get(form, arms)
    assert 0.003 < assert_chances_are_shares_of_wins(learner, offer, scores, mask=mask)[0] < 0.01


def test_contextual_arms(rng):
    learner, x = (
        glb_fast.ContextualBandit(2, 30, "gaussian", intercept=False, dispersion=1, **OPTIONS),
        [1, 0.5],
    )
    for arm in range(1, 30):  # arm 0 stays at its prior
        learner.update(x, arm, arm / 10, weight=100)
    scores = np.transpose(
        [thetas(*model, rng) @ x for model in zip(learner.theta, learner.precision, strict=True)]
    )
    assert assert_chances_are_shares_of_wins(learner, x, scores)[0] > 0.002


def test_multinomial_arms(rng):
    learner, rows = drivers.MULTINOMIAL.make(**OPTIONS), rng.normal(size=(1000, 3)) * [1, 1, 0]
    learner.update_many(rows, [drivers.draw_outcome(row[:2], rng) for row in rows])
    arms = rng.uniform(-1, 1, size=(100, 3)) * [1, 1, 0]
    arms[0] = [-3, 0, 2]
    logits = thetas(learner.theta, learner.precision, rng).reshape(DRAWS, 2, 3) @ arms.T
    scores = learner.payoffs @ softmax(np.pad(logits, [(0, 0), (1, 0), (0, 0)]), axis=1)
    assert assert_chances_are_shares_of_wins(learner, arms, scores)[0] > 0.003


@pytest.mark.parametrize("driver", [drivers.SHARED, drivers.MULTINOMIAL], ids=drivers.name_of)
def test_copies_of_an_arm_share_its_chance_evenly(driver, rng):
    learner, arms, copies = driver.trained(**OPTIONS), rng.normal(size=(40, 3)), np.arange(40) % 3 + 1
    alone = learner.probabilities(arms)
    assert set(copies[alone > 0]) == {1, 2, 3}
    shared = learner.probabilities(np.repeat(arms, copies, axis=0))
    assert shared == pytest.approx(np.repeat(alone / copies, copies))


@pytest.mark.parametrize(
    "driver", [drivers.SHARED, drivers.CONTEXTUAL, drivers.MULTINOMIAL], ids=drivers.name_of
)
def test_without_spread_all_arms_tie_at_first(driver):
    learner = driver.make(4, confidence_scale=0, **OPTIONS)
    assert learner.probabilities(driver.offer(np.eye(4))) == pytest.approx([0.25] * 4)
