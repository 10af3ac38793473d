"""Learners follow a change by themselves, and leave alone what has not changed."""

import copy

import numpy as np
import pytest
from scipy.special import expit

import glb_fast

NAMES = ["a", "b", "c"]


class Three:
    """Three actions and no context, behind one interface."""

    def __init__(self, kind, family="logistic", **options):
        self.kind = kind
        if kind == "rows":
            self.bandit = glb_fast.GLBOMD(3, family, **options)
        elif kind == "contextual":
            self.bandit = glb_fast.ContextualBandit(0, NAMES, family, **options)
        else:
            self.bandit = glb_fast.RecordBandit(family, **options)
        self.request = {"rows": (np.eye(3),), "contextual": (None,), "records": (None, NAMES)}[kind]

    def learn(self, played, rewards):
        if self.kind == "rows":
            self.bandit.update_many(np.eye(3)[played], rewards)
        else:
            self.bandit.update_many(None, [NAMES[n] for n in played], rewards)

    def play(self, draw, rounds, rng):
        for _ in range(rounds // 100):
            played = rng.choice(3, 100, p=self.bandit.probabilities(*self.request))
            self.learn(played, draw(played))
        return self.bandit.probabilities(*self.request)


every_kind = pytest.mark.parametrize("kind", ["rows", "contextual", "records"])


def drawing(family, means, rng):
    means = np.array(means)
    if family == "logistic":
        return lambda played: rng.random(len(played)) < means[played]
    if family == "poisson":
        return lambda played: rng.poisson(20 * means[played])
    return lambda played: rng.normal(500 + 1000 * means[played], 100)


@every_kind
@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
@pytest.mark.parametrize(("after", "best"), [((0.02, 0.14, 0.1), 1), ((0.2, 0.14, 0.45), 2)])
def test_a_change_is_followed_and_counted(kind, family, after, best, rng):
    three = Three(kind, family, epsilon=0.05)
    assert three.play(drawing(family, (0.2, 0.14, 0.1), rng), 40_000, rng)[0] > 0.5
    false_alarms = three.bandit.changes
    assert false_alarms <= 1
    assert three.play(drawing(family, after, rng), 8000, rng)[best] > 0.5
    assert false_alarms < three.bandit.changes < 10


def test_every_dense_learner_follows_a_slope_that_turns(driver, rng):
    learner = driver.make(2)
    for slope, rounds in (2, 8000), (-2, 2000):
        for turn, x in enumerate(rng.normal(size=(rounds, 2))):
            driver.update(learner, x, int(slope * x[0] > rng.logistic()), turn=turn)
    assert learner.changes > 0
    assert np.atleast_2d(learner.theta)[0, 0] < -1


@pytest.mark.parametrize("options", [{"regularization": 1}, {"half_life": 1e12}, {"norm_bound": 9}], ids=str)
def test_a_fixed_prior_bound_or_half_life_follows_nothing(options, rng):
    bandit = glb_fast.GLBOMD(1, **options)
    bandit.update_many(np.ones((6000, 1)), rng.random(6000) < np.repeat([0.6, 0.2], 3000))
    assert bandit.predict([[1]])[0] == pytest.approx(0.4, abs=0.02)
    assert bandit.changes == 0


def test_a_season_leaves_what_tells_the_arms_apart(rng):
    slopes = rng.normal(0, 0.3, (4, 3))
    bandit = glb_fast.ContextualBandit(4, 3)
    for level, rows in (-2, 60_000), (-1.3, 10_000):
        contexts = rng.normal(size=(rows, 4))
        arms = rng.integers(3, size=rows)
        rates = expit(level + contexts @ slopes)[np.arange(rows), arms]
        before = np.diagonal(bandit.precision, 0, 1, 2)
        bandit.update_many(contexts, arms, rng.random(rows) < rates)
    assert bandit.theta[:, -1] == pytest.approx([-1.3] * 3, abs=0.3)
    assert (np.diagonal(bandit.precision, 0, 1, 2) > before).all()


@every_kind
@pytest.mark.parametrize("family", ["logistic", "poisson", "gaussian"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_batch_that_is_sorted_by_reward_is_no_change(kind, family, order, rng):
    played = rng.integers(3, size=20_000)
    rewards = drawing(family, (0.2, 0.14, 0.1), rng)(played)
    rows = np.argsort(rewards, kind="stable")[::order]
    three = Three(kind, family)
    three.learn(played[rows], rewards[rows])
    counted = [rewards[played == action].mean() for action in range(3)]
    assert three.bandit.predict(*three.request) == pytest.approx(counted, rel=0.15)


@every_kind
def test_shards_that_all_followed_a_change_merge_with_their_base(kind, rng):
    base = Three(kind)
    played = rng.integers(3, size=60_000)
    base.learn(played, drawing("logistic", (0.3, 0.2, 0.1), rng)(played))
    shards = [copy.deepcopy(base) for _ in range(4)]
    for shard in shards:
        shard.learn(played[:6000], drawing("logistic", (0.05, 0.2, 0.4), rng)(played[:6000]))
    merged = glb_fast.merge([shard.bandit for shard in shards], base.bandit)
    assert merged.predict(*base.request) == pytest.approx([0.05, 0.2, 0.4], abs=0.04)


@every_kind
def test_no_action_is_given_up_for_good(kind, rng):
    """The best one has had two misses, and nothing else."""
    three = Three(kind)
    three.learn(np.array([2, 2]), [0, 0])
    assert three.play(drawing("logistic", (0.7, 0.8, 0.9), rng), 50_000, rng)[2] > 0.5


@every_kind
def test_an_offer_that_sells_seldom_and_dear_is_found(kind, rng):
    def revenue(played):
        return (rng.random(len(played)) < np.take([0.04, 0.008, 0.02], played)) * np.take([5, 60, 5], played)

    assert sum(Three(kind, "gaussian").play(revenue, 30_000, rng)[1] > 0.5 for _ in range(10)) >= 9


@every_kind
def test_each_offer_has_its_own_noise(kind, rng):
    played = rng.choice(3, 40_000, p=[0.8, 0.1, 0.1])
    rewards = (rng.random(40_000) < np.take([0.1, 0.02, 0.1], played)) * np.take([10, 100, 10], played)
    three = Three(kind, "gaussian")
    three.learn(played, rewards)
    low, high = three.bandit.interval(*three.request)
    error = rewards[played == 1].std() / np.sqrt(np.sum(played == 1))
    assert (high - low)[1] == pytest.approx(2 * 1.96 * error, rel=0.2)


@pytest.mark.parametrize("ids", [str, int])
def test_a_new_hit_takes_off(ids, rng):
    rates = expit(np.append(rng.normal(-3.5, 0.5, 110), 0))
    items = [{"id": ids(5000 + 7 * n)} for n in rng.permutation(111)]
    bandit = glb_fast.RecordBandit(epsilon=0.05, seed=0)
    for offered, rounds in (100, 15_000), (111, 4000):
        catalogue = bandit.prepare(items[:offered])
        for luck in rng.random(rounds):
            row = bandit.select(None, catalogue)
            bandit.update(None, items[row], luck < rates[row])
    assert bandit.probabilities(None, catalogue)[110] > 0.5
