"""What each tuning promises: indifference to scale, or coverage."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast
from glb_fast.environments import FixedArms, FreshArms, LabelledTable, on_sphere
from glb_fast.reference._ellipsoid import Ellipsoid
from glb_fast.reference._maths import cumulant
from glb_fast.reference._settings import Settings

FAMILIES = ["logistic", "poisson", "gaussian"]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_scale_of_the_features_changes_no_decision(family, rng):
    arms, theta = on_sphere(rng, (30, 5)), on_sphere(rng, 5, 2)
    runs = [
        glb_fast.simulate(
            glb_fast.GLBOMD(5, family, seed=0), FixedArms(arms * scale, theta / scale, family), 1000, 0
        )
        for scale in (1, 100, 0.01)
    ]
    assert_allclose([run.regret for run in runs[1:]], [runs[0].regret] * 2, atol=1e-9)
    assert runs[0].regret[500:].sum() < runs[0].regret[:500].sum() / 2


def test_each_column_may_have_its_own_scale_and_offset(rng):
    features = rng.normal(size=(2000, 4))
    labels = (features @ rng.normal(size=(4, 3))).argmax(axis=1)
    rewards = [
        glb_fast.simulate(
            glb_fast.ContextualBandit(4, 3, seed=0), LabelledTable(columns, labels), 2000
        ).reward
        for columns in (features, features * [1e-3, 1, 1e5, 10] + [0, 1e9, 0, -40])
    ]
    # The first rows are kept blurred, on a grid that an offset shifts. That may tip a close call.
    assert rewards[1].mean() == pytest.approx(rewards[0].mean(), abs=0.01)
    assert rewards[0].mean() > 0.9


def test_the_scale_of_gaussian_rewards_changes_no_decision(rng):
    arms, theta = rng.normal(size=(30, 5)), on_sphere(rng, 5)
    regrets = [
        glb_fast.simulate(
            glb_fast.GLBOMD(5, "gaussian", seed=0),
            FixedArms(arms, theta * scale, "gaussian", noise=scale),
            1000,
            0,
        ).regret
        / scale
        for scale in (1, 1e-2, 1e6)
    ]
    assert_allclose(regrets[1:], [regrets[0]] * 2, atol=1e-9)


@pytest.mark.parametrize(("family", "variance"), [("gaussian", 25), ("poisson", 11)])
def test_intervals_widen_with_the_noise(family, variance, rng):
    rewards = (
        rng.normal(1000, 5, 20_000) if family == "gaussian" else rng.negative_binomial(5, 1 / 11, 20_000)
    )
    bandit = glb_fast.GLBOMD(1, family)
    bandit.update_many(np.ones((20_000, 1)), rewards)
    low, high = bandit.interval([[1]])
    deviation = np.sqrt(variance * (1 if family == "gaussian" else 50) / 20_000)
    assert (high - low)[0] / 2 == pytest.approx(1.96 * deviation, rel=0.05)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_certified_set_keeps_its_pathwise_bound(family, rng):
    """Q(θ*) ≤ |θ*|² − S² + 2(Λ − ln(1/δ)) on every path up to a first miss, where Λ = Σ(ℓ(θ*) − M)."""
    mixture = Ellipsoid(Settings(3, 1, family), np.eye(3))._mixture_loss
    checked = 0
    for _ in range(5):
        theta = on_sphere(rng, 3, 2)
        bandit, evidence = glb_fast.GLBOMD(3, family, tuning="certified", norm_bound=2, seed=0), 0.0
        for _, (offer, respond) in zip(range(200), FreshArms(10, theta, family).play(rng), strict=False):
            x, reward = respond(bandit.select(*offer)).updates[0]
            logit, variance = x @ bandit.theta, x @ np.linalg.solve(bandit.precision, x)
            low, high = np.clip(logit + np.array([-1, 1]) * bandit.radius * np.sqrt(variance), -2, 2)
            evidence += (
                cumulant(family, x @ theta)
                - reward * x @ theta
                - mixture(reward, 1, logit, variance, low, high)
            )
            bandit.update(x, reward)
            excess = (theta - bandit.theta) @ bandit.precision @ (theta - bandit.theta) - bandit.radius**2
            assert excess <= 2 * (evidence - np.log(20)) + 1e-7
            checked += 1
            if excess > 0:
                break
    assert checked > 600


@pytest.mark.parametrize("contextual", [False, True])
def test_an_alarm_warns_once_and_ends_the_guarantee(contextual):
    options = {"family": "gaussian", "tuning": "certified", "norm_bound": 1}
    bandit = glb_fast.ContextualBandit(1, 2, **options) if contextual else glb_fast.GLBOMD(1, **options)
    assert bandit.guaranteed
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(200):
            bandit.update([1], *([0] if contextual else []), 10)
    assert [str(warning.message)[:6] for warning in caught] == ["alarm:"]
    assert bandit.alarms > 1
    assert not bandit.guaranteed
    assert not glb_fast.from_bytes(bandit.to_bytes()).guaranteed


@pytest.mark.parametrize(
    ("tuning", "options", "length", "weight", "guaranteed"),
    [
        ("theorem", {}, 1, 1, True),
        ("theorem", {"regularization": 1e4, "confidence_scale": 2, "epsilon": 0.1}, 1, 0.5, True),
        ("theorem", {}, 1.01, 1, False),
        ("theorem", {}, 1, 2, False),
        ("theorem", {"regularization": 2}, 1, 1, False),
        ("theorem", {"step_size": 1}, 1, 1, False),
        ("certified", {"regularization": 0.1}, 5, 1, True),
        ("certified", {"dispersion": 0.5}, 1, 1, False),
        ("certified", {"radius": 1}, 1, 1, False),
        ("certified", {"confidence_scale": 0.9}, 1, 1, False),
        ("certified", {"half_life": 100}, 1, 1, False),
        ("practical", {}, 1, 1, False),
    ],
)
def test_guaranteed_is_true_only_under_the_proof(tuning, options, length, weight, guaranteed):
    bandit = glb_fast.GLBOMD(2, tuning=tuning, norm_bound=2, **options)
    bandit.update([0, length], 1, weight)
    assert bandit.guaranteed is guaranteed


def test_a_few_kinds_of_context_do_not_lock_on_to_a_wrong_arm():
    """Such contexts explore little by themselves. The best policy earns 0.70, and any other 0.63 at most."""
    means, contexts = np.array([[0.7, 0.3, 0.2], [0.2, 0.6, 0.4], [0.3, 0.2, 0.8]]), np.eye(3)
    for seed in range(30):
        rng, bandit, total = np.random.default_rng(seed), glb_fast.ContextualBandit(3, 3, seed=seed), 0
        for kind, luck in zip(rng.integers(3, size=2000), rng.random(2000), strict=True):
            arm = bandit.select(contexts[kind])
            bandit.update(contexts[kind], arm, luck < means[kind, arm])
            total += means[kind, arm]
        assert total / 2000 > 0.66


@pytest.mark.parametrize("contextual", [False, True])
def test_one_wild_value_does_not_disable_its_feature(contextual, rng):
    rows = rng.normal(size=(20_000, 2))
    rows[100, 0] = 999_999
    clicks = rows @ [2, -1] > rng.logistic(size=20_000)
    bandit = glb_fast.ContextualBandit(2, 1) if contextual else glb_fast.GLBOMD(2)
    bandit.update_many(rows, *([[0] * 20_000] if contextual else []), clicks)
    assert bandit.theta.ravel()[:2] == pytest.approx([2, -1], abs=0.1)


def test_a_norm_bound_is_about_the_raw_coefficients(rng):
    contexts, bandit = (
        rng.normal(10, 1, (3000, 1)),
        glb_fast.ContextualBandit(1, 1, "gaussian", norm_bound=2.5),
    )
    bandit.update_many(contexts, [0] * 3000, 2 * contexts[:, 0] + rng.normal(size=3000))
    assert np.linalg.norm(bandit.theta) <= 2.5 + 1e-12
    assert bandit.predict([10])[0] == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("offset", [0, 1000, -1e5])
def test_an_offset_in_gaussian_rewards_costs_little(offset):
    game = FixedArms(np.eye(5), offset + np.arange(5.0), "gaussian")
    regrets = [
        glb_fast.simulate(glb_fast.GLBOMD(5, "gaussian", seed=s), game, 1000, s).regret.sum()
        for s in range(5)
    ]
    assert np.mean(regrets) < 150  # random play loses 2,000


def test_a_new_arm_is_tried_however_large_the_counts(rng):
    bandit = glb_fast.GLBOMD(3, "poisson")
    bandit.update_many(np.tile(np.eye(3)[:2], (1000, 1)), rng.poisson(5000, 2000))
    assert bandit.select(np.eye(3)) == 2
