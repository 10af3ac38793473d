import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast


@pytest.mark.parametrize("with_base", [False, True])
@pytest.mark.parametrize("options", [{"regularization": 2}, {"tuning": "certified", "norm_bound": 9}])
def test_gaussian_shards_add_up_to_sequential_training(options, with_base, rng):
    rows = rng.normal(size=(5, 200, 6))
    rewards = rows @ np.ones(6) + rng.normal(size=(5, 200))
    base = glb_fast.GLBOMD(6, "gaussian", **options)
    if with_base:
        base.update_many(rows[4], rewards[4])
    whole, *shards = (copy.copy(base) for _ in range(5))
    for shard, *batch in zip(shards, rows, rewards, strict=False):
        shard.update_many(*batch)
        whole.update_many(*batch)
    merged = glb_fast.merge(shards, base if with_base else None)
    assert_allclose(merged.theta, whole.theta, atol=1e-10)
    assert_allclose(merged.precision, whole.precision, atol=1e-8)
    assert merged.rounds == whole.rounds
    assert not merged.guaranteed
    if "tuning" in options:  # the merged set is Σ Qᵢ(θ) − 3Q₀(θ) ≤ 0

        def excess(learner):
            return (1 - learner.theta) @ learner.precision @ (1 - learner.theta) - learner.radius**2

        assert excess(merged) == pytest.approx(sum(map(excess, shards)) - 3 * excess(base))


def test_default_shards_come_close_to_sequential_training(driver):
    # Four models need four times the rounds, and each must see contexts beyond those where it is the best.
    rounds, options = (2800, {"epsilon": 0.5}) if driver.name == "ContextualBandit" else (700, {})
    whole, *shards = (driver.make(**options) for _ in range(4))
    for seed, shard in enumerate(shards):
        driver.play(shard, rounds, seed, onlooker=whole)
    merged = glb_fast.merge(shards)
    assert type(merged) is type(whole)
    assert merged.rounds == 3 * rounds
    assert_allclose(merged.theta, whole.theta, atol=0.05)
    assert_allclose(
        driver.scores(glb_fast.merge([merged]), np.eye(3)), driver.scores(merged, np.eye(3)), rtol=1e-8
    )


def test_contextual_shards_with_different_origins_merge(rng):
    contexts = rng.normal(size=(3, 2000, 2)) * [1, 100] + [1e6, 0]
    shards = [glb_fast.ContextualBandit(2, 1, "gaussian") for _ in contexts]
    for shard, rows in zip(shards, contexts, strict=True):
        shard.update_many(rows, [0] * 2000, (rows - [1e6, 0]) @ [2, 0.01] + 3 + rng.normal(size=2000))
    assert glb_fast.merge(shards).predict([1e6 + 1, 100])[0] == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize(
    ("learners", "message"),
    [
        ([], "at least one"),
        ([glb_fast.GLBOMD(2), glb_fast.GLBOMD(3)], "same dim"),
        ([glb_fast.GLBOMD(2), glb_fast.DuelingBandit(2)], "one class"),
        ([glb_fast.MultinomialBandit(2, [0, 1]), glb_fast.MultinomialBandit(2, [1, 0])], "outcomes"),
        ([glb_fast.GLBOMD(2), glb_fast.GLBOMD(2, "poisson")], "same family"),
        ([glb_fast.GLBOMD(2, half_life=9)] * 2, "half_life"),
        (["model.glb"], "must be glb_fast learners"),
    ],
)
def test_unlike_learners_are_refused(learners, message):
    with pytest.raises((ValueError, TypeError), match=message):
        glb_fast.merge(learners)


def test_a_base_that_is_no_ancestor_is_refused(driver):
    with pytest.raises(ValueError, match="ancestor"):
        glb_fast.merge([driver.make(), driver.make()], driver.trained())


@pytest.mark.filterwarnings("ignore:some of these learners")
def test_merging_keeps_the_digits_of_ill_conditioned_shards():
    rows = np.tile([[1e9, 1e9], [1e9, 1e9 + 1]], (500, 1))
    shard = glb_fast.GLBOMD(2, "gaussian", regularization=1, dispersion=1)
    shard.update_many(rows, np.tile([0, 1], 500))
    assert glb_fast.merge([shard, shard]).predict(rows[:2]) == pytest.approx([1 / 502, 501 / 502], abs=1e-4)
    assert np.linalg.norm(shard.maximize(glb_fast.Ball(1))) == pytest.approx(1)
