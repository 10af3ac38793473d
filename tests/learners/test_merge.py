import copy
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import glb_fast

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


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
    deviations = np.sqrt(np.linalg.inv(whole.precision).diagonal(0, -2, -1)).reshape(whole.theta.shape)
    assert_allclose((merged.theta - whole.theta) / deviations, 0, atol=1)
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


def test_merging_keeps_the_digits_of_ill_conditioned_shards():
    rows = np.tile([[1e9, 1e9], [1e9, 1e9 + 1]], (500, 1))
    shard = glb_fast.GLBOMD(2, "gaussian", regularization=1, dispersion=1)
    shard.update_many(rows, np.tile([0, 1], 500))
    with pytest.warns(UserWarning, match="same observations"):
        merged = glb_fast.merge([shard, shard])
    assert merged.predict(rows[:2]) == pytest.approx([1 / 502, 501 / 502], abs=1e-4)
    assert np.linalg.norm(shard.maximize(glb_fast.Ball(1))) == pytest.approx(1)


def ridge_of(labels):
    return glb_fast.ContextualBandit(2, labels, "gaussian", intercept=False, regularization=2, dispersion=1)


def teach(learner, log, rng):
    """Each arm in turn, and the log keeps its rows of features and reward."""
    for arm in learner.arms:
        rows = rng.normal(size=(20, 3))
        learner.update_many(rows[:, :2], [arm] * 20, rows[:, 2])
        log[arm].extend(rows)


def assert_is_ridge_regression(learner, log):
    for arm, theta, precision in zip(learner.arms, learner.theta, learner.precision, strict=True):
        x, rewards = np.array(log[arm])[:, :2], np.array(log[arm])[:, 2]
        assert_allclose(precision, 2 * np.eye(2) + x.T @ x, atol=1e-9, err_msg=arm)
        assert_allclose(theta, np.linalg.solve(precision, x.T @ rewards), atol=1e-9, err_msg=arm)


def test_arms_are_matched_by_label(rng):
    shards, log = [ridge_of(["a", 1]), ridge_of([1, "1", "a"]), ridge_of([0])], defaultdict(list)
    for shard in shards:
        teach(shard, log, rng)
    merged = glb_fast.merge(shards)
    assert merged.arms == ["a", 1, "1", 0]
    assert_is_ridge_regression(merged, log)


def test_what_the_base_knew_of_an_arm_counts_once_whoever_kept_it(rng):
    base, log = ridge_of(["all", "two", "one", "none"]), defaultdict(list)
    teach(base, log, rng)
    changes = [(["none", "one", "two"], ["x", "y"]), (["none", "one"], ["y", "x"]), (["none"], ["z"])]
    shards = [copy.copy(base) for _ in changes]
    for shard, (removed, added) in zip(shards, changes, strict=True):
        for arm in removed:
            shard.remove_arm(arm)
        for arm in added:
            shard.add_arm(arm)
        teach(shard, log, rng)
    merged = glb_fast.merge(shards, base)
    assert merged.arms == ["all", "x", "y", "two", "one", "z"]
    assert_is_ridge_regression(merged, log)


@pytest.mark.parametrize("lessons", [1, 3])
def test_an_arm_that_was_removed_and_added_again_owes_the_base_nothing(lessons, rng):
    base, log = ridge_of(["a", "b"]), defaultdict(list)
    teach(base, log, rng)
    teach(base, log, rng)
    kept, renewed = copy.copy(base), copy.copy(base)
    renewed.remove_arm("a")
    renewed.add_arm("a")
    for _ in range(lessons):  # fewer updates than the base had, and more
        teach(renewed, log, rng)
    assert_is_ridge_regression(glb_fast.merge([kept, renewed], base), log)


def test_a_shared_history_is_warned_of_at_the_first_merge(driver):
    base, stranger = driver.make(), driver.make()
    driver.play(base, 100, seed=8)
    driver.play(stranger, 100, seed=9)
    shards = [glb_fast.from_bytes(base.to_bytes()) for _ in range(2)]
    for seed, shard in enumerate(shards, 1):
        driver.play(shard, 50, seed)
    merged = glb_fast.merge(shards, base)
    glb_fast.merge([merged, stranger])
    for learners, given in (shards, None), (shards, driver.make()), ([merged, stranger, merged], None):
        with pytest.warns(UserWarning, match="same observations.*`base`") as caught:
            glb_fast.merge(learners, given)
        assert [warning.filename for warning in caught] == [__file__]


def test_copies_of_a_format_1_snapshot_share_a_history(driver):
    path = Path(__file__).parents[1] / "snapshots" / "v1" / f"{driver.name}-practical.glb"
    with pytest.warns(UserWarning, match="same observations"):
        glb_fast.merge([glb_fast.load(path), glb_fast.load(path)])


@pytest.mark.parametrize("rate", [0, 0.002, 0.02])
@pytest.mark.parametrize("kinds", [1, 3])
def test_shards_of_rare_clicks_on_the_same_few_rows_raise_no_false_alarm(driver, rate, kinds, rng):
    """All have one seed and the same rows in the same order. Only their clicks differ."""
    shards = [driver.make() for _ in range(8)]
    for shard in shards:
        for n, click in enumerate(rng.random(2000) < rate):
            driver.update(shard, np.eye(3)[n % kinds], int(click), turn=n % kinds)
    assert glb_fast.merge(shards).rounds == 16_000


def test_workers_of_one_seed_on_one_catalogue_raise_no_false_alarm(rng):
    """They make the same choices until one of them gets a click."""
    catalogue, shards = (
        rng.normal(size=(100, 20)),
        [glb_fast.GLBOMD(20, epsilon=0.5, seed=0) for _ in range(8)],
    )
    for shard in shards:
        for click in rng.random(3000) < 0.005:
            shard.update(catalogue[shard.select(catalogue)], click)
    assert glb_fast.merge(shards).rounds == 24_000
