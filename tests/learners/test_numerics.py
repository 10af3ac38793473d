"""The maintained inverse, the projection and the steps, on ordinary and on hostile numbers."""

import drivers
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import expit

import glb_fast

seeds, dims = st.integers(0, 2**32), st.integers(1, 40)


def ridge(dim, **options):
    return glb_fast.GLBOMD(dim, "gaussian", **({"regularization": 1, "dispersion": 1, "radius": 1} | options))


def ill_conditioned(rng, rows, dim, decades):
    rotation = np.linalg.qr(rng.normal(size=(dim, dim)))[0]
    return rng.normal(size=(rows, dim)) * np.logspace(-decades / 2, decades / 2, dim) @ rotation


@given(seeds, dims, st.floats(0, 5))
def test_the_maintained_inverse_is_that_of_a_dense_solve(seed, dim, decades):
    rng = np.random.default_rng(seed)
    rows, rewards, weights = ill_conditioned(rng, 200, dim, decades), rng.normal(size=200), rng.random(200)
    bandit, arms = ridge(dim), rng.normal(size=(9, dim))
    bandit.update_many(rows, rewards, weights)
    metric = np.eye(dim) + rows.T @ (weights[:, None] * rows)
    assert_allclose(bandit.precision, metric, atol=1e-10 * metric.max())
    assert_allclose(bandit.theta, np.linalg.solve(metric, rows.T @ (weights * rewards)), atol=1e-8)
    variances = np.diag(arms @ np.linalg.solve(metric, arms.T))
    assert_allclose((bandit.scores(arms) - bandit.predict(arms)) ** 2, variances, rtol=1e-7)


@given(seeds, dims, st.floats(0, 4), st.floats(0.001, 0.999))
def test_the_projection_meets_its_kkt_conditions(seed, dim, decades, share):
    """Zero rewards shape H and leave θ = 0. One more row would then take θ to u, outside the ball."""
    rng = np.random.default_rng(seed)
    rows = ill_conditioned(rng, 60, dim, decades)
    metric = np.eye(dim) + rows.T @ rows
    point = np.linalg.solve(metric, rows[-1])
    bound = share * np.linalg.norm(point)
    bandit = ridge(dim, norm_bound=bound)
    bandit.update_many(rows, np.eye(60)[-1])

    theta = bandit.theta
    pull = metric @ (point - theta)
    multiplier = pull @ theta / bound**2
    assert multiplier > 0
    assert np.linalg.norm(theta) == pytest.approx(bound, rel=1e-12)
    scale = np.linalg.norm(metric, 2) * np.linalg.norm(point) + multiplier * bound
    assert np.linalg.norm(pull - multiplier * theta) <= 1e-9 * scale


@given(st.sampled_from(["logistic", "poisson"]), st.floats(-6, 12), st.floats(0, 1), st.floats(0, 9))
def test_the_implicit_step_finds_the_mode(family, decades, reward, count_decades):
    from scipy.optimize import brentq
    from scipy.special import expit

    mean, reward = (expit, reward) if family == "logistic" else (np.exp, reward * 10**count_decades)
    bandit = glb_fast.GLBOMD(1, family, regularization=10**-decades, step_size=1)
    bandit.update([1], reward)
    residual = (
        (lambda z: 1 - reward - expit(-z))
        if family == "logistic" and reward > 0.5
        else lambda z: mean(z) - reward
    )
    mode = brentq(lambda z: z + 10**decades * residual(z), -100, 100, xtol=1e-14)
    assert bandit.theta[0] == pytest.approx(mode, rel=1e-9, abs=1e-12)


def test_nearly_parallel_huge_rows_keep_the_metric_positive():
    bandit = ridge(2, explore="thompson", seed=0)
    bandit.update_many(np.tile([[1e9, 1e9], [1e9, 1e9 + 1]], (500, 1)), np.tile([0, 1], 500))
    # θ₁ + θ₂ is pinned to 0, and θ₂ is then a difference of two means of 500 on a prior of precision 2.
    assert bandit.scores([[1, 0], [0, 1]]) - bandit.predict([[1, 0], [0, 1]]) == pytest.approx(
        252**-0.5, rel=1e-4
    )
    assert bandit.theta == pytest.approx(np.array([-1, 1]) * 250 / 252, rel=1e-4)
    assert {bandit.select([[1, 1], [-1, 1]]) for _ in range(50)} == {1}


def test_a_million_updates_of_one_row_agree_with_a_batch_solve(rng):
    x, rewards, bandit = np.array([0.3, -1.7]), rng.normal(2, 1, 10**6), ridge(2)
    bandit.update_many(np.tile(x, (10**6, 1)), rewards)
    assert_allclose(bandit.theta, x * rewards.sum() / (1 + 10**6 * x @ x), rtol=1e-8)


@pytest.mark.parametrize("options", [{}, {"regularization": 1}])
def test_a_huge_count_lands_near_its_mode(options):
    bandit = glb_fast.GLBOMD(1, "poisson", **options)
    bandit.update([1], 5000)
    assert bandit.theta[0] == pytest.approx(8.52, abs=0.01)


def test_a_loose_poisson_bound_warns():
    with pytest.warns(RuntimeWarning, match="norm_bound is above 15"):
        glb_fast.GLBOMD(1, "poisson", tuning="theorem", norm_bound=16)


@pytest.mark.parametrize("step_size", [None, 1], ids=["conjugate", "implicit"])
def test_saturated_logits_still_rank_and_learn(step_size):
    bandit = glb_fast.GLBOMD(1, regularization=1, radius=0, step_size=step_size)
    bandit.update_many(np.tile([[1], [-1]], (5000, 1)), np.tile([1, 0], 5000))
    theta = bandit.theta[0]
    assert bandit.select(np.array([[40], [45]]) / theta) == 1
    assert bandit.predict(np.array([[800], [-800]]) / theta).tolist() == [1, 0]
    x = 800 / theta
    variance = x**2 / bandit.precision[0, 0]
    bandit.update([x], 0)
    if step_size:
        assert 0 < bandit.theta[0] < theta - 1
    else:  # the Beta at x held 1/variance misses, and now one more
        assert x * bandit.theta[0] == pytest.approx(800 - np.log1p(variance), abs=1e-9)


def test_forgetting_returns_an_unseen_direction_to_the_prior():
    bandit = ridge(2, half_life=np.log(0.5) / np.log(0.99))
    bandit.update_many(np.tile([1, 0], (100_000, 1)), np.ones(100_000))
    assert np.diag(bandit.precision) == pytest.approx([101, 1], rel=0.011)
    assert bandit.precision[1, 1] >= 1 - 1e-12
    bandit.update([0, 1], 1)
    assert bandit.theta == pytest.approx([1, 0.5], abs=0.005)


def test_forgetting_keeps_every_variance_within_the_priors(driver):
    learner = driver.make(4, regularization=1, half_life=10)  # more features than one update can span
    for _ in range(3000):
        driver.update(learner, np.array([1.0, 0, 0, 0]), 1)
    assert np.linalg.eigvalsh(learner.precision).min() == pytest.approx(1.1, abs=0.1 + 1e-9)


def test_forgetting_follows_a_change(rng):
    rows = rng.normal(size=(4000, 3))
    rewards = rows @ [1, 2, 3] * np.repeat([1, -1], 2000)
    bandit = glb_fast.GLBOMD(3, "gaussian", half_life=100)
    bandit.update_many(rows, rewards)
    assert bandit.theta == pytest.approx([-1, -2, -3], abs=1e-3)


def test_raw_columns_need_no_scaling(driver, rng):
    ages = rng.integers(18, 91, 3000)
    rows = np.column_stack([np.ones(3000), ages, rng.uniform(0, 1.5e6, 3000), np.full(3000, 7), ages])
    learner = driver.make(5)
    for turn, x in enumerate(rows):
        shown = np.array(driver.offered(x, turn) if driver is drivers.ASSORTMENT else [x])
        driver.update(learner, x, drivers.draw_outcome(shown[:, :2] @ [-10, 0.2], rng), turn=turn)
    assert np.isfinite(driver.scores(learner, rows[:5])).all()
    # A rival's small numbers can make a constant look like a sentinel, so these go by predictions.
    if driver is drivers.DUELING:
        chances = learner.predict(rows, np.zeros_like(rows))
    elif driver is drivers.ASSORTMENT:
        chances = np.ravel([learner.predict([x]) for x in rows])
    else:
        thetas = learner.theta if driver is drivers.CONTEXTUAL else np.atleast_2d(learner.theta)[:1]
        chances = expit(thetas[:, :5] @ rows.T + thetas[:, 5:].sum(axis=1, keepdims=True))
    # A duel has no level to hold its prior at, so the offset of the ages counts against their slope.
    least = 0.9 if driver is drivers.DUELING else 0.95
    assert np.mean((chances > 0.5) == (ages > 50), axis=-1).min() > least


@given(seeds, st.sampled_from(["logistic", "poisson", "gaussian"]), st.booleans())
def test_wild_magnitudes_leave_a_usable_learner(seed, family, contextual):
    rng = np.random.default_rng(seed)
    bandit = glb_fast.ContextualBandit(3, 2, family) if contextual else glb_fast.GLBOMD(3, family)
    for _ in range(60):
        x = rng.normal(size=3) * 10.0 ** rng.choice([-300, -20, 0, 0, 0, 20, 45], 3)
        reward = rng.integers(2) * (1 if family == "logistic" else 10.0 ** rng.choice([-300, 0, 0, 9, 45]))
        bandit.update(x, *([0] if contextual else []), reward)
    assert np.isfinite(bandit.scores(np.ones(3) if contextual else np.eye(3))).all()
    assert glb_fast.from_bytes(bandit.to_bytes()).rounds == 60
