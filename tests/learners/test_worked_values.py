"""Values worked out independently of both implementations, which each must reproduce."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast
from glb_fast import reference

ARMS = np.array([[1, 0], [0.6, 0.8], [0, 1]])
REWARDS = {"logistic": [1, 1, 0], "poisson": [2, 0, 5], "gaussian": [0.5, 2, -1]}

pytestmark = pytest.mark.parametrize("module", [glb_fast, reference], ids=["native", "reference"])


def close(actual, expected):
    assert_allclose(np.ravel(actual), np.ravel(expected), rtol=1e-6, atol=1e-6)


def dispersion(family):
    return 0.25 if family == "gaussian" else 1


@pytest.mark.parametrize(
    ("family", "tuning", "thetas", "metric"),
    [
        (
            "logistic",
            "theorem",
            [0.6666667, 0, 0.9026959, 0.4302791, 0.9468769, -0.3215963],
            [1.2985777, 0.0992271, 1.3759486],
        ),
        (
            "logistic",
            "practical",
            [0.6748316, 0, 0.9018376, 0.4320751, 0.9493863, -0.3141109],
            [1.2979581, 0.0991890, 1.3761854],
        ),
        (
            "poisson",
            "theorem",
            [0.6666667, 0, 0.4811673, -0.7290704, 0.1134678, 0.9935417],
            [3.2158845, 0.3575339, 4.1774947],
        ),
        (
            "poisson",
            "practical",
            [0.5462992, 0, 0.2941517, -0.9167580, 0.0648022, 0.9978981],
            [2.9331210, 0.2750274, 4.0792775],
        ),
        ("gaussian", "theorem", [0.4, 0, 0.5597223, 0.8286802, 0.8718171, -0.2181376], [6.44, 1.92, 7.56]),
    ],
)
def test_three_projected_steps(module, family, tuning, thetas, metric):
    options = {"step_size": 1 if family == "gaussian" else 2, "dispersion": dispersion(family)}
    bandit = module.GLBOMD(2, family, tuning=tuning, norm_bound=1, regularization=1, **options)
    for x, reward, theta in zip(ARMS, REWARDS[family], np.reshape(thetas, (3, 2)), strict=True):
        bandit.update(x, reward)
        close(bandit.theta, theta)
    close(bandit.precision[np.triu_indices(2)], metric)


def mode_and_variance(bandit):
    return [bandit.theta[0], 1 / bandit.precision[0, 0]]


def test_one_click_makes_a_beta_of_2_and_1(module):
    """A Beta(α, β) has a logit of mode ln(α/β) and variance 1/α + 1/β, so this prior is Beta(1, 1)."""
    bandit = module.GLBOMD(1, regularization=1 / 2)
    bandit.update([1], 1)
    close(mode_and_variance(bandit), [np.log(2), 1.5])


@pytest.mark.parametrize("clicks", [[0, 1, 2], [10, 50, 51], [97, 98, 99], "as a total"], ids=str)
def test_rare_clicks_give_the_beta_posterior_in_any_order(module, clicks):
    bandit = module.GLBOMD(1, regularization=1 / 2)
    if clicks == "as a total":
        bandit.update([1], 0.03, 100)
    else:
        bandit.update_many(np.ones((100, 1)), np.isin(range(100), clicks))
    close(mode_and_variance(bandit), [np.log(4 / 98), 1 / 4 + 1 / 98])


@pytest.mark.parametrize("counts", [[0, 7, 2], [7, 2, 0]], ids=str)
def test_counts_give_the_gamma_posterior(module, counts):
    bandit = module.GLBOMD(1, "poisson", regularization=1)
    bandit.update_many(np.ones((3, 1)), counts)
    close(mode_and_variance(bandit), [np.log(10 / 4), 1 / 10])


@pytest.mark.parametrize("counts", [[97, 3, 0], [0, 1, 0], [5, 0, 40, 2]], ids=str)
def test_outcomes_give_the_dirichlet_posterior(module, counts, rng):
    """Under Dirichlet(α), the logits against outcome 0 have modes ln(αₖ/α₀) and covariance diag(1/αₖ) + 1/α₀.

    A constant column's prior has precision 1/4 from the anchor and 1/4000 of its own, which is α/2.
    """
    bandit = module.MultinomialBandit(1, np.arange(len(counts)))
    for outcome in rng.permutation(np.repeat(range(len(counts)), counts)):
        bandit.update([1], outcome)
    alphas = 2 * (1 / 4 + 1 / 4000) + np.array(counts)
    close(bandit.predict([[1]]), alphas / alphas.sum())
    close(np.linalg.inv(bandit.precision), np.diag(1 / alphas[1:]) + 1 / alphas[0])


def test_the_projection_is_in_the_metric_and_no_rescaling(module):
    """Three rows make H = [[2, 1], [1, 3]]; only the last has a reward, which would take θ to (2, 1)."""
    bandit = module.GLBOMD(2, "gaussian", norm_bound=1, regularization=1, dispersion=1)
    bandit.update_many([[0, 0], [0, 1], [1, 1]], [0, 0, 5])
    close(bandit.precision, [2, 1, 1, 3])
    close(bandit.theta, [0.7720943, 0.6355080])


@pytest.mark.parametrize(
    ("family", "bound", "prior", "radius"),
    [("logistic", 4, 140, 96.475664), ("poisson", 3, 1446.158658, 229.403140), ("gaussian", 1, 1, 11.229945)],
)
def test_the_theorems_constants(module, family, bound, prior, radius):
    bandit = module.GLBOMD(2, family, tuning="theorem", norm_bound=bound, dispersion=dispersion(family))
    close(bandit.precision, prior * np.eye(2))
    bandit.update_many(np.tile(ARMS[0], (1000, 1)), np.ones(1000))
    close(bandit.radius, radius)


@pytest.mark.parametrize(
    ("tuning", "theta", "metric"), [("theorem", 10, 22028.47), ("practical", 2.9683762, 21.460295)]
)
def test_only_the_explicit_step_overshoots_a_large_count(module, tuning, theta, metric):
    bandit = module.GLBOMD(2, "poisson", tuning=tuning, norm_bound=10, step_size=11, regularization=2)
    bandit.update(ARMS[0], 20)
    close([bandit.theta[0], bandit.precision[0, 0]], [theta, metric])


@pytest.mark.parametrize(
    ("family", "curvatures", "radii2", "centre"),
    [
        (
            "logistic",
            [0.1712409, 0.1613590, 0.1842643],
            [15.1917298, 15.3768350, 15.5665672],
            [0.6115838, -0.1370281],
        ),
        (
            "poisson",
            [0.6502298, 0.3471842, 1.1103899],
            [15.9247528, 16.4151648, 17.6474629],
            [0.0286974, 1.0961388],
        ),
        ("gaussian", [4, 4, 4], [16.6009025, 17.9484560, 18.7981270], [1.04, 0.0533333]),
    ],
)
def test_three_certified_steps(module, family, curvatures, radii2, centre):
    bandit = module.GLBOMD(2, family, tuning="certified", norm_bound=3, dispersion=dispersion(family))
    close(bandit.radius**2, 14.9914645)
    for x, reward, curvature, radius2 in zip(ARMS, REWARDS[family], curvatures, radii2, strict=True):
        before = bandit.precision
        bandit.update(x, reward)
        close(bandit.precision - before, curvature * np.outer(x, x))
        close(bandit.radius**2, radius2)
    close(bandit.theta, centre)


def test_a_clipped_certified_step(module):
    bandit = module.GLBOMD(2, "poisson", tuning="certified", norm_bound=1)
    bandit.update(ARMS[0], 9)
    close([bandit.precision[0, 0] - 1, bandit.theta[0], bandit.radius**2], [1.5430806, 3.0768976, 22.6880793])


@pytest.mark.parametrize(
    ("family", "bound", "noise", "reward", "growth"),
    [("poisson", 7, 1, 400, 5.98), ("gaussian", 3, 1e-4, 0.5, 9.21)],
)
def test_a_sharp_likelihood_costs_little_radius(module, family, bound, noise, reward, growth):
    bandit = module.GLBOMD(2, family, tuning="certified", norm_bound=bound, dispersion=noise)
    before = bandit.radius**2
    bandit.update(ARMS[0], reward)
    assert bandit.radius**2 - before == pytest.approx(growth, abs=0.005)


def test_a_softmax_step_and_its_optimistic_payoff(module):
    bandit = module.AssortmentBandit(
        2, 2, tuning="theorem", norm_bound=1, regularization=1, step_size=1, radius=0.5
    )
    bandit.update(ARMS[:2], 0)
    close(bandit.theta, [0.4028857, -0.2397336])
    close(bandit.precision[np.triu_indices(2)], [1.1689659, 0.0001033, 1.1334538])
    close(bandit.optimistic_revenue(ARMS[:2], [1, 0.5]), 0.6930863)


def test_a_deviation_is_not_a_variance(module):
    """Three unit observations on a unit prior: precision 4, so the mean's deviation is 0.5."""
    bandit = module.GLBOMD(1, "gaussian", regularization=1, dispersion=1, radius=1)
    bandit.update_many(np.ones((3, 1)), [2, 2, 2])
    close([bandit.predict([[1]]), bandit.scores([[1]])], [1.5, 2])
    close(bandit.interval([[1]]), [1.5 - 1.959964 * 0.5, 1.5 + 1.959964 * 0.5])
