"""The default tuning on raw traffic: the small variants of bench/learning/traffic.py."""

from functools import reduce

import numpy as np
import pytest

import glb_fast
from bench.learning.traffic import QUICK


@pytest.mark.parametrize("variant", QUICK, ids=str)
def test_the_figures_are_within_bounds(variant):
    figures = variant.play(seed=0)
    assert figures
    assert not [str(figure) for figure in figures if not figure.holds]


def test_a_sentinel_may_be_a_flags_first_value(rng):
    flags = 1.0 * (rng.random(20_000) < 0.2)
    clicks = rng.random(20_000) < 0.1 + 0.4 * flags
    flags[:10] = 0
    flags[10] = 999_999_999
    bandit = glb_fast.ContextualBandit(1, 1)
    bandit.update_many(flags[:, None], [0] * 20_000, clicks)
    assert bandit.predict_many([[0], [1]])[:, 0] == pytest.approx([0.1, 0.5], abs=0.03)


@pytest.mark.parametrize("family", ["logistic", "gaussian"])
@pytest.mark.parametrize("sentinel", [999_999_999, -9999])
@pytest.mark.parametrize("outage", [12, 20, 200])
@pytest.mark.parametrize("level", [0, 45])
def test_a_run_of_sentinels_leaves_its_feature_alive(family, sentinel, outage, level, rng):
    x = rng.normal(size=20_000)
    rewards = x > rng.logistic(size=20_000) if family == "logistic" else rng.normal(x)
    x += level
    x[1000 : 1000 + outage] = sentinel
    bandit = glb_fast.GLBOMD(2, family)
    bandit.update_many(np.c_[np.ones(20_000), x], rewards)
    assert bandit.theta[1] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("family", ["logistic", "poisson"])
@pytest.mark.parametrize("first_year", [0, 2020])
def test_shards_of_different_years_merge_to_the_right_rates(family, first_year, rng):
    years = np.repeat(np.arange(4), 10_000)
    z = rng.normal(size=40_000)
    rows = np.c_[np.ones(40_000), first_year + years, z]
    odds = np.exp(0.4 * years + 0.3 * z - 3.6)
    means = odds / (1 + odds) if family == "logistic" else odds
    rewards = rng.random(40_000) < means if family == "logistic" else rng.poisson(means)
    shards = [glb_fast.GLBOMD(3, family) for _ in range(4)]
    for year, shard in enumerate(shards):
        shard.update_many(rows[years == year], rewards[years == year])
    assert glb_fast.merge(shards).predict(rows).mean() == pytest.approx(rewards.mean(), rel=0.025)


def test_the_noise_is_found_under_a_huge_offset(rng):
    bandit = glb_fast.GLBOMD(1, "gaussian")
    bandit.update_many(np.ones((400, 1)), rng.normal(1e9, 1, 400))
    assert np.ptp(bandit.interval([[1]])) == pytest.approx(2 * 1.96 / 20, rel=0.2)


def test_a_rare_segment_is_no_sentinel(rng):
    big = rng.random(20_000) < 0.01
    spend = np.where(big, rng.normal(5000, 500, 20_000), rng.normal(50, 10, 20_000))
    bandit = glb_fast.ContextualBandit(1, 2)
    bandit.update_many(spend[:, None], [0] * 20_000, rng.random(20_000) < np.where(big, 0.1, 0.8))
    assert [bandit.predict([x])[0] for x in (50, 5000)] == pytest.approx([0.8, 0.1], abs=0.06)


@pytest.mark.parametrize("weight", [1, 1000])
@pytest.mark.parametrize(
    ("family", "means"), [("gaussian", [10, 10.1, 9.9, 10, 13]), ("poisson", [2, 3, 2, 3, 40])]
)
def test_a_better_new_arm_is_believed_at_once(family, means, weight):
    bandit = glb_fast.ContextualBandit(1, 5, family)
    for arm, mean in enumerate(means):
        bandit.update([0], arm, mean, weight)
    assert bandit.predict([0])[-1] == pytest.approx(means[-1], rel=0.2)


@pytest.mark.parametrize("outcomes", [2, 3])
@pytest.mark.parametrize("weight", [100, 1e5])
def test_heavy_weights_on_single_trials_fit_as_light_ones_do(outcomes, weight, rng):
    theta = np.array([[1, -2, 0.5], [0, 1, 1]])[: outcomes - 1]
    rows = rng.normal(size=(3000, 3))
    seen = (np.c_[np.zeros(3000), rows @ theta.T] + rng.gumbel(size=(3000, outcomes))).argmax(axis=1)
    bandit = glb_fast.MultinomialBandit(3, range(outcomes))
    bandit.update_many(rows, seen, np.full(3000, weight))
    assert bandit.theta == pytest.approx(theta, abs=0.3)


@pytest.mark.parametrize("form", ["rate", "clicks first", "misses first"])
@pytest.mark.parametrize("row", range(3))
def test_totals_give_their_rates_in_any_form(form, row):
    """A batch fit would give each of the three rates exactly. The prior is worth a few clicks."""
    bandit = glb_fast.GLBOMD(3)
    rows = np.array([[1, 0.5, 2], [1, 1.5, -1], [1, -1, 1]])
    clicks = [20, 500, 3000]
    for x, count in zip(rows, clicks, strict=True):
        updates = {
            "rate": [(count / 10_000, 10_000)],
            "clicks first": [(1, count), (0, 10_000 - count)],
            "misses first": [(0, 10_000 - count), (1, count)],
        }
        for reward, weight in updates[form]:
            bandit.update(x, reward, weight)
    assert bandit.predict(rows)[row] == pytest.approx(clicks[row] / 10_000, rel=0.1, abs=8 / 10_000)


def test_a_feature_may_sleep_for_many_half_lives(rng):
    rows = np.c_[np.ones(35_000), rng.normal(size=(35_000, 2))]
    rows[200:30_000, 1] = 0
    bandit = glb_fast.GLBOMD(3, half_life=200)
    bandit.update_many(rows, rows @ [-1, 1, 0] > rng.logistic(size=35_000))
    assert bandit.theta == pytest.approx([-1, 1, 0], abs=0.4)


def rare_shard(rng, rows):
    bandit = glb_fast.GLBOMD(3)
    features = np.c_[np.ones(rows), rng.normal(size=(rows, 2))]
    bandit.update_many(features, features @ [-4, 0.5, 0] > rng.logistic(size=rows))
    return bandit


def test_shards_merge_one_at_a_time_as_they_do_at_once(rng):
    shards = [rare_shard(rng, 1000) for _ in range(40)]
    folded = reduce(lambda a, b: glb_fast.merge([a, b]), shards)
    at_once = glb_fast.merge(shards)
    assert folded.theta == pytest.approx(at_once.theta, abs=0.1)
    assert np.diag(folded.precision) == pytest.approx(np.diag(at_once.precision), rel=0.2)


def test_merging_untouched_copies_with_their_base_changes_nothing(rng):
    base = merged = rare_shard(rng, 5000)
    for _ in range(20):
        merged = glb_fast.merge([merged] * 4, base=merged)
    assert merged.theta == pytest.approx(base.theta, abs=0.02)
