import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from river import bandit, metrics, stats

import glb_fast
from glb_fast.adapters.river import GLBPolicy

ARMS = ["sun hat", "umbrella", "scarf"]
NEEDED = {"sunny": "sun hat", "rainy": "umbrella", "cold": "scarf"}


def history(rounds):
    rng = np.random.default_rng(0)
    for weather, arm in zip(rng.choice(list(NEEDED), rounds), rng.choice(ARMS, rounds), strict=True):
        yield ARMS, {"weather": weather, "hour": rng.integers(24)}, arm, float(NEEDED[weather] == arm)


def test_it_learns_under_rivers_replay():
    policy = GLBPolicy(seed=0)
    total, used = bandit.evaluate_offline(policy, history(1500))
    assert total.get() / used > 0.9  # random play earns a third
    assert policy.pull(ARMS, {"hour": 9, "weather": "rainy"}) == "umbrella"
    assert policy.pull(["scarf"], {"hour": 9, "weather": "rainy"}) == "scarf"
    assert "umbrella" in repr(policy)


def test_it_plays_like_the_learner_itself_when_features_come_and_go():
    options = {"regularization": 1.0, "radius": 1.0}
    policy = GLBPolicy("gaussian", options=options)
    direct = glb_fast.ContextualBandit(3, ARMS, "gaussian", **options)
    rng = np.random.default_rng(1)
    for t in range(200):
        x = rng.normal(size=3) * (rng.random(3) < 0.7)
        context = {f"x{j}": x[j] for j in rng.permutation(3) if x[j]}
        if t >= 3:  # before that, arms tie
            assert policy.pull(ARMS, context) == direct.select(x)
        reward = rng.normal()
        policy.update(ARMS[t % 3], context, reward)
        direct.update(x, ARMS[t % 3], reward)


def test_burn_in_pulls_each_arm_first_even_without_a_context():
    policy, pulled = GLBPolicy(burn_in=2), []
    for _ in range(6):
        pulled.append(policy.pull([7, 8, 9]))
        policy.update(pulled[-1], None, 1)
    assert pulled == [7, 7, 8, 8, 9, 9]


def test_a_clone_is_fresh_and_a_pickle_is_not():
    policy = GLBPolicy("poisson", options={"epsilon": 0.2}, seed=3)
    bandit.evaluate_offline(policy, history(100))
    clone, twin = policy.clone(), pickle.loads(pickle.dumps(policy))
    assert (repr(clone), clone.options) == ("GLBPolicy(family='poisson')", {"epsilon": 0.2})
    contexts = [context for _, context, _, _ in history(50)]
    assert [twin.pull(ARMS, x) for x in contexts] == [policy.pull(ARMS, x) for x in contexts]


@pytest.mark.parametrize(
    ("context", "reward", "message"),
    [
        ({"a": 1}, 2, "reward"),
        ({"a": float("nan")}, 1, "feature 'a' must be finite"),
        ({"a": [1]}, 1, "feature 'a' must be a number or text"),
        ({"a": 1, "b": 1, "c": 1}, 1, "raise max_features"),
    ],
)
def test_a_refused_update_is_not_counted(context, reward, message):
    policy = GLBPolicy(max_features=2)
    with pytest.raises((ValueError, TypeError), match=message):
        policy.update("scarf", context, reward)
    assert policy.ranking == []


def test_a_reward_scaler_is_refused_by_name():
    with pytest.raises(NotImplementedError, match="reward_scaler"):
        GLBPolicy(reward_scaler=object())


def test_it_learns_5000_ids_with_no_size_set():
    policy, rng = GLBPolicy(seed=0), np.random.default_rng(0)
    liked = rng.integers(2, size=5000).tolist()
    for turn in range(6):
        for user, favourite in enumerate(liked):
            policy.update(turn % 2, {"user": f"u{user}"}, float(turn % 2 == favourite))
    assert np.mean([policy.pull([0, 1], {"user": f"u{n}"}) == arm for n, arm in enumerate(liked)]) > 0.95


def test_an_option_of_the_dense_learner_limits_the_features():
    policy = GLBPolicy(options={"explore": "thompson", "epsilon": 0.1})
    policy.pull(ARMS, {"a": 1})
    with pytest.raises(ValueError, match="raise max_features, which is 65"):
        policy.pull(ARMS, {f"x{j}": 1 for j in range(100)})


def test_a_flood_of_new_features_loses_nothing_that_was_learned():
    policy = GLBPolicy(seed=0)
    for sign in [1, -1] * 100:
        for arm in 1, -1:
            policy.update(arm, {"x": sign}, float(arm == sign))
    policy.pull([1, -1], {f"word {j}": 1 for j in range(500)})
    assert [policy.pull([1, -1], {"x": sign}) for sign in [1, -1] * 10] == [1, -1] * 10


def test_threads_may_each_bring_new_arms():
    policy, interval = GLBPolicy(max_features=1), sys.getswitchinterval()

    def play(_):
        for arm in range(200):
            policy.update(policy.pull([arm], {"x": 1.0}), {"x": 1.0}, 1)

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(play, range(4)))
    finally:
        sys.setswitchinterval(interval)
    assert sorted(policy.ranking) == list(range(200))
    assert policy._bandit._bandit.counts.tolist() == [4] * 200


@pytest.mark.parametrize(
    ("reward_obj", "good", "bad"),
    [(stats.Mean(), (3.0, 2.0), (1.0, 2.0)), (metrics.MAE(), (5.0, 4.0), (5.0, 1.0))],
    ids=["a weighted mean", "a metric"],
)
def test_further_reward_arguments_go_to_the_statistic(reward_obj, good, bad):
    policy, theirs = (
        GLBPolicy("gaussian", reward_obj=reward_obj),
        bandit.EpsilonGreedy(0, reward_obj=reward_obj),
    )
    for arm, arguments in [("bad", bad), ("good", good)] * 20:
        policy.update(arm, None, *arguments)
        theirs.update(arm, *arguments)
    assert policy.ranking == theirs.ranking
    assert policy.pull(["bad", "good"]) == "good"
